"""Spherical k-means. scikit-learn's spends longer on checks than on a run of this size."""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Scalar
from linktopics.base.kernel import kernel

_TRIES = 3
_SEEDED_FROM, _FEWEST_SEEDED = 10, 200  # points for each centre, and in all
_STEPS, _SETTLED = 6, 0.01


def k_means(points: FloatArray, n_groups: int, rng: np.random.Generator) -> IntArray:
    """Labels for points of unit length, seeded by greedy k-means++ (Arthur and Vassilvitskii)."""
    centres = np.empty((n_groups, points.shape[1]), np.float32)
    few = points[rng.permutation(len(points))[: max(_SEEDED_FROM * n_groups, _FEWEST_SEEDED)]]
    scratch = np.empty((3, len(few)), np.float32)
    _seed_centres(few, rng.random((n_groups, _TRIES)), scratch, centres)
    return improved(points, centres)


def improved(points: FloatArray, centres: FloatArray) -> IntArray:
    """Lloyd's steps."""
    labels = nearest(points, centres)
    for _ in range(_STEPS):
        before, labels = labels, nearest(points, means(points, labels, len(centres)))
        if np.count_nonzero(before != labels) <= _SETTLED * len(labels):
            break
    return labels


def nearest(points: FloatArray, centres: FloatArray) -> IntArray:
    labels = np.zeros(len(points), np.int32)
    _highest_rows(centres @ points.T, labels)
    return labels


def means(points: FloatArray, labels: IntArray, n_groups: int) -> FloatArray:
    sums = np.zeros((n_groups, points.shape[1]), np.float32)
    _add_points(points, labels.astype(np.int32, copy=False), sums)
    return unit_rows(sums)


def unit_rows(points: FloatArray, out: FloatArray | None = None) -> FloatArray:
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", points, points)), 1e-20)
    return np.divide(points, lengths[:, None], out=out, order="C")


@kernel(allocates=False)
def _highest_rows(table: FloatArray, rows: IntArray) -> None:
    """`argmax(axis=0)`, which NumPy does not vectorise. The first row is overwritten."""
    best = table[0]
    for row in range(1, len(table)):
        values = table[row]
        for column in range(len(rows)):
            rows[column] = row if values[column] > best[column] else rows[column]
        for column in range(len(rows)):
            best[column] = values[column] if values[column] > best[column] else best[column]


@kernel(allocates=False)
def _add_points(points: FloatArray, labels: IntArray, sums: FloatArray) -> None:
    for row in range(len(points)):
        point, total = points[row], sums[labels[row]]
        for column in range(len(point)):
            total[column] += point[column]


@kernel(allocates=False)
def _seed_centres(
    points: FloatArray, chances: FloatArray, scratch: FloatArray, centres: FloatArray
) -> None:
    """Draw a few points by their distance from the centres so far, and keep the most useful."""
    gaps, left, kept, total = scratch[0], scratch[1], scratch[2], np.float64(0)
    for row in range(len(points)):
        gaps[row] = 2 * _dot(points[row], points[row])  # A point at zero is never drawn.
        total += gaps[row]
    for group in range(len(centres)):
        least = np.float64(np.inf)
        for chance in chances[group]:
            drawn, reached, cost = 0, np.float64(gaps[0]), np.float64(0)
            while reached < chance * total and drawn < len(points) - 1:
                drawn += 1
                reached += gaps[drawn]
            for row in range(len(points)):
                left[row] = min(gaps[row], max(1 - _dot(points[row], points[drawn]), 0))
                cost += left[row]
            if cost < least:
                least, left, kept = cost, kept, left
                for column in range(points.shape[1]):
                    centres[group, column] = points[drawn, column]
        total, gaps, kept = least, kept, gaps


@kernel(inline=True)
def _dot(one: FloatArray, other: FloatArray) -> Scalar:
    total = np.float32(0.0)
    for column in range(len(one)):
        total += one[column] * other[column]
    return total
