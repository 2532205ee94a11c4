"""The LPMRF topic model (Inouye et al. 2015), and the mixture."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import digamma, gammaln, softmax

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.words.component import URN, Fitter, non_empty
from linktopics.words.count_distribution import CountLaw, Law
from linktopics.words.field import (
    Rows,
    add_row,
    fit_multinomial,
    lengths_of,
    make_field,
    map_with_progress,
    to_rows,
    to_square,
)
from linktopics.words.mixture import (
    SETTLED,
    Blend,
    BlendFit,
    cluster,
    log_shares,
    mixing_weights,
    topics_from_documents,
)
from linktopics.words.normaliser import Normaliser

# The best split of each document among topics, by moves of words from one topic to another.
#
# A split z₁ + … + z_k = x scores Σ_j log P_j(z_j | L_j), plus log P(L₁ … L_k | L) under a
# Dirichlet-multinomial. The search is local, from k + 1 starts.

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


# The LPMRF topic model: each document is a sum of k count vectors, one from each topic.

_MULTINOMIAL_ROUNDS = 5
_PRIOR_RANGE = (0.01, 100.0)


class Admixture(Blend):
    """Each document is a sum of parts, one from each law.

    The parts' lengths follow a Dirichlet-multinomial, whose α is `weights`. A document's
    probability is a sum over all its splits, and the best split found stands in for it.
    """

    def split(self, counts: Sparse, run: Map) -> list[Sparse]:
        return split_documents(self.laws, self.weights, counts, run)

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        parts = self.split(counts, run)
        prior = log_length_prior(part_lengths(parts), self.weights)
        return part_logs(self.laws, parts, run, rough) + prior

    def best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray:
        parts = replace(self, weights=np.ones(len(self.laws))).split(counts, run)
        return part_logs(self.laws, parts, run)

    def part_sizes(self, counts: Sparse, run: Map) -> FloatArray:
        """Documents × topics, in proportion to the tokens that each topic gave."""
        return part_lengths(self.split(counts, run)).astype(np.float64)

    def shares(self, counts: Sparse, run: Map) -> FloatArray:
        lengths = self.part_sizes(counts, run)
        shares = np.where(lengths.any(axis=1, keepdims=True), lengths, self.weights)
        return shares / shares.sum(axis=1, keepdims=True)

    def draw_lengths(self, count: int, length: int, random: np.random.Generator) -> IntArray:
        return random.multinomial(length, random.dirichlet(self.weights, count))


def fit_topics(counts: Sparse, n_topics: int, max_rounds: int, fitter: Fitter) -> BlendFit:
    """Alternate between fitting the topics and splitting the documents. None is empty."""
    parts = _multinomial_parts(counts, n_topics, fitter)
    components: list = [None] * n_topics
    with progress.task("Fitting topics", n_topics * max_rounds) as advance:
        for rounds in range(1, max_rounds + 1):
            for number, part in enumerate(parts):
                components[number] = fitter.fit(part, components[number])
                advance(1)
            if rounds == max_rounds:
                break
            new = _split_again([one.law for one in components], parts, counts, fitter)
            if _moved(parts, new) <= SETTLED * counts.sum():
                break
            parts = new
    topics = Admixture([one.law for one in components], fit_length_prior(part_lengths(parts)))
    return BlendFit(topics, components, parts, rounds)


def part_lengths(parts: list[Sparse]) -> IntArray:
    """Documents × topics."""
    return np.column_stack([lengths_of(part) for part in parts])


def part_logs(laws: list[Law], parts: list[Sparse], run: Map, rough: bool = False) -> FloatArray:
    """Σ_j log P_j(z_j | L_j) for each document."""
    pairs = zip(laws, parts, strict=True)
    return np.sum([topic.log_probabilities(part, run, rough) for topic, part in pairs], axis=0)


def log_length_prior(lengths: IntArray, prior: FloatArray) -> FloatArray:
    """log P(L₁ … L_k | L) under the Dirichlet-multinomial, for each row."""
    totals = lengths.sum(axis=1)
    each = gammaln(lengths + prior) - gammaln(prior) - gammaln(lengths + 1.0)
    whole = gammaln(totals + prior.sum()) - gammaln(prior.sum()) - gammaln(totals + 1.0)
    return each.sum(axis=1) - whole


def fit_length_prior(lengths: IntArray) -> FloatArray:
    """The α under which the parts' lengths are likeliest."""

    def loss(logs: FloatArray) -> tuple[float, FloatArray]:
        prior = np.exp(logs)
        whole = digamma(lengths.sum(axis=1) + prior.sum()) - digamma(prior.sum())
        slope = (digamma(lengths + prior) - digamma(prior)).mean(axis=0) - whole.mean()
        return -log_length_prior(lengths, prior).mean(), -prior * slope

    size = lengths.shape[1]
    return np.exp(minimize(loss, np.zeros(size), jac=True, bounds=[np.log(_PRIOR_RANGE)] * size).x)


