"""The default distribution, whose pairs act on which words are present.

For counts x that add up to L, with b marking the n words that are present,

    P(x | L) = P(n | L) · exp(θᵀb + ω(n)·bᵀΦb − A_n) · P(x − b | b, L)

1. P(n | L) is the size model. With m = min(L, n_words), n − 1 is beta-binomial in m − 1 trials. The
   log odds of its mean are linear in log m and log(L / m), and its log concentration in log m.
2. The middle factor is the LPMRF of Inouye et al. 2015 on sets of n words. A pair counts once
   however often its words recur, so a few repeated words cannot take all the probability.
3. A Pólya urn (`polya`) deals the other L − n tokens among the words present.

The outer factors are exact, so the one normaliser to estimate, A_n, depends on n alone.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel, new_stream
from linktopics.base.threads import Map, serial_map
from linktopics.words.distribution import (
    NormaliserTable,
    PairEvidence,
    largest_eigenvalue,
    lengths_of,
    pair_weight,
    resample,
    table_lengths,
    to_square,
)
from linktopics.words.polya import draw_urn, log_polya_term, log_urn_probabilities
from linktopics.words.presence_normaliser import (
    PresenceNormaliser,
    all_sets,
    as_present,
    birth_death_moves,
    empty_sets,
    equilibrate,
    fill,
    log_symmetric_sums,
)

# A normal prior on the size model's five coefficients. It says that longer documents repeat more,
# until the words run out, and decides the slopes where all documents have one length.
_SIZE_PRIOR_MEAN = np.array([2.0, -0.5, 0.7, 3.0, 0.0])
_SIZE_PRIOR_SD = np.array([4.0, 0.7, 0.5, 2.0, 0.5])
_MAX_LOG = 15.0  # of the odds and the concentration, so that differences of log Γ stay precise
_TAIL = 1e-4  # means over n leave out this much of the largest sizes, which are slow to normalise
_DRAWS_PER_CHAIN = 4  # documents drawn from one population, for each of the normaliser's chains
_SWEEPS = 8  # after resampling, to make copies of a set independent


@dataclass
class PresenceDistribution:
    """Repeats and pairs. `Distribution` describes the methods.

    A_L, its error and its bounds are the means of those of A_n under P(n | L).
    """

    normaliser: PresenceNormaliser
    size_coefficients: FloatArray  # (5,), of P(n | L)
    urn: FloatArray  # (n_words,)
    evidence: PairEvidence | None = None
    is_local = False

    @property
    def theta(self) -> FloatArray:
        return self.normaliser.field.theta

    @property
    def phi(self) -> Sparse:
        return to_square(self.normaliser.field.phi)

    @property
    def length_scale(self) -> float | None:
        return self.normaliser.length_scale

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        present, repeats = split_presence(counts)
        sizes = lengths_of(present)
        return (
            log_size_probabilities(self.size_coefficients, sizes, lengths_of(counts), len(self.urn))
            + self.normaliser.log_weights(present)
            - self.normaliser.values(int(sizes.max(initial=0)), map_, rough)[sizes]
            + log_urn_probabilities(repeats, self.urn, present)
        )

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        probabilities = self._size_probabilities(lengths)
        values, errors = self.normaliser.up_to(_largest_size(probabilities), serial_map).T
        return _means(probabilities, values), _means(probabilities, errors)

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        probabilities = self._size_probabilities(lengths)
        base = log_symmetric_sums(self.theta, _largest_size(probabilities))
        low, by_entry, by_eigenvalue = self._pair_bounds(_largest_size(probabilities))
        high = by_entry if upper == "entry" else by_eigenvalue
        return _means(probabilities, base + low), _means(probabilities, base + high)

    def table(self, mean_length: float, map_: Map) -> NormaliserTable:
        """A fit has no collapsed modes, so the local estimate repeats the estimate."""
        lengths = table_lengths(mean_length)
        probabilities = self._size_probabilities(lengths)
        top = _largest_size(probabilities)
        values, errors = self.normaliser.up_to(top, map_)[: top + 1].T
        sizes, excess = np.arange(top + 1), values - log_symmetric_sums(self.theta, top)
        columns = (excess, errors, pair_weight(sizes, self.length_scale) * sizes**2)
        estimate, error, shape, low, high, loosest = (
            _means(probabilities, column) for column in (*columns, *self._pair_bounds(top))
        )
        estimate = estimate.clip(low, high)
        curve = shape * np.max((estimate + 2 * error) / shape)
        return NormaliserTable(lengths, low, estimate, error, high, loosest, estimate, curve)

    def draw(self, lengths: IntArray, rng: np.random.Generator) -> Sparse:
        sizes = np.zeros_like(lengths)
        for length in np.unique(lengths).tolist():
            probabilities = size_probabilities(self.size_coefficients, length, len(self.urn))
            rows = lengths == length
            sizes[rows] = rng.choice(len(probabilities), rows.sum(), p=probabilities)
        return _draw_repeats(_draw_sets(self.normaliser, sizes, rng), lengths, self.urn, rng)

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse:
        if not n_sweeps or not counts.nnz:
            return counts
        lengths, rng = lengths_of(counts), np.random.default_rng(seed)
        likely = _largest_size(self._size_probabilities(lengths))
        largest = max(int(np.diff(counts.indptr).max()), likely)
        present = _move_sets(
            self.normaliser, self.size_coefficients, counts, largest, n_sweeps, rng
        )
        return _draw_repeats(present, lengths, self.urn, rng)

    def _size_probabilities(self, lengths: IntArray) -> list[FloatArray]:
        """P(n | L) for each length, from n = 0, without its upper tail."""
        each = (
            size_probabilities(self.size_coefficients, length, len(self.urn))
            for length in lengths.tolist()
        )
        heads = (one[: np.searchsorted(one.cumsum(), 1 - _TAIL) + 1] for one in each)
        return [head / head.sum() for head in heads]

    def _pair_bounds(self, top: int) -> FloatArray:
        """Bounds on ω·bᵀΦb, (3, top + 1): lower, upper, and eq 13 with ‖b‖² = n."""
        sizes, phi = np.arange(top + 1), self.phi
        low, high = (
            np.minimum((sizes - 1) * one.data.max(initial=0), largest_eigenvalue(one))
            for one in (-phi, phi)
        )
        loosest = np.full(top + 1, largest_eigenvalue(phi))
        return pair_weight(sizes, self.length_scale) * sizes * np.array([-low, high, loosest])


def split_presence(counts: Sparse) -> tuple[Sparse, Sparse]:
    """The presence b and the repeats x − b, each of the shape of `counts`."""
    present = counts.sign()
    return present, counts - present


def _largest_size(probabilities: list[FloatArray]) -> int:
    return max(map(len, probabilities), default=1) - 1


def _means(probabilities: list[FloatArray], by_size: FloatArray) -> FloatArray:
    """The mean of `by_size` under each distribution over sizes."""
    return np.array([one @ by_size[: len(one)] for one in probabilities])


def fit_size_model(sizes: IntArray, lengths: IntArray, n_words: int) -> FloatArray:
    """The five coefficients of P(n | L), by MAP, from each document's n and L."""
    cases, times = np.unique([sizes, lengths], axis=1, return_counts=True)
    sizes, lengths = np.ascontiguousarray(cases, np.int64)

    def loss(scores: FloatArray) -> float:
        coefficients = _SIZE_PRIOR_MEAN + _SIZE_PRIOR_SD * scores
        logs = log_size_probabilities(coefficients, sizes, lengths, n_words)
        return float((scores @ scores / 2 - times @ logs) / (times.sum() + 1))

    best = minimize(loss, np.zeros(5), method="L-BFGS-B", jac="3-point").x
    return _SIZE_PRIOR_MEAN + _SIZE_PRIOR_SD * best


