"""Where fits start: k-means, then a mixture of multinomials."""

import warnings
from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.words.distribution.multinomial import fit_multinomial

_STARTS = 5
_MULTINOMIAL_ROUNDS = 50


def cluster(counts: Sparse, n_clusters: int, seed: int) -> IntArray:
    """The likeliest of several multinomial mixtures, with the largest cluster first."""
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


def cluster_words(present: Sparse, n_clusters: int, seed: int) -> IntArray:
    """Words that point the same way in the leading singular vectors, common ones counting most."""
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


def _multinomial_mixture(counts: Sparse, labels: IntArray, size: int) -> tuple[float, IntArray]:
    for _ in range(_MULTINOMIAL_ROUNDS):
        thetas = np.column_stack([fit_multinomial(counts[labels == one]) for one in range(size)])
        logs = counts @ thetas + log_shares(labels, size)
        previous, labels = labels, logs.argmax(axis=1)
        if np.array_equal(labels, previous):
            break
    return logs.max(axis=1).sum(), labels


def log_shares(labels: IntArray, size: int) -> FloatArray:
    return np.log(mixing_weights(np.bincount(labels, minlength=size)))


def mixing_weights(sizes: IntArray) -> FloatArray:
    return (sizes + 0.5) / np.sum(sizes + 0.5)
