"""Small operations on the rows of a matrix."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import with_values


def pattern(matrix: Sparse) -> Sparse:
    """A 1 for each stored entry."""
    return with_values(matrix, np.ones(matrix.nnz, np.float32))


def lengths(matrix: Sparse) -> FloatArray:
    """The number of stored entries in each row."""
    return np.diff(matrix.indptr).astype(np.float32)


def dots(one: FloatArray, other: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->i", one, other)


def padded(matrix: Sparse) -> tuple[IntArray, FloatArray]:
    """Each row's columns and values as two dense arrays (rows, longest), padded with zeros."""
    sizes = np.diff(matrix.indptr)
    real = np.arange(max(sizes.max(initial=0), 1)) < sizes[:, None]
    columns, values = np.zeros(real.shape, np.int64), np.zeros(real.shape, np.float32)
    columns[real], values[real] = matrix.indices, matrix.data
    return columns, values


def unpadded(columns: IntArray, values: FloatArray, n_columns: int) -> Sparse:
    """The inverse of `padded`. It keeps only the positive values."""
    real = values > 0
    starts = np.concatenate([[0], np.cumsum(real.sum(axis=1))]).astype(np.int32)
    parts = values[real], columns[real].astype(np.int32), starts
    return sparse.csr_array(parts, (len(columns), n_columns))


def largest(matrix: Sparse, n: int) -> list[list[int]]:
    """The columns of each row's `n` largest positive values, the largest first."""
    entries = matrix.tocsr().sorted_indices().tocoo()
    rows, columns, values = (a[entries.data > 0] for a in (entries.row, entries.col, entries.data))
    # The bits of positive floats sort as the floats do, and one key sorts faster than three.
    keys = (rows.astype(np.int64) << 32) - values.astype(np.float32).view(np.int32)
    starts = np.searchsorted(rows, np.arange(matrix.shape[0] + 1))
    leading = np.arange(len(rows)) - starts[rows] < n
    ranked = columns[np.argsort(keys, kind="stable")[leading]].tolist()
    return [ranked[a:b] for a, b in pairwise([0, *np.diff(starts).clip(max=n).cumsum().tolist()])]
