"""The time that each program needs to predict held-out words as well as tomotopy does.

    python -m benchmarks.equal_quality [--corpus cora] [--topics 50]

Each program fits folds 1 to 4 with more and more iterations. Its topics are scored alike: half of
each document of fold 0 is read, with one fold-in and α = 0.1, and the other half is predicted. The
goal is tomotopy's log likelihood a token after 300 sweeps, less 0.01.
"""

import os
import time

import numpy as np

from benchmarks import peers
from benchmarks.harness import header, parser, row, shared_corpus, shared_folds
from linktopics.model.fitting import predictive_log_likelihood, split_tokens
from linktopics.topics.fold_in import fold_in
from linktopics.topics.settings import Settings, default_blocks
from linktopics.topics.training import fit_topic_model

SWEEPS = (10, 20, 30, 50, 70, 100, 150, 200, 300)


def ours(model: str):
    def fit(counts, links, n_topics, sweeps):
        settings = Settings(n_topics, default_blocks(counts.shape[0]), model, n_sweeps=sweeps)
        start = time.perf_counter()
        topics = fit_topic_model(counts, links, settings).word_probability.T
        return time.perf_counter() - start, topics

    return fit


PROGRAMS = {
    "tomotopy LDA": (peers.tomotopy_lda, SWEEPS),
    "lda": (ours("lda"), SWEEPS),
    "lbh": (ours("lbh"), SWEEPS),
    "gensim LDA": (peers.gensim_lda, (2, 10, 30)),
    "topica RTM": (peers.topica_rtm, (3, 10, 30, 100)),
}


def held_out_likelihood(topics: np.ndarray, shown, hidden) -> float:
    phi = np.ascontiguousarray(np.maximum(topics.T, 1e-12), np.float32)
    alpha = np.full((1, len(topics)), 0.1)
    theta = sum(fold_in(shown, phi, alpha, np.ones((shown.shape[0], 1))))
    return predictive_log_likelihood(theta / theta.sum(axis=1, keepdims=True), phi, hidden)


def main() -> None:
    os.environ["RAYON_NUM_THREADS"] = "1"
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", default="cora")
    arguments.add_argument("--topics", type=int, default=50)
    arguments.add_argument("--limit", type=float, default=20, help="stop after a fit this long")
    options = arguments.parse_args()
    corpus = shared_corpus(options.data, options.corpus)
    seen = shared_folds(options.data, options.corpus) != 0
    counts = corpus.counts[:, np.unique(corpus.counts[seen].indices)]
    training = counts[seen], corpus.links[seen][:, seen], options.topics
    test = split_tokens(counts[~seen], np.random.default_rng(0))
    ours("lbh")(*training, 21)  # Loads the kernels.
    goal = held_out_likelihood(peers.tomotopy_lda(*training, 300)[1], *test) - 0.01
    header("Program", "Iterations", "Seconds", "Log likelihood", f"Reached {goal:.3f}")
    for name, (fit, budgets) in PROGRAMS.items():
        for iterations in budgets:
            seconds, topics = fit(*training, iterations)
            reached = held_out_likelihood(topics, *test)
            if reached >= goal or seconds > options.limit or iterations == budgets[-1]:
                row(name, iterations, f"{seconds:.2f}", f"{reached:.3f}", reached >= goal)
                break


if __name__ == "__main__":
    main()
