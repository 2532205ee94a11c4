"""Consensus clustering: the partition that many runs of k-means agree on (Fred and Jain 2005).

One run of k-means depends much on its seed. Here each run votes for the pairs of points that it
puts together, and the points are then clustered by those votes, the co-association matrix. That
raises the agreement between two seeds' communities from an ARI of .77 to .97.
"""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kmeans import best_kmeans_run, centroids, group_sums, kmeans, nearest_centre
from linktopics.base.sparse_rows import Operator, unit_rows
from linktopics.base.subspace import leading_eigenvectors
from linktopics.base.threads import Map

# Only a sample votes: this many points for each group, within the range.
_POINTS_PER_GROUP, _SAMPLE_RANGE = 100, (8_000, 20_000)
# Points × groups × runs. Small collections, whose runs vary most, thus get the most runs.
_BUDGET, _RUNS_RANGE = 10_000_000, (8, 400)
_MAX_BATCHES = 16
# The votes have a wide gap in their spectrum, so few iterations and extra dimensions are enough.
_SPECTRAL_ITERATIONS, _EXTRA_DIMENSIONS = 3, 4
_SPECTRAL_RUNS_RANGE = 2, 64  # of k-means on the votes' eigenvectors
_MIN_DISTINCT = 0.01  # a squared distance. One run that separates two points adds up to 2.
_ROWS_PER_TASK = 8_192


def consensus(
    points: FloatArray,
    n_groups: int,
    rng: np.random.Generator,
    map_: Map,
    effort: float = 1.0,
    share: float = 1.0,
) -> IntArray:
    """Cluster the points of an embedding.

    Parameters
    ----------
    points : (n_points, dimensions), with the columns in order of importance. Each batch of runs
        sees more columns than the last, so that no one number of dimensions decides.
    n_groups : the number of groups. There are fewer only if too few points differ.
    effort : scales the number of runs. At 0 there is one.
    share : at most this share of the points vote. The others join the nearest centre.

    Returns
    -------
    labels : (n_points,), from 0, with no number left unused.
    """
    voters = min(np.clip(_POINTS_PER_GROUP * n_groups, *_SAMPLE_RANGE), int(share * len(points)))
    rows = rng.permutation(len(points))[: max(voters, n_groups)]
    sample, width = points[rows], points.shape[1]
    wanted = min(_BUDGET / (len(rows) * n_groups), len(rows) ** 2 / 5)  # Few points, few cuts.
    runs = max(round(effort * np.clip(wanted, *_RUNS_RANGE)), 1)
    batches = min(round(runs**0.5), _MAX_BATCHES)
    widths = np.geomspace(min(max(n_groups, 3), width), width, batches).round().astype(int)

    def run_batch(job: tuple[int, np.random.Generator]) -> IntArray:
        columns, own_rng = job
        return kmeans(unit_rows(sample[:, :columns]), n_groups, round(runs / batches), own_rng)

    votes = np.vstack(map_(run_batch, zip(widths, rng.spawn(batches), strict=True)))
    agreed = _cluster_votes(votes, n_groups, rng, map_) if runs > 1 else compact_labels(votes[0])
    labels = np.empty(len(points), np.int32)
    if len(rows) < len(points):
        centres = centroids(sample, agreed, int(agreed.max()) + 1)
        parts = np.array_split(points, -(-len(points) // _ROWS_PER_TASK))
        labels[:] = np.concatenate(map_(lambda part: nearest_centre(part, centres), parts))
    labels[rows] = agreed
    return labels


def compact_labels(labels: IntArray) -> IntArray:
    """The same groups in the same order, with no number left unused."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def _cluster_votes(votes: IntArray, n_groups: int, rng: np.random.Generator, map_: Map) -> IntArray:
    """Spectral clustering of the co-association matrix of `votes`.

    `votes` is (runs, n_points). With H their one-hot encoding the matrix is HHᵀ, which is never
    formed. Unlike agglomerative clustering, this changes little when the votes change little.
    """
    runs, n = votes.shape
    columns = (votes + n_groups * np.arange(runs, dtype=np.int32)[:, None]).T.ravel()
    one_hot = np.ones(n * runs, np.float32), columns, np.arange(n + 1) * runs
    coassociation = Operator(sparse.csr_array(one_hot, (n, runs * n_groups)), map_).gram_times

    shape, seed = (n, n_groups + _EXTRA_DIMENSIONS), int(rng.integers(2**32))
    points = leading_eigenvectors(coassociation, shape, _SPECTRAL_ITERATIONS, seed, 0.5, map_)
    tries = int(np.clip(runs // 4, *_SPECTRAL_RUNS_RANGE))
    labels = best_kmeans_run(points, n_groups, tries, rng, map_)
    return _fill_empty_groups(points, labels, n_groups)


def _fill_empty_groups(points: FloatArray, labels: IntArray, n_groups: int) -> IntArray:
    """Give each empty group the point that is furthest from its centre, with its duplicates."""
    labels = compact_labels(labels)
    for group in range(labels.max() + 1, n_groups):
        centres = group_sums(points, labels, group) / np.bincount(labels)[:, None]
        gaps = ((points - centres[labels]) ** 2).sum(axis=1)
        if gaps.max() < _MIN_DISTINCT:
            break
        labels[((points - points[gaps.argmax()]) ** 2).sum(axis=1) < _MIN_DISTINCT / 4] = group
    return labels
