"""Spectral clustering, spherical k-means and their consensus: where the models start."""

import threading
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import Operator
from linktopics.base.subspace import eigenvectors, subspace_iteration
from linktopics.base.threads import Map

# Spherical k-means. scikit-learn's spends longer on checks than on a run of this size.
#
# Centres and labels may have a first axis for several runs, which then share each product.

_TRIES = 3
_SEEDED_FROM, _FEWEST_SEEDED = 10, 200  # points for each centre, and in all
_FITTED_TO, _FEWEST_FITTED = 30, 600
_WORTH_A_TASK = 250_000  # points × groups
_LLOYD_STEPS, _SETTLED = 6, 0.01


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
    for _ in range(_LLOYD_STEPS):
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


# Partitions to start from: what many runs of k-means agree on (Fred and Jain 2005).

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


# Partitions to start from. On a sparse graph, single moves from a random one stall.

# A random slice of the leading subspace keeps more communities apart than it has dimensions.
_MOST_DIMENSIONS = 48
_ROUNDS = 12
_POINTS_PER_CLUSTER = 200
_FILTERS = threading.Lock()  # Warning filters belong to the process, and fits may run side by side.


def starting_partitions(
    links: Sparse, n_blocks: int, directed: bool, seed: int, map_: Map
) -> list[IntArray]:
    """Regularised spectral clusterings (Qin and Rohe 2013), one for each kind of structure."""
    if n_blocks == 1 or links.nnz == 0:
        return [np.zeros(links.shape[0], np.int32)]
    scaled = normalised(links.astype(np.float32).log1p())  # One heavy link must not become a block.
    starts: list[Callable[[], FloatArray]] = [
        partial(embed, scaled, min(n_blocks, _MOST_DIMENSIONS), directed, seed)
        for embed in (_linked_together, _linked_alike)
    ]
    embeddings = map_(lambda embed: embed(), starts)
    from sklearn.exceptions import ConvergenceWarning  # Late: only the paper's blocks need it.

    with _FILTERS, warnings.catch_warnings():
        # Fewer distinct points than blocks is fine: the other blocks start empty.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return map_(lambda points: _cluster(points, n_blocks, seed), embeddings)


def normalised(links: Sparse) -> Sparse:
    weights = links.astype(np.float32)
    left, right = (
        sparse.diags_array((degree + degree.mean()) ** -0.5)
        for degree in (weights.sum(axis=1), weights.sum(axis=0))
    )
    return sparse.csr_array(left @ weights @ right)


def _linked_together(links: Sparse, dimensions: int, directed: bool, seed: int) -> FloatArray:
    """Documents are near when they link to each other: the largest positive eigenvalues."""
    both = (links + links.T) * 0.5 if directed else links

    def step(points: FloatArray) -> FloatArray:
        points *= 0.5
        points += both @ points
        return points

    return _leading_subspace(step, links.shape[0], dimensions, seed)


def _linked_alike(links: Sparse, dimensions: int, directed: bool, seed: int) -> FloatArray:
    """Documents are near when they have the same neighbours: the largest singular values."""

    def step(points: FloatArray) -> FloatArray:
        if not directed:
            return links @ points
        return links @ (links.T @ points) + links.T @ (links @ points)

    return _leading_subspace(step, links.shape[0], dimensions, seed)


def _leading_subspace(
    step: Callable[[FloatArray], FloatArray], size: int, dimensions: int, seed: int
) -> FloatArray:
    def two_steps(points: FloatArray) -> FloatArray:
        return step(step(points))

    # The last round is not orthonormalised, so the stronger directions weigh more.
    points = two_steps(subspace_iteration(two_steps, (size, dimensions), _ROUNDS - 1, seed))
    points /= np.maximum(np.sqrt(np.einsum("ij,ij->i", points, points)), 1e-30)[:, None]
    return points


def _cluster(points: FloatArray, n_blocks: int, seed: int) -> IntArray:
    from sklearn.cluster import KMeans

    sample = np.random.default_rng(seed).permutation(len(points))[: _POINTS_PER_CLUSTER * n_blocks]
    means = KMeans(min(n_blocks, len(points)), n_init=1, max_iter=20, random_state=seed % 2**32)
    with threadpool_limits(1, "openmp"):  # Each thread has its own limit, and sums depend on it.
        return means.fit(points[sample]).predict(points).astype(np.int32)
