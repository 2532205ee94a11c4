"""The ranker's network: one hidden layer of rectifiers, beside a linear skip connection.

Besides scores, it gives each feature's contribution to a score, from which a suggestion's reasons
are made. `ScorePercentiles` turns a score into a strength that users can interpret.

`loss_gradient` defines its loss. `train_network` minimises that with Adam for a small ensemble,
starting from a given linear ranking. It serves both the ranker and the scorer for drafts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np
import scipy

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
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


# Training.

# The weights of the loss's second and third terms. Calibration is no part of ranking one query's
# targets, so it has only the weight that it needs to align the scores of different queries.
PAIRWISE, CALIBRATION = 1.0, 0.2
_LARGEST_GAP = 30.0  # between two scores, so that exp stays finite in single precision

# Each member is validated on the third of the links that it leaves out. So every link both trains
# and validates, and the members' mean varies less than one network would.
_MEMBERS = 3
_UNITS = 24  # of each member: few, since a collection may have only hundreds of links

# Training starts from a sound ranking and takes whitened steps, so it needs few, at a high rate.
_FEWEST_STEPS, _MOST_STEPS, _QUERIES_PER_EXTRA_STEP = 60, 180, 4
_BATCH, _LEARNING_RATE = 32, 0.02
_ADAM_RATES = 0.1, 0.01  # 1 - β₁ and 1 - β₂. The second moment's memory fits so short a run.
# Added to each eigenvalue before whitening, so that directions of mere noise are not blown up.
_DAMPING = 0.3
_WHITENING_BATCHES = 8  # They hold thousands of pairs, which is plenty for some 80 features.

# The L2 penalty, towards the prior ranking, is _DECAY · (1 + (_FEW_LINKS / links)^_STEEPNESS).
# A Gaussian prior would have the power 1. It is steeper because a small collection's examples
# repeat the same few documents, and so say less than their number suggests.
_DECAY, _FEW_LINKS, _STEEPNESS = 0.001, 10_000, 1.4
# Features in use come from all the links, and those in training from most of them. Noise of this
# standard deviation, the same for all of a query's targets, keeps the network from relying on
# their exact level.
_NOISE = 0.15
_STANDARD_ERRORS = 2.0  # A network that is no better passes about one time in forty.


class Examples(NamedTuple):
    """For each query, a list of targets: its true links among a weighted sample of the others."""

    names: list[str]  # of the features
    queries: IntArray  # (queries,) each one's document
    targets: IntArray  # (queries, targets)
    features: FloatArray  # (queries, targets, features)
    positives: BoolArray  # (queries, outputs, targets) the true links
    negatives: FloatArray  # likewise: how many unlinked documents a target stands for, or 0
    is_new: BoolArray  # (queries,) whether the query was asked as a new document

    @classmethod
    def concatenate(cls, parts: "list[Examples]") -> "Examples":
        arrays = zip(*(part[1:] for part in parts), strict=True)
        return cls(parts[0].names, *map(np.concatenate, arrays))


def loss_gradient(scores: FloatArray, positives: BoolArray, negatives: FloatArray) -> FloatArray:
    """The gradient of the loss with respect to the scores. All have the shape (lists, targets).

    Let s be a list's scores, w its `negatives`, and d_j = s_j - s_i for a true link i. The loss is
    the sum of three terms, divided by the number of true links:

        Σ_i log(1 + Σ_j w_j exp d_j)                             sampled softmax
        PAIRWISE · Σ_i Σ_j w_j softplus(d_j) / Σ_j w_j           pairwise logistic
        CALIBRATION · (Σ_i softplus(-s_i) + Σ_j w_j softplus(s_j))   pointwise logistic

    The first looks after the top of a list, and the second the links that lie far down. The third
    makes scores log-odds, so that those of two queries can be compared.
    """
    lists, places = np.nonzero(positives)
    gaps = np.clip(scores[lists] - scores[lists, places][:, None], -_LARGEST_GAP, _LARGEST_GAP)
    odds, weights = np.exp(gaps), negatives[lists]
    by_link = weights * odds
    softmax = 1 / (1 + by_link.sum(axis=1, keepdims=True))
    by_link *= softmax + PAIRWISE / ((1 + odds) * np.maximum(weights.sum(axis=1, keepdims=True), 1))
    by_link[np.arange(len(lists)), places] -= by_link.sum(axis=1)
    chances = scipy.special.expit(scores)
    gradient = CALIBRATION * (negatives * chances - positives * (1 - chances))
    gradient += (np.arange(len(scores))[:, None] == lists).astype(scores.dtype) @ by_link
    return gradient / max(len(lists), 1)


def train_network(
    examples: Examples, prior: Mapping[str, float], seed: int, *, must_beat_prior: bool = True
) -> Network | None:
    """The mean of a few networks. None if the links are too few to split among them.

    Parameters
    ----------
    examples : the lists to learn from.
    prior : the weights of a linear ranking, by feature; their common scale does not matter.
        Training starts from it, and the fewer the links, the nearer it stays.
    seed : decides the result.
    must_beat_prior : also return None unless the networks rank held-out links clearly better.
    """
    rng = np.random.default_rng(seed)
    # A pair is in one fold, from whichever end and however often it is asked about.
    offsets = rng.integers(_MEMBERS, size=max(examples.queries.max(), examples.targets.max()) + 1)
    folds = (offsets[examples.queries, None] + offsets[examples.targets]) % _MEMBERS
    is_held_out = folds == np.arange(_MEMBERS)[:, None, None, None]
    positives, negatives = examples.positives.swapaxes(0, 1), examples.negatives.swapaxes(0, 1)
    held_out = positives & is_held_out
    if not held_out.any(axis=(1, 2, 3)).all():
        return None

    mean, spread, inputs = _standardise(examples.features)
    direction = np.array([prior.get(name, 0.0) for name in examples.names]) * spread
    direction = np.append(direction / np.linalg.norm(direction), 0).astype(np.float32)
    start = _initial_weights(examples, direction, rng)
    ensemble = _minimise(start, inputs, positives & ~is_held_out, negatives, rng)
    queries, gains, scores = _validate(ensemble, inputs, held_out, negatives, inputs @ direction)
    if must_beat_prior and not _is_significant(examples.queries[queries], gains):
        return None

    weights = negatives[0].ravel()
    typical = (weights @ inputs.reshape(len(weights), -1))[:-1] / max(weights.sum(), np.float32(1))
    percentiles = ScorePercentiles.of(scores, examples.is_new[queries])
    return Network(examples.names, mean, spread, typical, *ensemble.averaged(), percentiles)


class Ensemble(NamedTuple):
    """The weights of a few networks, stacked so that one matrix product serves them all.

    Inputs have the shape (queries, targets, features + 1). The last is always 1, for the biases.
    """

    first: FloatArray  # (members, units + outputs, features + 1): [W b], and below it [A c]
    output: FloatArray  # V, (members, outputs, units)

    def forward(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The scores, of shape (members, outputs, queries, targets), and the first layer."""
        n_members, n_outputs, n_units = self.output.shape
        layer = _as_rows(self.first) @ _as_rows(inputs).T
        layer = layer.reshape(n_members, n_units + n_outputs, -1)
        zeros = np.zeros(layer.shape[2], np.float32)  # NumPy does not vectorise a scalar bound.
        units = np.maximum(layer[:, :n_units], zeros, out=layer[:, :n_units])
        scores = self.output @ units + layer[:, n_units:]
        return scores.reshape(n_members, n_outputs, *inputs.shape[:2]), layer

    def gradient(
        self, inputs: FloatArray, positives: BoolArray, negatives: FloatArray
    ) -> "Ensemble":
        """Of the members' summed losses, by backpropagation. `positives` is shaped like scores."""
        (scores, layer), n_units = self.forward(inputs), self.output.shape[2]
        lists = map(_as_rows, (scores, positives, np.broadcast_to(negatives, positives.shape)))
        slopes = len(layer) * loss_gradient(*lists).reshape(*self.output.shape[:2], -1)
        units = layer[:, :n_units]
        by_output, active = slopes @ units.transpose(0, 2, 1), units > 0
        for member, output in enumerate(self.output):  # `matmul` is slow with a single output.
            np.dot(output.T, slopes[member], out=units[member])
        units *= active
        layer[:, n_units:] = slopes
        return Ensemble((_as_rows(layer) @ _as_rows(inputs)).reshape(self.first.shape), by_output)

    def averaged(self) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray]:
        """W, b, V, A and c of one wider network, whose score is the members' mean."""
        n_members, _, n_units = self.output.shape
        hidden, linear = _as_rows(self.first[:, :n_units]), self.first[:, n_units:].mean(axis=0)
        output = np.hstack(list(self.output)) / n_members
        copy = np.ascontiguousarray
        layers = copy(hidden[:, :-1]), copy(hidden[:, -1]), output
        return *layers, copy(linear[:, :-1]), copy(linear[:, -1])


