"""Spectral embeddings: latent semantic analysis of terms, and eigenvectors of a graph.

All rest on randomised subspace iteration (Halko, Martinsson and Tropp 2011, Algorithm 4.4), which
needs only products with the matrix. A few iterations in float32 are accurate enough to cluster or
compare documents. Columns are in order of importance, and there are fewer than were asked for
where the rank is lower.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.sparse_rows import Operator, SparseRows, product, unit_rows
from linktopics.base.threads import Map, serial_map

# Extra columns speed up the convergence of the last wanted ones. `leading_eigenvectors` adds
# at least its number, and then as many as fill the vector lanes, which cost nothing.
_SVD_OVERSAMPLING, _MIN_OVERSAMPLING = 16, 4
_SVD_ITERATIONS = 3
_RANK_TOLERANCE = 1e-6  # of the largest squared singular value; below it, float32 is noise
_ROWS_PER_TASK = 4_096


class SpectralSettings(NamedTuple):
    """The size of a graph's embedding, and the work spent on it."""

    dimensions: int
    iterations: int
    # Products with the graph in each iteration; even. A higher power needs fewer iterations, but
    # float32 then loses the directions that are much weaker than the first.
    power: int


def principal_axes(rows: Operator, dimensions: int, seed: int) -> FloatArray:
    """The leading right singular vectors of X, of shape (n_columns, dimensions).

    For TF-IDF rows these are the axes of latent semantic analysis, onto which new documents can
    be projected too.
    """
    shape = rows.n_rows, dimensions + _SVD_OVERSAMPLING
    left = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_SVD_ITERATIONS):
        left = rows.gram_times(left)  # In two statements, so that the old basis is freed first.
        left = _orthonormal(left)
    return np.ascontiguousarray(_orthonormal(rows.transposed_times(left))[:, :dimensions])


def lsa_embedding(
    matrices: list[Sparse],
    dimensions: int,
    iterations: int,
    seed: int,
    map_: Map = serial_map,
    step: int = 1,
) -> FloatArray:
    """Latent semantic analysis of several (n_documents, n_terms) matrices, side by side.

    The axes are fitted to every `step`th document. Returns unit rows, (n_documents, dimensions).
    """
    samples = [Operator(matrix[::step], map_) for matrix in matrices]

    def gram_times(points: FloatArray) -> FloatArray:
        return reduce(np.add, (sample.gram_times(points) for sample in samples))

    # With X = UΣVᵀ, the eigenvalues of XXᵀ are Σ², and the axes are V = XᵀUΣ⁻¹.
    shape = samples[0].n_rows, dimensions
    left = leading_eigenvectors(gram_times, shape, iterations, seed, -0.5, map_)
    pairs = zip(matrices, samples, strict=True)
    parts = (product(matrix, sample.transposed_times(left), map_) for matrix, sample in pairs)
    return unit_rows(reduce(np.add, parts))


def adjacency_embedding(
    links: Sparse, settings: SpectralSettings, seed: int, map_: Map
) -> FloatArray:
    """Unit rows, (n_nodes, dimensions), that are near where nodes link to each other.

    This is regularised spectral clustering's embedding (Qin and Rohe 2013). Adding half the
    identity makes the largest positive eigenvalues lead, and not the most negative ones.
    """
    adjacency = _regularised_adjacency(links.maximum(links.T))
    shifted = SparseRows.of(adjacency + 0.5 * sparse.eye_array(links.shape[0], dtype=np.float32))

    def times(points: FloatArray) -> FloatArray:
        for _ in range(settings.power):
            points = shifted.times(points, map_)
        return points

    return _graph_embedding(times, links.shape[0], settings, seed, map_)


