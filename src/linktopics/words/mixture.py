"""What mixtures and topic models share."""

import math
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, gammaln

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.component import Component
from linktopics.words.count_distribution import Law
from linktopics.words.field import PSEUDO_COUNT, fit_multinomial, lengths_of
from linktopics.words.selection import fingerprints

# What a mixture and a topic model share: several laws, and weights that combine them.

SETTLED = 0.005  # The share of documents or tokens that may still be moving when a fit stops.


@dataclass(frozen=True)
class Blend(ABC):
    laws: list[Law]
    weights: FloatArray

    @abstractmethod
    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        """log P(x | L) of each document."""

    @abstractmethod
    def best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray:
        """The paper's score: the best component or split, with nothing charged for the choice."""

    @abstractmethod
    def shares(self, counts: Sparse, run: Map) -> FloatArray:
        """Documents × laws. An empty document gets the prior's mean."""

    @abstractmethod
    def draw_lengths(self, count: int, length: int, random: np.random.Generator) -> IntArray:
        """How many tokens each law gives to each of `count` documents."""

    def draw(self, count: int, length: int, random: np.random.Generator) -> Sparse:
        lengths = self.draw_lengths(count, length, random)
        total = sparse.csr_array((count, len(self.laws[0].theta)), dtype=np.int64)
        if count:
            for law, own in zip(self.laws, lengths.T, strict=True):
                total += law.draw(own, random)
        return total


class BlendFit(NamedTuple):
    blend: Blend
    components: list[Component]
    parts: list[Sparse]  # The counts that each component was fitted on. They add up to the whole.
    rounds: int


# Where fits start: k-means, then a mixture of multinomials.

_STARTS = 5
_MULTINOMIAL_ROUNDS = 50


def cluster(counts: Sparse, n_clusters: int, seed: int) -> IntArray:
    """The likeliest of several multinomial mixtures, with the largest cluster first."""
    if n_clusters == 1:
        return np.zeros(counts.shape[0], np.int64)
    from sklearn.preprocessing import normalize

    points = normalize(counts.sqrt())
    points.indices, points.indptr = points.indices.astype(np.int32), points.indptr.astype(np.int32)
    runs = []
    for start in np.random.SeedSequence(seed).generate_state(_STARTS):
        labels = _k_means(points, n_clusters, start)
        runs.append(_multinomial_mixture(counts, labels, n_clusters))
    _, labels = max(runs, key=lambda run: run[0])
    by_size = np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
    return np.argsort(by_size)[labels]


