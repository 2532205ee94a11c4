"""A mixture of LPMRFs, in which each document comes from one component (Inouye et al. 2015).

    P(x | L) = Σ_j π_j · P_j(x | L)

`fit_mixture` is hard EM: fit each component to its documents, and move each document to its
likeliest component. It starts from `cluster`: k-means, refined as a mixture of multinomials, as in
the paper. One component gives the plain fitted distribution. `Mixture` is the interface that this
model shares with the topic models of `admixture` and `polya_admixture`.
"""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.component import DIRICHLET_MULTINOMIAL, Component, Fitter
from linktopics.words.distribution import Distribution, fit_multinomial, lengths_of, non_empty

CONVERGED = 0.005  # a fit stops when no more than this share of documents or tokens moves
_URN_ROUNDS = 15  # at most, without pairs. Such rounds cost little.
K_MEANS_RUNS = 5  # of which the best is kept
_MULTINOMIAL_ROUNDS = 50  # of EM. They cost little beside one fit with pairs.


@dataclass(frozen=True)
class Mixture(ABC):
    """Several distributions over the same words, and `weights`, (k,), that combine them."""

    distributions: list[Distribution]
    weights: FloatArray

    @abstractmethod
    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        """log P(x | L) of each document, (n_documents,)."""

    @abstractmethod
    def best_assignment_log_probabilities(self, counts: Sparse, map_: Map) -> FloatArray:
        """The paper's score: the best component or split, with nothing charged for the choice."""

    @abstractmethod
    def shares(self, counts: Sparse, map_: Map) -> FloatArray:
        """Each distribution's share of each document, (n_documents, k); the prior's if empty."""

    @abstractmethod
    def draw_lengths(self, count: int, length: int, rng: np.random.Generator) -> IntArray:
        """The tokens that each distribution gives to each of `count` documents, (count, k)."""

    def draw(self, count: int, length: int, rng: np.random.Generator) -> Sparse:
        """`count` documents of one length, (count, n_words)."""
        lengths = self.draw_lengths(count, length, rng)
        total = sparse.csr_array((count, len(self.distributions[0].theta)), dtype=np.int64)
        if count:
            for distribution, own in zip(self.distributions, lengths.T, strict=True):
                total += distribution.draw(own, rng)
        return total


class MixtureFit(NamedTuple):
    """A fitted mixture or topic model, and how it came about."""

    mixture: Mixture
    components: list[Component]
    parts: list[Sparse]  # The counts that each component was fitted on. They add up to the whole.
    rounds: int


class FiniteMixture(Mixture):
    """Each document comes from one distribution. `weights` is π, and adds up to 1."""

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        logs = _component_logs(self.distributions, counts, map_, rough) + np.log(self.weights)
        return np.minimum(np.logaddexp.reduce(logs, axis=1), 0.0)

    def best_assignment_log_probabilities(self, counts: Sparse, map_: Map) -> FloatArray:
        return _component_logs(self.distributions, counts, map_).max(axis=1)

    def shares(self, counts: Sparse, map_: Map) -> FloatArray:
        return softmax(
            _component_logs(self.distributions, counts, map_) + np.log(self.weights), axis=1
        )

    def draw_lengths(self, count: int, length: int, rng: np.random.Generator) -> IntArray:
        return length * rng.multinomial(1, self.weights / self.weights.sum(), count)


def fit_mixture(counts: Sparse, n_components: int, max_rounds: int, fitter: Fitter) -> MixtureFit:
    """Fit a mixture to `counts`, (n_documents, n_words), which has no empty document."""
    labels = cluster(counts, n_components, fitter.seed)
    if fitter.has_repeats and n_components > 1:
        # Pairs overfit the documents that they have, so the groups converge without them first.
        without_pairs = fitter._replace(method=DIRICHLET_MULTINOMIAL)
        urns = _hard_em(counts, labels, n_components, _URN_ROUNDS, without_pairs)
        labels = part_lengths(urns.parts).argmax(axis=1)
    return _hard_em(counts, labels, n_components, max_rounds, fitter)


