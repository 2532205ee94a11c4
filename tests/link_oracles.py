"""Slow, plain transcriptions of Yang et al. 2016, supplement, sharing no code with the kernels."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np


def log_delta(vector):
    """Eq 8."""
    return sum(map(math.lgamma, vector)) - math.lgamma(sum(vector))


def block_sums(weights, labels, directed, theta=None):
    """S_w and S_e, by going through every pair of documents."""
    pairs = itertools.permutations if directed else itertools.combinations
    observed, possible = Counter(), Counter()
    for one, other in pairs(range(len(labels)), 2):
        blocks = (labels[one], labels[other])
        key = blocks if directed else tuple(sorted(blocks))
        observed[key] += int(weights[one][other])
        possible[key] += 1 if theta is None else theta[one] * theta[other]
    return observed, possible


def block_log_joint(weights, labels, n_blocks, a, b, gamma, directed, theta=None):
    """Eq 6 and 16."""
    observed, possible = block_sums(weights, labels, directed, theta)
    total = log_delta([list(labels).count(block) + gamma for block in range(n_blocks)])
    for key in itertools.product(range(n_blocks), repeat=2):
        if directed or key[0] <= key[1]:
            total += math.lgamma(observed[key] + a)
            total -= (observed[key] + a) * math.log(possible[key] + b)
    return total


@dataclass
class TopicJoint:
    """Eq 27, with everything but the topics held fixed."""

    documents: list  # of lists of words
    n_words: int
    prior: np.ndarray  # απ of each document
    beta: float
    links: list  # of (d, d′, B, the terms of R without η)
    eta: np.ndarray
    loss: str
    c: float = 1.0
    lambdas: dict | None = None  # by pair; without them, the hinge loss is eq 40

    def __call__(self, topics):
        n_topics, topics = len(self.eta), iter(topics)
        doc_topic = np.zeros((len(self.documents), n_topics))
        topic_word = np.zeros((n_topics, self.n_words))
        for document, words in enumerate(self.documents):
            for word in words:
                topic = next(topics)
                doc_topic[document, topic] += 1
                topic_word[topic, word] += 1
        total = sum(map(log_delta, doc_topic + self.prior))
        total += sum(map(log_delta, topic_word + self.beta))
        means = doc_topic / np.maximum(doc_topic.sum(axis=1, keepdims=True), 1)
        for one, other, sign, rest in self.links:
            total += self.log_psi(one, other, sign, self.eta @ (means[one] * means[other]) + rest)
        return total

    def log_psi(self, one, other, sign, score):
        if self.loss == "sigmoid":  # Eq 34 and 37
            linked = 1 / (1 + math.exp(-score))
            return math.log(linked if sign > 0 else 1 - linked)
        zeta = 1 - sign * score
        if self.lambdas is None:
            return -2 * self.c * max(0, zeta)
        latent = self.lambdas[one, other]
        return -((self.c * zeta + latent) ** 2) / (2 * latent)  # Eq 42


def link_score(one, other, doc_topic, counts, labels, omega, eta, tau, rho):
    """Eq 52."""
    z, w = (table / table.sum(axis=1, keepdims=True) for table in (doc_topic, counts))
    blocks = labels[one], labels[other]
    return eta @ (z[one] * z[other]) + tau @ (w[one] * w[other]) + rho[blocks] * omega[blocks]


def weight_objective(scores, signs, parameters, nu, lambdas=None, c=1.0):
    """Eq 58, or with λ eq 66."""
    total = -sum(value**2 for value in parameters) / (2 * nu**2)
    for link, (score, sign) in enumerate(zip(scores, signs, strict=True)):
        if lambdas is None:
            total -= math.log(1 + math.exp(-score)) + (score if sign < 0 else 0)
        else:
            latent = lambdas[link]
            total -= (c**2 * score**2 - 2 * c * (c + latent) * sign * score) / (2 * latent)
    return total


def enumerated(log_joint, n_values, n_sites):
    """The probability of every state."""
    states = list(itertools.product(range(n_values), repeat=n_sites))
    logs = np.array([log_joint(state) for state in states])
    weights = np.exp(logs - logs.max())
    return dict(zip(states, weights / weights.sum(), strict=True))


def total_variation(visits, exact):
    n = sum(visits.values())
    assert visits.keys() <= exact.keys()
    return sum(abs(visits[state] / n - chance) for state, chance in exact.items()) / 2
