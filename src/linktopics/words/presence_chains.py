"""Markov chains over sets of distinct words, whose weight is exp(θᵀb + ω(n)·bᵀΦb).

b marks the n words of a set. `equilibrate` keeps n fixed: it redraws words from their full
conditionals, as in eq 9 of Inouye et al. 2015, but among the words that are absent. `grow` and
`shrink` add and remove one word, and return the importance weights from which
`presence_normaliser` estimates A_n. Every kernel changes its `Sets` in place.
"""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.base.sparse_rows import SparseRows
from linktopics.words.field import Field, add_row

# A redrawn word is replaced from a window of this many, so a move costs the same in any vocabulary.
_WINDOW = 1024
_STRIDE = 32  # odds summed at a time, in vector registers, when searching for a draw


class Sets(NamedTuple):
    """One set of words for each chain, with what its moves need."""

    words: IntArray  # (n_chains, room): the first n of a row are present
    rates: FloatArray  # (n_chains, n_words): e^θ where the word is absent, and otherwise 0
    phi_x: FloatArray  # (n_chains, n_words): Φb
    pairs: FloatArray  # (n_chains,): bᵀΦb

    def take(self, chains: IntArray) -> "Sets":
        """A copy of the chosen chains."""
        return Sets._make(part[chains] for part in self)


class Step(NamedTuple):
    """The move between sets of n words and of n + 1.

    A word of odds w is added with probability ∝ λw / (1 + λw), and removed with probability
    ∝ 1 / (1 + λw). The estimate is unbiased for any fugacity λ. With λ near e^(A_n − A_{n+1}),
    these are about the word's chances of being present and absent, so no one word can dominate a
    chain's weight.
    """

    size: int  # n
    before: float  # ω(n)
    after: float  # ω(n + 1)
    fugacity: float  # λ


def step_from(size: int, weights: FloatArray, gain: float) -> Step:
    """The step up from `size`. `weights` is ω at each size, and `gain` guesses A_{n+1} − A_n."""
    return Step(size, float(weights[size]), float(weights[size + 1]), math.exp(min(-gain, 400)))


def empty_sets(field: Field, n_chains: int, room: int) -> Sets:
    """`n_chains` empty sets, each with room for `room` words."""
    rates = np.tile(np.exp(field.theta), (n_chains, 1))
    words = np.zeros((n_chains, room), np.int64)
    return Sets(words, rates, np.zeros_like(rates), np.zeros(n_chains))


@kernel
def fill(field: Field, sets: Sets, words: IntArray) -> None:
    """Put one row of `words`, (n_chains, n), into each of the empty `sets`."""
    for chain in range(len(words)):
        for place, word in enumerate(words[chain]):
            _add_word(field.phi, sets, chain, place, word)


@kernel
def grow(field: Field, sets: Sets, step: Step, moves: int, stream: Stream) -> FloatArray:
    """Add a word to each set, and then redraw `moves` of its words.

    Returns each chain's log importance weight, whose exponential estimates e^(A_{n+1} − A_n).
    """
    odds, gains = np.empty(len(field.theta)), np.empty(len(sets.pairs))
    for chain in range(len(gains)):
        births = _birth_rates(sets, chain, step, odds)
        gains[chain] = (step.after - step.before) * sets.pairs[chain]
        _add_word(field.phi, sets, chain, step.size, _pick(odds, births * uniform(stream)))
        gains[chain] += math.log(births) - math.log(_death_rates(field, sets, chain, step, odds))
        _redraw(field, sets, chain, step.size + 1, step.after, moves, odds, stream)
    return gains


@kernel
def shrink(field: Field, sets: Sets, step: Step, moves: int, stream: Stream) -> FloatArray:
    """The reverse of `grow`. Returns the log weight that `grow` would give the reversed path."""
    odds, gains = np.empty(len(field.theta)), np.empty(len(sets.pairs))
    for chain in range(len(gains)):
        _redraw(field, sets, chain, step.size + 1, step.after, moves, odds, stream)
        deaths = _death_rates(field, sets, chain, step, odds)
        place = _pick(odds[: step.size + 1], deaths * uniform(stream))
        _remove_word(field, sets, chain, place)
        sets.words[chain, place] = sets.words[chain, step.size]
        gains[chain] = math.log(_birth_rates(sets, chain, step, odds)) - math.log(deaths)
        gains[chain] += (step.after - step.before) * sets.pairs[chain]
    return gains


