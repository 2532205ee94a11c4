"""Partitions to start from. On a sparse graph, single moves from a random one stall."""

import threading
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.subspace import subspace_iteration
from linktopics.base.threads import Map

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
