"""Where the fits of mixtures and topic models start.

A mixture starts from `cluster`: k-means, refined as a mixture of multinomials, as in Inouye et al.
2015. A topic model starts from probabilistic latent semantic analysis (PLSA; Hofmann 1999), itself
started from clusters of documents or of words.

k-means is scikit-learn's, on the sparse rows. `base.kmeans` on an LSA embedding is faster, but its
20 clusters of Classic3 and of Cora are less likely, by .01 to .02 nats a token.
"""

import warnings
from typing import Any

import numpy as np
from scipy.special import entr

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.words.field import PSEUDO_COUNT, fit_multinomial

_STARTS = 5  # runs of k-means, of which the best is kept
_MULTINOMIAL_ROUNDS, _PLSA_ROUNDS = 50, 60  # of EM. They cost little beside one fit with pairs.
_OTHER_TOPIC_WEIGHT = 0.1  # a word's first weight outside its cluster; EM could never leave 0
_MAX_SPARE = 20  # extra topics, which bounds the cost of PLSA and of merging


def cluster(counts: Sparse, n_clusters: int, seed: int) -> IntArray:
    """Labels, (n_documents,), from the likeliest multinomial mixture. Cluster 0 is largest."""
    if n_clusters == 1:
        return np.zeros(counts.shape[0], np.int64)
    from sklearn.preprocessing import normalize

    points = normalize(counts.sqrt())
    points.indices, points.indptr = points.indices.astype(np.int32), points.indptr.astype(np.int32)
    runs = []
    for start in np.random.SeedSequence(seed).generate_state(_STARTS):
        labels = _k_means(points, n_clusters, start)
        runs.append(_multinomial_mixture(counts, labels, n_clusters))
    _, labels = max(runs, key=lambda run: run[0])
    by_size = np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
    return np.argsort(by_size)[labels]


def _multinomial_mixture(counts: Sparse, labels: IntArray, size: int) -> tuple[float, IntArray]:
    """Hard EM from `labels`. Returns the log-likelihood and the new labels."""
    for _ in range(_MULTINOMIAL_ROUNDS):
        thetas = np.column_stack([fit_multinomial(counts[labels == one]) for one in range(size)])
        logs = counts @ thetas + log_shares(labels, size)
        previous, labels = labels, logs.argmax(axis=1)
        if np.array_equal(labels, previous):
            break
    return logs.max(axis=1).sum(), labels


def log_shares(labels: IntArray, size: int) -> FloatArray:
    """The log mixing weights of `size` clusters, from each document's label."""
    return np.log(mixing_weights(np.bincount(labels, minlength=size)))


def mixing_weights(sizes: IntArray) -> FloatArray:
    """Each cluster's share under Jeffreys' prior, so that an empty one stays possible."""
    return (sizes + 0.5) / np.sum(sizes + 0.5)


def topics_from_documents(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """log P(word | topic), (n_topics, n_words), by PLSA from clusters of documents.

    PLSA lets documents mix. Best splits alone would never leave the clusters.
    """
    labels = cluster(counts, n_topics, seed)
    words = np.exp([fit_multinomial(counts[labels == topic]) for topic in range(n_topics)])
    return _log_normalised(_plsa(counts, words))


def topics_from_words(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """log P(word | topic), by PLSA with spare topics from clusters of words, which then merge.

    Where every document mixes subjects, so does every cluster of documents. And with no topics to
    spare, EM gives part of a broad subject to a narrow one that shares none of its words.
    """
    size = min(n_topics + min(2 * n_topics, _MAX_SPARE), *counts.shape)
    if not 1 < n_topics < size:
        return topics_from_documents(counts, n_topics, seed)
    present = counts.sign()
    members = np.eye(size)[_cluster_words(present, size, seed)].T
    words = np.exp(fit_multinomial(present)) * (members + _OTHER_TOPIC_WEIGHT)
    return _log_normalised(
        _merge_topics(_plsa(present, words / words.sum(axis=1, keepdims=True)), n_topics)
    )


def _cluster_words(present: Sparse, n_clusters: int, seed: int) -> IntArray:
    """Labels, (n_words,), by k-means on the leading singular vectors, weighted by frequency."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    uses = present.sum(axis=0) + 1.0
    _, _, axes = randomized_svd(normalize(present * uses**-0.5), n_clusters, random_state=seed)
    return _k_means(normalize(axes.T), n_clusters, seed, _STARTS, uses)


def _k_means(
    points: Any, size: int, seed: int, starts: int = 1, weights: FloatArray | None = None
) -> IntArray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():  # Too few distinct documents: reported later as empty.
        warnings.simplefilter("ignore", ConvergenceWarning)
        means = KMeans(size, n_init=starts, random_state=seed)
        return means.fit_predict(points, sample_weight=weights)


def _plsa(counts: Sparse, words: FloatArray) -> FloatArray:
    """EM from P(word | topic) in `words`. Returns expected counts, (n_topics, n_words)."""
    shares = np.ones((len(words), counts.shape[0]))
    ratios, rows = counts.astype(np.float64), counts.tocoo().row
    for _ in range(_PLSA_ROUNDS):
        terms = (own[rows] * row[counts.indices] for own, row in zip(shares, words, strict=True))
        ratios.data = counts.data / sum(terms)
        shares, uses = shares * (words @ ratios.T) + 0.05, words * (shares @ ratios) + PSEUDO_COUNT
        words = uses / uses.sum(axis=1, keepdims=True)
    return uses


def _merge_topics(uses: FloatArray, size: int) -> FloatArray:
    """Merge the two topics that lose the least likelihood, until `size` are left."""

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
    """The negative log-likelihood of each row of counts under its own multinomial."""
    return entr(uses).sum(axis=-1) - entr(uses.sum(axis=-1))


def _log_normalised(uses: FloatArray) -> FloatArray:
    return np.log(uses / uses.sum(axis=1, keepdims=True))
