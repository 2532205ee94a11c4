"""The Dirichlet-multinomial, or Pólya urn: each draw makes the same word likelier again.

With a weight α_s for each word and their total α,

    log P(x | L) = Σ_s t(x_s, α_s) − t(L, α),   where t(x, α) = log Γ(x + α) / (Γ(α)·x!)

It is a distribution in its own right, the baseline that pairs must beat, and the factor of
`presence_distribution` that deals the repeats. There, each document's urn holds only the words
that are present: a `support`, (n_documents, n_words), has a 1 for each of them.
"""

import math

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import betaln, digamma

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.words.distribution import PSEUDO_COUNT, NormaliserTable, lengths_of, table_lengths

WEIGHT_RANGE = (1e-8, 1e7)  # beyond it, differences of log Γ lose their precision
_ROUNDS, _STEPS = 4, 4  # searches for the scale, and fixed-point steps before each
_SHRINKAGE = 2.0  # the prior's weight with a support, where most words' repeats are seldom seen


class DirichletMultinomial:
    """Repeats and no pairs, with the weights α in `urn`. `Distribution` describes the methods."""

    length_scale, evidence, is_local = None, None, False

    def __init__(self, urn: FloatArray) -> None:
        self.urn, self.theta = urn, np.log(urn / urn.sum())

    @property
    def phi(self) -> Sparse:
        return sparse.csr_array((len(self.urn),) * 2)

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        return log_urn_probabilities(counts, self.urn)

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        return log_polya_terms(lengths, self.urn.sum()), np.zeros(len(lengths))

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        return log_polya_terms(lengths, self.urn.sum()), log_polya_terms(lengths, self.urn.sum())

    def table(self, mean_length: float, map_: Map) -> NormaliserTable:
        lengths = table_lengths(mean_length)
        return NormaliserTable(lengths, *np.zeros((7, len(lengths))))

    def draw(self, lengths: IntArray, rng: np.random.Generator) -> Sparse:
        rows = [sparse.csr_array(draw_urn(one, self.urn, rng)[np.newaxis]) for one in lengths]
        return sparse.vstack(rows, format="csr")

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        """Independent draws, which are as cheap as a sweep."""
        if not n_sweeps or not counts.shape[0]:
            return counts
        return self.draw(lengths_of(counts), np.random.default_rng(seed))


def log_urn_probabilities(
    counts: Sparse, weights: FloatArray, support: Sparse | None = None
) -> FloatArray:
    """log P(x | Σx) of each document, (n_documents,)."""
    cells = (log_polya_terms(counts.data, weights[counts.indices]), counts.indices, counts.indptr)
    each = sparse.csr_array(cells, shape=counts.shape).sum(axis=1)
    return each - log_polya_terms(lengths_of(counts), _totals(weights, support))


def draw_urn(length: int, weights: FloatArray, rng: np.random.Generator) -> IntArray:
    """One vector of counts, of the shape of `weights`."""
    return rng.multinomial(length, rng.dirichlet(weights))


def fit_urn(counts: Sparse, support: Sparse | None = None) -> FloatArray:
    """The weights α, (n_words,), by Minka's (2000) fixed point.

    The fixed point is slow to find the weights' common scale, so a line search does that. A Gamma
    prior draws each weight towards the mean, so that none is 0.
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
        whole = log_polya_terms(lengths, _totals(scaled, support)).sum()
        return float(whole - times @ log_polya_terms(values, scaled[words]))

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
    """The weight of each document's urn."""
    return weights.sum() if support is None else support @ weights


def log_polya_terms(counts: IntArray | FloatArray, weights: FloatArray | float) -> FloatArray:
    """t(x, α) = log Γ(x + α) / (Γ(α)·x!), elementwise. It is 0 at x = 0."""
    some = np.maximum(counts, 1)
    with np.errstate(invalid="ignore"):
        return np.where(counts > 0, -np.log(some) - betaln(some, weights), 0.0)


@kernel(inline=True)
def log_polya_term(count: int, weight: float) -> float:
    """`log_polya_terms` of one count, for kernels."""
    if count < 2:
        return math.log(weight) if count else 0.0
    return math.lgamma(count + weight) - math.lgamma(weight) - math.lgamma(count + 1.0)
