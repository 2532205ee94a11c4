"""A score's place among those that the collection's own links had when they were hidden."""

from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray
from linktopics.storage import fields

STRENGTH = "the share of the collection's own links that scored lower when they were hidden"
_SHARES = np.linspace(0, 1, 101)
_FEWEST = 20


class HiddenScores(NamedTuple):
    """Percentiles. A new document lacks all its links, so its scores run higher."""

    fitted: FloatArray
    new: FloatArray

    @classmethod
    def of(cls, scores: FloatArray, is_new: BoolArray) -> "HiddenScores":
        parts = (scores[kind] if kind.sum() >= _FEWEST else scores for kind in (~is_new, is_new))
        return cls(*(np.quantile(part, _SHARES).astype(np.float32) for part in parts))

    def strengths(self, scores: FloatArray, is_new: BoolArray) -> FloatArray:
        fitted, new = (np.interp(scores, percentiles, _SHARES) for percentiles in self)
        return np.where(is_new, new, fitted)

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "HiddenScores":
        parts = [fields.array(tree[name], np.float32, _SHARES.shape) for name in cls._fields]
        fields.require((np.diff(parts) >= 0).all(), "percentiles rise")
        return cls(*parts)
