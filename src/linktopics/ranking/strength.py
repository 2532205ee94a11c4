"""A suggestion's strength: its score as a percentile among the scores of held-out links."""

from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray
from linktopics.storage import fields

STRENGTH = "the share of the collection's own links that scored lower when they were hidden"
_QUANTILES = np.linspace(0, 1, 101)
# Percentiles of fewer links than this are too coarse, so both kinds of query are then pooled.
_FEWEST_SCORES = 20


class ScorePercentiles(NamedTuple):
    """Apart for fitted and new queries. A new one lacks all its links, so its scores run higher."""

    fitted: FloatArray  # (101,)
    new: FloatArray  # (101,)

    @classmethod
    def of(cls, scores: FloatArray, is_new: BoolArray) -> "ScorePercentiles":
        kinds = (~is_new, is_new)
        parts = (scores[kind] if kind.sum() >= _FEWEST_SCORES else scores for kind in kinds)
        return cls(*(np.quantile(part, _QUANTILES).astype(np.float32) for part in parts))

    def strengths(self, scores: FloatArray, is_new: BoolArray) -> FloatArray:
        fitted, new = (np.interp(scores, percentiles, _QUANTILES) for percentiles in self)
        return np.where(is_new, new, fitted)

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "ScorePercentiles":
        parts = [fields.array(tree[name], np.float32, _QUANTILES.shape) for name in cls._fields]
        fields.require((np.diff(parts) >= 0).all(), "percentiles rise")
        return cls(*parts)
