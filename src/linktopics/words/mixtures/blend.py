"""What a mixture and a topic model share: several laws, and weights that combine them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.law import Law
from linktopics.words.fitting.pairs import Component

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
