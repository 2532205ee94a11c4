"""The parameters θ and Φ of an LPMRF, in the form that kernels read (Inouye et al. 2015)."""

from collections.abc import Callable, Sequence
from itertools import chain, combinations, combinations_with_replacement
from math import comb
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, log_softmax, logsumexp

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Item, Map, Result

# The parameters of an LPMRF in the form that kernels read (Inouye et al. 2015).


class Rows(NamedTuple):
    """A sparse matrix by rows, with fixed types so that each kernel compiles once."""

    starts: IntArray
    columns: IntArray
    values: FloatArray


class Field(NamedTuple):
    """θ, shifted so that Σe^θ = 1, and Φ."""

    theta: FloatArray
    phi: Rows


def to_rows(matrix: Sparse) -> Rows:
    # Unsigned indices spare the kernels a test for wrap-around at each entry.
    return Rows(
        matrix.indptr.astype(np.uint64),
        matrix.indices.astype(np.uint32),
        matrix.data.astype(np.float64),
    )


def to_square(rows: Rows) -> Sparse:
    size = len(rows.starts) - 1
    parts = (rows.values.copy(), rows.columns.astype(np.int32), rows.starts.astype(np.int64))
    return sparse.csr_array(parts, shape=(size, size))


def make_field(theta: FloatArray, phi: Sparse) -> Field:
    return Field(log_softmax(np.asarray(theta, np.float64)), to_rows(phi))


def pair_weight(lengths: Any, length_scale: float | None) -> Any:
    """ω(L), which keeps the pairs from swamping long documents."""
    return 1.0 / (1.0 + (np.asarray(lengths, np.float64) / (length_scale or np.inf)) ** 2)


def coupling(lengths: Any, length_scale: float | None) -> Any:
    """ω(L)·(L − 1): the pull of the rest of a document on one word. Modes depend on this alone."""
    return pair_weight(lengths, length_scale) * np.maximum(np.asarray(lengths, np.float64) - 1, 0)


def greatest_coupling(length_scale: float) -> float:
    return float(coupling(1 + np.hypot(1, length_scale), length_scale))


def lengths_of(counts: Sparse) -> IntArray:
    return np.asarray(counts.sum(axis=1, dtype=np.int64))


def log_coefficients(counts: Sparse) -> FloatArray:
    """log L! − Σ log x_s!, the number of orders of each document's words."""
    terms = (gammaln(counts.data + 1.0), counts.indices, counts.indptr)
    repeats = sparse.csr_array(terms, shape=counts.shape).sum(axis=1)
    return gammaln(lengths_of(counts) + 1.0) - repeats


def log_weights(field: Field, counts: Sparse, length_scale: float | None) -> FloatArray:
    """log P(x | L) before normalising: the multinomial's log probability plus ω xᵀΦx."""
    weight = pair_weight(lengths_of(counts), length_scale)
    pairs = pair_sums(field.phi, to_rows(counts))
    return log_coefficients(counts) + counts @ field.theta + weight * pairs


@kernel(inline=True)
def add_row(phi: Rows, word: int, times: float, pull: FloatArray) -> None:
    """Keep `pull` = Φx true when x gains `times` copies of `word`."""
    for entry in range(phi.starts[word], phi.starts[word + 1]):
        pull[phi.columns[entry]] += times * phi.values[entry]


@kernel(inline=True)
def entry_at(phi: Rows, word: int, other: int) -> float:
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
def pair_sums(phi: Rows, documents: Rows) -> FloatArray:
    """xᵀΦx for each document."""
    sums = np.zeros(len(documents.starts) - 1)
    counts = np.zeros(len(phi.starts) - 1)
    for document in range(len(sums)):
        first, end = documents.starts[document], documents.starts[document + 1]
        for cell in range(first, end):
            counts[documents.columns[cell]] = documents.values[cell]
        for cell in range(first, end):
            word, pull = documents.columns[cell], 0.0
            for entry in range(phi.starts[word], phi.starts[word + 1]):
                pull += phi.values[entry] * counts[phi.columns[entry]]
            sums[document] += documents.values[cell] * pull
        for cell in range(first, end):
            counts[documents.columns[cell]] = 0.0
    return sums


@kernel(inline=True)
def row_product(matrix: Rows, row: int, vector: FloatArray) -> float:
    total = 0.0
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        total += matrix.values[entry] * vector[matrix.columns[entry]]
    return total


@kernel
def products(matrix: Rows, vector: FloatArray) -> FloatArray:
    result = np.empty(len(matrix.starts) - 1)
    for row in range(len(result)):
        result[row] = row_product(matrix, row, vector)
    return result