def size_probabilities(coefficients: FloatArray, length: int, n_words: int) -> FloatArray:
    """P(n | L) for n from 0 to min(L, n_words)."""
    sizes = np.arange(min(length, n_words) + 1)
    logs = log_size_probabilities(coefficients, sizes, np.full_like(sizes, length), n_words)
    probabilities = np.exp(logs)
    return probabilities / probabilities.sum()


@kernel
def log_size_probabilities(
    coefficients: FloatArray, sizes: IntArray, lengths: IntArray, n_words: int
) -> FloatArray:
    """log P(n | L) for each pair of a size and a length."""
    logs = np.empty(len(sizes))
    for case in range(len(sizes)):
        logs[case] = log_size_probability(coefficients, sizes[case], lengths[case], n_words)
    return logs


@kernel(allocates=False)
def log_size_probability(coefficients: FloatArray, size: int, length: int, n_words: int) -> float:
    """log P(n | L): a beta-binomial, written as an urn of new and old words."""
    if not size:
        return -math.inf if length else 0.0
    most = min(length, n_words)
    span = math.log(most)
    odds = coefficients[0] + coefficients[1] * span + coefficients[2] * (math.log(length) - span)
    total = _bounded_exp(coefficients[3] + coefficients[4] * span)
    ratio = _bounded_exp(odds)
    new, old = total * ratio / (1 + ratio), total / (1 + ratio)
    return (
        log_polya_term(size - 1, new)
        + log_polya_term(most - size, old)
        - log_polya_term(most - 1, total)
    )


