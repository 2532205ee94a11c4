"""The parameters θ and Φ of an LPMRF, and the arithmetic on them that every kernel shares.

For counts x that add up to L (Inouye et al. 2015, appendix, eq 4 to 6),

    log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L

Φ is sparse and symmetric, with a zero diagonal. With Φ = 0 this is the multinomial. Samplers keep
the vector Φx (`phi_x`) up to date, so that changing one token costs two rows of Φ.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, log_softmax, logsumexp

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows

PSEUDO_COUNT = 0.25  # added to each word's total, so that unseen words stay possible
_MIN_VECTOR_WIDTH = 8  # fewer columns than this do not fill a vector register


class Field(NamedTuple):
    """The parameters of a Markov random field over words, as kernels take them."""

    theta: FloatArray  # (n_words,), shifted so that Σe^θ = 1
    phi: SparseRows  # (n_words, n_words), with each row's columns in order


def make_field(theta: FloatArray, phi: Sparse) -> Field:
    """A field from θ of any scale, (n_words,), and a copy of the symmetric Φ."""
    return Field(log_softmax(np.asarray(theta, np.float64)), to_rows(phi.copy()))


def to_rows(matrix: Sparse) -> SparseRows:
    """The rows in float64, which all the kernels here take. They may share `matrix`'s memory."""
    return SparseRows.of(matrix, np.float64)


def to_square(rows: SparseRows) -> Sparse:
    """A SciPy copy of a square matrix, such as Φ."""
    size = len(rows.starts) - 1
    parts = (rows.values.copy(), rows.columns.astype(np.int32), rows.starts.astype(np.int64))
    return sparse.csr_array(parts, shape=(size, size))


def pair_weight(lengths: Any, length_scale: float | None) -> Any:
    """ω(L) = 1 / (1 + (L / scale)²), which keeps the pairs from swamping long documents."""
    return 1.0 / (1.0 + (np.asarray(lengths, np.float64) / (length_scale or np.inf)) ** 2)


def coupling(lengths: Any, length_scale: float | None) -> Any:
    """g = ω(L)·(L − 1): how strongly the rest of a document acts on one token.

    The modes depend on the length through g alone.
    """
    return pair_weight(lengths, length_scale) * np.maximum(np.asarray(lengths, np.float64) - 1, 0)


def greatest_coupling(length_scale: float) -> float:
    """The maximum of `coupling` over L, which lies near the length scale."""
    return float(coupling(1 + np.hypot(1, length_scale), length_scale))


def lengths_of(counts: Sparse) -> IntArray:
    """L for each document, (n_documents,)."""
    return np.asarray(counts.sum(axis=1, dtype=np.int64))


def non_empty(counts: Sparse) -> Sparse:
    """The rows of `counts` that have a token."""
    return counts[np.diff(counts.indptr) > 0]


def log_weights(field: Field, counts: Sparse, length_scale: float | None) -> FloatArray:
    """The unnormalised log P(x | L): the multinomial's plus ω xᵀΦx, (n_documents,)."""
    weight = pair_weight(lengths_of(counts), length_scale)
    pairs = quadratic_forms(field.phi, to_rows(counts))
    return _log_coefficients(counts) + counts @ field.theta + weight * pairs


def _log_coefficients(counts: Sparse) -> FloatArray:
    """log L! − Σ log x_s!, the number of orders of each document's words."""
    terms = (gammaln(counts.data + 1.0), counts.indices, counts.indptr)
    repeats = sparse.csr_array(terms, shape=counts.shape).sum(axis=1)
    return gammaln(lengths_of(counts) + 1.0) - repeats


def fit_multinomial(counts: Sparse) -> FloatArray:
    """The smoothed maximum-likelihood θ for Φ = 0, (n_words,), with Σe^θ = 1."""
    totals = counts.sum(axis=0) + PSEUDO_COUNT
    return np.log(totals / totals.sum())


def multinomial_log_partition(theta: FloatArray, lengths: Any) -> Any:
    """A_L for Φ = 0 (Inouye et al. 2015, appendix, Lemma 1)."""
    return lengths * logsumexp(theta) - gammaln(lengths + 1.0)


@kernel(inline=True)
def add_row(phi: SparseRows, word: int, times: float, phi_x: FloatArray) -> None:
    """Add `times` the row `word` of Φ to `phi_x`, as when x gains that many copies of it."""
    for entry in range(phi.starts[word], phi.starts[word + 1]):
        phi_x[phi.columns[entry]] += times * phi.values[entry]


@kernel(inline=True)
def entry_at(phi: SparseRows, word: int, other: int) -> float:
    """Φ[word, other], by binary search."""
    low, high = np.int64(phi.starts[word]), np.int64(phi.starts[word + 1])
    end = high
    while low < high:
        middle = (low + high) >> 1
        if phi.columns[middle] < other:
            low = middle + 1
        else:
            high = middle
    return phi.values[low] if low < end and phi.columns[low] == other else 0.0


@kernel
def quadratic_forms(phi: SparseRows, documents: SparseRows) -> FloatArray:
    """xᵀΦx for each row x of `documents`, (n_documents,)."""
    sums = np.zeros(len(documents.starts) - 1)
    counts = np.zeros(len(phi.starts) - 1)
    for document in range(len(sums)):
        first, end = documents.starts[document], documents.starts[document + 1]
        for cell in range(first, end):
            counts[documents.columns[cell]] = documents.values[cell]
        for cell in range(first, end):
            word, phi_x = documents.columns[cell], 0.0
            for entry in range(phi.starts[word], phi.starts[word + 1]):
                phi_x += phi.values[entry] * counts[phi.columns[entry]]
            sums[document] += documents.values[cell] * phi_x
        for cell in range(first, end):
            counts[documents.columns[cell]] = 0.0
    return sums


@kernel(inline=True)
def row_product(matrix: SparseRows, row: int, vector: FloatArray) -> float:
    """`matrix[row] @ vector`."""
    total = 0.0
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        total += matrix.values[entry] * vector[matrix.columns[entry]]
    return total


@kernel
def products(matrix: SparseRows, vector: FloatArray) -> FloatArray:
    """`matrix @ vector`."""
    result = np.empty(len(matrix.starts) - 1)
    for row in range(len(result)):
        result[row] = row_product(matrix, row, vector)
    return result


@kernel
def phi_times(phi: SparseRows, shares: FloatArray) -> FloatArray:
    """Φq for each column q of `shares`, (n_words, n_columns)."""
    result = np.zeros_like(shares)
    if shares.shape[1] < _MIN_VECTOR_WIDTH:
        for column in range(shares.shape[1]):
            vector = shares[:, column].copy()
            for word in range(len(shares)):
                result[word, column] = row_product(phi, word, vector)
        return result
    for word in range(len(shares)):
        for entry in range(phi.starts[word], phi.starts[word + 1]):
            other, value = phi.columns[entry], phi.values[entry]
            for column in range(shares.shape[1]):
                result[word, column] += value * shares[other, column]
    return result
