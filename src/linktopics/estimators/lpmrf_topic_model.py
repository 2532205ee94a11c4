"""Topics that each carry a graph of words."""

from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.estimators.lpmrf_base import WordModel
from linktopics.words.fitting.component import Fitter
from linktopics.words.fitting.selection import Hyperparameters
from linktopics.words.mixtures.admixture import (
    fit_length_prior,
    fit_topics,
    log_length_prior,
    part_lengths,
    part_logs,
)
from linktopics.words.mixtures.mixture import MixtureFit
from linktopics.words.mixtures.splitting import split_documents
from linktopics.words.normaliser.normaliser import Normaliser


class LPMRFTopicModel(WordModel):
    """Each document is a sum of parts, one from each topic's LPMRF (Inouye et al. 2015).

    The parts' lengths follow a Dirichlet-multinomial, whose α is `weights_`. A document's
    probability is a sum over all its splits, and the best split found stands in for it. So
    `score_samples` is a lower bound, and `perplexity` an upper bound.

    `n_topics` is the number of topics. The other parameters and attributes are `LPMRFMixture`'s.
    """

    _size_name = "n_topics"

    def __init__(
        self,
        n_topics: int = 3,
        *,
        method: str = "capped",
        penalty: float | None = None,
        length_factor: float | None = None,
        cap: float | None = None,
        max_iter: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_topics, self.method, self.max_iter = n_topics, method, max_iter
        self.penalty, self.length_factor, self.cap = penalty, length_factor, cap
        self.random_state, self.n_jobs = random_state, n_jobs

    def split(self, X: Any) -> list[Sparse]:
        """Each topic's part of the counts, in the best split found. They add up to the counts."""
        counts = self._counts(X)
        with self._threads() as run:
            return split_documents(self._partitions, self.weights_, counts, run)

    def transform(self, X: Any) -> FloatArray:
        """The share of each document's tokens in each topic. An empty one gets the prior's mean."""
        lengths = part_lengths(self.split(X))
        shares = np.where(lengths.any(axis=1, keepdims=True), lengths, self.weights_)
        return shares / shares.sum(axis=1, keepdims=True)

    def _published_settings(self, size: int) -> Hyperparameters:
        return Hyperparameters(0.008859, 1.5)

    def _fit(self, counts: Sparse, size: int, rounds: int, fitter: Fitter) -> MixtureFit:
        return fit_topics(counts, size, rounds, fitter)

    def _fit_weights(self, parts: list[Sparse]) -> FloatArray:
        return fit_length_prior(part_lengths(parts))

    def _log_probabilities(
        self, partitions: list[Normaliser], counts: Sparse, run: Map, rough: bool = False
    ) -> FloatArray:
        parts = split_documents(partitions, self.weights_, counts, run)
        prior = log_length_prior(part_lengths(parts), self.weights_)
        return part_logs(partitions, parts, run, rough) + prior

    def _best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray:
        parts = split_documents(self._partitions, np.ones(len(self.weights_)), counts, run)
        return part_logs(self._partitions, parts, run)

    def _draw_lengths(self, n: int, length: int, random: np.random.Generator) -> IntArray:
        return random.multinomial(length, random.dirichlet(self.weights_, n))
