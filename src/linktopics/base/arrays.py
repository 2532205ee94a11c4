"""The array types that pass between layers, and two tools for sparse matrices."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
# A number inside a kernel, where it has a machine width such as uint32 or float32.
Scalar: TypeAlias = Any
Sparse: TypeAlias = sparse.csr_array


def placement(rows: IntArray, n_columns: int) -> Sparse:
    """A 1 in row r at column `rows[r]`, unless that is -1."""
    placed = np.flatnonzero(rows >= 0)
    entries = (np.ones(len(placed), np.int32), (placed, rows[placed]))
    return sparse.csr_array(entries, (len(rows), n_columns))


def canonical(matrix: Sparse, dtype: type) -> Sparse:
    """Sorted rows with narrow indices: the same arrays, however the matrix was put together."""
    matrix = sparse.csr_array(matrix, dtype=dtype).sorted_indices()
    index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    indices, starts = (part.astype(index, copy=False) for part in (matrix.indices, matrix.indptr))
    return sparse.csr_array((matrix.data, indices, starts), matrix.shape)
