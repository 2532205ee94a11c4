"""The LPMRF topic model (Inouye et al. 2015): a document is a sum of parts, one from each topic.

A split z₁ + … + z_k = x, whose parts have the lengths L_j, scores

    Σ_j log P_j(z_j | L_j) + log P(L₁ … L_k | L)

The last term is a Dirichlet-multinomial prior, which the paper lacks, and which makes the model a
normalised distribution. P(x | L) is the sum over all splits, and here the best split stands in for
it, as a lower bound. That split is found by local search from k + 1 starts, moving copies of one
word at a time. `fit_topics` alternates between the topics and the splits.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import digamma

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import Map, map_with_progress
from linktopics.words.component import Fitter
from linktopics.words.count_distribution import CountDistribution
from linktopics.words.distribution import (
    PSEUDO_COUNT,
    Distribution,
    add_row,
    fit_multinomial,
    lengths_of,
    make_field,
    to_rows,
)
from linktopics.words.mixture import CONVERGED, Mixture, MixtureFit, cluster, part_lengths
from linktopics.words.polya import log_polya_terms

_MULTINOMIAL_ROUNDS = 5  # without pairs, before the first costly fit
_PRIOR_RANGE = (0.01, 100.0)  # of α, which would go to 0 where no document mixes topics
_MAX_PASSES = 50  # over a document's words. A safety limit: every move gains.
_DOCUMENTS_PER_CHUNK = 64
_PLSA_ROUNDS = 60  # of EM, which cost little beside one fit with pairs


class Admixture(Mixture):
    """Each document is a sum of parts. `weights` is the α of the prior on their lengths."""

    def split(self, counts: Sparse, map_: Map) -> list[Sparse]:
        """Each topic's part of `counts` in the best split found. The parts add up to `counts`."""
        return split_documents(self.distributions, self.weights, counts, map_)

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        parts = self.split(counts, map_)
        prior = log_length_prior(part_lengths(parts), self.weights)
        return part_log_probabilities(self.distributions, parts, map_, rough) + prior

    def best_assignment_log_probabilities(self, counts: Sparse, map_: Map) -> FloatArray:
        parts = replace(self, weights=np.ones(len(self.distributions))).split(counts, map_)
        return part_log_probabilities(self.distributions, parts, map_)

    def part_sizes(self, counts: Sparse, map_: Map) -> FloatArray:
        """In proportion to the tokens that each topic gave, (n_documents, k)."""
        return part_lengths(self.split(counts, map_)).astype(np.float64)

    def shares(self, counts: Sparse, map_: Map) -> FloatArray:
        lengths = self.part_sizes(counts, map_)
        shares = np.where(lengths.any(axis=1, keepdims=True), lengths, self.weights)
        return shares / shares.sum(axis=1, keepdims=True)

    def draw_lengths(self, count: int, length: int, rng: np.random.Generator) -> IntArray:
        return rng.multinomial(length, rng.dirichlet(self.weights, count))


def fit_topics(counts: Sparse, n_topics: int, max_rounds: int, fitter: Fitter) -> MixtureFit:
    """Fit the topics to `counts`, (n_documents, n_words), which has no empty document."""
    parts = _multinomial_parts(counts, n_topics, fitter)
    components: list = [None] * n_topics
    with progress.task("Fitting topics", n_topics * max_rounds) as advance:
        for rounds in range(1, max_rounds + 1):
            for number, part in enumerate(parts):
                components[number] = fitter.fit(part, components[number])
                advance(1)
            if rounds == max_rounds:
                break
            new = _split_again([one.distribution for one in components], parts, counts, fitter)
            if _tokens_moved(parts, new) <= CONVERGED * counts.sum():
                break
            parts = new
    prior = fit_length_prior(part_lengths(parts))
    topics = Admixture([one.distribution for one in components], prior)
    return MixtureFit(topics, components, parts, rounds)


def _multinomial_parts(counts: Sparse, n_topics: int, fitter: Fitter) -> list[Sparse]:
    """The first split: PLSA's topics, refined as a topic model without pairs."""
    thetas, parts = list(topics_from_documents(counts, n_topics, fitter.seed)), None
    no_pairs = sparse.csr_array((counts.shape[1],) * 2)
    for _ in range(_MULTINOMIAL_ROUNDS):
        distributions = [CountDistribution(make_field(theta, no_pairs), None) for theta in thetas]
        parts = _split_again(distributions, parts, counts, fitter)
        thetas = [fit_multinomial(part) for part in parts]
    assert parts is not None
    return parts


