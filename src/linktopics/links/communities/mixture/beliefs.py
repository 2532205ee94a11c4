"""Beliefs about each document's community, in a space that does not grow with their number."""

from typing import NamedTuple, Self

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.kernel import kernel

WIDTH = 4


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

    def take(self, rows: slice | BoolArray) -> "Beliefs":
        return Beliefs(self.groups[rows], self.chances[rows])

    def chance_of(self, labels: IntArray) -> FloatArray:
        return (self.chances * (self.groups == labels[:, None])).sum(axis=1)

    def sizes(self, n_groups: int) -> np.ndarray:
        return np.bincount(self.groups.ravel(), self.chances.ravel(), n_groups)

    def dense(self, n_groups: int) -> FloatArray:
        table = np.zeros((len(self.groups), n_groups), np.float32)
        np.put_along_axis(table, self.groups, self.chances, axis=1)
        return table


@kernel(allocates=False)
def keep_likeliest(odds: FloatArray, beliefs: Beliefs) -> None:
    """Fill `beliefs` from `odds`, documents × communities, whose rows need not sum to 1."""
    width = beliefs.groups.shape[1]
    for document in range(len(odds)):
        groups, chances, total = beliefs.groups[document], beliefs.chances[document], 0.0
        for place in range(width):
            chances[place] = -1.0
        for group in range(odds.shape[1]):
            value, place = odds[document, group], width - 1
            total += value
            if value > chances[place]:
                while place and value > chances[place - 1]:
                    groups[place], chances[place] = groups[place - 1], chances[place - 1]
                    place -= 1
                groups[place], chances[place] = group, value
        for place in range(width):
            chances[place] /= total
