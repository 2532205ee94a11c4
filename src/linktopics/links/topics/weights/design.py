"""The matrix of a regression on pairs, in pieces that threads multiply side by side."""

from collections.abc import Callable

import numpy as np

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.threads import Map


class Design:
    """Pairs × weights. The pieces follow from the data, so no sum depends on the threads."""

    def __init__(self, pieces: list[Sparse], map_: Map) -> None:
        stops = np.cumsum([piece.shape[0] for piece in pieces]).tolist()
        self._spans = list(map(slice, [0, *stops], stops))
        self._pieces, self._transposed, self._map = pieces, [p.T for p in pieces], map_

    def times(self, weights: FloatArray) -> FloatArray:
        return np.concatenate(self._map(lambda piece: piece @ weights, self._pieces))

    def transposed_times(self, by_pair: FloatArray) -> FloatArray:
        return self._sum(lambda part, span: self._transposed[part] @ by_pair[span])

    def gram_times(self, curvature: FloatArray, vector: FloatArray) -> FloatArray:
        """Xᵀ diag(curvature) X times `vector`."""

        def product(part: int, span: slice) -> FloatArray:
            return self._transposed[part] @ (curvature[span] * (self._pieces[part] @ vector))

        return self._sum(product)

    def squared(self) -> "Design":
        return Design(self._map(lambda piece: piece.power(2), self._pieces), self._map)

    def _sum(self, term: Callable[[int, slice], FloatArray]) -> FloatArray:
        return np.sum(self._map(lambda item: term(*item), enumerate(self._spans)), axis=0)
