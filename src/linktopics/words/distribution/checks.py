"""What users pass in, checked once so that kernels can trust it."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.gate import matrices

LONGEST = 2**31 - 1
_LARGEST_PARAMETER = 1e6


def as_counts(table: Any, n_words: int | None = None) -> Sparse:
    """A wide copy of the counts, with no document too long for the kernels."""
    counts = matrices.as_counts(table, n_words).astype(np.int64)
    lengths = counts.sum(axis=1)
    if (lengths > LONGEST).any():
        raise LinkTopicsError(
            f"Row {lengths.argmax()}: the counts add up to {lengths.max()}, and the limit is "
            f"{LONGEST}. Split the document, or scale its counts down."
        )
    return counts


def as_lengths(lengths: Any) -> IntArray:
    values = np.asarray(lengths)
    if values.dtype.kind not in "iuf" or not np.all(
        (values >= 0) & (values <= LONGEST) & (values == np.floor(values))
    ):
        raise LinkTopicsError(f"A length must be a whole number from 0 to {LONGEST}: {lengths!r}.")
    return values.astype(np.int64)


def as_theta(theta: Any) -> FloatArray:
    try:
        values = np.array(theta, np.float64)
    except (TypeError, ValueError) as error:
        raise LinkTopicsError("theta is not numeric. Give one number for each word.") from error
    if values.ndim != 1 or not len(values):
        raise LinkTopicsError(f"theta has the shape {values.shape}. Give one number for each word.")
    if (wrong := ~(np.abs(values) <= _LARGEST_PARAMETER)).any():
        raise LinkTopicsError(
            f"theta[{wrong.argmax()}] is {values[wrong][0]}. Use finite numbers up to "
            f"{_LARGEST_PARAMETER:g} in size, such as -700 for a word that never occurs."
        )
    return values


def as_phi(phi: Any, n_words: int) -> Sparse:
    matrix = _as_matrix(phi)
    if matrix.shape != (n_words, n_words):
        raise LinkTopicsError(
            f"phi has the shape {matrix.shape}, but theta has {n_words} words. "
            f"Give a {n_words} × {n_words} matrix."
        )
    if (wrong := ~(np.abs(matrix.data) <= _LARGEST_PARAMETER)).any():
        raise LinkTopicsError(
            f"phi{list(_place(matrix, int(wrong.argmax())))} is {matrix.data[wrong][0]}. "
            f"Use finite numbers up to {_LARGEST_PARAMETER:g} in size."
        )
    if (diagonal := matrix.diagonal()).any():
        word = int(np.flatnonzero(diagonal)[0])
        raise LinkTopicsError(f"phi[{word}, {word}] is {diagonal[word]}. Set the diagonal to 0.")
    gaps = abs(matrix - matrix.T)
    if gaps.nnz and gaps.data.max() > 1e-10 * np.abs(matrix.data).max():
        row, column = _place(gaps, int(gaps.data.argmax()))
        raise LinkTopicsError(
            f"phi is not symmetric: phi[{row}, {column}] is {matrix[row, column]}, but "
            f"phi[{column}, {row}] is {matrix[column, row]}. Use (phi + phi.T) / 2."
        )
    matrix = sparse.csr_array((matrix + matrix.T) / 2)
    matrix.sort_indices()
    return matrix


def positive(name: str, value: Any) -> float | None:
    """`value`, which may be None."""
    if value is not None and not (isinstance(value, Real) and 1e-12 <= float(value) <= 1e12):
        raise LinkTopicsError(f"{name} is {value!r}. Use a positive number, from 1e-12 to 1e12.")
    return None if value is None else float(value)


def whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise LinkTopicsError(f"{name} is {value!r}. Use a whole number, {least} or more.")
    return int(value)


def _as_matrix(table: Any) -> Sparse:
    rule = "phi must be a table of numbers with a row and a column for each word"
    try:
        array = table if sparse.issparse(table) else np.asarray(table)
    except ValueError as error:
        raise LinkTopicsError(f"{rule}, but the rows differ in length.") from error
    if array.ndim != 2:
        raise LinkTopicsError(f"{rule}, but the shape is {array.shape}.")
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError(array.dtype)
        matrix = sparse.csr_array(array.astype(np.float64))
    except (TypeError, ValueError) as error:
        raise LinkTopicsError(f"{rule}, but some cells are not real numbers.") from error
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _place(matrix: Sparse, entry: int) -> tuple[int, int]:
    return int(np.searchsorted(matrix.indptr, entry, "right")) - 1, int(matrix.indices[entry])
