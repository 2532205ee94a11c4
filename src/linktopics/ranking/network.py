"""The function from features to a score: one hidden layer, beside a linear part."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.ranking.features.signal import kind_of
from linktopics.ranking.strength import HiddenScores
from linktopics.storage import fields

# A feature counts as no further than this many standard deviations from its mean in training.
REACH = 8.0
_PAIRS_PER_PIECE = 2_048
_LARGEST_WEIGHT = 1e12  # Scores then stay finite in single precision.


@dataclass(frozen=True, eq=False)
class Network:
    """There is one output, or on directed links two: from the query, and to it."""

    names: list[str]
    mean: FloatArray
    spread: FloatArray
    typical: FloatArray  # the standardised features of a pair drawn at random
    hidden: FloatArray  # units × features
    hidden_bias: FloatArray
    output: FloatArray  # outputs × units
    linear: FloatArray  # outputs × features
    bias: FloatArray
    hidden_scores: HiddenScores | None = None  # None in a ranker of the first version

    def scores(self, inputs: FloatArray, direction: str) -> FloatArray:
        """The log-odds of a link, roughly. The first axis of `inputs` follows `names`."""
        inputs, shape = inputs.reshape(len(inputs), -1), inputs.shape[1:]
        outputs = np.empty((len(self.bias), inputs.shape[1]), np.float32)
        for first in range(0, inputs.shape[1], _PAIRS_PER_PIECE):  # Pieces stay in the cache.
            piece = slice(first, first + _PAIRS_PER_PIECE)
            outputs[:, piece] = self._outputs(self._standardised(inputs[:, piece]))
        if direction == "both":
            return np.logaddexp.reduce(outputs).reshape(shape)
        return outputs[("out", "in").index(direction)].reshape(shape)

    def contributions(self, inputs: FloatArray, direction: str) -> FloatArray:
        """Features × pairs: what each adds to the score, beyond that of a random target.

        These are integrated gradients (Sundararajan, Taly and Yan 2017), which for one layer of
        rectifiers have a closed form. They add up to the whole difference. For "both", they are
        those of the likelier direction.
        """
        actual = self._standardised(inputs)
        of_query = np.array([kind_of(name) == "query" for name in self.names])
        start = np.where(of_query[:, None], actual, self.typical[:, None])
        before, after = self._activations(start), self._activations(actual)
        rise, run = np.maximum(after, 0) - np.maximum(before, 0), after - before
        active = np.divide(rise, run, out=np.zeros_like(rise), where=run != 0)
        ways = self._outputs(actual).argmax(axis=0)
        if direction != "both":
            ways[:] = ("out", "in").index(direction)
        slopes = self.hidden.T @ (active * self.output[ways].T) + self.linear[ways].T
        return slopes * (actual - start)

    def _standardised(self, inputs: FloatArray) -> FloatArray:
        return np.clip((inputs - self.mean[:, None]) / self.spread[:, None], -REACH, REACH)

    def _activations(self, inputs: FloatArray) -> FloatArray:
        return self.hidden @ inputs + self.hidden_bias[:, None]

    def _outputs(self, inputs: FloatArray) -> FloatArray:
        units = np.maximum(self._activations(inputs), 0)
        return self.output @ units + self.linear @ inputs + self.bias[:, None]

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
            fields.optional(HiddenScores.from_tree, tree["hidden_scores"]),
        )
