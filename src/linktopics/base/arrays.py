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


def selection_matrix(rows: IntArray, n_columns: int) -> Sparse:
    """The 0/1 matrix (len(rows), n_columns) with a 1 at each (r, rows[r]), unless rows[r] is -1.

    A product with it selects, reorders or merges the rows or the columns of another matrix.
    """
    placed = np.flatnonzero(rows >= 0)
    entries = (np.ones(len(placed), np.int32), (placed, rows[placed]))
    return sparse.csr_array(entries, (len(rows), n_columns))


def canonical(matrix: Sparse, dtype: type) -> Sparse:
    """With sorted indices of the narrowest type, so that equal matrices have equal bytes."""
    matrix = sparse.csr_array(matrix, dtype=dtype).sorted_indices()
    index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    indices, starts = (part.astype(index, copy=False) for part in (matrix.indices, matrix.indptr))
    return sparse.csr_array((matrix.data, indices, starts), matrix.shape)
