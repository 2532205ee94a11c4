"""The LPMRF topic model: each document is a sum of k count vectors, one from each topic."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.count_law import CountLaw
from linktopics.words.distribution.field import lengths_of, make_field
from linktopics.words.distribution.law import Law
from linktopics.words.distribution.multinomial import fit_multinomial
from linktopics.words.fitting.component import Fitter
from linktopics.words.mixtures.blend import SETTLED, Blend, BlendFit
from linktopics.words.mixtures.plsa import topics_from_documents
from linktopics.words.mixtures.splitting import split_documents
from linktopics.words.normaliser.normaliser import Normaliser

_MULTINOMIAL_ROUNDS = 5
_PRIOR_RANGE = (0.01, 100.0)


class Admixture(Blend):
    """Each document is a sum of parts, one from each law.

    The parts' lengths follow a Dirichlet-multinomial, whose α is `weights`. A document's
    probability is a sum over all its splits, and the best split found stands in for it.
    """

    def split(self, counts: Sparse, run: Map) -> list[Sparse]:
        return split_documents(self.laws, self.weights, counts, run)

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        parts = self.split(counts, run)
        prior = log_length_prior(part_lengths(parts), self.weights)
        return part_logs(self.laws, parts, run, rough) + prior

    def best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray:
        parts = replace(self, weights=np.ones(len(self.laws))).split(counts, run)
        return part_logs(self.laws, parts, run)

    def part_sizes(self, counts: Sparse, run: Map) -> FloatArray:
        """Documents × topics, in proportion to the tokens that each topic gave."""
        return part_lengths(self.split(counts, run)).astype(np.float64)

    def shares(self, counts: Sparse, run: Map) -> FloatArray:
        lengths = self.part_sizes(counts, run)
        shares = np.where(lengths.any(axis=1, keepdims=True), lengths, self.weights)
        return shares / shares.sum(axis=1, keepdims=True)

    def draw_lengths(self, count: int, length: int, random: np.random.Generator) -> IntArray:
        return random.multinomial(length, random.dirichlet(self.weights, count))


def fit_topics(counts: Sparse, n_topics: int, max_rounds: int, fitter: Fitter) -> BlendFit:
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
            new = _split_again([one.law for one in components], parts, counts, fitter)
            if _moved(parts, new) <= SETTLED * counts.sum():
                break
            parts = new
    topics = Admixture([one.law for one in components], fit_length_prior(part_lengths(parts)))
    return BlendFit(topics, components, parts, rounds)


def part_lengths(parts: list[Sparse]) -> IntArray:
    """Documents × topics."""
    return np.column_stack([lengths_of(part) for part in parts])


def part_logs(laws: list[Law], parts: list[Sparse], run: Map, rough: bool = False) -> FloatArray:
    """Σ_j log P_j(z_j | L_j) for each document."""
    pairs = zip(laws, parts, strict=True)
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
    laws: list[Law], parts: list[Sparse] | None, counts: Sparse, fitter: Fitter
) -> list[Sparse]:
    prior: FloatArray = np.ones(len(laws))
    if parts is not None and fitter.method != "published":  # The paper has no prior.
        prior = fit_length_prior(part_lengths(parts))
    return split_documents(laws, prior, counts, fitter.run)


def _moved(parts: list[Sparse], new: list[Sparse]) -> float:
    return sum(abs(after - before).sum() for before, after in zip(parts, new, strict=True)) / 2


def _multinomial_parts(counts: Sparse, n_topics: int, fitter: Fitter) -> list[Sparse]:
    thetas, parts = list(topics_from_documents(counts, n_topics, fitter.seed)), None
    no_pairs = sparse.csr_array((counts.shape[1],) * 2)
    for _ in range(_MULTINOMIAL_ROUNDS):
        laws: list[Law] = [
            CountLaw(Normaliser(make_field(theta, no_pairs), None)) for theta in thetas
        ]
        parts = _split_again(laws, parts, counts, fitter)
        thetas = [fit_multinomial(part) for part in parts]
    assert parts is not None
    return parts
