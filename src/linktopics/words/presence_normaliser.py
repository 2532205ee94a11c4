"""The log partition function of the presence distribution, over sets of distinct words."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, new_stream, uniform
from linktopics.base.threads import Map
from linktopics.words.annealing import HEAVY_TAILS
from linktopics.words.field import (
    Field,
    Rows,
    add_row,
    lengths_of,
    map_with_progress,
    pair_sums,
    pair_weight,
    to_rows,
    to_square,
)
from linktopics.words.normaliser import ENUMERATED

# Chains over sets of n distinct words, whose weight is exp(θᵀb + ω(n)·bᵀΦb).
#
# Every word is drawn from its full conditional, as in eq 9 of Inouye et al. 2015, but among the
# words that are absent.

# A redrawn word is replaced from a window of this many, so that a move's cost is bounded.
_WINDOW = 1024
_STRIDE = 32


class Sets(NamedTuple):
    """One set of words for each chain."""

    words: IntArray  # Chains × room. The first n of a row are present.
    rates: FloatArray  # Chains × words: e^θ where the word is absent, and 0 where it is present.
    pulls: FloatArray  # Chains × words: Φb.
    pairs: FloatArray  # bᵀΦb

    def take(self, chains: IntArray) -> "Sets":
        return Sets._make(part[chains] for part in self)


def empty_sets(field: Field, n_chains: int, room: int) -> Sets:
    rates = np.tile(np.exp(field.theta), (n_chains, 1))
    words = np.zeros((n_chains, room), np.int64)
    return Sets(words, rates, np.zeros_like(rates), np.zeros(n_chains))


@kernel
def fill(field: Field, sets: Sets, words: IntArray) -> None:
    """Put a row of `words` into each of the empty `sets`."""
    for chain in range(len(words)):
        for place, word in enumerate(words[chain]):
            _put(field.phi, sets, chain, place, word)


class Step(NamedTuple):
    """Between sets of n words and of n + 1.

    A word of odds w is added with a chance in proportion to λw / (1 + λw), and dropped with one in
    proportion to 1 / (1 + λw). Any λ is right. With λ near e^(A_n − A_{n+1}), these are about its
    chances of being present and absent, and no one word can sway a chain's weight.
    """

    size: int  # n
    before: float  # ω(n)
    after: float  # ω(n + 1)
    level: float  # λ


def step_from(size: int, weights: FloatArray, gain: float) -> Step:
    """`weights` is ω at each size, and `gain` is a guess at A_{n+1} − A_n."""
    return Step(size, float(weights[size]), float(weights[size + 1]), math.exp(min(-gain, 400)))


@kernel
def grow(field: Field, sets: Sets, step: Step, moves: int, stream: Stream) -> FloatArray:
    """Add a word to each set. Returns each one's log estimate of e^(A_{n+1} − A_n)."""
    odds, gains = np.empty(len(field.theta)), np.empty(len(sets.pairs))
    for chain in range(len(gains)):
        ways_in = _ways_in(sets, chain, step, odds)
        gains[chain] = (step.after - step.before) * sets.pairs[chain]
        _put(field.phi, sets, chain, step.size, _pick(odds, ways_in * uniform(stream)))
        gains[chain] += math.log(ways_in) - math.log(_ways_out(field, sets, chain, step, odds))
        _redraw(field, sets, chain, step.size + 1, step.after, moves, odds, stream)
    return gains


@kernel
def shrink(field: Field, sets: Sets, step: Step, moves: int, stream: Stream) -> FloatArray:
    """The reverse of `grow`, with the same estimate."""
    odds, gains = np.empty(len(field.theta)), np.empty(len(sets.pairs))
    for chain in range(len(gains)):
        _redraw(field, sets, chain, step.size + 1, step.after, moves, odds, stream)
        ways_out = _ways_out(field, sets, chain, step, odds)
        place = _pick(odds[: step.size + 1], ways_out * uniform(stream))
        _take(field, sets, chain, place)
        sets.words[chain, place] = sets.words[chain, step.size]
        gains[chain] = math.log(_ways_in(sets, chain, step, odds)) - math.log(ways_out)
        gains[chain] += (step.after - step.before) * sets.pairs[chain]
    return gains


