"""The ranker against TF-IDF as links get scarce: PLR / hits@10 / MRR on held-out documents.

Only a sample of the training links is kept. Every link of the held-out documents is still asked.
"""

import warnings
from dataclasses import replace

import numpy as np

from benchmarks.harness import FILES, header, parser, row, shared_corpus, shared_folds
from benchmarks.ranking import cell
from linktopics import LinkTopicModel, LinkTopicsWarning
from linktopics.evaluation import protocols
from linktopics.evaluation.protocols import held_out_documents, measures, summary
from linktopics.suggestions.recommender import Recommender


def thinned(corpus, n_links: int, seed: int):
    links = corpus.links.copy()
    links.data[np.random.default_rng(seed).permutation(links.nnz)[n_links:]] = 0
    links.eliminate_zeros()
    return replace(corpus, links=links)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", nargs="+", choices=FILES, default=list(FILES))
    arguments.add_argument("--links", nargs="+", type=int, default=[40, 100, 300])
    arguments.add_argument("--sweeps", type=int)
    given = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)
    header("Corpus", "Links", "Folds that use the ranker", "linktopics", "TF-IDF minus linktopics")
    for name in given.corpus:
        corpus, folds = shared_corpus(given.data, name), shared_folds(given.data, name)
        for n_links in given.links:
            results, used = [], 0
            for seed, trial in enumerate(held_out_documents(corpus, folds)):
                model = LinkTopicModel(n_sweeps=given.sweeps, random_state=0)
                fitted = model.fit(thinned(trial.training, n_links, seed))._fitted
                used += fitted.ranker.network is not None
                queries, result = protocols.choose_queries(trial, 0), {}
                for scorer in ("ranker", "text"):
                    scores = Recommender(fitted, new=trial.new, scorer=scorer).scores
                    result[scorer] = measures(protocols.true_ranks(trial, queries, scores))
                results.append(result)
            ours, text = summary(results)
            gap = cell(text, "difference", "paired_standard_error")
            row(name, n_links, used, cell(ours, "mean", None), gap)


if __name__ == "__main__":
    main()
