"""The ranker's network: one hidden layer of rectifiers, beside a linear skip connection.

Besides scores, it gives each feature's contribution to a score, from which a suggestion's reasons
are made. `ScorePercentiles` turns a score into a strength that users can interpret.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray
from linktopics.base.fields import SMALL, Array, Length, require

# Standardised features are clipped here, so that an outlier cannot extrapolate to any score.
CLIP = 8.0
_PAIRS_PER_PIECE = 2_048  # Their features stay in the processor's cache.
_LARGEST_WEIGHT = 1e12  # Scores then stay finite in single precision.


STRENGTH = "the share of the collection's own links that scored lower when they were hidden"
_QUANTILES = np.linspace(0, 1, 101)
# Percentiles of fewer links than this are too coarse, so both kinds of query are then pooled.
_FEWEST_SCORES = 20


class ScorePercentiles(NamedTuple):
    """The percentiles of the scores of held-out links, for fitted queries and for new ones.

    A new query lacks all its links, so its scores run higher.
    """

    fitted: Annotated[FloatArray, Array(np.float32, str(len(_QUANTILES)))]
    new: Annotated[FloatArray, Array(np.float32, str(len(_QUANTILES)))]

    @classmethod
    def of(cls, scores: FloatArray, is_new: BoolArray) -> "ScorePercentiles":
        kinds = (~is_new, is_new)
        parts = (scores[kind] if kind.sum() >= _FEWEST_SCORES else scores for kind in kinds)
        return cls(*(np.quantile(part, _QUANTILES).astype(np.float32) for part in parts))

    def strengths(self, scores: FloatArray, is_new: BoolArray) -> FloatArray:
        """For each score, the share of held-out links that scored lower."""
        fitted, new = (np.interp(scores, percentiles, _QUANTILES) for percentiles in self)
        return np.where(is_new, new, fitted)

    def check_stored(self) -> None:
        require((np.diff(self) >= 0).all(), "percentiles rise")


def _weights(shape: str) -> Array:
    return Array(np.float32, shape, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)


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

    names: Annotated[list[str], Length("features")]
    mean: Annotated[FloatArray, _weights("features")]
    spread: Annotated[FloatArray, Array(np.float32, "features", SMALL)]
    typical: Annotated[FloatArray, _weights("features")]  # z of the baseline of `contributions`
    hidden: Annotated[FloatArray, _weights("units features")]  # W
    hidden_bias: Annotated[FloatArray, _weights("units")]  # b
    output: Annotated[FloatArray, _weights("outputs units")]  # V
    linear: Annotated[FloatArray, _weights("outputs features")]  # A
    bias: Annotated[FloatArray, _weights("outputs")]  # c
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

    def check_stored(self) -> None:
        require(self.hidden_scores, "a trained network has its percentiles")