def _hard_em(
    counts: Sparse, labels: IntArray, n_components: int, max_rounds: int, fitter: Fitter
) -> MixtureFit:
    """Alternate between the components and the assignment, starting from `labels`."""
    components: list = [None] * n_components
    with progress.task("Fitting components", n_components * max_rounds) as advance:
        for rounds in range(1, max_rounds + 1):
            parts = [_keep_rows(counts, labels == number) for number in range(n_components)]
            for number, part in enumerate(parts):
                components[number] = fitter.fit(part, components[number])
                advance(1)
            if n_components == 1 or rounds == max_rounds:
                break
            logs = _component_logs(
                [one.distribution for one in components], counts, fitter.map_, rough=True
            )
            if fitter.method != "published":  # The paper assigns without mixing weights.
                logs += _log_shares(labels, n_components)
            previous, labels = labels, logs.argmax(axis=1)
            if np.mean(labels != previous) <= CONVERGED:
                break
    weights = _mixing_weights(np.array([non_empty(part).shape[0] for part in parts]))
    mixture = FiniteMixture([one.distribution for one in components], weights)
    return MixtureFit(mixture, components, parts, rounds)


def _component_logs(
    distributions: list[Distribution], counts: Sparse, map_: Map, rough: bool = False
) -> FloatArray:
    """log P_j(x | L), (n_documents, k)."""
    return np.column_stack(
        [distribution.log_probabilities(counts, map_, rough) for distribution in distributions]
    )


def _keep_rows(counts: Sparse, rows: BoolArray) -> Sparse:
    """A copy of `counts` in which the other rows are empty."""
    part = counts.copy()
    part.data *= np.repeat(rows, np.diff(counts.indptr))
    part.eliminate_zeros()
    return part


def part_lengths(parts: list[Sparse]) -> IntArray:
    """The tokens of each document in each part, (n_documents, k)."""
    return np.column_stack([lengths_of(part) for part in parts])


def cluster(counts: Sparse, n_clusters: int, seed: int) -> IntArray:
    """Labels, (n_documents,), from the likeliest multinomial mixture. Cluster 0 is largest."""
    if n_clusters == 1:
        return np.zeros(counts.shape[0], np.int64)
    from sklearn.preprocessing import normalize

    points = normalize(counts.sqrt())
    points.indices, points.indptr = points.indices.astype(np.int32), points.indptr.astype(np.int32)
    runs = []
    for start in np.random.SeedSequence(seed).generate_state(K_MEANS_RUNS):
        labels = k_means(points, n_clusters, start)
        runs.append(_multinomial_mixture(counts, labels, n_clusters))
    _, labels = max(runs, key=lambda run: run[0])
    by_size = np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
    return np.argsort(by_size)[labels]


def _multinomial_mixture(counts: Sparse, labels: IntArray, size: int) -> tuple[float, IntArray]:
    """Hard EM from `labels`. Returns the log-likelihood and the new labels."""
    for _ in range(_MULTINOMIAL_ROUNDS):
        thetas = np.column_stack([fit_multinomial(counts[labels == one]) for one in range(size)])
        logs = counts @ thetas + _log_shares(labels, size)
        previous, labels = labels, logs.argmax(axis=1)
        if np.array_equal(labels, previous):
            break
    return logs.max(axis=1).sum(), labels


def _log_shares(labels: IntArray, size: int) -> FloatArray:
    """The log mixing weights of `size` clusters, from each document's label."""
    return np.log(_mixing_weights(np.bincount(labels, minlength=size)))


def _mixing_weights(sizes: IntArray) -> FloatArray:
    """Each cluster's share under Jeffreys' prior, so that an empty one stays possible."""
    return (sizes + 0.5) / np.sum(sizes + 0.5)


def k_means(
    points: Any, size: int, seed: int, starts: int = 1, weights: FloatArray | None = None
) -> IntArray:
    """scikit-learn's k-means, which takes sparse rows.

    `base.kmeans` on an LSA embedding is faster, but its 20 clusters of Classic3 and of Cora are
    less likely, by .01 to .02 nats a token.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():  # Too few distinct documents: reported later as empty.
        warnings.simplefilter("ignore", ConvergenceWarning)
        means = KMeans(size, n_init=starts, random_state=seed)
        return means.fit_predict(points, sample_weight=weights)
