"""A mixture of LPMRFs by hard EM, started from k-means and a multinomial mixture."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.multinomial import fit_multinomial
from linktopics.words.fitting.component import Component, Fitter
from linktopics.words.normaliser.normaliser import Normaliser

_STARTS = 5
_MULTINOMIAL_ROUNDS = 50
SETTLED = 0.005  # The share of documents or tokens that may still be moving.


class MixtureFit(NamedTuple):
    components: list[Component]
    parts: list[Sparse]  # The counts that each component was fitted on. They add up to the whole.
    rounds: int


def fit_mixture(counts: Sparse, n_components: int, max_rounds: int, fitter: Fitter) -> MixtureFit:
    """`counts` has no empty documents."""
    labels = cluster(counts, n_components, fitter.seed)
    components: list = [None] * n_components
    with progress.task("Fitting components", n_components * max_rounds) as advance:
        for rounds in range(1, max_rounds + 1):
            parts = [_only(counts, labels == number) for number in range(n_components)]
            for number, part in enumerate(parts):
                components[number] = fitter.fit(part, components[number])
                advance(1)
            if n_components == 1 or rounds == max_rounds:
                break
            partitions = [component.partition for component in components]
            logs = component_logs(partitions, counts, fitter.run, rough=True)
            if fitter.method != "published":  # The paper assigns without mixing weights.
                logs += _log_shares(labels, n_components)
            previous, labels = labels, logs.argmax(axis=1)
            if np.mean(labels != previous) <= SETTLED:
                break
    return MixtureFit(components, parts, rounds)


def component_logs(
    partitions: list[Normaliser], counts: Sparse, run: Map, rough: bool = False
) -> FloatArray:
    """Documents × components: log P(x | L, component)."""
    return np.column_stack([one.log_probabilities(counts, run, rough) for one in partitions])


def cluster(counts: Sparse, n_clusters: int, seed: int) -> IntArray:
    """The likeliest of several multinomial mixtures, with the largest cluster first."""
    if n_clusters == 1:
        return np.zeros(counts.shape[0], np.int64)
    points = normalize(counts.sqrt())
    points.indices, points.indptr = points.indices.astype(np.int32), points.indptr.astype(np.int32)
    runs = []
    for start in np.random.SeedSequence(seed).generate_state(_STARTS):
        with warnings.catch_warnings():  # Too few distinct documents: reported later as empty.
            warnings.simplefilter("ignore", ConvergenceWarning)
            labels = KMeans(n_clusters, n_init=1, random_state=start).fit_predict(points)
        runs.append(_multinomial_mixture(counts, labels, n_clusters))
    _, labels = max(runs, key=lambda run: run[0])
    by_size = np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
    return np.argsort(by_size)[labels]


def _multinomial_mixture(counts: Sparse, labels: IntArray, size: int) -> tuple[float, IntArray]:
    for _ in range(_MULTINOMIAL_ROUNDS):
        thetas = np.column_stack([fit_multinomial(counts[labels == one]) for one in range(size)])
        logs = counts @ thetas + _log_shares(labels, size)
        previous, labels = labels, logs.argmax(axis=1)
        if np.array_equal(labels, previous):
            break
    return logs.max(axis=1).sum(), labels


def _only(counts: Sparse, rows: BoolArray) -> Sparse:
    part = counts.copy()
    part.data *= np.repeat(rows, np.diff(counts.indptr))
    part.eliminate_zeros()
    return part


def _log_shares(labels: IntArray, size: int) -> FloatArray:
    return np.log(mixing_weights(np.bincount(labels, minlength=size)))


def mixing_weights(sizes: IntArray) -> FloatArray:
    return (sizes + 0.5) / np.sum(sizes + 0.5)