@kernel
def pulls(phi: Rows, shares: FloatArray) -> FloatArray:
    """Φq for each column q of `shares`."""
    result = np.zeros_like(shares)
    if shares.shape[1] < 8:  # Too narrow to vectorise across.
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


# The multinomial: the LPMRF with Φ = 0.

PSEUDO_COUNT = 0.25  # Added to each word's total, so that unseen words stay possible.


def fit_multinomial(counts: Sparse) -> FloatArray:
    """θ, with Σe^θ = 1."""
    totals = counts.sum(axis=0) + PSEUDO_COUNT
    return np.log(totals / totals.sum())


def multinomial_log_partition(theta: FloatArray, lengths: Any) -> Any:
    """A_L for Φ = 0 (Inouye et al. 2015, appendix, Lemma 1)."""
    return lengths * logsumexp(theta) - gammaln(lengths + 1.0)


# Every document of a given length, where they are few.


def is_enumerable(n_words: int, length: int, limit: int) -> bool:
    """Whether there are at most `limit` documents."""
    smaller = min(int(length), n_words - 1)
    return smaller <= 20 and comb(int(length) + n_words - 1, smaller) <= limit


def all_documents(n_words: int, length: int) -> Sparse:
    if n_words == 1:
        return sparse.csr_array([[length]])
    count = comb(length + n_words - 1, n_words - 1)
    if length < n_words:
        bags = combinations_with_replacement(range(n_words), length)
        words = np.fromiter(chain.from_iterable(bags), np.int64)
        parts = (np.ones_like(words), words, np.arange(count + 1) * length)
        documents = sparse.csr_array(parts, shape=(count, n_words))
        documents.sum_duplicates()
        return documents
    places = length + n_words - 1  # Stars and bars.
    bars = np.fromiter(chain.from_iterable(combinations(range(places), n_words - 1)), np.int64)
    return sparse.csr_array(np.diff(bars.reshape(count, -1), prepend=-1, append=places) - 1)


# Reading Φ as a graph of words.


class WordPair(NamedTuple):
    first: int
    second: int
    weight: float  # Φ: positive if the words attract each other, negative if they exclude.


class PairEvidence(NamedTuple):
    """One value for each of `upper_pairs`."""

    together: IntArray  # Documents with both words.
    expected: FloatArray  # As many as the documents' other words lead one to expect.
    chance: FloatArray  # As many as there would be, were the two words independent.
    evidence: FloatArray  # Standard deviations between `together` and `expected`.


def upper_pairs(phi: Sparse) -> sparse.coo_array:
    """Each pair once, by its first word and then its second."""
    return sparse.triu(phi, k=1, format="coo")


def ranking(pairs: sparse.coo_array, evidence: PairEvidence | None, word: int | None) -> IntArray:
    """The places of all `pairs`, or of `word`'s, by their evidence if known and else by weight."""
    strengths = np.abs(pairs.data) if evidence is None else evidence.evidence
    order = np.argsort(-strengths, kind="stable")
    return order if word is None else order[((pairs.row == word) | (pairs.col == word))[order]]


def listed(pairs: sparse.coo_array, places: IntArray, word: int | None) -> list[WordPair]:
    """`word` comes first in each pair that has it."""
    ends = np.array([pairs.row[places], pairs.col[places]])
    firsts, seconds = np.where(ends[1] == word, ends[::-1], ends).tolist()
    return list(map(WordPair, firsts, seconds, pairs.data[places].tolist()))


def strongest_pairs(
    phi: Sparse, evidence: PairEvidence | None, count: int | None, word: int | None = None
) -> list[WordPair]:
    """`count` positive pairs, then `count` negative, each strongest first. None gives them all."""
    pairs = upper_pairs(phi)
    order = ranking(pairs, evidence, word)
    positive = pairs.data[order] > 0
    return listed(pairs, np.concatenate([order[positive][:count], order[~positive][:count]]), word)


# Mapping with progress, for any `Map`.

_REPORTS = 10
_LEAST_BATCH = 16


def map_with_progress(
    function: Callable[[Item], Result], items: Sequence[Item], run: Map, description: str
) -> list[Result]:
    """Progress is reported between batches, so `function` may run in another process."""
    size = max(_LEAST_BATCH, -(-len(items) // _REPORTS))
    results: list[Result] = []
    with progress.task(description, len(items)) as advance:
        for first in range(0, len(items), size):
            batch = items[first : first + size]
            results += run(function, batch)
            advance(len(batch))
    return results