@kernel
def equilibrate(
    field: Field, sets: Sets, size: int, weight: float, moves: int, stream: Stream
) -> None:
    """Redraw `moves` words of each set, which has `size` words and ω = `weight`."""
    odds = np.empty(len(field.theta))
    for chain in range(len(sets.pairs)):
        _redraw(field, sets, chain, size, weight, moves, odds, stream)


@kernel
def birth_death_moves(
    field: Field,
    sets: Sets,
    size: int,
    weights: FloatArray,
    logs: FloatArray,
    moves: int,
    stream: Stream,
) -> int:
    """Move the first set by Metropolis-Hastings steps that may change its size.

    `weights` is ω(n) and `logs` is log P(n) − A_n, at each size n. Returns the last size.
    """
    odds, word = np.empty(len(field.theta)), 0
    for _ in range(moves):
        _redraw(field, sets, 0, size, weights[size], 1, odds, stream)
        adds = uniform(stream) < 0.5
        small = size if adds else size - 1
        if small < 1 or small + 1 >= len(logs):
            continue
        if not adds:
            place = below(stream, size)
            word = _remove_word(field, sets, 0, place)
            sets.words[0, place] = sets.words[0, small]
        total = _absent_odds(sets, 0, 2 * weights[small + 1], 0, len(odds), odds)
        gain = math.log(total / (small + 1)) + (weights[small + 1] - weights[small]) * sets.pairs[0]
        gain += logs[small + 1] - logs[small]
        accepts = math.log(uniform(stream)) < (gain if adds else -gain)
        size = small + (adds == accepts)
        if size > small:
            _add_word(
                field.phi, sets, 0, small, _pick(odds, total * uniform(stream)) if adds else word
            )
    return size


@kernel(inline=True)
def _birth_rates(sets: Sets, chain: int, step: Step, odds: FloatArray) -> float:
    """Fill `odds` with each absent word's w / (1 + λw), and return their sum."""
    rates, phi_x, total = sets.rates[chain], sets.phi_x[chain], 0.0
    for word in range(len(odds)):
        plain = rates[word] * _exp(2 * step.after * phi_x[word])
        odds[word] = plain / (1 + step.fugacity * plain)
        total += odds[word]
    return total


@kernel(inline=True)
def _death_rates(field: Field, sets: Sets, chain: int, step: Step, odds: FloatArray) -> float:
    """Fill `odds` with each present word's 1 / (1 + λw), and return their sum."""
    for place, word in enumerate(sets.words[chain, : step.size + 1]):
        odds[place] = field.theta[word] + 2 * step.after * sets.phi_x[chain, word]
    total = 0.0
    for place in range(step.size + 1):  # Apart from the look-ups, so that it vectorises.
        odds[place] = 1 / (1 + step.fugacity * _exp(odds[place]))
        total += odds[place]
    return total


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
    """Gibbs steps on one set: remove a random word, and draw an absent one in its place."""
    for _ in range(moves):
        place, first, end = below(stream, size), 0, len(odds)
        word = _remove_word(field, sets, chain, place)
        if end > _WINDOW:  # Any word of the window would have chosen it with the same chance.
            first = word - below(stream, _WINDOW)
            first, end = max(first, 0), min(first + _WINDOW, end)
        total = _absent_odds(sets, chain, 2 * weight, first, end, odds)
        word = first + _pick(odds[: end - first], total * uniform(stream))
        _add_word(field.phi, sets, chain, place, word)


@kernel(inline=True)
def _add_word(phi: SparseRows, sets: Sets, chain: int, place: int, word: int) -> None:
    sets.words[chain, place], sets.rates[chain, word] = word, 0.0
    sets.pairs[chain] += 2 * sets.phi_x[chain, word]
    add_row(phi, word, 1.0, sets.phi_x[chain])


@kernel(inline=True)
def _remove_word(field: Field, sets: Sets, chain: int, place: int) -> int:
    word = sets.words[chain, place]
    sets.rates[chain, word] = math.exp(field.theta[word])
    sets.pairs[chain] -= 2 * sets.phi_x[chain, word]
    add_row(field.phi, word, -1.0, sets.phi_x[chain])
    return word


@kernel(inline=True)
def _absent_odds(
    sets: Sets, chain: int, scale: float, first: int, end: int, odds: FloatArray
) -> float:
    """Fill the start of `odds` with those of the words from `first` to `end`. Returns the sum."""
    rates, phi_x, total = sets.rates[chain, first:end], sets.phi_x[chain, first:end], 0.0
    for word in range(len(rates)):
        odds[word] = rates[word] * _exp(scale * phi_x[word])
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
