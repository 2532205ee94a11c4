"""Partitions to start from: what many runs of k-means agree on (Fred and Jain 2005)."""

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.sparse_rows import Operator
from linktopics.base.subspace import eigenvectors
from linktopics.base.threads import Map
from linktopics.links.communities.starts.k_means import (
    k_means,
    means,
    nearest,
    sums,
    tightest,
    unit_rows,
)

_POINTS_PER_GROUP = 100
_SAMPLE_RANGE = 4_000, 20_000
_RUNS_RANGE = 8, 1_000
_WORK = 3_000_000  # points × groups × runs, so that small collections, which vary most, get more
_SPECTRAL_ROUNDS, _SPARE_DIMENSIONS = 3, 4
_ROUNDINGS_RANGE = 2, 64
_MOST_BATCHES = 16
_ROWS_PER_PIECE = 8_192
_STEPS = 5
_APART = 0.01  # Points that one run parts are at a squared distance of up to 2.


def consensus(
    points: FloatArray,
    n_groups: int,
    rng: np.random.Generator,
    map_: Map,
    effort: float = 1.0,
    share: float = 1.0,
) -> IntArray:
    """Labels from 0, for a view. Each batch of runs sees more of its columns than the last.

    At most this `share` of the points vote. There are fewer than `n_groups` groups only if too few
    of those differ.
    """
    voters = min(np.clip(_POINTS_PER_GROUP * n_groups, *_SAMPLE_RANGE), int(share * len(points)))
    rows = rng.permutation(len(points))[: max(voters, n_groups)]
    sample, width = points[rows], points.shape[1]
    wanted = min(_WORK / (len(rows) * n_groups), len(rows) ** 2 / 5)  # A few points have few cuts.
    runs = max(round(effort * np.clip(wanted, *_RUNS_RANGE)), 1)
    batches = min(round(runs**0.5), _MOST_BATCHES)
    widths = np.geomspace(min(max(n_groups, 3), width), width, batches).round().astype(int)

    def run(job: tuple[int, np.random.Generator]) -> IntArray:
        return k_means(unit_rows(sample[:, : job[0]]), n_groups, round(runs / batches), job[1])

    votes = np.vstack(map_(run, zip(widths, rng.spawn(batches), strict=True)))
    agreed = _agreed(votes, n_groups, rng, map_) if runs > 1 else compact(votes[0])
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


def _agreed(votes: IntArray, n_groups: int, rng: np.random.Generator, map_: Map) -> IntArray:
    """Spectral clustering by how often two points share a group, and then k-means on the votes.

    Unlike a tree of merges, this changes little when the votes change little.
    """
    runs, n = votes.shape
    choices = (votes + n_groups * np.arange(runs, dtype=np.int32)[:, None]).T.ravel()
    ballots = np.ones(n * runs, np.float32), choices, np.arange(n + 1) * runs
    together = Operator(sparse.csr_array(ballots, (n, runs * n_groups)), map_).gram_times
    shape = n, n_groups + _SPARE_DIMENSIONS
    points = eigenvectors(together, shape, _SPECTRAL_ROUNDS, int(rng.integers(2**32)), 0.5, map_)
    tries = int(np.clip(runs // 4, *_ROUNDINGS_RANGE))
    labels = _filled(points, tightest(points, n_groups, tries, rng, map_), n_groups)
    n_found, every = int(labels.max()) + 1, np.arange(n)
    for _ in range(_STEPS):
        sizes, shares = np.bincount(labels), np.zeros((n, lanes.padded(n_found)), np.float32)
        shares[every, labels] = 1 / sizes[labels]
        reach = together(shares)[:, :n_found]
        reach -= (np.bincount(labels, reach[every, labels]) / sizes / 2).astype(np.float32)
        moved = reach.argmax(axis=1)
        if np.array_equal(moved, labels) or not np.bincount(moved, None, n_found).all():
            break
        labels = moved
    return labels.astype(np.int32)


def _filled(points: FloatArray, labels: IntArray, n_groups: int) -> IntArray:
    """A group that k-means left empty takes the point furthest from its own, and its twins."""
    labels = compact(labels)
    for group in range(labels.max() + 1, n_groups):
        centres = sums(points, labels, group) / np.bincount(labels)[:, None]
        gaps = ((points - centres[labels]) ** 2).sum(axis=1)
        if gaps.max() < _APART:
            break
        labels[((points - points[gaps.argmax()]) ** 2).sum(axis=1) < _APART / 4] = group
    return labels