def _split_again(
    laws: list[Law], parts: list[Sparse] | None, counts: Sparse, fitter: Fitter
) -> list[Sparse]:
    prior: FloatArray = np.ones(len(laws))
    if parts is not None and fitter.method != "published":  # The paper has no prior.
        prior = fit_length_prior(part_lengths(parts))
    return split_documents(laws, prior, counts, fitter.run)


def _moved(parts: list[Sparse], new: list[Sparse]) -> float:
    return sum(abs(after - before).sum() for before, after in zip(parts, new, strict=True)) / 2


def _multinomial_parts(counts: Sparse, n_topics: int, fitter: Fitter) -> list[Sparse]:
    thetas, parts = list(topics_from_documents(counts, n_topics, fitter.seed)), None
    no_pairs = sparse.csr_array((counts.shape[1],) * 2)
    for _ in range(_MULTINOMIAL_ROUNDS):
        laws: list[Law] = [
            CountLaw(Normaliser(make_field(theta, no_pairs), None)) for theta in thetas
        ]
        parts = _split_again(laws, parts, counts, fitter)
        thetas = [fit_multinomial(part) for part in parts]
    assert parts is not None
    return parts


# A mixture of LPMRFs by hard EM, started from k-means and a multinomial mixture.

_URN_ROUNDS = 15


class WordMixture(Blend):
    """Each document comes from one law. `weights` are the laws' probabilities."""

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        logs = _logs(self.laws, counts, run, rough) + np.log(self.weights)
        return np.minimum(np.logaddexp.reduce(logs, axis=1), 0.0)

    def best_assignment_logs(self, counts: Sparse, run: Map) -> FloatArray:
        return _logs(self.laws, counts, run).max(axis=1)

    def shares(self, counts: Sparse, run: Map) -> FloatArray:
        return softmax(_logs(self.laws, counts, run) + np.log(self.weights), axis=1)

    def draw_lengths(self, count: int, length: int, random: np.random.Generator) -> IntArray:
        return length * random.multinomial(1, self.weights / self.weights.sum(), count)


def fit_mixture(counts: Sparse, n_components: int, max_rounds: int, fitter: Fitter) -> BlendFit:
    """`counts` has no empty documents."""
    labels = cluster(counts, n_components, fitter.seed)
    if fitter.has_repeats and n_components > 1:
        # Pairs hold on to the documents that they were fitted on, so the groups settle first.
        urns = _hard_em(counts, labels, n_components, _URN_ROUNDS, fitter._replace(method=URN))
        labels = part_lengths(urns.parts).argmax(axis=1)
    return _hard_em(counts, labels, n_components, max_rounds, fitter)


def _hard_em(
    counts: Sparse, labels: IntArray, n_components: int, max_rounds: int, fitter: Fitter
) -> BlendFit:
    components: list = [None] * n_components
    with progress.task("Fitting components", n_components * max_rounds) as advance:
        for rounds in range(1, max_rounds + 1):
            parts = [_only(counts, labels == number) for number in range(n_components)]
            for number, part in enumerate(parts):
                components[number] = fitter.fit(part, components[number])
                advance(1)
            if n_components == 1 or rounds == max_rounds:
                break
            logs = _logs([one.law for one in components], counts, fitter.run, rough=True)
            if fitter.method != "published":  # The paper assigns without mixing weights.
                logs += log_shares(labels, n_components)
            previous, labels = labels, logs.argmax(axis=1)
            if np.mean(labels != previous) <= SETTLED:
                break
    weights = mixing_weights(np.array([non_empty(part).shape[0] for part in parts]))
    return BlendFit(
        WordMixture([one.law for one in components], weights), components, parts, rounds
    )


def _logs(laws: list[Law], counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
    """Documents × components: log P(x | L, component)."""
    return np.column_stack([law.log_probabilities(counts, run, rough) for law in laws])


def _only(counts: Sparse, rows: BoolArray) -> Sparse:
    part = counts.copy()
    part.data *= np.repeat(rows, np.diff(counts.indptr))
    part.eliminate_zeros()
    return part
