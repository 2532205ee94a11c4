"""Chains over sets of n distinct words, whose weight is exp(θᵀb + ω(n)·bᵀΦb).

Every word is drawn from its full conditional, as in eq 9 of Inouye et al. 2015, but among the
words that are absent.
"""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.words.distribution.field import Field, Rows, add_row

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
