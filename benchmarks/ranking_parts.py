"""What each part of the ranker gives, on held-out documents: PLR / hits@10 / MRR.

Each fold's examples are made once. The network is then trained again without some kinds of
feature. Last, the candidate stage is tried at two sizes.
"""

import warnings
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import FILES, header, parser, row, shared_corpus, shared_folds
from benchmarks.ranking import cell
from benchmarks.ranking_scale import timed
from linktopics import LinkTopicModel, LinkTopicsWarning
from linktopics.evaluation import protocols
from linktopics.evaluation.protocols import held_out_documents, measures, summary
from linktopics.ranking import retrieval
from linktopics.ranking.holdout_rounds import training_examples
from linktopics.ranking.network import feature_group
from linktopics.ranking.projection import WordToGraphProjection, prefix_stems
from linktopics.ranking.ranker import Ranker
from linktopics.ranking.ranking_loss import train_network
from linktopics.ranking.search_index import SideInformation
from linktopics.ranking.signals.text_signals import COSINE
from linktopics.suggestions.recommender import Recommender

GRAPH = {"similar", "context", "neighbours", "companions", "degree", "lift"}
WITHOUT = {
    "no text similarities": {"words", "lift", "titles"},
    "no titles": {"titles"},
    "no degrees": {"degree"},
    "text similarities alone": GRAPH,
}
CANDIDATES = 100, 40
TFIDF = {COSINE: 1.0}


def trained(examples, kinds: set[str]):
    """None if the network is no better than TF-IDF."""
    kept = np.array([feature_group(name) not in kinds for name in examples.names])
    network = train_network(examples._replace(features=examples.features * kept), TFIDF, 0)
    return network and replace(network, hidden=network.hidden * kept, linear=network.linear * kept)


def ablate(trial, rows, suggester, networks):
    """Every pair is scored here, so the hits are those without a candidate stage."""
    scorer, results = suggester.scorer, {}
    targets = np.tile(np.arange(suggester.n_documents), (len(rows), 1))
    inputs = scorer.features(suggester.queries(rows), targets)
    cosines = inputs[scorer.names.index(COSINE)]
    for name, network in networks.items():
        scores = network.scores(inputs, "both") if network else cosines
        ranks = protocols.true_ranks(trial, rows, lambda own, s=scores: s[rows.searchsorted(own)])
        results[name] = measures(ranks)
    return results


def candidate_stage(trial, rows, suggester):
    """For two numbers of candidates: that number, the recall, and hits@10."""
    for size in CANDIDATES:
        with patch.multiple(retrieval, CANDIDATES=size):
            yield size
            yield protocols.candidate_recall(trial, rows, suggester)
            yield protocols.suggested(trial, rows, suggester).mean()


def measure(trial):
    model = LinkTopicModel(ranker=False, random_state=0)
    fitted, sampler = timed(lambda: model.fit(trial.training)._fitted)
    stems, rows = prefix_stems(fitted.vocabulary), protocols.choose_queries(trial, 0)
    titles = fitted.count_titles(fitted.titles)
    examples, rounds = timed(training_examples, fitted.fit, stems, SideInformation(titles), 1)
    projection, placing = timed(WordToGraphProjection.of_fit, fitted.fit, stems, 1)
    network, learning = timed(train_network, examples, TFIDF, 0)
    fitted.ranker = Ranker(network, projection, titles, None, fitted.fit.links.nnz)
    suggester = Recommender(fitted, new=trial.new)
    networks = {name: trained(examples, kinds) for name, kinds in WITHOUT.items()}
    results = ablate(trial, rows, suggester, {"everything": network, **networks})
    cost = (rounds + placing + learning)[1] / sampler[1]
    return results, [*candidate_stage(trial, rows, suggester), cost]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", nargs="+", choices=FILES, default=list(FILES))
    given = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)
    for name in given.corpus:
        trials = held_out_documents(shared_corpus(given.data, name), shared_folds(given.data, name))
        with threadpool_limits(1):
            results, figures = zip(*map(measure, trials), strict=True)
        header(name, "Mean", "Difference, with its paired standard error")
        for method in summary(list(results)):
            gap = cell(method, "difference", "paired_standard_error")
            row(method["method"], cell(method, "mean", None), gap)
        header(*["Candidates", "Recall", "hits@10"] * 2, "Ranker's CPU time / sampler's")
        row(*(f"{figure:.3g}" for figure in np.mean(figures, axis=0)))


if __name__ == "__main__":
    main()