def shared_neighbour_embedding(
    links: Sparse, directed: bool, settings: SpectralSettings, seed: int, map_: Map
) -> FloatArray:
    """Unit rows, (n_nodes, dimensions), that are near where nodes have the same neighbours.

    These are the eigenvectors of AᵀA + AAᵀ, co-citation plus bibliographic coupling. They also
    show groups whose links run across them. Undirected `links` must be symmetric.
    """
    adjacency = _regularised_adjacency(links)
    forward = SparseRows.of(adjacency)
    backward = SparseRows.of(adjacency.T.tocsr()) if directed else forward

    def times(points: FloatArray) -> FloatArray:
        for _ in range(settings.power // 2):
            image = backward.times(forward.times(points, map_), map_)
            if directed:
                image += forward.times(backward.times(points, map_), map_)
            points = image
        return points

    return _graph_embedding(times, links.shape[0], settings, seed, map_)


def leading_eigenvectors(
    times: Callable[[FloatArray], FloatArray],
    shape: tuple[int, int],
    iterations: int,
    seed: int,
    power: float,
    map_: Map,
) -> FloatArray:
    """The leading eigenvectors of a symmetric matrix M, each scaled by |eigenvalue| ** `power`.

    `times(B)` returns M @ B, and `shape` is (the order of M, the number of vectors). Each
    iteration shifts the spectrum by half the smallest eigenvalue in the subspace, so that it
    converges sooner.
    """
    oversampled = shape[0], lanes.padded(shape[1] + _MIN_OVERSAMPLING)
    basis = np.random.default_rng(seed).standard_normal(oversampled, np.float32)
    basis = _orthonormal(times(basis), map_)
    for remaining in range(iterations - 1, -1, -1):
        image = times(basis)
        values, vectors = np.linalg.eigh(_inner_products(basis, image, map_))  # Rayleigh-Ritz
        if remaining:
            basis *= np.float32(-values[:1].sum() / 2)
            basis += image
            del image
            basis = _orthonormal(basis, map_)
    axes = (vectors * np.maximum(np.abs(values), 1e-20) ** power)[:, ::-1][:, : shape[1]]
    return _combine_columns(basis, axes, map_)


def _graph_embedding(
    times: Callable[[FloatArray], FloatArray],
    n_nodes: int,
    settings: SpectralSettings,
    seed: int,
    map_: Map,
) -> FloatArray:
    """Each eigenvector counts by the square of its eigenvalue, so weak ones add little noise."""
    shape, scaling = (n_nodes, settings.dimensions), 2 / settings.power
    return unit_rows(leading_eigenvectors(times, shape, settings.iterations, seed, scaling, map_))


def _regularised_adjacency(links: Sparse) -> Sparse:
    """(D_out + τ)^-½ A (D_in + τ)^-½, for the mean degree τ, which keeps leaves from leading."""
    weights = links.astype(np.float32)
    left, right = (
        sparse.diags_array((degree + degree.mean()) ** -0.5)
        for degree in (weights.sum(axis=1), weights.sum(axis=0))
    )
    return sparse.csr_array(left @ weights @ right)


def _orthonormal(columns: FloatArray, map_: Map = serial_map) -> FloatArray:
    """An orthonormal basis of the columns, the strongest direction first.

    It comes from their small Gram matrix, because a QR factorisation would copy them.
    """
    values, vectors = np.linalg.eigh(_inner_products(columns, columns, map_))
    kept = np.flatnonzero(values > _RANK_TOLERANCE * values.max(initial=0))[::-1]
    return _combine_columns(columns, vectors[:, kept] / np.sqrt(values[kept]), map_)


def _inner_products(one: FloatArray, other: FloatArray, map_: Map) -> FloatArray:
    """`one.T @ other`, summed in an order that does not depend on the threads."""
    parts = map_(lambda rows: one[rows].T @ other[rows], _row_slices(len(one)))
    return np.sum(parts, axis=0, dtype=np.float64)


def _combine_columns(columns: FloatArray, weights: FloatArray, map_: Map) -> FloatArray:
    """`columns @ weights`."""
    weights = weights.astype(np.float32)
    out = lanes.aligned_zeros((len(columns), weights.shape[1]), np.result_type(columns, weights))
    map_(lambda rows: np.matmul(columns[rows], weights, out=out[rows]), _row_slices(len(columns)))
    return out


def _row_slices(n_rows: int) -> list[slice]:
    return [slice(at, at + _ROWS_PER_TASK) for at in range(0, max(n_rows, 1), _ROWS_PER_TASK)]
