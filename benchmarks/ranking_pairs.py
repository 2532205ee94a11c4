"""The protocol of the papers on graph neural networks: Hits@100 in per cent, over ten splits.

The links are split 70/10/20. The model and the baselines see the 70 only: nothing is tuned, so the
10 for validation are not used. Hits@100 is the share of the test links that score above the 100th
best of as many unlinked pairs, drawn at random.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from benchmarks.harness import header, parser, row
from linktopics import LinkTopicModel, read_corpus
from linktopics.corpus.corpus import pair_folds, undirected
from linktopics.evaluation.protocols import Trial

CORPORA = ("cora-labelled", "citeseer")
TOP = 100


def unlinked_pairs(links, count: int, rng) -> np.ndarray:
    pairs = np.unique(np.sort(rng.integers(links.shape[0], size=(2 * count, 2)), axis=1), axis=0)
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & ~undirected(links)[tuple(pairs.T)]]
    return rng.permutation(pairs)[:count]


def one_split(corpus, seed: int, threads: int) -> dict[str, float]:
    folds = pair_folds(corpus.links, 10, seed)
    # Both ways, since the files' order of a link's two ends means nothing.
    training = replace(corpus, links=sparse.csr_array(folds > 3, dtype=np.int32))
    hidden = sparse.csr_array((folds == 1) + (folds == 2))
    true = np.transpose(sparse.triu(hidden).nonzero())
    pairs = np.vstack([true, unlinked_pairs(corpus.links, len(true), np.random.default_rng(seed))])
    both_ends = np.vstack([pairs, pairs[:, ::-1]])

    model = LinkTopicModel(random_state=seed, n_jobs=threads).fit(training)
    ids = np.array(corpus.ids)[both_ends]
    scores = {scorer: model.score_pairs(ids, scorer=scorer) for scorer in ("ranker", "model")}
    trial = Trial(training, None, np.arange(len(corpus)), hidden)
    for name, scorer in trial.baselines(corpus.counts, None).items():
        scores[name] = scorer(trial.order)[tuple(both_ends.T)]

    def hits(from_each_end: np.ndarray) -> float:
        higher = from_each_end.reshape(2, -1).max(axis=0)  # As `suggest --all` has it.
        return 100 * np.mean(higher[: len(true)] > np.sort(higher[len(true) :])[-TOP])

    return {name: hits(values) for name, values in scores.items()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", nargs="+", choices=CORPORA, default=CORPORA)
    arguments.add_argument("--splits", type=int, default=10)
    arguments.add_argument("--threads", type=int, default=1)
    given = arguments.parse_args()
    columns = []
    for name in given.corpus:
        folder = given.data / name
        corpus = read_corpus(folder / "corpus.ldac", links=folder / "links.tsv")
        columns.append([one_split(corpus, seed, given.threads) for seed in range(given.splits)])
    header("Mean ± standard deviation", *given.corpus)
    for method in columns[0][0]:
        figures = ([split[method] for split in column] for column in columns)
        row(method, *(f"{np.mean(own):.1f} ± {np.std(own):.1f}" for own in figures))


if __name__ == "__main__":
    main()