def _as_rows(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])


def _standardise(features: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each feature's mean and standard deviation, and the inputs of an `Ensemble`."""
    inputs = np.ones((*features.shape[:2], features.shape[2] + 1), np.float32)
    mean = features.sum(axis=1).mean(axis=0, dtype=np.float64).astype(np.float32)
    mean /= features.shape[1]
    centred = np.subtract(features, mean, out=inputs[:, :, :-1])
    squares = np.einsum("ijk,ijk->ik", centred, centred).mean(axis=0) / features.shape[1]
    spread = np.sqrt(squares) + np.float32(1e-3)
    inputs /= np.append(spread, np.float32(1))
    return mean, spread, np.clip(inputs, -CLIP, CLIP, out=inputs)


def _initial_weights(examples: Examples, prior: FloatArray, rng: np.random.Generator) -> Ensemble:
    """The prior ranking at the base rate of links, beside units too small to disturb it."""
    n_features, n_outputs = len(examples.names), examples.positives.shape[1]
    first = np.zeros((_MEMBERS, _UNITS + n_outputs, n_features + 1), np.float32)
    units, linear = first[:, :_UNITS, :-1], first[:, _UNITS:]
    units[:] = rng.normal(0, 0.5 / np.sqrt(n_features), units.shape)
    odds = (1 + examples.positives.sum()) / (1 + examples.negatives.sum(dtype=np.float64))
    linear[:], linear[:, :, -1] = prior, np.log(odds)
    return Ensemble(first, rng.normal(0, 0.1, (_MEMBERS, n_outputs, _UNITS)).astype(np.float32))


def _minimise(
    weights: Ensemble,
    inputs: FloatArray,
    positives: BoolArray,
    negatives: FloatArray,
    rng: np.random.Generator,
) -> Ensemble:
    """Adam (Kingma and Ba 2015) in whitened coordinates, averaged over the later half of its steps.

    `positives` has the shape (members, outputs, queries, targets), and `negatives` its last three.
    """
    queries = np.flatnonzero(positives.any(axis=(0, 1, 3)))
    n_steps = min(_MOST_STEPS, _FEWEST_STEPS + len(queries) // _QUERIES_PER_EXTRA_STEP)
    batches = np.resize(rng.permutation(queries), (n_steps, _BATCH))
    whitening = _whitening(inputs[batches[:_WHITENING_BATCHES].ravel()])
    preconditioners = whitening, np.eye(_UNITS, dtype=np.float32)

    # The linear part decays towards the prior, the units towards zero, and the biases not at all.
    is_feature = (np.arange(inputs.shape[2]) < inputs.shape[2] - 1).astype(np.float32)
    centres = weights.first * (np.arange(weights.first.shape[1]) >= _UNITS)[:, None], 0
    decay = _DECAY * (1 + (_FEW_LINKS * _MEMBERS / int(positives.sum())) ** _STEEPNESS)
    decays = decay * is_feature, decay

    m, v, average = ([np.zeros_like(part) for part in weights] for _ in range(3))
    m_rate, v_rate = _ADAM_RATES
    for step, batch in enumerate(batches, 1):
        noise = rng.standard_normal((_BATCH, 1, len(is_feature)), np.float32)
        noisy = inputs[batch]
        noisy += _NOISE * is_feature * noise
        gradients = weights.gradient(noisy, positives[:, :, batch], negatives[:, batch])
        for part, value in enumerate(weights):
            gradient = gradients[part] + decays[part] * (value - centres[part])
            gradient = gradient @ preconditioners[part]
            m[part] += m_rate * (gradient - m[part])
            v[part] += v_rate * (gradient**2 - v[part])
            size = np.sqrt(v[part] / (1 - (1 - v_rate) ** step)) + 1e-8
            rate = _LEARNING_RATE / (1 - (1 - m_rate) ** step)
            value -= (rate * m[part] / size) @ preconditioners[part]
            average[part] += (value - average[part]) / max(step - n_steps // 2, 1)
    return Ensemble(*average)


def _whitening(inputs: FloatArray) -> FloatArray:
    """(C + damping · I)^-½. The features are strongly correlated, which slows plain descent."""
    flat = inputs.reshape(-1, inputs.shape[2])
    values, vectors = np.linalg.eigh(flat.T @ flat / len(flat))
    return (vectors / np.sqrt(values + _DAMPING)) @ vectors.T


def _validate(
    ensemble: Ensemble,
    inputs: FloatArray,
    held_out: BoolArray,
    negatives: FloatArray,
    prior_scores: FloatArray,
) -> tuple[IntArray, FloatArray, FloatArray]:
    """For each held-out link: its query, how far its log rank beats the prior's, and its score."""
    pieces = np.array_split(inputs, -(-len(inputs) // _BATCH))  # They stay in the cache.
    scores = np.concatenate([ensemble.forward(piece)[0] for piece in pieces], axis=2)
    ours, prior, positives, weights = (
        _as_rows(np.broadcast_to(part, held_out.shape))
        for part in (scores, prior_scores, held_out, negatives)
    )
    gains = _log_ranks(prior, positives, weights) - _log_ranks(ours, positives, weights)
    return np.nonzero(held_out)[2], gains, scores[held_out]


def _log_ranks(scores: FloatArray, positives: BoolArray, negatives: FloatArray) -> FloatArray:
    """Each true link's estimated log rank among the unlinked documents, with ties halfway."""
    lists, places = np.nonzero(positives)
    ahead = (1 + np.sign(scores[lists] - scores[lists, places][:, None])) / 2
    return np.log1p((negatives[lists] * ahead).sum(axis=1))


def _is_significant(documents: IntArray, gains: FloatArray) -> bool:
    """The standard error is clustered by document. Its variance is doubled: a link has two ends."""
    error = np.sqrt(2 * np.square(np.bincount(documents, gains - gains.mean())).sum()) / len(gains)
    return bool(gains.mean() > _STANDARD_ERRORS * error)
