"""The LPMRF topic model: each document is a sum of k count vectors, one from each topic."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.field import lengths_of, make_field
from linktopics.words.distribution.multinomial import PSEUDO_COUNT, fit_multinomial
from linktopics.words.fitting.component import Fitter
from linktopics.words.mixtures.mixture import SETTLED, MixtureFit, cluster
from linktopics.words.mixtures.splitting import split_documents
from linktopics.words.normaliser.normaliser import Normaliser

_SOFT_ROUNDS, _MULTINOMIAL_ROUNDS = 60, 5
_PRIOR_RANGE = (0.01, 100.0)


def fit_topics(counts: Sparse, n_topics: int, max_rounds: int, fitter: Fitter) -> MixtureFit:
    """Alternate between fitting the topics and splitting the documents. None is empty."""
    parts = _multinomial_parts(counts, n_topics, fitter)
    components: list = [None] * n_topics
    with progress.task("Fitting topics", n_topics * max_rounds) as advance:
        for rounds in range(1, max_rounds + 1):
            for number, part in enumerate(parts):
                components[number] = fitter.fit(part, components[number])
                advance(1)
            if rounds == max_rounds:
                break
            new = _split_again([one.partition for one in components], parts, counts, fitter)
            if _moved(parts, new) <= SETTLED * counts.sum():
                break
            parts = new
    return MixtureFit(components, parts, rounds)


def part_lengths(parts: list[Sparse]) -> IntArray:
    """Documents × topics."""
    return np.column_stack([lengths_of(part) for part in parts])


def part_logs(
    partitions: list[Normaliser], parts: list[Sparse], run: Map, rough: bool = False
) -> FloatArray:
    """Σ_j log P_j(z_j | L_j) for each document."""
    pairs = zip(partitions, parts, strict=True)
    return np.sum([topic.log_probabilities(part, run, rough) for topic, part in pairs], axis=0)


def log_length_prior(lengths: IntArray, prior: FloatArray) -> FloatArray:
    """log P(L₁ … L_k | L) under the Dirichlet-multinomial, for each row."""
    totals = lengths.sum(axis=1)
    each = gammaln(lengths + prior) - gammaln(prior) - gammaln(lengths + 1.0)
    whole = gammaln(totals + prior.sum()) - gammaln(prior.sum()) - gammaln(totals + 1.0)
    return each.sum(axis=1) - whole


def fit_length_prior(lengths: IntArray) -> FloatArray:
    """The α under which the parts' lengths are likeliest."""

    def loss(logs: FloatArray) -> tuple[float, FloatArray]:
        prior = np.exp(logs)
        whole = digamma(lengths.sum(axis=1) + prior.sum()) - digamma(prior.sum())
        slope = (digamma(lengths + prior) - digamma(prior)).mean(axis=0) - whole.mean()
        return -log_length_prior(lengths, prior).mean(), -prior * slope

    size = lengths.shape[1]
    return np.exp(minimize(loss, np.zeros(size), jac=True, bounds=[np.log(_PRIOR_RANGE)] * size).x)


def _split_again(
    partitions: list[Normaliser], parts: list[Sparse] | None, counts: Sparse, fitter: Fitter
) -> list[Sparse]:
    prior: FloatArray = np.ones(len(partitions))
    if parts is not None and fitter.method != "published":  # The paper has no prior.
        prior = fit_length_prior(part_lengths(parts))
    return split_documents(partitions, prior, counts, fitter.run)


def _moved(parts: list[Sparse], new: list[Sparse]) -> float:
    return sum(abs(after - before).sum() for before, after in zip(parts, new, strict=True)) / 2


def _multinomial_parts(counts: Sparse, n_topics: int, fitter: Fitter) -> list[Sparse]:
    thetas, parts = list(_soft_topics(counts, n_topics, fitter.seed)), None
    no_pairs = sparse.csr_array((counts.shape[1],) * 2)
    for _ in range(_MULTINOMIAL_ROUNDS):
        partitions = [Normaliser(make_field(theta, no_pairs), None) for theta in thetas]
        parts = _split_again(partitions, parts, counts, fitter)
        thetas = [fit_multinomial(part) for part in parts]
    assert parts is not None
    return parts


def _soft_topics(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """log P(word | topic) by the EM of Hofmann's PLSA, from a mixture.

    Best splits alone would never leave the mixture, in which each topic covers whole documents.
    """
    labels = cluster(counts, n_topics, seed)
    words = np.exp([fit_multinomial(counts[labels == topic]) for topic in range(n_topics)])
    shares = np.ones((n_topics, counts.shape[0]))
    ratios, rows = counts.astype(np.float64), counts.tocoo().row
    for _ in range(_SOFT_ROUNDS):
        fitted = sum(
            shares[topic, rows] * words[topic, counts.indices] for topic in range(n_topics)
        )
        ratios.data = counts.data / fitted
        shares, words = shares * (words @ ratios.T) + 0.05, words * (shares @ ratios) + PSEUDO_COUNT
        words /= words.sum(axis=1, keepdims=True)
    return np.log(words)
