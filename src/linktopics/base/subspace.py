"""The leading eigenvectors of a large symmetric matrix that is known only by its products."""

from collections.abc import Callable

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.base.sparse_rows import Operator

_POWER_STEPS = 3
_SPARE_AXES = 16


def subspace_iteration(
    product: Callable[[FloatArray], FloatArray], shape: tuple[int, int], rounds: int, seed: int
) -> FloatArray:
    """An orthonormal basis that nears the leading subspace (Halko et al. 2011, Algorithm 4.4)."""
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(rounds):
        basis = product(basis)  # Apart, so that the previous basis is freed first.
        basis = orthonormal(basis)
    return basis


def principal_axes(rows: Operator, dimensions: int, seed: int) -> FloatArray:
    """The leading right singular vectors."""
    shape = (rows.n_rows, dimensions + _SPARE_AXES)
    left = subspace_iteration(rows.gram_times, shape, _POWER_STEPS, seed)
    return np.ascontiguousarray(orthonormal(rows.transposed_times(left))[:, :dimensions])


def orthonormal(columns: FloatArray) -> FloatArray:
    """A basis of the columns, the strongest direction first.

    It is found through their small Gram matrix, which needs no copy for a QR.
    """
    values, vectors = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    kept = np.flatnonzero(values > 1e-6 * values.max(initial=0))[::-1]
    return columns @ (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
