"""The best split of each document among topics, by moves of words from one topic to another.

A split z₁ + … + z_k = x scores Σ_j log P_j(z_j | L_j), plus log P(L₁ … L_k | L) under a
Dirichlet-multinomial. The search is local, from k + 1 starts.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.words.batches import map_with_progress
from linktopics.words.distribution.field import Rows, add_row, lengths_of, to_rows, to_square
from linktopics.words.normaliser.normaliser import Normaliser

_DOCUMENTS_PER_CHUNK = 64
_MOST_PASSES = 50


class Topics(NamedTuple):
    theta: FloatArray  # Topics × words.
    phi: Rows  # The topics' Φ, one under another.
    scales: FloatArray  # Length scales.
    excess: Rows  # For each topic, lengths (as columns) and A_L less the multinomial's there.
    prior: FloatArray  # α. With α = 1 all lengths are equally likely, which is to have no prior.


class _Split(NamedTuple):
    split: IntArray  # Topics × the document's words.
    pulls: FloatArray  # Φ_j z_j
    lengths: IntArray
    pairs: FloatArray  # z_jᵀ Φ_j z_j
    values: FloatArray  # `_whole_terms` of each part.


def split_documents(laws: list[Any], prior: FloatArray, counts: Sparse, run: Map) -> list[Sparse]:
    """Each topic's part of the counts. A document's split does not depend on the others."""
    if len(laws) == 1 or not counts.nnz:
        return [counts] * len(laws)
    topics = _pack([law.normaliser for law in laws], prior, lengths_of(counts).max(), run)
    size = _DOCUMENTS_PER_CHUNK
    chunks = [to_rows(counts[first : first + size]) for first in range(0, counts.shape[0], size)]
    splits = np.hstack(map_with_progress(partial(_split, topics), chunks, run, "Splitting"))
    return as_parts(splits, counts)


def as_parts(splits: IntArray, counts: Sparse) -> list[Sparse]:
    """From topics × the stored cells of `counts`."""
    parts = [
        sparse.csr_array((row, counts.indices, counts.indptr), shape=counts.shape, copy=True)
        for row in splits
    ]
    for part in parts:
        part.eliminate_zeros()
    return parts


def _pack(normalisers: list[Normaliser], prior: FloatArray, longest: int, run: Map) -> Topics:
    tables = [normaliser.rough_table(0, longest, run) for normaliser in normalisers]
    knots, values = map(np.concatenate, zip(*tables, strict=True))
    starts = np.cumsum([0, *(len(table[0]) for table in tables)])
    return Topics(
        np.array([normaliser.field.theta for normaliser in normalisers]),
        to_rows(sparse.vstack([to_square(one.field.phi) for one in normalisers], format="csr")),
        np.array([normaliser.length_scale or np.inf for normaliser in normalisers]),
        Rows(starts.astype(np.uint64), knots.astype(np.uint32), values),
        prior,
    )


@kernel
def _split(topics: Topics, documents: Rows) -> IntArray:
    n_topics, n_words = topics.theta.shape
    splits = np.zeros((n_topics, len(documents.columns)), np.int64)
    pulls = np.empty((n_topics, n_words))
    for document in range(len(documents.starts) - 1):
        first, end = np.int64(documents.starts[document]), np.int64(documents.starts[document + 1])
        words, counts = documents.columns[first:end], documents.values[first:end]
        best = -np.inf
        for start in range(n_topics + 1):
            state = _start(topics, words, counts, start, pulls)
            for _ in range(_MOST_PASSES):
                if not _improve(topics, state, words):
                    break
            score = _score(topics, state, words)
            if score > best:
                best = score
                splits[:, first:end] = state.split
    return splits


@kernel
def _start(
    topics: Topics, words: IntArray, counts: FloatArray, start: int, pulls: FloatArray
) -> _Split:
    """Everything in topic `start`; or, past the last topic, each word in its likeliest."""
    size = len(pulls)
    pulls[:] = 0.0
    split = np.zeros((size, len(words)), np.int64)
    state = _Split(split, pulls, np.zeros(size, np.int64), np.zeros(size), np.zeros(size))
    for topic in range(size):
        state.values[topic] = _whole_terms(topics, topic, 0, 0.0)
    for cell, word in enumerate(words):
        topic = start if start < size else int(np.argmax(topics.theta[:, word]))
        _add(topics, state, topic, cell, word, int(counts[cell]))
    return state


@kernel(allocates=False)
def _improve(topics: Topics, state: _Split, words: IntArray) -> bool:
    """One pass over the words. Returns whether any moved."""
    moved = False
    for cell, word in enumerate(words):
        for giver in range(len(state.lengths)):
            for taker in range(len(state.lengths)):
                if taker != giver and state.split[giver, cell]:
                    amount = _best_amount(topics, state, giver, taker, cell, word)
                    if amount:
                        _add(topics, state, giver, cell, word, -amount)
                        _add(topics, state, taker, cell, word, amount)
                        moved = True
    return moved


@kernel(allocates=False)
def _best_amount(
    topics: Topics, state: _Split, giver: int, taker: int, cell: int, word: int
) -> int:
    """One copy, doubled while that helps; or all of them; or none."""
    held, amount, chosen, best = state.split[giver, cell], 1, 0, 1e-7
    while True:
        gain = _gain(topics, state, giver, cell, word, -amount)
        gain += _gain(topics, state, taker, cell, word, amount)
        if gain > best:
            chosen, best = amount, gain
        if amount == held:
            return chosen
        amount = min(2 * amount, held) if chosen == amount else held


@kernel(inline=True)
def _gain(topics: Topics, state: _Split, topic: int, cell: int, word: int, amount: int) -> float:
    held = state.split[topic, cell]
    pairs = state.pairs[topic] + 2 * amount * state.pulls[topic, word]
    whole = _whole_terms(topics, topic, state.lengths[topic] + amount, pairs) - state.values[topic]
    repeats = math.lgamma(held + amount + 1.0) - math.lgamma(held + 1.0)
    return whole + amount * topics.theta[topic, word] - repeats


@kernel(allocates=False)
def _add(topics: Topics, state: _Split, topic: int, cell: int, word: int, amount: int) -> None:
    state.split[topic, cell] += amount
    state.lengths[topic] += amount
    state.pairs[topic] += 2 * amount * state.pulls[topic, word]
    state.values[topic] = _whole_terms(topics, topic, state.lengths[topic], state.pairs[topic])
    add_row(topics.phi, topic * topics.theta.shape[1] + word, float(amount), state.pulls[topic])


@kernel(allocates=False)
def _whole_terms(topics: Topics, topic: int, length: int, pairs: float) -> float:
    """The terms that involve a whole part. Its log L_j! cancels against the prior's."""
    knots, values = topics.excess.columns, topics.excess.values
    low, high = np.int64(topics.excess.starts[topic]), np.int64(topics.excess.starts[topic + 1]) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if knots[middle] <= length else (low, middle)
    along = (length - float(knots[low])) / (float(knots[high]) - float(knots[low]))
    excess = values[low] + along * (values[high] - values[low])
    weight = 1 / (1 + (length / topics.scales[topic]) ** 2)
    return weight * pairs - excess + math.lgamma(length + topics.prior[topic])


@kernel(allocates=False)
def _score(topics: Topics, state: _Split, words: IntArray) -> float:
    score = 0.0
    for topic, value in enumerate(state.values):
        score += value
        for cell, word in enumerate(words):
            held = state.split[topic, cell]
            score += held * topics.theta[topic, word] - math.lgamma(held + 1.0)
    return score
