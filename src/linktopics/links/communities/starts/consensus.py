"""Partitions to start from: what many runs of k-means agree on (Fred and Jain 2005)."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import Map, serial_map
from linktopics.links.communities.starts.k_means import k_means, means, nearest, unit_rows

_POINTS_PER_GROUP = 100
_SAMPLE_RANGE = 4_000, 20_000
_RUNS_RANGE = 8, 128
_WORK = 3_000_000  # points × groups × runs, so that small collections, which vary most, get more
_LINKED_POINTS = 800
_ROWS_PER_PIECE = 8_192
_STEPS = 5


def consensus(
    points: FloatArray, n_groups: int, rng: np.random.Generator, map_: Map, effort: float = 1.0
) -> IntArray:
    """Labels from 0, for a view. Each run sees more of its columns than the last.

    There are fewer than `n_groups` groups only if too few points differ.
    """
    rows = rng.permutation(len(points))[: np.clip(_POINTS_PER_GROUP * n_groups, *_SAMPLE_RANGE)]
    sample, width = points[rows], points.shape[1]
    runs = max(round(effort * np.clip(_WORK / (len(rows) * n_groups), *_RUNS_RANGE)), 1)
    widths = np.geomspace(min(max(n_groups, 3), width), width, runs).round().astype(int)

    def run(job: tuple[int, np.random.Generator]) -> IntArray:
        return k_means(unit_rows(sample[:, : job[0]]), n_groups, job[1])

    votes = map_(run, zip(widths, rng.spawn(runs), strict=True))
    agreed = _agreed(np.column_stack(votes), n_groups) if runs > 1 else compact(votes[0])
    labels = np.empty(len(points), np.int32)
    if len(rows) < len(points):
        centres = means(sample, agreed, int(agreed.max()) + 1)
        parts = np.array_split(points, -(-len(points) // _ROWS_PER_PIECE))
        labels[:] = np.concatenate(map_(lambda part: nearest(part, centres), parts))
    labels[rows] = agreed
    return labels


def compact(labels: IntArray) -> IntArray:
    """The same groups in the same order, with no number left unused."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def _agreed(votes: IntArray, n_groups: int) -> IntArray:
    """Ward's method on the first points' votes, then k-means on the votes of all."""
    runs, n_choices = votes.shape[1], votes.shape[1] * n_groups
    choices = (votes + n_groups * np.arange(runs)).astype(np.uint32)

    def tallies(labels: IntArray) -> FloatArray:
        """Choices × groups, among the points that have a label so far."""
        width = int(labels.max()) + 1
        cells = (choices[: len(labels)] * np.int64(width) + labels[:, None]).ravel()
        return np.bincount(cells, minlength=n_choices * width).reshape(-1, width).astype(np.float32)

    def ballots(n: int) -> SparseRows:
        return SparseRows(np.arange(n + 1) * runs, choices[:n].ravel(), np.ones(n * runs, "f4"))

    n_first = min(max(_LINKED_POINTS, 2 * n_groups), len(votes))
    together = ballots(n_first).times(tallies(np.arange(n_first)), serial_map)
    tree = linkage(np.sqrt(runs - squareform(together, checks=False)), "ward")
    labels = compact(fcluster(tree, n_groups, "maxclust"))
    for _ in range(_STEPS):
        centres = tallies(labels) / np.bincount(labels).astype(np.float32)
        scores = ballots(len(votes)).times(centres, serial_map) - (centres**2).sum(axis=0) / 2
        moved = scores.argmax(axis=1).astype(np.int32)
        if len(labels) < len(moved):  # The first step only places the other points.
            moved[: len(labels)] = labels
        elif np.array_equal(moved, labels) or not np.bincount(moved, None, labels.max() + 1).all():
            break
        labels = moved
    return labels
