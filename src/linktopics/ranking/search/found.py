"""The pairs that a search has found."""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray


class Found(NamedTuple):
    """Pairs of a query and a document that was found for it."""

    query: IntArray
    other: IntArray
    score: FloatArray
    inputs: FloatArray  # pairs × the features behind the score, if reasons will be asked for

    def take(self, chosen: IntArray | slice) -> "Found":
        return Found._make(part[chosen] for part in self)

    def ends(self, direction: str) -> tuple[IntArray, IntArray]:
        """The sources and the targets of the links."""
        return (self.other, self.query) if direction == "in" else (self.query, self.other)

    def best(self, n: int) -> "Found":
        """Each query's `n` best, in order. Of equal scores, the lower row comes first."""
        order = np.lexsort((self.other, -self.score, self.query))
        places = np.arange(len(order)) - np.searchsorted(self.query[order], self.query[order])
        return self.take(order[places < n])

    @classmethod
    def joined(cls, parts: "list[Found]") -> "Found":
        if not (parts := [part for part in parts if len(part.score)]):
            rows = np.zeros(0, np.int64)
            return cls(rows, rows, np.zeros(0, np.float32), np.zeros((0, 0), np.float32))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
