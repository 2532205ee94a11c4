"""Fitting the network to the examples, and checking it against TF-IDF."""

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.ranking.network import REACH, Network
from linktopics.ranking.signals.words import COSINE
from linktopics.ranking.strength import HiddenScores
from linktopics.ranking.training.ensemble import Ensemble
from linktopics.ranking.training.examples import Examples
from linktopics.ranking.training.loss import log_ranks

_MEMBERS = 3
_UNITS = 24
_FEWEST_STEPS, _STEPS = 60, 180
_BATCH = 32
_RATE = 0.02
_DECAY = 0.001
_NOISE = 0.15
_DAMPING = 0.3
_FEW_LINKS, _STEEPNESS = 10_000, 1.4  # The decay is doubled at this many examples of links.
_STANDARD_ERRORS = 2.0


def learn(examples: Examples, seed: int) -> Network | None:
    """The mean of a few networks; None unless they clearly beat TF-IDF on unseen links.

    Each member leaves out a share of the links, and is judged on those.
    """
    rng = np.random.default_rng(seed)
    # A pair has one share, from whichever end and in whichever round it is asked about.
    tickets = rng.integers(_MEMBERS, size=max(examples.documents.max(), examples.targets.max()) + 1)
    share = (tickets[examples.documents, None] + tickets[examples.targets]) % _MEMBERS
    is_own = share == np.arange(_MEMBERS)[:, None, None, None]
    linked, rivals = examples.linked.swapaxes(0, 1), examples.rivals.swapaxes(0, 1)
    if not (linked & is_own).any(axis=(1, 2, 3)).all():
        return None
    mean, spread, inputs = _standardised(examples.inputs)
    cosine = examples.names.index(COSINE)
    ensemble = _fit(_start(examples, rng), inputs, linked & ~is_own, rivals, rng)
    asking, gains, scores = _judged(ensemble, inputs, linked & is_own, rivals, cosine)
    if not _clearly_positive(examples.documents[asking], gains):
        return None
    chances = rivals[0].ravel()
    typical = (chances @ inputs.reshape(len(chances), -1))[:-1] / max(chances.sum(), np.float32(1))
    hidden_scores = HiddenScores.of(scores, examples.is_new[asking])
    return Network(examples.names, mean, spread, typical, *ensemble.averaged(), hidden_scores)


def _standardised(features: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each feature's mean and spread, and the inputs of an `Ensemble`."""
    inputs = np.ones((*features.shape[:2], features.shape[2] + 1), np.float32)
    mean = features.sum(axis=1).mean(axis=0, dtype=np.float64).astype(np.float32)
    mean /= features.shape[1]
    centred = np.subtract(features, mean, out=inputs[:, :, :-1])
    squares = np.einsum("ijk,ijk->ik", centred, centred).mean(axis=0) / features.shape[1]
    spread = np.sqrt(squares) + np.float32(1e-3)
    inputs /= np.append(spread, np.float32(1))
    return mean, spread, np.clip(inputs, -REACH, REACH, out=inputs)


def _start(examples: Examples, rng: np.random.Generator) -> Ensemble:
    """The TF-IDF ranking, beside random units."""
    n_features, n_outputs = len(examples.names), examples.linked.shape[1]
    first = np.zeros((_MEMBERS, _UNITS + n_outputs, n_features + 1), np.float32)
    units, linear = first[:, :_UNITS, :-1], first[:, _UNITS:]
    units[:] = rng.normal(0, 0.5 / np.sqrt(n_features), units.shape)
    odds = (1 + examples.linked.sum()) / (1 + examples.rivals.sum(dtype=np.float64))
    linear[:, :, examples.names.index(COSINE)], linear[:, :, -1] = 1, np.log(odds)
    return Ensemble(first, rng.normal(0, 0.1, (_MEMBERS, n_outputs, _UNITS)).astype(np.float32))


def _fit(
    weights: Ensemble,
    inputs: FloatArray,
    linked: BoolArray,
    rivals: FloatArray,
    rng: np.random.Generator,
) -> Ensemble:
    """Adam (Kingma and Ba 2015), averaged over the later steps."""
    queries = np.flatnonzero(linked.any(axis=(0, 1, 3)))
    is_feature = (np.arange(inputs.shape[2]) < inputs.shape[2] - 1).astype(np.float32)
    centres = weights.first * (np.arange(weights.first.shape[1]) >= _UNITS)[:, None], 0
    first, second, average = ([np.zeros_like(part) for part in weights] for _ in range(3))
    # The fewer the links, the more firmly the weights are held to the TF-IDF ranking.
    decay = _DECAY * (1 + (_FEW_LINKS * _MEMBERS / int(linked.sum())) ** _STEEPNESS)
    decays, steps = (decay * is_feature, decay), min(_STEPS, _FEWEST_STEPS + len(queries) // 4)
    order = np.resize(rng.permutation(queries), (steps, _BATCH))
    turns = _whitening(inputs[order[:8].ravel()]), np.eye(_UNITS, dtype=np.float32)
    for step, batch in enumerate(order, 1):
        # The final model's features are not quite those of a rehearsal, so none is trusted exactly.
        noise = rng.standard_normal((_BATCH, 1, len(is_feature)), np.float32)
        noisy = inputs[batch]
        noisy += _NOISE * is_feature * noise
        slopes = weights.gradient(noisy, linked[:, :, batch], rivals[:, batch])
        for part, value in enumerate(weights):
            slope = slopes[part] + decays[part] * (value - centres[part])
            slope = slope @ turns[part]
            first[part] += 0.1 * (slope - first[part])
            second[part] += 0.01 * (slope**2 - second[part])
            size = np.sqrt(second[part] / (1 - 0.99**step)) + 1e-8
            value -= (_RATE / (1 - 0.9**step) * first[part] / size) @ turns[part]
            average[part] += (value - average[part]) / max(step - steps // 2, 1)
    return Ensemble(*average)


def _whitening(inputs: FloatArray) -> FloatArray:
    """Many features say much the same. Steps among decorrelated ones arrive sooner."""
    flat = inputs.reshape(-1, inputs.shape[2])
    values, vectors = np.linalg.eigh(flat.T @ flat / len(flat))
    return (vectors / np.sqrt(values + _DAMPING)) @ vectors.T


def _judged(
    ensemble: Ensemble, inputs: FloatArray, unseen: BoolArray, rivals: FloatArray, cosine: int
) -> tuple[IntArray, FloatArray, FloatArray]:
    """For each link: its query, how far its log rank beats TF-IDF's, and its score."""
    pieces = np.array_split(inputs, -(-len(inputs) // _BATCH))  # They stay in the cache.
    scores = np.concatenate([ensemble.forward(piece)[0] for piece in pieces], axis=2)
    ours, text, linked, weights = (
        np.broadcast_to(part, unseen.shape).reshape(-1, unseen.shape[-1])
        for part in (scores, inputs[:, :, cosine], unseen, rivals)
    )
    gains = log_ranks(text, linked, weights) - log_ranks(ours, linked, weights)
    return np.nonzero(unseen)[2], gains, scores[unseen]


def _clearly_positive(documents: IntArray, gains: FloatArray) -> bool:
    """The error is over documents, whose links rise and fall together. A link has two of them."""
    error = np.sqrt(2 * np.square(np.bincount(documents, gains - gains.mean())).sum()) / len(gains)
    return bool(gains.mean() > _STANDARD_ERRORS * error)
