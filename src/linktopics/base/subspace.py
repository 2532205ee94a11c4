"""The leading eigenvectors of a large symmetric matrix that is known only by its products."""

from collections.abc import Callable

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray
from linktopics.base.sparse_rows import Operator
from linktopics.base.threads import Map, serial_map

_POWER_STEPS = 3
_SPARE_AXES, _FEWEST_SPARE = 16, 4
_ROWS_PER_TASK = 4_096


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


def eigenvectors(
    product: Callable[[FloatArray], FloatArray],
    shape: tuple[int, int],
    rounds: int,
    seed: int,
    power: float,
    map_: Map,
) -> FloatArray:
    """The leading ones of the matrix of `product`, each times a `power` of its value.

    Taking half the least value off them all shortens the iteration, and leaves the order as it is.
    """
    wider = shape[0], lanes.padded(shape[1] + _FEWEST_SPARE)
    basis = np.random.default_rng(seed).standard_normal(wider, np.float32)
    basis = orthonormal(product(basis), map_)
    for left in range(rounds - 1, -1, -1):
        image = product(basis)
        values, vectors = np.linalg.eigh(_inner(basis, image, map_))
        if left:
            basis *= np.float32(-values[:1].sum() / 2)
            basis += image
            del image
            basis = orthonormal(basis, map_)
    axes = (vectors * np.maximum(np.abs(values), 1e-20) ** power)[:, ::-1][:, : shape[1]]
    return _combined(basis, axes, map_)


def orthonormal(columns: FloatArray, map_: Map = serial_map) -> FloatArray:
    """A basis of the columns, the strongest direction first.

    It is found through their small Gram matrix, which needs no copy for a QR.
    """
    values, vectors = np.linalg.eigh(_inner(columns, columns, map_))
    kept = np.flatnonzero(values > 1e-6 * values.max(initial=0))[::-1]
    return _combined(columns, vectors[:, kept] / np.sqrt(values[kept]), map_)


def _inner(one: FloatArray, other: FloatArray, map_: Map) -> FloatArray:
    parts = map_(lambda rows: one[rows].T @ other[rows], _spans(len(one)))
    return np.sum(parts, axis=0, dtype=np.float64)


def _combined(columns: FloatArray, weights: FloatArray, map_: Map) -> FloatArray:
    weights = weights.astype(np.float32)
    found = np.empty((len(columns), weights.shape[1]), np.result_type(columns, weights))
    map_(lambda rows: np.matmul(columns[rows], weights, out=found[rows]), _spans(len(columns)))
    return found


def _spans(n_rows: int) -> list[slice]:
    return [slice(at, at + _ROWS_PER_TASK) for at in range(0, max(n_rows, 1), _ROWS_PER_TASK)]
