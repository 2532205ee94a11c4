"""Spherical k-means (Dhillon and Modha 2001), from which the models start.

Points and centres have unit length, and a point belongs to the centre with the largest cosine. A
start needs many rough runs more than one exact one, and scikit-learn's KMeans spends longer on its
checks than on a run of this size. So centres and labels may have a first axis for several runs,
which then share each matrix product.
"""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import unit_rows
from linktopics.base.threads import Map

# Centres are seeded from a sample and fitted to a larger one, so that only the last assignment
# grows with the collection. Each pair is the points for a centre, and the least in all.
_SEEDING_POINTS, _MIN_SEEDING_POINTS = 10, 200
_FITTING_POINTS, _MIN_FITTING_POINTS = 30, 600
_SEEDING_TRIALS = 3  # candidates for each centre
_MAX_ITERATIONS, _TOLERANCE = 6, 0.01  # Stop once no more than this share of the points move.
_MIN_TASK_SIZE = 250_000  # points × groups, from which each run is worth a thread of its own


def kmeans(points: FloatArray, n_groups: int, runs: int, rng: np.random.Generator) -> IntArray:
    """The labels (runs, n_points) of independent runs on unit `points` (n_points, dimensions)."""
    n_fitted = max(_FITTING_POINTS * n_groups, _MIN_FITTING_POINTS)
    n_seeded = max(_SEEDING_POINTS * n_groups, _MIN_SEEDING_POINTS)
    sample = points[rng.permutation(len(points))[:n_fitted]]
    seeds = _kmeans_plus_plus(sample[:n_seeded], n_groups, runs, rng)
    return nearest_centre(points, centroids(sample, lloyd(sample, seeds), n_groups))


def best_kmeans_run(
    points: FloatArray, n_groups: int, runs: int, rng: np.random.Generator, map_: Map
) -> IntArray:
    """The labels (n_points,) of the run with the least sum of squares within its groups.

    The `points` may have any length: the runs cluster their directions. Groups may be empty.
    """
    unit = unit_rows(points)
    if len(points) * n_groups < _MIN_TASK_SIZE:
        tried = kmeans(unit, n_groups, runs, rng)
    else:
        tried = np.vstack(map_(lambda own: kmeans(unit, n_groups, 1, own), rng.spawn(runs)))
    sizes = np.array([np.bincount(labels, minlength=n_groups) for labels in tried]).clip(1)
    between_groups = ((group_sums(points, tried, n_groups) ** 2).sum(axis=2) / sizes).sum(axis=1)
    return tried[between_groups.argmax()]


def lloyd(points: FloatArray, centres: FloatArray) -> IntArray:
    """The labels after Lloyd's iterations from `centres`, ([runs,] n_groups, dimensions)."""
    labels = nearest_centre(points, centres)
    for _ in range(_MAX_ITERATIONS):
        before = labels
        labels = nearest_centre(points, centroids(points, before, centres.shape[-2]))
        if np.count_nonzero(before != labels) <= _TOLERANCE * labels.size:
            break
    return labels


def nearest_centre(points: FloatArray, centres: FloatArray) -> IntArray:
    """The labels ([runs,] n_points) for `centres` of shape ([runs,] n_groups, dimensions)."""
    *runs, n_groups, width = centres.shape
    labels = np.zeros((*runs, len(points)), np.int32)
    by_run, stacked = np.atleast_2d(labels), centres.reshape(np.prod(centres.shape[:-1]), width)
    _argmax_rows((stacked @ points.T).reshape(len(by_run), n_groups, -1), by_run)
    return labels


def centroids(points: FloatArray, labels: IntArray, n_groups: int) -> FloatArray:
    """The mean direction of each group, or zero for an empty one."""
    return unit_rows(group_sums(points, labels, n_groups))


def group_sums(points: FloatArray, labels: IntArray, n_groups: int) -> FloatArray:
    """The sum of each group's points, ([runs,] n_groups, dimensions) in float32."""
    by_run = np.atleast_2d(labels.astype(np.int32, copy=False))
    sums = np.zeros((len(by_run), n_groups, points.shape[1]), np.float32)
    _add_points(points, by_run, sums)
    return sums if labels.ndim > 1 else sums[0]


def _kmeans_plus_plus(
    points: FloatArray, n_groups: int, runs: int, rng: np.random.Generator
) -> FloatArray:
    """Seeds (runs, n_groups, dimensions) by greedy k-means++ (Arthur and Vassilvitskii 2007).

    Draw a few points in proportion to their distance from the centres so far, and keep the one
    that lowers the total distance most.
    """
    every, chosen = np.arange(runs), np.empty((runs, n_groups), np.intp)
    gaps = np.tile(2 * (points * points).sum(axis=1), (runs, 1, 1))  # A point at 0 is never drawn.
    for group, draws in enumerate(rng.random((n_groups, runs, _SEEDING_TRIALS, 1), np.float32)):
        cumulative = gaps.cumsum(axis=2)
        drawn = (cumulative >= draws * cumulative[:, :, -1:]).argmax(axis=2)
        distances = 1 - points[drawn.ravel()] @ points.T
        remaining = np.minimum(gaps, distances.reshape(runs, _SEEDING_TRIALS, -1))
        best = remaining.sum(axis=2).argmin(axis=1)
        chosen[:, group], gaps = drawn[every, best], remaining[every, best, None]
    return points[chosen]


@kernel(allocates=False)
def _argmax_rows(tables: FloatArray, out: IntArray) -> None:
    """`argmax(axis=1)`, which NumPy does not vectorise. Each table's first row is overwritten."""
    for run in range(len(tables)):
        best, rows = tables[run, 0], out[run]
        for row in range(1, tables.shape[1]):
            values = tables[run, row]
            for column in range(len(rows)):
                rows[column] = row if values[column] > best[column] else rows[column]
            for column in range(len(rows)):
                best[column] = values[column] if values[column] > best[column] else best[column]


@kernel(allocates=False)
def _add_points(points: FloatArray, labels: IntArray, sums: FloatArray) -> None:
    for run in range(len(labels)):
        for row in range(len(points)):
            point, total = points[row], sums[run, labels[run, row]]
            for column in range(len(point)):
                total[column] += point[column]
