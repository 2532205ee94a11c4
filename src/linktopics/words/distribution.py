"""What every distribution over counts of a given length shares: parameters, arithmetic, interface.

For counts x that add up to L (Inouye et al. 2015, appendix, eq 4 to 6),

    log P(x | L) = θᵀx + ω(L)·xᵀΦx − Σ log x_s! − A_L

Φ is sparse and symmetric, with a zero diagonal. With Φ = 0 this is the multinomial. Samplers keep
the vector Φx (`phi_x`) up to date, so that changing one token costs two rows of Φ.

`CountDistribution`, `PresenceDistribution` and `DirichletMultinomial` implement `Distribution`.
Mixtures, topic models and the public `LPMRF` are written against it alone.
"""

from hashlib import blake2b
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from scipy.special import gammaln, log_softmax, logsumexp

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import SMALL, Array
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import Map

# Importance weights have heavy tails, and a run that lacks the heaviest is both too low and too
# sure of itself. With this factor on its error, 95% of runs on Classic3 lie within two errors.
HEAVY_TAIL_FACTOR = 1.5
MAX_ENUMERATED = 100_000  # documents. Summing so many costs about as much as annealing.
_MAX_DENSE_WORDS = 200  # up to here a dense eigensolver beats ARPACK

PSEUDO_COUNT = 0.25  # added to each word's total, so that unseen words stay possible
_MIN_VECTOR_WIDTH = 8  # fewer columns than this do not fill a vector register

MAX_LENGTH = 2**31 - 1  # tokens in a document, so that L² fits in 64 bits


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
def fast_exp(power: float, squarings: int) -> float:
    """e^power for |power| ≤ 2^squarings / 2, by scaling and squaring, which vectorises."""
    x = power / (1 << squarings)
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(squarings):
        y *= y
    return y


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


def fingerprints(counts: Sparse) -> IntArray:
    """A 64-bit hash of each document's counts, (n_documents,)."""
    cells = np.column_stack([counts.indices, counts.data]).astype("<i8")
    rows = (cells[first:end].tobytes() for first, end in pairwise(counts.indptr))
    return np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rows), "<i8")


class PairEvidence(NamedTuple):
    """How well the documents bear out each pair, in the order of `triu(Φ)`. See `LinkedWords`."""

    together: Annotated[IntArray, Array(np.int64, "pairs", 0)]
    expected: Annotated[FloatArray, Array(np.float64, "pairs", SMALL)]
    chance: Annotated[FloatArray, Array(np.float64, "pairs", 0)]
    evidence: Annotated[FloatArray, Array(np.float64, "pairs", 0)]


class NormaliserTable(NamedTuple):
    """The log partition function by length, as in Figure 5 of the appendix of Inouye et al. 2015.

    Each field is a column. Values are A_L less what it would be without pairs.
    """

    length: IntArray
    lower_bound: FloatArray
    estimate: FloatArray
    standard_error: FloatArray
    upper_bound: FloatArray
    eigenvalue_bound: FloatArray
    local_estimate: FloatArray
    local_curve: FloatArray


class Distribution(Protocol):
    """P(x | L) over `n_words` words. Arguments have been checked already.

    `counts` is always an int64 CSR matrix of shape (n_documents, n_words), and `map_` spreads
    work over threads.
    """

    @property
    def theta(self) -> FloatArray:
        """θ, (n_words,)."""

    @property
    def phi(self) -> Sparse:
        """A copy of Φ, (n_words, n_words)."""

    @property
    def length_scale(self) -> float | None:
        """Where ω has fallen to a half, or None if it stays at 1."""

    @property
    def urn(self) -> FloatArray | None:
        """Each word's weight α in the Pólya urn, or None if repeats are not modelled."""

    @property
    def evidence(self) -> PairEvidence | None:
        """The evidence for each pair, where the fit measured it."""

    @property
    def is_local(self) -> bool:
        """Whether the normaliser is the published local estimate."""

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        """log P(x | L). `rough` is within about 0.01 a token, for the inner loops of a fit."""

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        """A_L and its standard error, at each length."""

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        """Lower and upper bounds on A_L. `upper` uses Φ's largest "entry" or "eigenvalue"."""

    def table(self, mean_length: float, map_: Map) -> NormaliserTable:
        """A_L by every method, at the `table_lengths`."""

    def draw(self, lengths: IntArray, rng: np.random.Generator) -> Sparse:
        """A document of each length. `lengths` is not empty."""

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        """The documents after sweeps of a Markov chain that leaves P(x | L) invariant."""


def table_lengths(mean_length: float) -> IntArray:
    """Up to 20 lengths, from a fifth of the mean to four times it."""
    return np.unique(np.round(np.linspace(0.2, 4, 20) * mean_length).clip(2)).astype(np.int64)


def largest_eigenvalue(phi: Sparse) -> float:
    """λ_max(Φ), for the upper bound of eq 13."""
    if not phi.nnz:
        return 0.0
    if phi.shape[0] <= _MAX_DENSE_WORDS:
        return float(np.linalg.eigvalsh(phi.toarray())[-1])
    start = np.random.default_rng(0).random(phi.shape[0])
    return float(eigsh(phi, k=1, which="LA", v0=start, return_eigenvectors=False)[0])


def resample(weights: FloatArray, count: int, rng: np.random.Generator) -> IntArray:
    """`count` indices by systematic resampling, which copies each as few times as it can."""
    points = (rng.random() + np.arange(count)) / count
    return np.searchsorted(np.cumsum(weights / weights.sum())[:-1], points)
