"""Where topic models start: log P(word | topic), by the EM of Hofmann's PLSA."""

import numpy as np
from scipy.special import entr

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.words.distribution.multinomial import PSEUDO_COUNT, fit_multinomial
from linktopics.words.mixtures.clusters import cluster, cluster_words

_ROUNDS = 60
_ELSEWHERE = 0.1  # A word's first weight in the topics of the other clusters.
_MOST_SPARE = 20


def topics_from_documents(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """Best splits alone would never leave a mixture, in which each topic covers whole documents."""
    labels = cluster(counts, n_topics, seed)
    words = np.exp([fit_multinomial(counts[labels == topic]) for topic in range(n_topics)])
    return _logs(_plsa(counts, words))


def topics_from_words(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """Too many topics, started from clusters of words, and then merged by their likeness.

    Where every document mixes subjects, so does every cluster of documents. And with no topics to
    spare, EM hands a part of a broad subject to a narrow one that shares none of its words.
    """
    size = min(n_topics + min(2 * n_topics, _MOST_SPARE), *counts.shape)
    if not 1 < n_topics < size:
        return topics_from_documents(counts, n_topics, seed)
    present = counts.sign()
    members = np.eye(size)[cluster_words(present, size, seed)].T
    words = np.exp(fit_multinomial(present)) * (members + _ELSEWHERE)
    return _logs(_merged(_plsa(present, words / words.sum(axis=1, keepdims=True)), n_topics))


def _plsa(counts: Sparse, words: FloatArray) -> FloatArray:
    """Topics × words: the tokens that each topic explains."""
    shares = np.ones((len(words), counts.shape[0]))
    ratios, rows = counts.astype(np.float64), counts.tocoo().row
    for _ in range(_ROUNDS):
        terms = (own[rows] * row[counts.indices] for own, row in zip(shares, words, strict=True))
        ratios.data = counts.data / sum(terms)
        shares, uses = shares * (words @ ratios.T) + 0.05, words * (shares @ ratios) + PSEUDO_COUNT
        words = uses / uses.sum(axis=1, keepdims=True)
    return uses


def _merged(uses: FloatArray, size: int) -> FloatArray:
    """Merge the two topics whose words lose the least likelihood by it, until `size` are left."""

    def losses(topic: FloatArray) -> FloatArray:
        return _entropies(uses + topic) - _entropies(uses) - _entropies(topic)

    table = np.array([losses(topic) for topic in uses])
    while len(uses) > size:
        np.fill_diagonal(table, np.inf)
        kept, gone = np.unravel_index(table.argmin(), table.shape)
        uses[kept] += uses[gone]
        table[kept] = table[:, kept] = losses(uses[kept])
        uses, table = np.delete(uses, gone, 0), np.delete(np.delete(table, gone, 0), gone, 1)
    return uses[np.argsort(-uses.sum(axis=1), kind="stable")]


def _entropies(uses: FloatArray) -> FloatArray:
    return entr(uses).sum(axis=-1) - entr(uses.sum(axis=-1))


def _logs(uses: FloatArray) -> FloatArray:
    return np.log(uses / uses.sum(axis=1, keepdims=True))
