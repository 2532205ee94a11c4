"""The fitted documents whose words are most like those of a query."""

from typing import NamedTuple, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.ranking.index.products import add_dots, top_product
from linktopics.ranking.index.rows import padded, shares, unpadded

NEAREST = 200
_SEEDS, _RANKED = 30, 100
_ROUNDING = np.float32(1e-5)


class Nearest(NamedTuple):
    """Queries × places, the nearest first."""

    rows: IntArray
    cosines: FloatArray

    @classmethod
    def find(
        cls, words: Sparse, fitted: Sparse, by_word: Sparse, own_rows: IntArray, n: int
    ) -> Self:
        """`by_word` is `fitted` transposed. A query's own row there does not count."""
        found, rough = padded(top_product(words, by_word, n))
        cosines = np.zeros(found.shape, np.float32)
        add_dots(words, fitted, found, 0, cosines)  # The search may pass over common words.
        cosines[(rough == 0) | (found == own_rows[:, None])] = 0
        # The bits of floats that are not negative sort as the floats do. Ties go to the lower row.
        keys = np.sort((-cosines.view(np.int32).astype(np.int64) << 32) + found)
        return cls(keys & 0xFFFFFFFF, (-(keys >> 32)).astype(np.int32).view(np.float32))

    def ahead_of(self, cosines: FloatArray) -> FloatArray:
        """For each query's cosines, how many of its nearest documents are clearly nearer."""
        rows = zip(-self.cosines[:, :_RANKED], -cosines - _ROUNDING, strict=True)
        counts = np.array([np.searchsorted(own, asked) for own, asked in rows], np.float32)
        return np.where(cosines > 0, counts, np.float32(_RANKED))

    def seeds(self, n_fitted: int) -> Sparse:
        """Where a walk over the graph starts for a document that has only its text."""
        return shares(unpadded(self.rows[:, :_SEEDS], self.cosines[:, :_SEEDS] ** 3, n_fitted))
