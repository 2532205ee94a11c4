"""P(n | L): how many distinct words a document of L tokens has.

With m = min(L, V), n − 1 is beta-binomial in m − 1 trials. The log odds of its mean are linear in
log m and log(L / m), and the log of its concentration in log m.
"""

import math

import numpy as np
from scipy.optimize import minimize

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel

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
