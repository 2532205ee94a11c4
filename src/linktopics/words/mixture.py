"""A mixture of LPMRFs, in which each document comes from one component (Inouye et al. 2015).

    P(x | L) = Σ_j π_j · P_j(x | L)

`fit_mixture` is hard EM: fit each component to its documents, and move each document to its
likeliest component. One component gives the plain fitted distribution. `Mixture` is the interface
that this model shares with the topic models of `admixture` and `polya_admixture`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.component import DIRICHLET_MULTINOMIAL, Component, Fitter
from linktopics.words.distribution import Distribution
from linktopics.words.field import lengths_of, non_empty
from linktopics.words.starts import cluster, log_shares, mixing_weights

CONVERGED = 0.005  # a fit stops when no more than this share of documents or tokens moves
_URN_ROUNDS = 15  # at most, without pairs. Such rounds cost little.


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
                logs += log_shares(labels, n_components)
            previous, labels = labels, logs.argmax(axis=1)
            if np.mean(labels != previous) <= CONVERGED:
                break
    weights = mixing_weights(np.array([non_empty(part).shape[0] for part in parts]))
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
