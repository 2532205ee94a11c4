"""A few small networks that are trained side by side, so that one product serves them all."""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray
from linktopics.ranking.training.loss import score_gradient


class Ensemble(NamedTuple):
    """Inputs are queries × targets × features, and the last feature is 1, for the biases."""

    first: FloatArray  # members × (units, and then the linear part of each output) × features
    output: FloatArray  # members × outputs × units

    def forward(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The scores, as members × outputs × queries × targets, and the first layer."""
        n_members, n_outputs, n_units = self.output.shape
        layer = _rows(self.first) @ _rows(inputs).T
        layer = layer.reshape(n_members, n_units + n_outputs, -1)
        units = np.maximum(layer[:, :n_units], 0, out=layer[:, :n_units])
        scores = self.output @ units + layer[:, n_units:]
        return scores.reshape(n_members, n_outputs, *inputs.shape[:2]), layer

    def gradient(self, inputs: FloatArray, linked: BoolArray, rivals: FloatArray) -> "Ensemble":
        """Of the members' summed losses. `linked` is shaped like the scores."""
        (scores, layer), n_units = self.forward(inputs), self.output.shape[2]
        lists = _rows(scores), _rows(linked), _rows(np.broadcast_to(rivals, linked.shape))
        slopes = len(layer) * score_gradient(*lists).reshape(*self.output.shape[:2], -1)
        units = layer[:, :n_units]
        by_output, active = slopes @ units.transpose(0, 2, 1), units > 0
        np.einsum("mou,mon->mun", self.output, slopes, out=units)
        units *= active
        layer[:, n_units:] = slopes
        return Ensemble((_rows(layer) @ _rows(inputs)).reshape(self.first.shape), by_output)

    def averaged(self) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray]:
        """One network with the members' mean score, in the order of `Network`'s fields."""
        n_members, _, n_units = self.output.shape
        hidden, linear = _rows(self.first[:, :n_units]), self.first[:, n_units:].mean(axis=0)
        output = np.hstack(list(self.output)) / n_members
        own = np.ascontiguousarray
        return (
            own(hidden[:, :-1]),
            own(hidden[:, -1]),
            output,
            own(linear[:, :-1]),
            own(linear[:, -1]),
        )


def _rows(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])
