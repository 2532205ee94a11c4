"""Fitting the network to the examples, and checking it against TF-IDF."""

from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.ranking.network import REACH, Network
from linktopics.ranking.signals.words import COSINE
from linktopics.ranking.strength import HiddenScores
from linktopics.ranking.training.examples import Examples
from linktopics.ranking.training.loss import log_ranks, score_gradient

_MEMBERS = 3
_UNITS = 24
_STEPS = 400
_BATCH = 32
_RATE = 0.01
_DECAY = 0.003
_NOISE = 0.2
_FEW_LINKS = 9_000  # The decay is doubled at this many examples of links.
_STANDARD_ERRORS = 2.0


class NetworkWeights(NamedTuple):
    hidden: FloatArray
    hidden_bias: FloatArray
    output: FloatArray
    linear: FloatArray
    bias: FloatArray

    def forward(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The scores, as (queries · outputs) × targets, and the hidden units."""
        flat = inputs.reshape(-1, inputs.shape[2])
        units = flat @ self.hidden.T
        units += self.hidden_bias
        np.maximum(units, 0, out=units)
        scores = (units @ self.output.T + flat @ self.linear.T + self.bias).reshape(
            *inputs.shape[:2], -1
        )
        return _lists(scores.transpose(0, 2, 1)), units

    def gradient(
        self, inputs: FloatArray, linked: BoolArray, rivals: FloatArray
    ) -> "NetworkWeights":
        scores, units = self.forward(inputs)
        by_list = score_gradient(scores, _lists(linked), _lists(rivals))
        slopes = by_list.reshape(linked.shape).transpose(0, 2, 1).reshape(len(units), -1)
        flat, back = inputs.reshape(len(units), -1), np.dot(slopes, self.output) * (units > 0)
        ones = np.ones(len(units), units.dtype)
        return NetworkWeights(
            back.T @ flat, ones @ back, slopes.T @ units, slopes.T @ flat, ones @ slopes
        )


def learn(examples: Examples, seed: int) -> Network | None:
    """The mean of a few networks; None unless they clearly beat TF-IDF on unseen links.

    Each member leaves out a share of the links, and is judged on those.
    """
    rng = np.random.default_rng(seed)
    flat = examples.inputs.reshape(-1, len(examples.names))
    mean = flat.mean(axis=0, dtype=np.float64).astype(np.float32)
    inputs = examples.inputs - mean
    spread = np.sqrt(np.einsum("ijk,ijk->k", inputs, inputs) / len(flat)) + np.float32(1e-3)
    inputs /= spread
    standard = examples._replace(inputs=np.clip(inputs, -REACH, REACH, out=inputs))
    # A pair has one share, from whichever end and in whichever round it is asked about.
    tickets = rng.integers(_MEMBERS, size=max(examples.documents.max(), examples.targets.max()) + 1)
    share = (tickets[examples.documents, None] + tickets[examples.targets])[:, None] % _MEMBERS
    if len(np.unique(np.broadcast_to(share, examples.linked.shape)[examples.linked])) < _MEMBERS:
        return None
    members, judged = [], []
    for own in (share == number for number in range(_MEMBERS)):
        members.append(_fit(standard._replace(linked=examples.linked & ~own), rng))
        judged.append(_judged(standard._replace(linked=examples.linked & own), members[-1]))
    documents, gains, scores, is_new = map(np.concatenate, zip(*judged, strict=True))
    if not _clearly_positive(documents, gains):
        return None
    chances = examples.rivals[:, 0].ravel()
    typical = chances @ inputs.reshape(flat.shape) / max(chances.sum(), np.float32(1))
    hidden_scores = HiddenScores.of(scores, is_new)
    return Network(examples.names, mean, spread, typical, *_mean_of(members), hidden_scores)


def _fit(examples: Examples, rng: np.random.Generator) -> NetworkWeights:
    """Adam (Kingma and Ba 2015) from the TF-IDF ranking, averaged over the later steps."""
    start, queries = _start(examples, rng), np.flatnonzero(examples.linked.any(axis=(1, 2)))
    weights, centre = NetworkWeights(*map(np.copy, start)), (0, 0, 0, start.linear, 0)
    first, second, average = ([np.zeros_like(part) for part in start] for _ in range(3))
    # The fewer the links, the more firmly the weights are held to the TF-IDF ranking.
    decay = _DECAY * (1 + _FEW_LINKS / max(examples.linked.sum(), 1))
    decays = (decay, 0, decay, decay, 0)
    steps = min(_STEPS, 60 + len(queries))
    for step in range(1, steps + 1):
        batch = rng.choice(queries, _BATCH)
        inputs = examples.inputs[batch]
        # The final model's features are not quite those of a rehearsal, so none is trusted exactly.
        inputs += _NOISE * rng.standard_normal((_BATCH, 1, inputs.shape[2]), np.float32)
        slopes = weights.gradient(inputs, examples.linked[batch], examples.rivals[batch])
        for part, value in enumerate(weights):
            slope = slopes[part] + decays[part] * (value - centre[part])
            first[part] += 0.1 * (slope - first[part])
            second[part] += 0.01 * (slope**2 - second[part])
            size = np.sqrt(second[part] / (1 - 0.99**step)) + 1e-8
            value -= _RATE * first[part] / (1 - 0.9**step) / size
            average[part] += (value - average[part]) / max(step - steps // 2, 1)
    return NetworkWeights(*average)


def _start(examples: Examples, rng: np.random.Generator) -> NetworkWeights:
    n_features, n_outputs = len(examples.names), examples.linked.shape[1]
    linear = np.tile([float(name == COSINE) for name in examples.names], (n_outputs, 1))
    odds = (1 + examples.linked.sum()) / (1 + examples.rivals.sum(dtype=np.float64))
    parts = (
        rng.normal(0, 0.5 / np.sqrt(n_features), (_UNITS, n_features)),
        np.zeros(_UNITS),
        rng.normal(0, 0.1, (n_outputs, _UNITS)),
        linear,
        np.full(n_outputs, np.log(odds)),
    )
    return NetworkWeights(*(part.astype(np.float32) for part in parts))


def _judged(
    examples: Examples, weights: NetworkWeights
) -> tuple[IntArray, FloatArray, FloatArray, BoolArray]:
    """For each link: its query's document, how far its log rank beats TF-IDF's, its score, and
    whether the query was new."""
    queries = np.flatnonzero(examples.linked.any(axis=(1, 2)))
    inputs, linked = examples.inputs[queries], examples.linked[queries]
    truth, n_outputs = (_lists(linked), _lists(examples.rivals[queries])), linked.shape[1]
    text = np.repeat(inputs[:, :, examples.names.index(COSINE)], n_outputs, axis=0)
    scores, asking = weights.forward(inputs)[0], queries[np.nonzero(linked)[0]]
    gains = log_ranks(text, *truth) - log_ranks(scores, *truth)
    return examples.documents[asking], gains, scores[truth[0]], examples.is_new[asking]


def _clearly_positive(documents: IntArray, gains: FloatArray) -> bool:
    """The error is over documents, whose links rise and fall together. A link has two of them."""
    error = np.sqrt(2 * np.square(np.bincount(documents, gains - gains.mean())).sum()) / len(gains)
    return bool(gains.mean() > _STANDARD_ERRORS * error)


def _mean_of(members: list[NetworkWeights]) -> NetworkWeights:
    hidden, hidden_bias, output, linear, bias = zip(*members, strict=True)
    return NetworkWeights(
        np.vstack(hidden),
        np.concatenate(hidden_bias),
        np.hstack(output) / len(members),
        np.mean(linear, axis=0),
        np.mean(bias, axis=0),
    )


def _lists(array: Any) -> Any:
    """One row for each pair of a query and an output."""
    return array.reshape(-1, array.shape[-1])