def topics_from_documents(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """log P(word | topic), (n_topics, n_words), by PLSA from clusters of documents.

    PLSA lets documents mix. Best splits alone would never leave the clusters.
    """
    labels = cluster(counts, n_topics, seed)
    words = np.exp([fit_multinomial(counts[labels == topic]) for topic in range(n_topics)])
    uses = plsa(counts, words)
    return np.log(uses / uses.sum(axis=1, keepdims=True))


def plsa(counts: Sparse, words: FloatArray) -> FloatArray:
    """Expected counts, (n_topics, n_words), by PLSA (Hofmann 1999) from P(word | topic) `words`."""
    shares = np.ones((len(words), counts.shape[0]))
    ratios, rows = counts.astype(np.float64), counts.tocoo().row
    for _ in range(_PLSA_ROUNDS):
        terms = (own[rows] * row[counts.indices] for own, row in zip(shares, words, strict=True))
        ratios.data = counts.data / sum(terms)
        shares, uses = shares * (words @ ratios.T) + 0.05, words * (shares @ ratios) + PSEUDO_COUNT
        words = uses / uses.sum(axis=1, keepdims=True)
    return uses


def _split_again(
    distributions: list[Any], parts: list[Sparse] | None, counts: Sparse, fitter: Fitter
) -> list[Sparse]:
    """The best splits under new topics, with the prior fitted to the previous `parts`."""
    prior: FloatArray = np.ones(len(distributions))
    if parts is not None and fitter.method != "published":  # The paper has no prior.
        prior = fit_length_prior(part_lengths(parts))
    return split_documents(distributions, prior, counts, fitter.map_)


def _tokens_moved(parts: list[Sparse], new: list[Sparse]) -> float:
    return sum(abs(after - before).sum() for before, after in zip(parts, new, strict=True)) / 2


def part_log_probabilities(
    distributions: list[Distribution], parts: list[Sparse], map_: Map, rough: bool = False
) -> FloatArray:
    """Σ_j log P_j(z_j | L_j) for each document."""
    pairs = zip(distributions, parts, strict=True)
    return np.sum([topic.log_probabilities(part, map_, rough) for topic, part in pairs], axis=0)


def log_length_prior(lengths: IntArray, prior: FloatArray) -> FloatArray:
    """log P(L₁ … L_k | L) for each row of `lengths`, (n_documents, k), with α = `prior`."""
    each = log_polya_terms(lengths, prior).sum(axis=1)
    return each - log_polya_terms(lengths.sum(axis=1), prior.sum())


def fit_length_prior(lengths: IntArray) -> FloatArray:
    """The maximum-likelihood α, (k,), for the parts' `lengths`, (n_documents, k)."""

    def loss(logs: FloatArray) -> tuple[float, FloatArray]:
        prior = np.exp(logs)
        whole = digamma(lengths.sum(axis=1) + prior.sum()) - digamma(prior.sum())
        slope = (digamma(lengths + prior) - digamma(prior)).mean(axis=0) - whole.mean()
        return -log_length_prior(lengths, prior).mean(), -prior * slope

    size = lengths.shape[1]
    return np.exp(minimize(loss, np.zeros(size), jac=True, bounds=[np.log(_PRIOR_RANGE)] * size).x)


class _Topics(NamedTuple):
    """The topics, packed for the kernels."""

    theta: FloatArray  # (k, n_words)
    phi: SparseRows  # The topics' Φ, one under another.
    scales: FloatArray  # Length scales.
    excess: SparseRows  # For each topic, lengths (as columns) and A_L less the multinomial's there.
    prior: FloatArray  # α. With α = 1 all lengths are equally likely, which is to have no prior.


class _Split(NamedTuple):
    """One document's split during the search. Each array has a row for each topic."""

    split: IntArray  # z_j, over the document's distinct words
    phi_x: FloatArray  # Φ_j z_j
    lengths: IntArray
    pairs: FloatArray  # z_jᵀ Φ_j z_j
    values: FloatArray  # `_part_terms` of each part.


def split_documents(
    distributions: list[Any], prior: FloatArray, counts: Sparse, map_: Map
) -> list[Sparse]:
    """Each topic's part of `counts`. A document's split does not depend on the others."""
    if len(distributions) == 1 or not counts.nnz:
        return [counts] * len(distributions)
    topics = _pack(distributions, prior, lengths_of(counts).max(), map_)
    size = _DOCUMENTS_PER_CHUNK
    chunks = [to_rows(counts[first : first + size]) for first in range(0, counts.shape[0], size)]
    work = partial(_best_splits, topics)
    splits = map_with_progress(work, chunks, map_, "Splitting documents among topics")
    return as_parts(np.hstack(splits), counts)


def as_parts(splits: IntArray, counts: Sparse) -> list[Sparse]:
    """A matrix like `counts` for each row of `splits`, (k, counts.nnz)."""
    parts = [
        sparse.csr_array((row, counts.indices, counts.indptr), shape=counts.shape, copy=True)
        for row in splits
    ]
    for part in parts:
        part.eliminate_zeros()
    return parts


def _pack(topics: list[CountDistribution], prior: FloatArray, longest: int, map_: Map) -> _Topics:
    tables = [topic.rough_table(0, longest, map_) for topic in topics]
    knots, values = map(np.concatenate, zip(*tables, strict=True))
    starts = np.cumsum([0, *(len(table[0]) for table in tables)])
    return _Topics(
        np.array([topic.field.theta for topic in topics]),
        to_rows(sparse.vstack([topic.phi for topic in topics], format="csr")),
        np.array([topic.length_scale or np.inf for topic in topics]),
        SparseRows(starts.astype(np.uint64), knots.astype(np.uint32), values),
        prior,
    )


@kernel
def _best_splits(topics: _Topics, documents: SparseRows) -> IntArray:
    """The best split found for each document, (k, the stored entries of `documents`)."""
    n_topics, n_words = topics.theta.shape
    splits = np.zeros((n_topics, len(documents.columns)), np.int64)
    phi_x = np.empty((n_topics, n_words))
    for document in range(len(documents.starts) - 1):
        first, end = np.int64(documents.starts[document]), np.int64(documents.starts[document + 1])
        words, counts = documents.columns[first:end], documents.values[first:end]
        best = -np.inf
        for start in range(n_topics + 1):
            state = _start_split(topics, words, counts, start, phi_x)
            for _ in range(_MAX_PASSES):
                if not _improve(topics, state, words):
                    break
            score = _score(topics, state, words)
            if score > best:
                best = score
                splits[:, first:end] = state.split
    return splits


@kernel
def _start_split(
    topics: _Topics, words: IntArray, counts: FloatArray, start: int, phi_x: FloatArray
) -> _Split:
    """Every token in the topic `start`; or if `start` is k, each word in its likeliest topic."""
    size = len(phi_x)
    phi_x[:] = 0.0
    split = np.zeros((size, len(words)), np.int64)
    state = _Split(split, phi_x, np.zeros(size, np.int64), np.zeros(size), np.zeros(size))
    for topic in range(size):
        state.values[topic] = _part_terms(topics, topic, 0, 0.0)
    for cell, word in enumerate(words):
        topic = start if start < size else int(np.argmax(topics.theta[:, word]))
        _add(topics, state, topic, cell, word, int(counts[cell]))
    return state


@kernel(allocates=False)
def _improve(topics: _Topics, state: _Split, words: IntArray) -> bool:
    """Try to move each word between each two topics. Returns whether any moved."""
    moved = False
    for cell, word in enumerate(words):
        for source in range(len(state.lengths)):
            for target in range(len(state.lengths)):
                if target != source and state.split[source, cell]:
                    amount = _best_amount(topics, state, source, target, cell, word)
                    if amount:
                        _add(topics, state, source, cell, word, -amount)
                        _add(topics, state, target, cell, word, amount)
                        moved = True
    return moved


@kernel(allocates=False)
def _best_amount(
    topics: _Topics, state: _Split, source: int, target: int, cell: int, word: int
) -> int:
    """How many copies of `word` to move: 1, doubled while that helps; or all; or 0."""
    held, amount, chosen, best = state.split[source, cell], 1, 0, 1e-7
    while True:
        gain = _gain(topics, state, source, cell, word, -amount)
        gain += _gain(topics, state, target, cell, word, amount)
        if gain > best:
            chosen, best = amount, gain
        if amount == held:
            return chosen
        amount = min(2 * amount, held) if chosen == amount else held


@kernel(inline=True)
def _gain(topics: _Topics, state: _Split, topic: int, cell: int, word: int, amount: int) -> float:
    """The change in the score if `topic` gained `amount` copies of `word`, or lost them."""
    held = state.split[topic, cell]
    pairs = state.pairs[topic] + 2 * amount * state.phi_x[topic, word]
    whole = _part_terms(topics, topic, state.lengths[topic] + amount, pairs) - state.values[topic]
    repeats = math.lgamma(held + amount + 1.0) - math.lgamma(held + 1.0)
    return whole + amount * topics.theta[topic, word] - repeats


@kernel(allocates=False)
def _add(topics: _Topics, state: _Split, topic: int, cell: int, word: int, amount: int) -> None:
    """Make the change that `_gain` scores."""
    state.split[topic, cell] += amount
    state.lengths[topic] += amount
    state.pairs[topic] += 2 * amount * state.phi_x[topic, word]
    state.values[topic] = _part_terms(topics, topic, state.lengths[topic], state.pairs[topic])
    add_row(topics.phi, topic * topics.theta.shape[1] + word, float(amount), state.phi_x[topic])


@kernel(allocates=False)
def _part_terms(topics: _Topics, topic: int, length: int, pairs: float) -> float:
    """The terms that depend on a part's length and its zᵀΦz: ω zᵀΦz − A_L, and the prior's.

    The log L_j! in A_L cancels against the prior's.
    """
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
def _score(topics: _Topics, state: _Split, words: IntArray) -> float:
    """The split's score, up to terms that all splits share."""
    score = 0.0
    for topic, value in enumerate(state.values):
        score += value
        for cell, word in enumerate(words):
            held = state.split[topic, cell]
            score += held * topics.theta[topic, word] - math.lgamma(held + 1.0)
    return score
