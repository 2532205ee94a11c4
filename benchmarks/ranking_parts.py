"""What each part of the ranker gives, on held-out documents: PLR / hits@10 / MRR.

Each fold is fitted and rehearsed once. The network is then trained again without some kinds of
feature. Last, the candidate stage, which these corpora are too small to need, is forced on.
"""

import warnings
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import FILES, header, parser, row, shared_corpus, shared_folds
from benchmarks.ranking import print_columns
from benchmarks.ranking_scale import timed
from linktopics import LinkTopicModel, LinkTopicsWarning
from linktopics.estimators.suggester import Suggester
from linktopics.evaluation import link_ranking
from linktopics.evaluation.protocols import held_out_documents
from linktopics.evaluation.ranks import summary
from linktopics.ranking import search
from linktopics.ranking.features import kind_of
from linktopics.ranking.learning import learn
from linktopics.ranking.ranker import Ranker
from linktopics.ranking.space import stems_of
from linktopics.ranking.training import final_space, gather_examples

GRAPH = {"similar", "context", "neighbours", "companions", "degree", "lift"}
WITHOUT = {
    "everything": set(),
    "no topic model": {"topics", "lexical"},
    "no blocks": {"blocks"},
    "no text similarities": {"words", "lift"},
    "no graph": GRAPH,
    "text similarities alone": GRAPH | {"topics", "lexical", "blocks"},
}
# The candidates as a share of the collection. 400 of 10,000 documents are 4%.
CANDIDATE_SHARE = 0.04


def trained(examples, kinds: set[str]):
    kept = np.array([kind_of(name) not in kinds for name in examples.names])
    network = learn(examples._replace(inputs=examples.inputs * kept), 0)
    if network is None:  # No better than TF-IDF, which then ranks.
        return None
    return replace(network, hidden=network.hidden * kept, linear=network.linear * kept)


def measure(trial):
    model = LinkTopicModel(ranker=False, random_state=0)
    fitted, sampler = timed(lambda: model.fit(trial.training)._fitted)
    stems, queries = stems_of(fitted.vocabulary), link_ranking.choose_queries(trial, 0)
    examples, rehearsals = timed(gather_examples, fitted.fit, stems, None, 1)
    space, placing = timed(final_space, fitted.fit, stems)
    results, suggesters = {}, []
    for name, kinds in WITHOUT.items():
        network, learning = timed(trained, examples, kinds)
        ranker = Ranker(network, space, None, fitted.fit.links.nnz)
        suggesters.append(Suggester(replace(fitted, ranker=ranker), new=trial.new))
        results[name] = link_ranking.measure_suggester(trial, queries, suggesters[-1])
    stage = []
    for size in (search.CANDIDATES, max(round(CANDIDATE_SHARE * len(trial.order)), 40)):
        with patch.multiple(search, EXHAUSTIVE=size, CANDIDATES=size):
            hits = link_ranking.suggested(trial, queries, suggesters[0]).mean()
            stage += [size, link_ranking.candidate_recall(trial, queries, suggesters[0]), hits]
    return results, [*stage, (rehearsals + placing + learning)[1] / sampler[1]]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", nargs="+", choices=FILES, default=list(FILES))
    given = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)
    columns, stages = {}, {}
    for name in given.corpus:
        trials = held_out_documents(shared_corpus(given.data, name), shared_folds(given.data, name))
        with threadpool_limits(1):
            results, figures = zip(*map(measure, trials), strict=True)
        columns[name], stages[name] = summary(list(results)), np.mean(figures, axis=0)
    print_columns(columns, "mean", None)
    print_columns(columns, "difference", "paired_standard_error", skip=1)
    header("", *["Candidates", "Recall", "hits@10"] * 2, "Ranker's CPU time / sampler's")
    for name, figures in stages.items():
        row(name, *(f"{figure:.3g}" for figure in figures))


if __name__ == "__main__":
    main()
