"""The sum over a document's splits among topics that have repeats, by annealing (Neal 2001).

A split z₁ + … + z_k = x scores Σ_j log P_j(z_j | L_j), plus log P(L₁ … L_k | L) under a
Dirichlet-multinomial. Chains start from a proposal q that splits each word on its own, and move by
drawing one word's split from q again. Their mean weight is an unbiased estimate of the sum.
"""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.words.distribution.field import Rows, add_row
from linktopics.words.polya.variety import log_variety, log_way

_FOLD_IN_ROUNDS = 12
_STRAY = 0.02  # Of q: the chance of a topic drawn without regard to the word.
_LENGTH, _SIZE, _URN, _PAIRS, _VALUE = range(5)


class UrnTopics(NamedTuple):
    """Each array has a row for each topic."""

    on_presence: BoolArray  # Whether the topic is a `PresenceLaw`, and not an `UrnLaw`.
    theta: FloatArray
    urns: FloatArray
    urn_totals: FloatArray
    phi: Rows  # The topics' Φ, one under another.
    scales: FloatArray
    varieties: FloatArray
    sums: FloatArray  # A_n
    prior: FloatArray  # α


class _Chain(NamedTuple):
    split: IntArray  # The document's words × topics.
    parts: FloatArray  # For each topic: L_j, n_j, its urn's weight, bᵀΦb, and `_whole_terms`.
    pulls: FloatArray  # Φ_j b_j
    new_split: IntArray  # Of one word, as proposed.
    new_parts: FloatArray


@kernel
def anneal_splits(
    topics: UrnTopics,
    words: IntArray,
    counts: IntArray,
    betas: FloatArray,
    n_chains: int,
    seed: int,
) -> tuple[float, IntArray, FloatArray]:
    """The log of the sum, the best split at which a chain ended, and the parts' lengths.

    The lengths are added up over every sweep at β = 1. A β above 1 looks for the best split.
    """
    n_topics, stream = len(topics.prior), np.full(1, seed, np.int64).view(np.uint64)
    chances = _proposal(topics, words)
    best, best_score, total = np.zeros((len(words), n_topics), np.int64), -np.inf, -np.inf
    lengths = np.zeros(n_topics)
    for _ in range(n_chains):
        parts, new_parts = np.zeros((2, n_topics, 5))
        pulls, new_split = np.zeros(topics.theta.shape), np.zeros(n_topics, np.int64)
        split = np.zeros_like(best)
        chain = _Chain(split, parts, pulls, new_split, new_parts)
        # The log of the split's probability, and of its ratio to q.
        score = ratio = -log_way(counts.sum(), topics.prior.sum())
        weight = 0.0
        for step, beta in enumerate(betas):
            if step:
                weight += (min(beta, 1.0) - min(betas[step - 1], 1.0)) * ratio
            for cell, word in enumerate(words):
                gain, bias = _move(topics, chain, cell, word, counts[cell], chances, beta, stream)
                score, ratio = score + gain, ratio + gain - bias
            for topic in range(n_topics):
                lengths[topic] += (beta == 1) * parts[topic, _LENGTH]
        total = np.logaddexp(total, weight)
        if score > best_score:
            best, best_score = split, score
    return total - math.log(n_chains), best, lengths


@kernel
def _proposal(topics: UrnTopics, words: IntArray) -> FloatArray:
    """Each word's chance of each topic, by PLSA's fold-in on the distinct words."""
    n_topics = len(topics.prior)
    rates, chances = np.empty((2, len(words), n_topics))
    for cell, word in enumerate(words):
        for topic in range(n_topics):
            rates[cell, topic] = math.exp(topics.theta[topic, word]) + 1e-300
    shares: FloatArray = np.ones(n_topics)
    for _ in range(_FOLD_IN_ROUNDS):
        uses = topics.prior.copy()
        for cell in range(len(words)):
            total = 0.0
            for topic in range(n_topics):
                total += shares[topic] * rates[cell, topic]
            for topic in range(n_topics):
                chance = shares[topic] * rates[cell, topic] / total
                chances[cell, topic] = (1 - _STRAY) * chance + _STRAY / n_topics
                uses[topic] += chance
        shares = uses
    return chances


@kernel(allocates=False)
def _move(
    topics: UrnTopics,
    chain: _Chain,
    cell: int,
    word: int,
    count: int,
    chances: FloatArray,
    beta: float,
    stream: Stream,
) -> tuple[float, float]:
    """A Metropolis-Hastings move of one word. Returns the changes in log P and in log q."""
    old, new = chain.split[cell], chain.new_split
    _propose(count, chances[cell], new, stream)
    gain, bias = 0.0, 0.0
    for topic in range(len(new)):
        if new[topic] != old[topic]:
            gain += _change(topics, chain, topic, word, old[topic], new[topic])
            chance = chances[cell, topic]
            bias += log_way(new[topic], chance) - log_way(old[topic], chance)
    log_odds = beta * gain - min(beta, 1.0) * bias
    if log_odds < 0 and math.log(uniform(stream)) > log_odds:
        return 0.0, 0.0
    for topic in range(len(new)):
        if new[topic] != old[topic]:
            enters = min(new[topic], 1) - min(old[topic], 1)
            if enters:
                row = topic * topics.theta.shape[1] + word
                add_row(topics.phi, row, float(enters), chain.pulls[topic])
            old[topic] = new[topic]
            for term in range(5):
                chain.parts[topic, term] = chain.new_parts[topic, term]
    return gain, bias


@kernel(inline=True)
def _propose(count: int, chances: FloatArray, split: IntArray, stream: Stream) -> None:
    """A Dirichlet-multinomial whose weights add up to 1: runs of uniform length, one topic each."""
    split[:] = 0
    while count:
        run = 1 + below(stream, count)
        topic, point = 0, uniform(stream) - chances[0]
        while point > 0 and topic + 1 < len(split):
            topic += 1
            point -= chances[topic]
        split[topic] += run
        count -= run


@kernel(allocates=False)
def _change(topics: UrnTopics, chain: _Chain, topic: int, word: int, old: int, new: int) -> float:
    """The gain when a topic's count of `word` goes from `old` to `new`. Fills its new terms."""
    before, after, urn = chain.parts[topic], chain.new_parts[topic], topics.urns[topic, word]
    enters = min(new, 1) - min(old, 1)
    after[_LENGTH], after[_SIZE] = before[_LENGTH] + new - old, before[_SIZE] + enters
    after[_URN] = before[_URN] + enters * urn
    after[_PAIRS] = before[_PAIRS] + 2 * enters * chain.pulls[topic, word]
    after[_VALUE] = _whole_terms(topics, topic, after)
    gain = after[_VALUE] - before[_VALUE]
    if topics.on_presence[topic]:
        gain += enters * topics.theta[topic, word]
        old, new = max(old - 1, 0), max(new - 1, 0)
    return gain + log_way(new, urn) - log_way(old, urn)


@kernel(inline=True)
def _whole_terms(topics: UrnTopics, topic: int, part: FloatArray) -> float:
    """The terms that involve a whole part, the prior's among them."""
    length, size = int(part[_LENGTH]), int(part[_SIZE])
    value = log_way(length, topics.prior[topic])
    if not topics.on_presence[topic]:
        return value - log_way(length, topics.urn_totals[topic])
    value += log_variety(topics.varieties[topic], size, length, topics.theta.shape[1])
    value += part[_PAIRS] / (1 + (size / topics.scales[topic]) ** 2) - topics.sums[topic, size]
    return value - log_way(length - size, part[_URN])