@kernel(inline=True)
def _ways_in(sets: Sets, chain: int, step: Step, odds: FloatArray) -> float:
    rates, pulls, total = sets.rates[chain], sets.pulls[chain], 0.0
    for word in range(len(odds)):
        plain = rates[word] * _exp(2 * step.after * pulls[word])
        odds[word] = plain / (1 + step.level * plain)
        total += odds[word]
    return total


@kernel(inline=True)
def _ways_out(field: Field, sets: Sets, chain: int, step: Step, odds: FloatArray) -> float:
    for place, word in enumerate(sets.words[chain, : step.size + 1]):
        odds[place] = field.theta[word] + 2 * step.after * sets.pulls[chain, word]
    total = 0.0
    for place in range(step.size + 1):  # Apart from the look-ups, so that it vectorises.
        odds[place] = 1 / (1 + step.level * _exp(odds[place]))
        total += odds[place]
    return total


@kernel
def shake(field: Field, sets: Sets, size: int, weight: float, moves: int, stream: Stream) -> None:
    odds = np.empty(len(field.theta))
    for chain in range(len(sets.pairs)):
        _redraw(field, sets, chain, size, weight, moves, odds, stream)


@kernel
def wander(
    field: Field,
    sets: Sets,
    size: int,
    weights: FloatArray,
    logs: FloatArray,
    moves: int,
    stream: Stream,
) -> int:
    """Move one set, whose size may change: `logs` is log P(n) − A_n. Returns its last size."""
    odds, word = np.empty(len(field.theta)), 0
    for _ in range(moves):
        _redraw(field, sets, 0, size, weights[size], 1, odds, stream)
        adds = uniform(stream) < 0.5
        small = size if adds else size - 1
        if small < 1 or small + 1 >= len(logs):
            continue
        if not adds:
            place = below(stream, size)
            word = _take(field, sets, 0, place)
            sets.words[0, place] = sets.words[0, small]
        total = _weigh(sets, 0, 2 * weights[small + 1], 0, len(odds), odds)
        gain = math.log(total / (small + 1)) + (weights[small + 1] - weights[small]) * sets.pairs[0]
        gain += logs[small + 1] - logs[small]
        accepts = math.log(uniform(stream)) < (gain if adds else -gain)
        size = small + (adds == accepts)
        if size > small:
            _put(field.phi, sets, 0, small, _pick(odds, total * uniform(stream)) if adds else word)
    return size


@kernel(allocates=False)
def _redraw(
    field: Field,
    sets: Sets,
    chain: int,
    size: int,
    weight: float,
    moves: int,
    odds: FloatArray,
    stream: Stream,
) -> None:
    for _ in range(moves):
        place, first, end = below(stream, size), 0, len(odds)
        word = _take(field, sets, chain, place)
        if end > _WINDOW:  # Any word of the window would have chosen it with the same chance.
            first = word - below(stream, _WINDOW)
            first, end = max(first, 0), min(first + _WINDOW, end)
        total = _weigh(sets, chain, 2 * weight, first, end, odds)
        word = first + _pick(odds[: end - first], total * uniform(stream))
        _put(field.phi, sets, chain, place, word)


@kernel(inline=True)
def _put(phi: Rows, sets: Sets, chain: int, place: int, word: int) -> None:
    sets.words[chain, place], sets.rates[chain, word] = word, 0.0
    sets.pairs[chain] += 2 * sets.pulls[chain, word]
    add_row(phi, word, 1.0, sets.pulls[chain])


@kernel(inline=True)
def _take(field: Field, sets: Sets, chain: int, place: int) -> int:
    word = sets.words[chain, place]
    sets.rates[chain, word] = math.exp(field.theta[word])
    sets.pairs[chain] -= 2 * sets.pulls[chain, word]
    add_row(field.phi, word, -1.0, sets.pulls[chain])
    return word


