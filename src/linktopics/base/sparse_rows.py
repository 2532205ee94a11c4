"""Sparse rows times a thin dense matrix, several times as fast as SciPy's product."""

from typing import NamedTuple, Self

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map, serial_map

_ENTRIES_PER_TASK = 200_000


class SparseRows(NamedTuple):
    """A CSR matrix in the one set of types that kernels are compiled for."""

    starts: IntArray
    columns: IntArray  # unsigned, so that Numba adds no test for a negative index
    values: FloatArray

    @classmethod
    def of(cls, matrix: Sparse) -> Self:
        columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        values = matrix.data.astype(np.float32, copy=False)
        return cls(matrix.indptr.astype(np.int64), columns, values)

    def times(self, dense: FloatArray, map_: Map) -> FloatArray:
        n_rows, width = len(self.starts) - 1, dense.shape[1]
        if width % lanes.WIDTH:
            dense = np.pad(dense, ((0, 0), (0, -width % lanes.WIDTH)))
        dense = np.ascontiguousarray(dense, np.float32)
        out = lanes.aligned_zeros((n_rows, dense.shape[1]), np.float32)
        step = max(n_rows * _ENTRIES_PER_TASK // max(len(self.values), 1), 1)

        def fill(first: int) -> None:
            rows = np.arange(first, min(first + step, n_rows))
            multiply(self, rows, dense, out[first : first + step])

        map_(fill, range(0, n_rows, step))
        return out[:, :width]


class Operator:
    """A matrix X that is multiplied many times, from either side."""

    def __init__(self, matrix: Sparse, map_: Map = serial_map) -> None:
        self.n_rows, self._map = int(matrix.shape[0]), map_
        self._rows, self._columns = SparseRows.of(matrix), SparseRows.of(matrix.T.tocsr())

    def times(self, dense: FloatArray) -> FloatArray:
        return self._rows.times(dense, self._map)

    def transposed_times(self, dense: FloatArray) -> FloatArray:
        return self._columns.times(dense, self._map)

    def gram_times(self, dense: FloatArray) -> FloatArray:
        """XXᵀ times `dense`."""
        return self.times(self.transposed_times(dense))


def product(matrix: Sparse, dense: FloatArray, map_: Map = serial_map) -> FloatArray:
    return np.ascontiguousarray(SparseRows.of(matrix).times(dense, map_))


@kernel(allocates=False)
def multiply(matrix: SparseRows, rows: IntArray, dense: FloatArray, out: FloatArray) -> None:
    """`out = matrix[rows] @ dense`, whose width is a whole number of lanes."""
    width = dense.shape[1]
    for place in range(len(rows)):
        first, stop = matrix.starts[rows[place]], matrix.starts[rows[place] + 1]
        for lane in range(0, width, lanes.WIDTH):
            total = lanes.spread(0)
            for entry in range(np.uint64(first), np.uint64(stop)):
                others = lanes.load(dense, matrix.columns[entry] * width + lane)
                total = total + lanes.spread(matrix.values[entry]) * others
            lanes.store(out, place * width + lane, total)
