"""Metropolis moves along the path from a multinomial q (β = 0) to the LPMRF (β = 1).

The path is q(x)·exp(β·U(x)), with the energy U(x) = (θ − log q)ᵀx + ω xᵀΦx. Each chain keeps Φx
up to date, so a move costs two rows of Φ rather than one exponential for every word.
"""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import Stream, below, kernel, normal, uniform
from linktopics.words.distribution.field import Rows, add_row, entry_at

# Past this many tokens for each word of the vocabulary, counts move in bulk.
BULK_RATIO = 8
_TRIES = 3


class AnnealingPath(NamedTuple):
    phi: Rows
    weight: float  # ω(L)
    log_shares: FloatArray  # log q
    tilt: FloatArray  # θ − log q


class AliasTable(NamedTuple):
    keep: FloatArray
    other: IntArray


@kernel
def alias_table(weights: FloatArray) -> AliasTable:
    """Walker's table, built by Vose's method, for draws in constant time."""
    keep = weights * (len(weights) / weights.sum())
    other = np.arange(len(weights))
    waiting = np.empty(len(weights), np.int64)  # The small from the front, the large from the back.
    small, large = 0, len(weights)
    for word in range(len(weights)):
        if keep[word] < 1.0:
            waiting[small] = word
            small += 1
        else:
            large -= 1
            waiting[large] = word
    for place in range(len(weights)):
        if place >= large or large == len(weights):
            break
        word, donor = waiting[place], waiting[large]
        other[word] = donor
        keep[donor] -= 1.0 - keep[word]
        if keep[donor] < 1.0:
            large += 1
    return AliasTable(keep, other)


@kernel(inline=True)
def draw(table: AliasTable, stream: Stream) -> int:
    point = uniform(stream) * len(table.keep)
    word = int(point)
    return word if point - word < table.keep[word] else table.other[word]


@kernel(inline=True)
def shuffle(words: IntArray, stream: Stream) -> None:
    """A scan keeps the LPMRF invariant only if the tokens start in a random order."""
    for place in range(1, len(words)):
        other = below(stream, place + 1)
        words[place], words[other] = words[other], words[place]


@kernel(allocates=False)
def move_tokens(
    path: AnnealingPath,
    beta: float,
    table: AliasTable,
    words: IntArray,
    pull: FloatArray,
    stream: Stream,
) -> float:
    """Redraw each token by eq 9, with proposals from q. Returns the change in energy."""
    change = 0.0
    for place in range(len(words)):
        word = words[place]
        add_row(path.phi, word, -1.0, pull)
        before = energy = path.tilt[word] + 2 * path.weight * pull[word]
        for _ in range(_TRIES):
            other = draw(table, stream)
            proposed = path.tilt[other] + 2 * path.weight * pull[other]
            if proposed >= energy or uniform(stream) < math.exp(beta * (proposed - energy)):
                word, energy = other, proposed
        add_row(path.phi, word, 1.0, pull)
        words[place] = word
        change += energy - before
    return change


@kernel(allocates=False)
def move_counts(
    path: AnnealingPath,
    beta: float,
    table: AliasTable,
    counts: IntArray,
    pull: FloatArray,
    stream: Stream,
) -> float:
    """Move about one standard deviation of tokens between pairs of words, whatever the length.

    The pair and the amount do not depend on the counts, so the proposal is symmetric.
    """
    change, length = 0.0, counts.sum()
    for _ in range(BULK_RATIO * len(counts)):
        giver, taker = draw(table, stream), draw(table, stream)
        rarer = length * math.exp(min(path.log_shares[giver], path.log_shares[taker]))
        amount = 1 + int(abs(normal(stream)) * 1.5 * math.sqrt(rarer))
        if giver == taker or amount > counts[giver]:
            continue
        pairs = pull[taker] - pull[giver] - amount * entry_at(path.phi, giver, taker)
        energy = amount * (path.tilt[taker] - path.tilt[giver] + 2 * path.weight * pairs)
        log_ratio = (
            amount * (path.log_shares[taker] - path.log_shares[giver])
            + (math.lgamma(counts[giver] + 1.0) - math.lgamma(counts[giver] - amount + 1.0))
            + (math.lgamma(counts[taker] + 1.0) - math.lgamma(counts[taker] + amount + 1.0))
        )
        if math.log(uniform(stream)) < log_ratio + beta * energy:
            counts[giver] -= amount
            counts[taker] += amount
            add_row(path.phi, giver, -float(amount), pull)
            add_row(path.phi, taker, float(amount), pull)
            change += energy
    return change


@kernel
def walk(
    path: AnnealingPath, betas: FloatArray, length: int, chains: IntArray, stream: Stream
) -> FloatArray:
    """Move each row of `chains` through `betas`. Returns the log weights of Neal (2001)."""
    n_words = chains.shape[1]
    in_bulk = length > BULK_RATIO * n_words
    table = alias_table(np.exp(path.log_shares / (2 if in_bulk else 1)))
    words = np.empty(0 if in_bulk else length, np.int64)
    pull = np.empty(n_words)
    log_weights = np.zeros(len(chains))
    for chain, counts in enumerate(chains):
        energy = _start(path, counts, words, pull)
        shuffle(words, stream)
        for step in range(1, len(betas)):
            log_weights[chain] += (betas[step] - betas[step - 1]) * energy
            if in_bulk:
                energy += move_counts(path, betas[step], table, counts, pull, stream)
            else:
                energy += move_tokens(path, betas[step], table, words, pull, stream)
        if not in_bulk:
            counts[:] = 0
            for word in words:
                counts[word] += 1
    return log_weights


@kernel(allocates=False)
def _start(path: AnnealingPath, counts: IntArray, words: IntArray, pull: FloatArray) -> float:
    """Fill `words` (if it has room) and `pull` from `counts`, and return the energy."""
    pull[:] = 0.0
    place, energy = 0, 0.0
    for word, count in enumerate(counts):
        if count:
            energy += count * (path.tilt[word] + 2 * path.weight * pull[word])
            add_row(path.phi, word, float(count), pull)
            words[place : place + count] = word
            place += count
    return energy
