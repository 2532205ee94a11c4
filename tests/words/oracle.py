"""Slow, plain transcriptions of the paper, and small models to try them on."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy import stats
from scipy.special import gammaln, logsumexp

from linktopics import LPMRF


def omega(length, scale):
    return 1.0 if scale is None else 1 / (1 + (length / scale) ** 2)


def documents(n_words, length):
    heads = itertools.product(range(length + 1), repeat=n_words - 1)
    return np.array([(*head, length - sum(head)) for head in heads if sum(head) <= length])


def log_terms(theta, phi, X, scale=None):
    pairs = np.einsum("ds,st,dt->d", X, phi, X)
    return X @ theta + omega(X.sum(axis=1), scale) * pairs - gammaln(X + 1).sum(axis=1)


def log_partition(theta, phi, length, scale=None):
    return logsumexp(log_terms(theta, phi, documents(len(theta), length), scale))


def log_convolved(own, n_parts):
    """Log sums for each length, over the ways to share it among parts whose log sums are `own`."""
    total = own
    for _ in range(n_parts - 1):
        total = np.array([logsumexp(total[: n + 1] + own[n::-1]) for n in range(len(own))])
    return total


def probabilities(theta, phi, length, scale=None):
    X = documents(len(theta), length)
    return X, np.exp(log_terms(theta, phi, X, scale) - log_partition(theta, phi, length, scale))


def fit_p_value(samples, X, chances):
    """Pearson's test, with the rare documents pooled."""
    seen = Counter(map(tuple, samples))
    observed, expected = np.array([seen[tuple(x)] for x in X]), chances * len(samples)
    assert observed.sum() == len(samples)
    rare = expected < 8
    rare[expected.argmin()] = True
    pooled = [np.append(side[~rare], side[rare].sum()) for side in (observed, expected)]
    return stats.chisquare(*pooled).pvalue


def symmetric(n_words, entries):
    phi = np.zeros((n_words, n_words))
    for (first, second), value in entries.items():
        phi[first, second] = phi[second, first] = value
    return phi


def random_model(n_words, seed, size=0.2):
    random = np.random.default_rng(seed)
    upper = np.triu(random.normal(0, size, (n_words, n_words)), 1)
    return random.normal(size=n_words), upper + upper.T


def annealed(theta, phi, **options):
    """A distribution that anneals even where it could enumerate."""
    distribution = LPMRF(theta, phi, **options)
    distribution._distribution.enumerated = 0
    return distribution


RARE = math.log(1e-3)
# θ, Φ and L. In the last three, annealing from the multinomial never meets the linked words.
CASES = {
    "mild": (*random_model(4, 0), 9),
    "exclusive": (np.zeros(4), symmetric(4, {(0, 1): -1.0, (2, 3): -0.4}), 16),
    "dominant": (np.array([0, 0, RARE, RARE]), symmetric(4, {(2, 3): 0.8}), 24),
    "rivals": (
        np.array([0, RARE, RARE, RARE, RARE]),
        symmetric(5, {(1, 2): 0.9, (3, 4): 0.905}),
        18,
    ),
    "balanced": (np.array([0, 0, RARE, RARE]), symmetric(4, {(2, 3): 0.58}), 24),
}