@kernel(inline=True)
def _bounded_exp(power: float) -> float:
    return math.exp(min(max(power, -_MAX_LOG), _MAX_LOG))


def _draw_sets(normaliser: PresenceNormaliser, sizes: IntArray, rng: np.random.Generator) -> Sparse:
    """A set of words of each size, as rows of ones, (len(sizes), n_words).

    The draws are exact where all the sets of a size can be listed.
    """
    n_words = len(normaliser.field.theta)
    rows, drawn = [np.flatnonzero(sizes == 0)], []
    drawn.append(sparse.csr_array((len(rows[0]), n_words), dtype=np.int64))
    enumerable = [
        size for size in np.unique(sizes).tolist() if size and normaliser.is_enumerable(size)
    ]
    for size in enumerable:
        rows.append(np.flatnonzero(sizes == size))
        sets = all_sets(n_words, size)
        probabilities = softmax(normaliser.log_weights(sets))
        drawn.append(sets[rng.choice(len(probabilities), len(rows[-1]), p=probabilities)])
    waiting = np.flatnonzero(~np.isin(sizes, [0, *enumerable]))
    with progress.task("Sampling", len(waiting)) as advance:
        for first in range(0, len(waiting), most := _DRAWS_PER_CHAIN * normaliser.n_chains):
            batch = waiting[first : first + most]
            for size, present in _draw_by_growth(normaliser, sizes[batch], rng):
                rows.append(batch[sizes[batch] == size])
                drawn.append(present)
            advance(len(batch))
    return sparse.vstack(drawn, format="csr")[np.argsort(np.concatenate(rows))]


def _draw_by_growth(
    normaliser: PresenceNormaliser, sizes: IntArray, rng: np.random.Generator
) -> Iterator[tuple[int, Sparse]]:
    """Grow one population, and as it passes each of the `sizes`, yield that size's draws."""
    stream = new_stream(int(rng.integers(2**63)))
    for size, (sets, logs) in enumerate(
        normaliser.grow_population(2 * normaliser.n_chains, sizes.max(), rng), 1
    ):
        if count := np.count_nonzero(sizes == size):
            chosen = sets.take(rng.permutation(resample(softmax(logs), int(count), rng)))
            weight = float(pair_weight(size, normaliser.length_scale))
            equilibrate(normaliser.field, chosen, size, weight, _SWEEPS * size, stream)
            yield size, as_present(chosen.words[:, :size], len(normaliser.field.theta))


def _move_sets(
    normaliser: PresenceNormaliser,
    size_coefficients: FloatArray,
    counts: Sparse,
    largest: int,
    n_sweeps: int,
    rng: np.random.Generator,
) -> Sparse:
    """Each document's set of words, after sweeps that redraw, add and drop words.

    No set grows past `largest` words.
    """
    field, stream = normaliser.field, new_stream(int(rng.integers(2**63)))
    n_words, sums = len(field.theta), normaliser.values(largest, serial_map)[: largest + 1]
    weights, moved = pair_weight(np.arange(largest + 1), normaliser.length_scale), []
    for (first, end), length in zip(pairwise(counts.indptr), lengths_of(counts), strict=True):
        sets = empty_sets(field, 1, largest)
        probabilities = size_probabilities(size_coefficients, length, n_words)
        fill(field, sets, counts.indices[np.newaxis, first:end].astype(np.int64))
        logs = np.log(probabilities[: largest + 1].clip(math.ulp(0))) - sums[: len(probabilities)]
        moves = n_sweeps * min(int(length), n_words)
        size = birth_death_moves(field, sets, int(end - first), weights, logs, moves, stream)
        moved.append(as_present(sets.words[:, :size], n_words))
    return sparse.vstack(moved, format="csr")


def _draw_repeats(
    present: Sparse, lengths: IntArray, urn: FloatArray, rng: np.random.Generator
) -> Sparse:
    """Counts of the given `lengths`: one of each word present, and the rest from the urn."""
    counts = present.copy()
    for (first, end), length in zip(pairwise(counts.indptr), lengths.tolist(), strict=True):
        if repeats := length - int(end - first):
            counts.data[first:end] += draw_urn(repeats, urn[counts.indices[first:end]], rng)
    return counts
