"""The rows of a matrix: sparse rows for kernels, their products, scaling and TF-IDF."""

from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map, serial_map

# The rows of a matrix: sparse rows for kernels, their products, and scaling them.
#
# `SparseRows` is the one form in which kernels take a sparse matrix. Its product with a thin dense
# matrix is several times as fast as SciPy's, and can be shared among threads.

Matrix = TypeVar("Matrix", FloatArray, Sparse)

_ENTRIES_PER_TASK = 200_000  # enough work to outweigh handing a task to a thread
# The rows of a dense matrix that is too large for the processor's cache are fetched ahead of use.
_CACHED_VALUES, _ROWS_AHEAD = 4_000_000, 2
_MIN_DIVISOR = 1e-20  # so that a row of zeros stays zero


class SparseRows(NamedTuple):
    """A CSR matrix with fixed index types, so that each kernel compiles once.

    The indices are unsigned, which spares Numba a test for a negative index at each entry.
    """

    starts: IntArray  # (n_rows + 1,) uint64: row r has the entries starts[r] to starts[r + 1]
    columns: IntArray  # (n_entries,) uint32
    values: np.ndarray  # (n_entries,)

    @classmethod
    def of(cls, matrix: Sparse, dtype: DTypeLike = np.float32) -> Self:
        """The rows of `matrix`, with values of `dtype`. They may share its memory."""
        columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(matrix.indptr.astype(np.uint64), columns, matrix.data.astype(dtype, copy=False))

    def times(self, dense: FloatArray, map_: Map) -> FloatArray:
        """`self @ dense` in float32, of shape (n_rows, dense.shape[1]); maybe not contiguous."""
        n_rows, width = len(self.starts) - 1, dense.shape[1]
        if width % lanes.WIDTH:
            padded = lanes.aligned_zeros((len(dense), lanes.padded(width)), np.float32)
            padded[:, :width] = dense
            dense = padded
        dense = np.ascontiguousarray(dense, np.float32)
        out = lanes.aligned_zeros((n_rows, dense.shape[1]), np.float32)
        step = max(n_rows * _ENTRIES_PER_TASK // max(len(self.values), 1), 1)

        def fill(first: int) -> None:
            rows = np.arange(first, min(first + step, n_rows))
            multiply(self, rows, dense, out[first : first + step])

        map_(fill, range(0, n_rows, step))
        return out[:, :width]


class Operator:
    """A sparse matrix X, stored with its transpose, to be multiplied often from either side."""

    def __init__(self, matrix: Sparse, map_: Map = serial_map) -> None:
        self.n_rows, self._map = int(matrix.shape[0]), map_
        self._rows, self._columns = SparseRows.of(matrix), SparseRows.of(matrix.T.tocsr())

    def times(self, dense: FloatArray) -> FloatArray:
        """X @ dense."""
        return self._rows.times(dense, self._map)

    def transposed_times(self, dense: FloatArray) -> FloatArray:
        """Xᵀ @ dense."""
        return self._columns.times(dense, self._map)

    def gram_times(self, dense: FloatArray) -> FloatArray:
        """XXᵀ @ dense."""
        return self.times(self.transposed_times(dense))


def product(matrix: Sparse, dense: FloatArray, map_: Map = serial_map) -> FloatArray:
    """`matrix @ dense`, as a contiguous float32 array."""
    return np.ascontiguousarray(SparseRows.of(matrix).times(dense, map_))


@kernel(allocates=False)
def multiply(matrix: SparseRows, rows: IntArray, dense: FloatArray, out: FloatArray) -> None:
    """`out = matrix[rows] @ dense`, where the width of `dense` is a multiple of `lanes.WIDTH`.

    Four vectors are summed at once, since each addition waits for the last. Where fewer are left,
    the last one is repeated.
    """
    width, step, is_large = dense.shape[1], lanes.WIDTH, dense.size > _CACHED_VALUES
    for place in range(len(rows)):
        if is_large and place + _ROWS_AHEAD < len(rows):
            later = rows[place + _ROWS_AHEAD]
            for entry in range(matrix.starts[later], matrix.starts[later + 1]):
                for lane in range(0, width, step):
                    lanes.prefetch(dense, matrix.columns[entry] * width + lane)
        first, stop = matrix.starts[rows[place]], matrix.starts[rows[place] + 1]
        for a in range(0, width, 4 * step):
            last = width - step
            b, c, d = min(a + step, last), min(a + 2 * step, last), min(a + 3 * step, last)
            sum_a = sum_b = sum_c = sum_d = lanes.broadcast(0)
            for entry in range(first, stop):
                row, value = matrix.columns[entry] * width, lanes.broadcast(matrix.values[entry])
                sum_a = sum_a + value * lanes.load(dense, row + a)
                sum_b = sum_b + value * lanes.load(dense, row + b)
                sum_c = sum_c + value * lanes.load(dense, row + c)
                sum_d = sum_d + value * lanes.load(dense, row + d)
            for lane, total in ((a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d)):
                lanes.store(out, place * width + lane, total)


def with_values(matrix: Sparse, values: FloatArray) -> Sparse:
    """A float32 matrix with other `values`, which shares the indices of `matrix`."""
    values = values.astype(np.float32, copy=False)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def row_sums(matrix: Sparse) -> FloatArray:
    """`matrix.sum(axis=1)`, by a product, which is faster."""
    return matrix @ np.ones(matrix.shape[1], np.float32)


def divide_rows(matrix: Sparse, divisors: FloatArray) -> Sparse:
    """Each row over its divisor, which may be 0 for a row of zeros."""
    per_entry = np.repeat(np.maximum(divisors, np.float32(_MIN_DIVISOR)), np.diff(matrix.indptr))
    return with_values(matrix, matrix.data / per_entry)


def row_shares(matrix: Sparse) -> Sparse:
    """Non-negative rows, scaled to sum to 1."""
    return divide_rows(matrix, row_sums(matrix))


def unit_rows(matrix: Matrix) -> Matrix:
    """A copy of a sparse or dense matrix whose rows have a Euclidean length of 1, or of 0."""
    if isinstance(matrix, np.ndarray):
        return np.divide(matrix, _row_norms(matrix), order="C")
    return divide_rows(matrix, np.sqrt(row_sums(with_values(matrix, matrix.data**2))))


def normalise_rows(points: FloatArray) -> FloatArray:
    """`unit_rows` in place, for a dense matrix that is too large to copy. Returns `points`."""
    points /= _row_norms(points)
    return points


def _row_norms(points: FloatArray) -> FloatArray:
    return np.maximum(np.sqrt(np.einsum("...j,...j->...", points, points)), _MIN_DIVISOR)[..., None]


# Documents as vectors of word weights: TF-IDF, or plain frequencies.
#
# These are w̄ in the link score, and the input of latent semantic analysis. The kernel works in
# place on the values, so a large matrix is copied only once.


def inverse_document_frequency(counts: Sparse) -> FloatArray:
    """Smoothed as in scikit-learn: 1 + log((1 + D) / (1 + documents with the word))."""
    frequency = np.zeros(counts.shape[1])
    np.add.at(frequency, counts.indices, 1.0)
    return 1.0 + np.log((1.0 + counts.shape[0]) / (1.0 + frequency))


def word_vectors(counts: Sparse, idf: FloatArray | None) -> Sparse:
    """Float32 rows of (1 + log count) × `idf`, of unit length, for `counts` (n_documents, n_words).

    Without `idf`, each count is divided by its document's length, as in Yang et al. (2016).
    """
    if idf is None:
        return row_shares(with_values(counts, counts.data))
    values = counts.data.astype(np.float32)
    np.log(values, out=values)
    _unit_tfidf(counts.indptr, counts.indices, idf, values)
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


@kernel(allocates=False)
def _unit_tfidf(starts: IntArray, words: IntArray, idf: FloatArray, logs: FloatArray) -> None:
    for row in range(len(starts) - 1):
        squares = 0.0
        for entry in range(starts[row], starts[row + 1]):
            logs[entry] = (1.0 + logs[entry]) * idf[words[entry]]
            squares += logs[entry] ** 2
        for entry in range(starts[row], starts[row + 1]):
            logs[entry] /= np.sqrt(squares)
