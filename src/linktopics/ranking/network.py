"""The ranker's network, the attribution of its scores, and their percentiles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from linktopics.base import fields
from linktopics.base.arrays import BoolArray, FloatArray

# A suggestion's strength: its score as a percentile among the scores of held-out links.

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


# The ranker's network: one hidden layer of rectifiers, beside a linear skip connection.

# Standardised features are clipped here, so that an outlier cannot extrapolate to any score.
CLIP = 8.0
_PAIRS_PER_PIECE = 2_048  # Their features stay in the processor's cache.
_LARGEST_WEIGHT = 1e12  # Scores then stay finite in single precision.


def feature_group(name: str) -> str:
    """A feature is named "group.name"."""
    return name.partition(".")[0]


@dataclass(frozen=True, eq=False)
class Network:
    """s = V relu(W z + b) + A z + c, where z = clip((x - mean) / spread).

    The score s is roughly the log-odds of a link. There is one output, or on directed links two:
    for a link from the query, and for one to it. The weights come from minimising the loss that
    `loss_gradient` defines.
    """

    names: list[str]
    mean: FloatArray  # (features,)
    spread: FloatArray  # (features,)
    typical: FloatArray  # (features,) z of the pair that `contributions` compares with
    hidden: FloatArray  # W, (units, features)
    hidden_bias: FloatArray  # b, (units,)
    output: FloatArray  # V, (outputs, units)
    linear: FloatArray  # A, (outputs, features)
    bias: FloatArray  # c, (outputs,)
    hidden_scores: ScorePercentiles | None = None  # of the links that training held out

    @classmethod
    def weighted_sum(cls, weights: Mapping[str, float]) -> Self:
        """A network without hidden units, on features that are not standardised."""
        n, linear = len(weights), np.array([list(weights.values())])
        no_units = np.zeros((0, n)), np.zeros(0), np.zeros((1, 0))
        zeros = np.zeros(n)
        return cls(list(weights), zeros, np.ones(n), zeros, *no_units, linear, np.zeros(1))

    def compared_with(self, features: FloatArray) -> Self:
        """The same scores, with contributions measured from a pair that has these features."""
        return replace(self, typical=self._standardised(features[:, None])[:, 0])

    def scores(self, features: FloatArray, direction: str) -> FloatArray:
        """From x of shape (features, ...), s of shape (...). "both" adds the two ways' odds."""
        features, shape = features.reshape(len(features), -1), features.shape[1:]
        outputs = np.empty((len(self.bias), features.shape[1]), np.float32)
        for first in range(0, features.shape[1], _PAIRS_PER_PIECE):
            piece = slice(first, first + _PAIRS_PER_PIECE)
            outputs[:, piece] = self._outputs(self._standardised(features[:, piece]))
        if direction == "both":
            return np.logaddexp.reduce(outputs).reshape(shape)
        return outputs[("out", "in").index(direction)].reshape(shape)

    def contributions(self, features: FloatArray, direction: str) -> FloatArray:
        """What each feature adds to a score, beyond that of a typical target. (features, pairs).

        These are integrated gradients (Sundararajan, Taly and Yan 2017), which for one layer of
        rectifiers have a closed form. They add up to the whole difference. For "both", they are
        those of the likelier direction.
        """
        actual = self._standardised(features)
        of_query = np.array([feature_group(name) == "query" for name in self.names])
        start = np.where(of_query[:, None], actual, self.typical[:, None])
        before, after = self._preactivations(start), self._preactivations(actual)
        rise, run = np.maximum(after, 0) - np.maximum(before, 0), after - before
        active = np.divide(rise, run, out=np.zeros_like(rise), where=run != 0)
        ways = self._outputs(actual).argmax(axis=0)
        if direction != "both":
            ways[:] = ("out", "in").index(direction)
        slopes = self.hidden.T @ (active * self.output[ways].T) + self.linear[ways].T
        return slopes * (actual - start)

    def _standardised(self, features: FloatArray) -> FloatArray:
        return np.clip((features - self.mean[:, None]) / self.spread[:, None], -CLIP, CLIP)

    def _preactivations(self, z: FloatArray) -> FloatArray:
        return self.hidden @ z + self.hidden_bias[:, None]

    def _outputs(self, z: FloatArray) -> FloatArray:
        units = np.maximum(self._preactivations(z), 0)
        return self.output @ units + self.linear @ z + self.bias[:, None]

    def to_tree(self) -> dict[str, Any]:
        return {**vars(self), "hidden_scores": self.hidden_scores and self.hidden_scores._asdict()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_outputs: int) -> Self:
        names, n_units = fields.texts(tree["names"]), len(tree["hidden_bias"])
        n = len(names)

        def weights(name: str, *shape: int) -> FloatArray:
            return fields.array(tree[name], np.float32, shape, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)

        return cls(
            names,
            weights("mean", n),
            fields.array(tree["spread"], np.float32, (n,), fields.SMALL),
            weights("typical", n),
            weights("hidden", n_units, n),
            weights("hidden_bias", n_units),
            weights("output", n_outputs, n_units),
            weights("linear", n_outputs, n),
            weights("bias", n_outputs),
            ScorePercentiles.from_tree(tree["hidden_scores"]),
        )
