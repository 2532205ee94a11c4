"""The Pólya urn, or Dirichlet-multinomial: each draw makes the same word likelier again.

A `support` is a matrix of ones that says which words are in each document's urn. Without one,
every word is.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import betaln, digamma

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.words.distribution.field import lengths_of
from linktopics.words.distribution.multinomial import PSEUDO_COUNT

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
