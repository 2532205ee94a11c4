"""Beliefs about each document's community, in a space that does not grow with their number."""

import math
from typing import NamedTuple, Self

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel

WIDTH = 4
_RULED_OUT = 10.0  # nats behind the best. Kernels skip a chance of exactly 0.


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
    """Fill some `rows` of `beliefs` from their log likelihoods and the log prior, both padded."""
    width = beliefs.groups.shape[1]
    for row in range(len(rows)):
        groups, chances, own = beliefs.groups[rows[row]], beliefs.chances[rows[row]], scores[row]
        best, total = np.float32(-np.inf), np.float32(0)
        for group in range(len(own)):
            value = own[group] + log_size[group]
            best = value if value > best else best
        for place in range(width):
            chances[place] = 0
        for first in range(0, len(own), lanes.WIDTH):
            odds = lanes.load(own, first) + lanes.load(log_size, first) - lanes.spread(best)
            possible = lanes.positive(odds + lanes.spread(_RULED_OUT))
            while possible:
                group, place = first + lanes.lowest(possible), width - 1
                possible &= possible - 1
                value = math.exp(own[group] + log_size[group] - best)
                total += value
                if value > chances[place]:
                    while place and value > chances[place - 1]:
                        groups[place], chances[place] = groups[place - 1], chances[place - 1]
                        place -= 1
                    groups[place], chances[place] = group, value
        for place in range(width):
            chances[place] /= total
