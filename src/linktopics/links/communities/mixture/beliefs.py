"""Beliefs about each document's community, in a space that does not grow with their number."""

import math
from typing import NamedTuple, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel

WIDTH = 4
_RULED_OUT = -16.0  # nats behind the best. Kernels skip a chance of exactly 0.


class Beliefs(NamedTuple):
    """Each document's likeliest few communities, best first (truncated EM, Lücke 2019)."""

    groups: IntArray  # documents × WIDTH, or fewer where there are fewer communities
    chances: FloatArray  # what a row lacks of 1 belongs to the communities that it does not list

    @classmethod
    def certain(cls, labels: IntArray) -> Self:
        """A label of -1 stands for a document of which nothing is known yet."""
        groups, known = np.maximum(labels, 0).astype(np.int32), (labels >= 0).astype(np.float32)
        return cls(groups.reshape(-1, 1), known.reshape(-1, 1))

    @property
    def labels(self) -> IntArray:
        return np.ascontiguousarray(self.groups[:, 0])

    def chance_of(self, labels: IntArray) -> FloatArray:
        return (self.chances * (self.groups == labels[:, None])).sum(axis=1)

    def sizes(self, n_groups: int) -> np.ndarray:
        return np.bincount(self.groups.ravel(), self.chances.ravel(), n_groups)


@kernel(allocates=False)
def keep_likeliest(
    scores: FloatArray, log_size: FloatArray, rows: IntArray, beliefs: Beliefs
) -> None:
    """Fill some `rows` of `beliefs` from their log likelihoods, and the log prior."""
    width = beliefs.groups.shape[1]
    for row in range(len(rows)):
        groups, chances, total = beliefs.groups[rows[row]], beliefs.chances[rows[row]], 0.0
        for place in range(width):
            chances[place] = -np.inf
        for group in range(len(log_size)):
            value, place = scores[row, group] + log_size[group], width - 1
            if value > chances[place]:
                while place and value > chances[place - 1]:
                    groups[place], chances[place] = groups[place - 1], chances[place - 1]
                    place -= 1
                groups[place], chances[place] = group, value
        best = chances[0]
        for group in range(len(log_size)):
            value = scores[row, group] + log_size[group] - best
            if value > _RULED_OUT:
                total += math.exp(value)
        for place in range(width):
            value = chances[place] - best
            chances[place] = math.exp(value) / total if value > _RULED_OUT else 0.0
