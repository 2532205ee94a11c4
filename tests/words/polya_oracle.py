"""A slow, plain transcription of the default distribution, sharing no code with the product."""

import itertools

import numpy as np
from scipy import sparse, stats
from scipy.special import expit, logsumexp

from linktopics import LPMRF
from linktopics.words.distribution import make_field
from linktopics.words.presence_distribution import PresenceDistribution
from linktopics.words.presence_normaliser import PresenceNormaliser
from tests.words import oracle

SIZE_COEFFICIENTS = np.array([1.0, -0.3, 0.5, 1.5, 0.2])


def presence(theta, phi, scale=None, seed=0, exact=True, chains=64):
    normaliser = PresenceNormaliser(make_field(theta, sparse.csr_array(phi)), scale, chains, seed)
    if not exact:
        normaliser.enumerated = 0
    return PresenceDistribution(normaliser, SIZE_COEFFICIENTS, np.linspace(0.3, 2, len(theta)))


def distribution(*arguments, **options):
    return LPMRF._of(presence(*arguments, **options))


def log_weight(theta, phi, words, scale):
    words = list(words)
    pairs = phi[np.ix_(words, words)].sum()
    return (theta - logsumexp(theta))[words].sum() + oracle.omega(len(words), scale) * pairs


def log_sum(theta, phi, size, scale=None):
    sets = itertools.combinations(range(len(theta)), size)
    return logsumexp([log_weight(theta, phi, words, scale) for words in sets])


def log_probability(theta, phi, x, scale=None):
    words, length = np.flatnonzero(x), x.sum()
    if not length:
        return 0.0
    size, most = len(words), min(length, len(x))
    mean = expit(SIZE_COEFFICIENTS[:3] @ [1, np.log(most), np.log(length / most)])
    total = np.exp(SIZE_COEFFICIENTS[3:] @ [1, np.log(most)])
    variety = stats.betabinom.logpmf(size - 1, most - 1, mean * total, (1 - mean) * total)
    chosen = log_weight(theta, phi, words, scale) - log_sum(theta, phi, size, scale)
    if length == size:
        return variety + chosen
    urn = np.linspace(0.3, 2, len(x))[words]
    return variety + chosen + stats.dirichlet_multinomial.logpmf(x[words] - 1, urn, length - size)


def clique(n_words, size, strength, rarity):
    """Ordinary words, and `size` rare ones that all attract each other."""
    theta, phi = np.zeros(n_words), np.zeros((n_words, n_words))
    theta[:size], phi[:size, :size] = -rarity, strength * (1 - np.eye(size))
    return theta, phi
