"""Coherence and held-out likelihood beside tomotopy's LDA, and our NPMI beside gensim's.

    python -m benchmarks.topic_quality [--corpus cora] [--seeds 5]

Both programs fit folds 1 to 4 with the same K, and learn their priors as they do by default. Ours
stops by itself, and tomotopy has 300 sweeps. Half the tokens of each document of fold 0 are read,
and the rest predicted. Our fold-in reads them for both, so only the topics and priors differ.
"""

import numpy as np
import tomotopy
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from scipy import sparse

from benchmarks.harness import (
    DataFolder,
    add_data,
    parser,
    shared_corpus,
    shared_folds,
    token_lists,
)
from linktopics import LinkTopicModel
from linktopics.evaluation.coherence import word_list_coherence
from linktopics.model.fitting import predictive_log_likelihood, split_tokens
from linktopics.topics.fold_in import fold_in
from linktopics.topics.settings import default_topics

PEER_SWEEPS = 300
TOP = 10


def ours(model: str):
    def fit(counts, links, shown, n_topics, seed):
        fitted = LinkTopicModel(n_topics, model=model, ranker=False)
        fitted.set_params(random_state=seed).fit(counts, links=links)
        # `transform` gives zeros where no token is shown, and the likelihood needs the prior there.
        return fitted._fitted.fit.infer(shown).proportions, fitted.components_

    return fit


def peer(counts, links, shown, n_topics, seed):
    model = tomotopy.LDAModel(k=n_topics, seed=seed)
    for words in filter(None, token_lists(counts)):
        model.add_doc(words)
    model.train(PEER_SWEEPS, workers=1)
    phi = np.zeros((n_topics, counts.shape[1]))
    phi[:, list(map(int, model.used_vocabs))] = [*map(model.get_topic_word_dist, range(n_topics))]
    phi = np.maximum(phi, 1e-20)
    mass, chances = np.array([model.alpha], float), np.ones((shown.shape[0], 1))
    theta = sum(fold_in(shown, phi.T.astype(np.float32, order="C"), mass, chances))
    return theta / theta.sum(axis=1, keepdims=True), phi


def gensim_npmi(lists, counts) -> np.ndarray:
    """With a window as long as the longest document, gensim counts documents too."""
    texts = token_lists(sparse.csr_array(counts > 0, dtype=np.int32))
    model = CoherenceModel(
        topics=[list(map(str, words)) for words in lists],
        texts=texts,
        dictionary=Dictionary(texts),
        coherence="c_npmi",
        window_size=max(map(len, texts)) + 1,
        topn=TOP,
        processes=1,
    )
    return np.array(model.get_coherence_per_topic())


def compare(data: DataFolder, name: str, n_seeds: int, programs: list[str]) -> None:
    corpus = shared_corpus(data, name)
    held = shared_folds(data, name) == 0
    counts, links = corpus.counts[~held], corpus.links[~held][:, ~held]
    known = sparse.csr_array(corpus.counts[held].multiply(counts.sum(axis=0) > 0))
    shown, hidden = split_tokens(known, np.random.default_rng(0))
    n_topics = default_topics(len(corpus))
    print(f"{name}, K = {n_topics}: mean ± standard deviation over {n_seeds} seeds")
    for program in programs:
        fit, rows = peer if program == "tomotopy" else ours(program), []
        for seed in range(n_seeds):
            theta, phi = fit(counts, links, shown, n_topics, seed)
            lists = np.argsort(-phi, axis=1)[:, :TOP]
            npmi = word_list_coherence(lists, corpus.counts, "npmi")
            rows.append((npmi.mean(), predictive_log_likelihood(theta, phi.T.copy(), hidden)))
        mean, spread = np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1)
        gap = np.abs(npmi - gensim_npmi(lists, corpus.counts)).max()
        print(
            f"  {program:9} NPMI {mean[0]:.4f} ± {spread[0]:.4f}   log-likelihood a token "
            f"{mean[1]:.4f} ± {spread[1]:.4f}   NPMI differs from gensim's by {gap:.0e}",
            flush=True,
        )


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--corpus", nargs="+", default=["cora", "peps"])
    arguments.add_argument("--programs", nargs="+", default=["lbh", "lda", "tomotopy"])
    arguments.add_argument("--seeds", type=int, default=5)
    options = arguments.parse_args()
    for name in options.corpus:
        compare(options.data, name, options.seeds, options.programs)


if __name__ == "__main__":
    main()