@kernel(inline=True)
def _weigh(sets: Sets, chain: int, scale: float, first: int, end: int, odds: FloatArray) -> float:
    """Fill the start of `odds` with those of the words from `first` to `end`, and sum them."""
    rates, pulls, total = sets.rates[chain, first:end], sets.pulls[chain, first:end], 0.0
    for word in range(len(rates)):
        odds[word] = rates[word] * _exp(scale * pulls[word])
        total += odds[word]
    return total


@kernel(inline=True)
def _exp(power: float) -> float:
    """e^power, in arithmetic that vectorises. It is within 10⁻⁴ for powers up to 100 in size."""
    x = min(max(power, -250.0), 250.0) / 256
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(8):
        y *= y
    return y


@kernel(inline=True)
def _pick(odds: FloatArray, point: float) -> int:
    """The word at which the running sum passes `point`. Rounding never picks one of odds 0."""
    first = 0
    while first + _STRIDE < len(odds):
        stride, mass = odds[first : first + _STRIDE], 0.0
        for place in range(_STRIDE):
            mass += stride[place]
        if point < mass:
            break
        first, point = first + _STRIDE, point - mass
    for word in range(first, len(odds)):
        if point < odds[word]:
            return word
        point -= odds[word]
    return int(np.argmax(odds))


# A_n = log Σ exp(θᵀb + ω(n)·bᵀΦb) over sets of n words, for every n in one run.
#
# A population of sets grows a word at a time from the empty set, and is reweighted, resampled and
# moved on at each size: a sequential Monte Carlo sampler (Del Moral, Doucet and Jasra 2006) in
# which
# the size is the temperature. Independent populations give the standard error.

POPULATIONS, _ROUGH_POPULATIONS = 16, 2
_MOVES = 4  # At each size.
_CHAINS = (12, 192)
_WORK, _MOVES_COST = 1e8, 8000  # In words weighed.


