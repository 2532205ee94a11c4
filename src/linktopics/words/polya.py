"""The Dirichlet-multinomial (Pólya urn), which models a word's repeats."""

import math

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import betaln, digamma

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.words.field import PSEUDO_COUNT, lengths_of
from linktopics.words.normaliser import NormaliserTable, table_lengths

# The Pólya urn, or Dirichlet-multinomial: each draw makes the same word likelier again.
#
# A `support` is a matrix of ones that says which words are in each document's urn. Without one,
# every word is.

WEIGHT_RANGE = (1e-8, 1e7)
_ROUNDS, _STEPS = 4, 4
_SHRINKAGE = 2.0  # The weight of the mean, in tables, where a word's repeats are seldom seen.


def log_ways(counts: IntArray | FloatArray, weights: FloatArray | float) -> FloatArray:
    """log Γ(x + α) / (Γ(α)·x!), which is 0 at x = 0."""
    some = np.maximum(counts, 1)
    with np.errstate(invalid="ignore"):
        return np.where(counts > 0, -np.log(some) - betaln(some, weights), 0.0)


def log_urn(counts: Sparse, weights: FloatArray, support: Sparse | None = None) -> FloatArray:
    """log P(x | Σx) of each document."""
    cells = (log_ways(counts.data, weights[counts.indices]), counts.indices, counts.indptr)
    each = sparse.csr_array(cells, shape=counts.shape).sum(axis=1)
    return each - log_ways(lengths_of(counts), _totals(weights, support))


def draw_urn(length: int, weights: FloatArray, random: np.random.Generator) -> IntArray:
    return random.multinomial(length, random.dirichlet(weights))


def fit_urn(counts: Sparse, support: Sparse | None = None) -> FloatArray:
    """The weights, by Minka's (2000) fixed point, with a search for their scale between steps.

    A Gamma prior draws each weight towards the mean, so that no word's is 0.
    """
    lengths, n_words = lengths_of(counts), counts.shape[1]
    weights, prior = np.ones(n_words), PSEUDO_COUNT if support is None else _SHRINKAGE
    if not counts.nnz:
        return weights
    # Few cells differ, so each distinct one is worked out once.
    cells, times = np.unique(counts.data * n_words + counts.indices, return_counts=True)
    values, words = np.divmod(cells, n_words)

    def loss(log_scale: float) -> float:
        scaled = np.exp(log_scale) * weights
        whole = log_ways(lengths, _totals(scaled, support)).sum()
        return float(whole - times @ log_ways(values, scaled[words]))

    for _ in range(_ROUNDS):
        for _ in range(_STEPS):
            own, totals = weights[words], np.maximum(_totals(weights, support), WEIGHT_RANGE[0])
            tables = np.bincount(
                words, times * own * (digamma(values + own) - digamma(own)), n_words
            )
            rates = digamma(lengths + totals) - digamma(totals)
            exposure = rates.sum() if support is None else rates @ support
            weights = (tables + prior) / (exposure + prior / weights.mean())
        span = np.log([1e-4, 1e4]) - np.log(weights.mean())
        weights *= np.exp(minimize_scalar(loss, bounds=span, options={"xatol": 0.02}).x)
    return weights.clip(*WEIGHT_RANGE)


def _totals(weights: FloatArray, support: Sparse | None) -> FloatArray:
    return weights.sum() if support is None else support @ weights


# The Dirichlet-multinomial as a law: repeats, and no pairs.


class UrnLaw:
    """log P(x | L) = Σ log Γ(x_s + α_s) / (Γ(α_s)·x_s!) − A_L. See `Law` for the methods."""

    length_scale, evidence, is_local = None, None, False

    def __init__(self, urn: FloatArray) -> None:
        self.urn, self.theta = urn, np.log(urn / urn.sum())

    @property
    def phi(self) -> Sparse:
        return sparse.csr_array((len(self.urn),) * 2)

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        return log_urn(counts, self.urn)

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        return log_ways(lengths, self.urn.sum()), np.zeros(len(lengths))

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        return log_ways(lengths, self.urn.sum()), log_ways(lengths, self.urn.sum())

    def table(self, mean_length: float, run: Map) -> NormaliserTable:
        lengths = table_lengths(mean_length)
        return NormaliserTable(lengths, *np.zeros((7, len(lengths))))

    def draw(self, lengths: IntArray, random: np.random.Generator) -> Sparse:
        rows = [sparse.csr_array(draw_urn(one, self.urn, random)[np.newaxis]) for one in lengths]
        return sparse.vstack(rows, format="csr")

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        """Exact draws are as cheap as a sweep."""
        if not n_sweeps or not counts.shape[0]:
            return counts
        return self.draw(lengths_of(counts), np.random.default_rng(seed))


# P(n | L): how many distinct words a document of L tokens has.
#
# With m = min(L, V), n − 1 is beta-binomial in m − 1 trials. The log odds of its mean are linear in
# log m and log(L / m), and the log of its concentration in log m.

# The prior on the five coefficients: longer documents repeat more, until the words run out.
_USUAL = np.array([2.0, -0.5, 0.7, 3.0, 0.0])
_SPREADS = np.array([4.0, 0.7, 0.5, 2.0, 0.5])
_LARGEST_LOG = 15.0


def fit_variety(sizes: IntArray, lengths: IntArray, n_words: int) -> FloatArray:
    """The likeliest coefficients, for documents of these sizes (n) and lengths."""
    cases, times = np.unique([sizes, lengths], axis=1, return_counts=True)
    sizes, lengths = np.ascontiguousarray(cases, np.int64)

    def loss(scores: FloatArray) -> float:
        logs = log_varieties(_USUAL + _SPREADS * scores, sizes, lengths, n_words)
        return float((scores @ scores / 2 - times @ logs) / (times.sum() + 1))

    return _USUAL + _SPREADS * minimize(loss, np.zeros(5), method="L-BFGS-B", jac="3-point").x


def size_chances(coefficients: FloatArray, length: int, n_words: int) -> FloatArray:
    """P(n | L) for n from 0 to min(L, V)."""
    sizes = np.arange(min(length, n_words) + 1)
    chances = np.exp(log_varieties(coefficients, sizes, np.full_like(sizes, length), n_words))
    return chances / chances.sum()


@kernel
def log_varieties(
    coefficients: FloatArray, sizes: IntArray, lengths: IntArray, n_words: int
) -> FloatArray:
    logs = np.empty(len(sizes))
    for case in range(len(sizes)):
        logs[case] = log_variety(coefficients, sizes[case], lengths[case], n_words)
    return logs


@kernel(allocates=False)
def log_variety(coefficients: FloatArray, size: int, length: int, n_words: int) -> float:
    if not size:
        return -math.inf if length else 0.0
    most = min(length, n_words)
    span = math.log(most)
    odds = coefficients[0] + coefficients[1] * span + coefficients[2] * (math.log(length) - span)
    total = _bounded_exp(coefficients[3] + coefficients[4] * span)
    ratio = _bounded_exp(odds)
    new, old = total * ratio / (1 + ratio), total / (1 + ratio)
    return log_way(size - 1, new) + log_way(most - size, old) - log_way(most - 1, total)


@kernel(inline=True)
def log_way(count: int, weight: float) -> float:
    """`urn.log_ways` for kernels."""
    if count < 2:
        return math.log(weight) if count else 0.0
    return math.lgamma(count + weight) - math.lgamma(weight) - math.lgamma(count + 1.0)


@kernel(inline=True)
def _bounded_exp(power: float) -> float:
    return math.exp(min(max(power, -_LARGEST_LOG), _LARGEST_LOG))
