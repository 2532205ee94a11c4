"""Spherical k-means. scikit-learn's spends longer on checks than on a run of this size.

Centres and labels may have a first axis for several runs, which then share each product.
"""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map

_TRIES = 3
_SEEDED_FROM, _FEWEST_SEEDED = 10, 200  # points for each centre, and in all
_FITTED_TO, _FEWEST_FITTED = 30, 600
_WORTH_A_TASK = 250_000  # points × groups
_STEPS, _SETTLED = 6, 0.01


def k_means(points: FloatArray, n_groups: int, runs: int, rng: np.random.Generator) -> IntArray:
    """Runs × points of unit length. The centres are fitted to a sample."""
    few = points[rng.permutation(len(points))[: max(_FITTED_TO * n_groups, _FEWEST_FITTED)]]
    seeds = _seeds(few[: max(_SEEDED_FROM * n_groups, _FEWEST_SEEDED)], n_groups, runs, rng)
    return nearest(points, means(few, improved(few, seeds), n_groups))


def tightest(
    points: FloatArray, n_groups: int, runs: int, rng: np.random.Generator, map_: Map
) -> IntArray:
    """The labels of the run with the greatest sum of squares between its groups."""
    unit = unit_rows(points)
    if len(points) * n_groups < _WORTH_A_TASK:
        tried = k_means(unit, n_groups, runs, rng)
    else:
        tried = np.vstack(map_(lambda own: k_means(unit, n_groups, 1, own), rng.spawn(runs)))
    sizes = np.array([np.bincount(labels, minlength=n_groups) for labels in tried]).clip(1)
    return tried[((sums(points, tried, n_groups) ** 2).sum(axis=2) / sizes).sum(axis=1).argmax()]


def improved(points: FloatArray, centres: FloatArray) -> IntArray:
    """Lloyd's steps."""
    labels = nearest(points, centres)
    for _ in range(_STEPS):
        before, labels = labels, nearest(points, means(points, labels, centres.shape[-2]))
        if np.count_nonzero(before != labels) <= _SETTLED * labels.size:
            break
    return labels


def nearest(points: FloatArray, centres: FloatArray) -> IntArray:
    *runs, n_groups, width = centres.shape
    labels = np.zeros((*runs, len(points)), np.int32)
    each, stacked = np.atleast_2d(labels), centres.reshape(np.prod(centres.shape[:-1]), width)
    _highest_rows((stacked @ points.T).reshape(len(each), n_groups, -1), each)
    return labels


def means(points: FloatArray, labels: IntArray, n_groups: int) -> FloatArray:
    return unit_rows(sums(points, labels, n_groups))


def sums(points: FloatArray, labels: IntArray, n_groups: int) -> FloatArray:
    each = np.atleast_2d(labels.astype(np.int32, copy=False))
    found = np.zeros((len(each), n_groups, points.shape[1]), np.float32)
    _add_points(points, each, found)
    return found if labels.ndim > 1 else found[0]


def unit_rows(points: FloatArray, out: FloatArray | None = None) -> FloatArray:
    lengths = np.maximum(np.sqrt(np.einsum("...j,...j->...", points, points)), 1e-20)
    return np.divide(points, lengths[..., None], out=out, order="C")


def _seeds(points: FloatArray, n_groups: int, runs: int, rng: np.random.Generator) -> FloatArray:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): draw a few points by their distance from
    the centres so far, and keep the most useful."""
    every, chosen = np.arange(runs), np.empty((runs, n_groups), np.intp)
    gaps = np.tile(2 * (points * points).sum(axis=1), (runs, 1, 1))  # A point at 0 is never drawn.
    for group, chances in enumerate(rng.random((n_groups, runs, _TRIES, 1), np.float32)):
        reached = gaps.cumsum(axis=2)
        drawn = (reached >= chances * reached[:, :, -1:]).argmax(axis=2)
        distances = 1 - points[drawn.ravel()] @ points.T
        left = np.minimum(gaps, distances.reshape(runs, _TRIES, -1))
        best = left.sum(axis=2).argmin(axis=1)
        chosen[:, group], gaps = drawn[every, best], left[every, best, None]
    return points[chosen]


@kernel(allocates=False)
def _highest_rows(tables: FloatArray, highest: IntArray) -> None:
    """`argmax(axis=1)`, which NumPy does not vectorise. Each table's first row is overwritten."""
    for run in range(len(tables)):
        best, rows = tables[run, 0], highest[run]
        for row in range(1, tables.shape[1]):
            values = tables[run, row]
            for column in range(len(rows)):
                rows[column] = row if values[column] > best[column] else rows[column]
            for column in range(len(rows)):
                best[column] = values[column] if values[column] > best[column] else best[column]


@kernel(allocates=False)
def _add_points(points: FloatArray, labels: IntArray, totals: FloatArray) -> None:
    for run in range(len(labels)):
        for row in range(len(points)):
            point, total = points[row], totals[run, labels[run, row]]
            for column in range(len(point)):
                total[column] += point[column]