class Ladder:
    """What is known so far of A_n. Each value depends on the seed alone, not on what was asked."""

    def __init__(self, field: Field, length_scale: float | None, n_chains: int, seed: int) -> None:
        self.field, self.length_scale, self.n_chains, self.seed = (
            field,
            length_scale,
            n_chains,
            seed,
        )
        self.enumerated = ENUMERATED
        self.estimates = np.zeros((1, 2))  # A value and its standard error, for each size from 0.
        self._rough: FloatArray = np.zeros(1)

    def up_to(self, size: int, run: Map) -> FloatArray:
        """`estimates`, with rows up to `size` at least."""
        if (known := len(self.estimates)) <= size:
            top = self._ahead(size, known)
            self.estimates = np.vstack([self.estimates, self._estimate(known, top, run)])
        return self.estimates

    def values(self, size: int, run: Map, rough: bool = False) -> FloatArray:
        """A_n up to `size` at least. A `rough` one has fewer populations."""
        if not rough or not self.has_pairs:
            return self.up_to(size, run)[:, 0]
        if len(self._rough) <= size:
            top = self._ahead(size, len(self._rough))
            self._rough = _pooled(self._runs(_ROUGH_POPULATIONS, top, run))[:, 0]
        return self._rough

    @property
    def has_pairs(self) -> bool:
        return bool(len(self.field.phi.values))

    def is_enumerable(self, size: int) -> bool:
        fewer = min(size, len(self.field.theta) - size)
        cells = comb(len(self.field.theta), fewer) * size if fewer < 20 else np.inf
        return cells <= 10 * self.enumerated

    def log_weights(self, present: Sparse) -> FloatArray:
        """θᵀb + ω(n)·bᵀΦb of each row."""
        weights = pair_weight(np.diff(present.indptr), self.length_scale)
        return present @ self.field.theta + weights * pair_sums(self.field.phi, to_rows(present))

    def climb(
        self, n_chains: int, top: int, random: np.random.Generator
    ) -> Iterator[tuple[Sets, FloatArray]]:
        """One population at each size from 1 to `top`, with log weights that average e^(A_n)."""
        sets, logs = empty_sets(self.field, n_chains, top), np.zeros(n_chains)
        weights = pair_weight(np.arange(top + 1), self.length_scale)
        stream = new_stream(int(random.integers(2**63)))
        gain = 0.0
        for size in range(top):
            chances = np.exp(logs - logs.max())
            if chances.sum() ** 2 < 0.7 * n_chains * (chances @ chances):
                sets = sets.take(resample(chances, n_chains, random))
                logs = np.full(n_chains, logs.max() + np.log(chances.mean()))
            gains = grow(self.field, sets, step_from(size, weights, gain), _MOVES, stream)
            logs, gain = logs + gains, gains.mean()
            yield sets, logs

    def _ahead(self, size: int, known: int) -> int:
        """Each extension starts from the empty set, so it goes well past the last."""
        return min(max(size, 3 * known // 2), len(self.field.theta))

    def _estimate(self, first: int, top: int, run: Map) -> FloatArray:
        if not self.has_pairs:
            return np.outer(log_symmetric_sums(self.field.theta, top), [1, 0])[first:]
        exact = [size for size in range(first, top + 1) if self.is_enumerable(size)]
        estimates: FloatArray = np.zeros((top + 1, 2))
        if len(exact) <= top - first:
            estimates = _pooled(self._runs(POPULATIONS, top, run))
        for size in exact:
            estimates[size] = logsumexp(self.log_weights(all_sets(len(self.field.theta), size))), 0
        return estimates[first:]

    def _runs(self, count: int, top: int, run: Map) -> FloatArray:
        """Populations × sizes."""
        work = partial(self._run, top)
        if count < POPULATIONS:
            return np.array(run(work, range(count)))
        return np.array(map_with_progress(work, range(count), run, "Normalising"))

    def _run(self, top: int, number: int) -> FloatArray:
        steps = self.climb(self.n_chains, top, np.random.default_rng([self.seed, number]))
        means = [np.logaddexp.reduce(logs) - np.log(self.n_chains) for _, logs in steps]
        return np.array([0.0, *means])


def affordable_chains(n_words: int, largest: int) -> int:
    """In each population, for a run up to sets of `largest` words that takes a few seconds."""
    return int(np.clip(_WORK / (largest * (n_words + _MOVES_COST)), *_CHAINS))


def _pooled(runs: FloatArray) -> FloatArray:
    runs = np.ascontiguousarray(runs.T)
    values, variances = logsumexp(runs, axis=1) - np.log(runs.shape[1]), runs.var(axis=1, ddof=1)
    # Were the runs normal, the value would be their mean plus half their variance. A gap shows
    # that heavy runs are missing, or that one stands alone.
    gaps = runs.mean(axis=1) + variances / 2 - values
    errors = np.hypot(np.sqrt(variances * (1 + variances / 2) / runs.shape[1]), gaps)
    return np.column_stack([values, HEAVY_TAILS * errors])


def log_symmetric_sums(theta: FloatArray, top: int) -> FloatArray:
    """A_n without pairs, for n from 0 to `top`: the elementary symmetric polynomials of e^θ."""
    sums, prefixes = np.zeros(top + 1), np.zeros(len(theta))
    for size in range(1, top + 1):
        prefixes = np.logaddexp.accumulate(theta[size - 1 :] + prefixes[: len(theta) - size + 1])
        sums[size] = prefixes[-1]
    return sums


def all_sets(n_words: int, size: int) -> Sparse:
    words = np.fromiter(
        itertools.chain.from_iterable(itertools.combinations(range(n_words), size)), np.int64
    )
    return as_present(words.reshape(-1, size), n_words)


def as_present(words: IntArray, n_words: int) -> Sparse:
    """From a row of distinct words for each document to a row of ones."""
    count, size = words.shape
    cells = (np.ones(words.size, np.int64), np.sort(words).ravel(), np.arange(count + 1) * size)
    return sparse.csr_array(cells, shape=(count, n_words))


def resample(chances: FloatArray, count: int, random: np.random.Generator) -> IntArray:
    """Systematic resampling, which copies each chain as few times as its weight allows."""
    points = (random.random() + np.arange(count)) / count
    return np.searchsorted(np.cumsum(chances / chances.sum())[:-1], points)


# Whether growth from the empty set reaches everywhere that a law puts its probability.
#
# A group of words that attract each other strongly makes a mode behind a barrier. A growing
# population may never find it, and A_n would then be too low. So chains also start inside the
# likeliest such groups and shrink to the empty set: reverse annealing (Burda, Grosse and
# Salakhutdinov 2015). Each gives an estimate of A_n that counts the mode where it began.

_STARTS = 12  # Of each kind, at each size.
_COLD = 3.0  # How much the pairs are overstated, to grow a start.
_SWEEPS, _REACH_MOVES = 6, 20
_UNLIKE = 0.25  # Nats a word that the pairs give a set beyond what they give any document.


def collapsed_share(ladder: Ladder, present: Sparse, run: Map) -> float:
    """The share of chains on sets unlike any document, or 1 if A_n misses a mode. At its worst.

    Sizes are halved from the largest common one, or from where the pull of the pairs peaks.
    """
    if not ladder.has_pairs:
        return 0.0
    sizes = lengths_of(present)
    top = int(min(max(np.quantile(sizes, 0.9), ladder.length_scale or 0), sizes.max()))
    sums = ladder.values(top, run, rough=True)
    pairs = pair_sums(ladder.field.phi, to_rows(present))
    pulls = pair_weight(sizes, ladder.length_scale) * pairs / sizes

    def worst(size: int) -> float:
        sets = _starts(ladder, present, pulls, size)
        weights = pair_weight(np.arange(size + 1), ladder.length_scale)
        stream = new_stream(ladder.seed, size, 1)
        shake(ladder.field, sets, size, weights[size], _SWEEPS * size, stream)
        unlike = np.mean(weights[size] * sets.pairs / size > pulls.max() + _UNLIKE)
        unlike *= size >= np.quantile(sizes, 0.1)  # Rarer sizes have no documents to be like.
        if ladder.is_enumerable(size):
            return float(unlike)
        reverse = np.zeros(len(sets.pairs))
        for smaller in reversed(range(size)):
            step = step_from(smaller, weights, sums[smaller + 1] - sums[smaller])
            reverse += shrink(ladder.field, sets, step, _REACH_MOVES, stream)
        # The noise of one chain grows as √n, and this is about five times it.
        return 1.0 if reverse.max() - sums[size] > 1 + 0.8 * np.sqrt(size) else float(unlike)

    return max(run(worst, [top >> halvings for halvings in range(top.bit_length() - 1)]), default=0)


def _starts(ladder: Ladder, present: Sparse, pulls: FloatArray, size: int) -> Sets:
    """The cores of the documents that the pairs favour most, and sets grown too cold."""
    field, sizes = ladder.field, lengths_of(present)
    order = np.lexsort((-pulls, sizes >= 2 * size))
    rows, phi = order[sizes[order] >= size][:_STARTS], to_square(field.phi)

    def core(words: IntArray) -> IntArray:
        return words[np.argsort(-phi[words].sum(axis=0)[words], kind="stable")[:size]]

    real, cold = empty_sets(field, len(rows), size), empty_sets(field, _STARTS, size)
    fill(field, real, np.array([core(present[[row]].indices) for row in rows], np.int64))
    weights = _COLD * pair_weight(np.arange(size + 1), ladder.length_scale)
    stream = new_stream(ladder.seed, size)
    for smaller in range(size):
        grow(field, cold, step_from(smaller, weights, 0.0), 2, stream)
    return Sets._make(map(np.concatenate, zip(real, cold, strict=True)))