def cluster_words(present: Sparse, n_clusters: int, seed: int) -> IntArray:
    """Words that point the same way in the leading singular vectors, common ones counting most."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    uses = present.sum(axis=0) + 1.0
    _, _, axes = randomized_svd(normalize(present * uses**-0.5), n_clusters, random_state=seed)
    return _k_means(normalize(axes.T), n_clusters, seed, _STARTS, uses)


def _k_means(
    points: Any, size: int, seed: int, starts: int = 1, weights: FloatArray | None = None
) -> IntArray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():  # Too few distinct documents: reported later as empty.
        warnings.simplefilter("ignore", ConvergenceWarning)
        means = KMeans(size, n_init=starts, random_state=seed)
        return means.fit_predict(points, sample_weight=weights)


def _multinomial_mixture(counts: Sparse, labels: IntArray, size: int) -> tuple[float, IntArray]:
    for _ in range(_MULTINOMIAL_ROUNDS):
        thetas = np.column_stack([fit_multinomial(counts[labels == one]) for one in range(size)])
        logs = counts @ thetas + log_shares(labels, size)
        previous, labels = labels, logs.argmax(axis=1)
        if np.array_equal(labels, previous):
            break
    return logs.max(axis=1).sum(), labels


def log_shares(labels: IntArray, size: int) -> FloatArray:
    return np.log(mixing_weights(np.bincount(labels, minlength=size)))


def mixing_weights(sizes: IntArray) -> FloatArray:
    return (sizes + 0.5) / np.sum(sizes + 0.5)


# Where topic models start: log P(word | topic), by the EM of Hofmann's PLSA.

_PLSA_ROUNDS = 60
_ELSEWHERE = 0.1  # A word's first weight in the topics of the other clusters.
_MOST_SPARE = 20


def topics_from_documents(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """Best splits alone would never leave a mixture, in which each topic covers whole documents."""
    labels = cluster(counts, n_topics, seed)
    words = np.exp([fit_multinomial(counts[labels == topic]) for topic in range(n_topics)])
    return _logs(_plsa(counts, words))


def topics_from_words(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """Too many topics, started from clusters of words, and then merged by their likeness.

    Where every document mixes subjects, so does every cluster of documents. And with no topics to
    spare, EM hands a part of a broad subject to a narrow one that shares none of its words.
    """
    size = min(n_topics + min(2 * n_topics, _MOST_SPARE), *counts.shape)
    if not 1 < n_topics < size:
        return topics_from_documents(counts, n_topics, seed)
    present = counts.sign()
    members = np.eye(size)[cluster_words(present, size, seed)].T
    words = np.exp(fit_multinomial(present)) * (members + _ELSEWHERE)
    return _logs(_merged(_plsa(present, words / words.sum(axis=1, keepdims=True)), n_topics))


def _plsa(counts: Sparse, words: FloatArray) -> FloatArray:
    """Topics × words: the tokens that each topic explains."""
    shares = np.ones((len(words), counts.shape[0]))
    ratios, rows = counts.astype(np.float64), counts.tocoo().row
    for _ in range(_PLSA_ROUNDS):
        terms = (own[rows] * row[counts.indices] for own, row in zip(shares, words, strict=True))
        ratios.data = counts.data / sum(terms)
        shares, uses = shares * (words @ ratios.T) + 0.05, words * (shares @ ratios) + PSEUDO_COUNT
        words = uses / uses.sum(axis=1, keepdims=True)
    return uses


def _merged(uses: FloatArray, size: int) -> FloatArray:
    """Merge the two topics whose words lose the least likelihood by it, until `size` are left."""

    def losses(topic: FloatArray) -> FloatArray:
        return _entropies(uses + topic) - _entropies(uses) - _entropies(topic)

    table = np.array([losses(topic) for topic in uses])
    while len(uses) > size:
        np.fill_diagonal(table, np.inf)
        kept, gone = np.unravel_index(table.argmin(), table.shape)
        uses[kept] += uses[gone]
        table[kept] = table[:, kept] = losses(uses[kept])
        uses, table = np.delete(uses, gone, 0), np.delete(np.delete(table, gone, 0), gone, 1)
    return uses[np.argsort(-uses.sum(axis=1), kind="stable")]


def _entropies(uses: FloatArray) -> FloatArray:
    return entr(uses).sum(axis=-1) - entr(uses.sum(axis=-1))


def _logs(uses: FloatArray) -> FloatArray:
    return np.log(uses / uses.sum(axis=1, keepdims=True))


# How unusual a document is, on a scale that favours no length.
#
# A document's log probability falls with its length, and so does its spread. So its surprise per
# token, beyond the entropy of a multinomial of that length, is compared with the centre and the
# spread of documents of about that length. A model finds its own training documents likelier than
# new ones, by an amount that depends on the length, so the two kinds have separate scales.
#
# To a model with repeats, saying a word again is no surprise, and a document that says little else
# is
# likelier than an ordinary one. So there the surprise is per distinct word.

_DOCUMENTS_FOR_DEGREE = (30, 150, 500)
_KNOTS, _ROUNDS, _LEAST_SPREAD = 32, 20, 1e-9
_CLIP, _MEAN_SIZE = 2.5, 0.794  # The mean of min(|z|, 2.5) for a standard normal z.


class UsualLikelihood(NamedTuple):
    theta: FloatArray | None  # The whole collection's multinomial; None for a model with repeats.
    log_lengths: FloatArray  # Where the centres and spreads are given.
    centres: FloatArray
    spreads: FloatArray

    def measure(self, log_probabilities: FloatArray, counts: Sparse) -> FloatArray:
        """Robust standard deviations above the usual. An empty document scores 0."""
        lengths = lengths_of(counts)
        places = np.log(np.maximum(lengths, 1))
        surprise = _surprise(self.theta, log_probabilities, counts)
        spreads = np.interp(places, self.log_lengths, self.spreads)
        spreads *= np.exp(np.maximum(self.log_lengths[0] - places, 0) / 2)  # As for a mean.
        scores = (surprise - np.interp(places, self.log_lengths, self.centres)) / spreads
        return np.where(lengths > 0, scores, 0.0)


class UnusualnessScale(NamedTuple):
    seen: UsualLikelihood
    unseen: UsualLikelihood
    fingerprints: IntArray  # Of the training documents.

    def measure(self, log_probabilities: FloatArray, counts: Sparse) -> FloatArray:
        seen, unseen = (one.measure(log_probabilities, counts) for one in (self.seen, self.unseen))
        return np.where(np.isin(fingerprints(counts), self.fingerprints), seen, unseen)


def fit_usual_likelihood(
    theta: FloatArray | None, log_probabilities: FloatArray, counts: Sparse
) -> UsualLikelihood:
    """Polynomials in log L for the centre and the log spread, fitted with outliers clipped."""
    surprise, places = _surprise(theta, log_probabilities, counts), np.log(lengths_of(counts))
    low, high = np.quantile(places, [0.01, 0.99])
    knots, places = np.linspace(low, high, _KNOTS), places.clip(low, high)
    degree = min(int(np.searchsorted(_DOCUMENTS_FOR_DEGREE, len(places))), len(set(places)) - 1)
    basis, at_knots = (np.vander(x - knots.mean(), degree + 1) for x in (places, knots))
    centre, log_spread = np.zeros((2, degree + 1))
    centre[-1] = np.median(surprise)
    if (typical := np.abs(surprise - centre[-1]).mean()) > _LEAST_SPREAD:
        log_spread[-1] = np.log(typical)
        for _ in range(_ROUNDS):
            spreads = np.exp(basis @ log_spread).clip(typical / 50)
            scores = ((surprise - basis @ centre) / spreads).clip(-_CLIP, _CLIP)
            centre += np.linalg.lstsq(basis / spreads[:, np.newaxis], scores)[0]
            log_spread += np.linalg.lstsq(basis, np.abs(scores) / _MEAN_SIZE - 1)[0] / 2
    return UsualLikelihood(
        theta, knots, at_knots @ centre, np.exp(at_knots @ log_spread).clip(typical / 50)
    )


def _surprise(
    theta: FloatArray | None, log_probabilities: FloatArray, counts: Sparse
) -> FloatArray:
    if theta is None:
        return -log_probabilities / np.maximum(np.diff(counts.indptr), 1)
    distinct, places = np.unique(np.maximum(lengths_of(counts), 1), return_inverse=True)
    # A multinomial is independent Poisson counts, given their Poisson total.
    entropies = np.array(
        [_entropy(theta + total).sum() - _entropy(total) for total in np.log(distinct)]
    )
    return (-log_probabilities - entropies[places]) / distinct[places]


def _entropy(log_rates: FloatArray) -> FloatArray:
    """Of Poisson distributions. Past the table they are as good as normal."""
    grid, table = _entropy_table()
    normal = (np.log(2 * math.pi * math.e) + log_rates) / 2
    return np.where(log_rates < grid[-1], np.interp(log_rates, grid, table), normal)


@cache
def _entropy_table() -> tuple[FloatArray, FloatArray]:
    grid, counts = np.linspace(-25, 5, 1200), np.arange(300)[:, np.newaxis]
    logs = counts * grid - np.exp(grid) - gammaln(counts + 1)
    return grid, -(np.exp(logs) * logs).sum(axis=0)
