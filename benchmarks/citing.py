"""What a paper should cite, on citation exports of your own.

    python -m benchmarks.citing EXPORT... [--earlier] [--coupling]

Recall at 20 of the newest papers' whole reference lists, from their text alone and then given half
of each list. `--earlier` drops those years and holds out the newest of the rest: use it when
changing a signal. `--coupling` measures the ranker with and without shared references instead.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np

from linktopics import Corpus, LinkTopicModel, evaluate, read_corpus
from linktopics.corpus.training_data import Lexicon
from linktopics.describing.cited_works import Citations
from linktopics.evaluation.link_ranking import (
    LIST_LENGTH,
    Trial,
    held_out_years,
    recall_of_lists,
    true_lists,
)
from linktopics.suggestions.draft_signals import CitationIndex, Draft
from linktopics.suggestions.drafts import draft_scorer, rank_works


def whole_lists(corpus: Corpus, trial: Trial) -> None:
    found = recall_of_lists(corpus, trial, seed=0)
    print(f"  {found['papers']} papers from {trial.years[len(trial.training) :].min():.0f} on")
    for method in found["methods"]:
        recall = method["recall_at_20"]
        ratio = 1 - recall["difference"] / recall["mean"]
        print(
            f"  {method['method']:24}{recall['mean']:.3f} ± {recall['standard_error']:.3f}   "
            f"ours is {ratio:.2f} times ± {recall['paired_standard_error'] / recall['mean']:.2f}"
        )


def other_halves(corpus: Corpus, trial: Trial) -> None:
    """The baseline is co-citation: each paper votes with the square of the references it shares."""
    training, n, rng = trial.training, len(trial.training), np.random.default_rng(0)
    citations = Citations(training._table, training.links, training.references)
    index = CitationIndex(citations, training.counts, Lexicon(corpus.vocabulary, corpus.tokeniser))
    scorers = {known: draft_scorer(index, known) for known in (True, False)}
    true, recalls = true_lists(corpus, trial)[0], []
    for paper in np.flatnonzero(np.diff(true.indptr) > 1):
        shown, hidden = np.array_split(rng.permutation(true[[paper]].indices), 2)
        words = index.tfidf(corpus.counts[[trial.order[n + paper]]])
        draft, lists = Draft(index, words, shown, np.ones(n, bool), trial.years[n + paper]), []
        for known in (True, False):
            asked = draft if known else replace(draft, cited=shown[:0])
            lists.append(rank_works(asked, scorers[known])[0])
        votes = index.citers @ index.citers[shown].sum(axis=0) ** 2
        lists.append(np.argsort(-votes - 1e-6 * citations.cited_by)[: LIST_LENGTH + len(shown)])
        recalls.append(
            [np.isin(hidden, own[~np.isin(own, shown)][:LIST_LENGTH]).mean() for own in lists]
        )
    ours, text, together = np.mean(recalls, axis=0)
    print(f"  given half: {ours:.3f}; text alone {text:.3f}; co-citation alone {together:.3f}")


def coupling(corpus: Corpus) -> None:
    model = LinkTopicModel(5, model="lda", n_sweeps=5)  # The ranker reads no topics.
    for name, given in (("with", corpus), ("without", replace(corpus, references=None))):
        methods = evaluate(given, protocol="links", model=model)["protocols"][0]["methods"]
        best = max(methods[1:], key=lambda method: method["hits_at_10"]["mean"])
        for method in (methods[0], best):
            hits, rank = method["hits_at_10"], method["plr"]["mean"]
            figures = f"{hits['mean']:.3f} ± {hits['standard_error']:.3f}, mean rank {rank:.1f}"
            print(f"  {name:8}{method['method']:14}hits@10 {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="+")
    parser.add_argument("--earlier", action="store_true")
    parser.add_argument("--coupling", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for path in arguments.exports:
        print(path, corpus := read_corpus(path), flush=True)
        trial = held_out_years(corpus)
        if arguments.earlier:
            corpus = corpus[trial.order[: len(trial.training)]]
            trial = held_out_years(corpus)
        if arguments.coupling:
            coupling(corpus)
        else:
            whole_lists(corpus, trial)
            other_halves(corpus, trial)


if __name__ == "__main__":
    main()
