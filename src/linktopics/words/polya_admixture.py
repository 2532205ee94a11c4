"""The topic model whose topics have repeats."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.base.threads import Map
from linktopics.words.admixture import Admixture, as_parts, fit_length_prior, part_lengths
from linktopics.words.component import URN, Fitter
from linktopics.words.field import Rows, add_row, map_with_progress, to_rows
from linktopics.words.mixture import BlendFit, topics_from_words
from linktopics.words.polya import UrnLaw, fit_urn, log_variety, log_way
from linktopics.words.presence_distribution import PresenceLaw
from linktopics.words.selection import fingerprints

# The sum over a document's splits among topics that have repeats, by annealing (Neal 2001).
#
# A split z₁ + … + z_k = x scores Σ_j log P_j(z_j | L_j), plus log P(L₁ … L_k | L) under a
# Dirichlet-multinomial. Chains start from a proposal q that splits each word on its own, and move
# by
# drawing one word's split from q again. Their mean weight is an unbiased estimate of the sum.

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


# The topic model whose topics have repeats. It sums over splits, and so lets documents mix.

_SUM = np.linspace(0, 1, 49)
_DRAW = np.append(np.linspace(0, 1, 9), np.ones(3))
_MEAN = np.append(np.linspace(0, 1, 17), np.ones(32))
_BEST = np.append(np.linspace(0, 1, 17), np.geomspace(1.2, 20, 12))
_FEWEST_CHAINS, _MOST_CHAINS, _WORDS_IN_CHAINS = 3, 32, 150
_DOCUMENTS_PER_CHUNK = 16
_URN_ROUNDS = 4


class _Annealed(NamedTuple):
    logs: FloatArray
    parts: list[Sparse]
    lengths: FloatArray  # Documents × topics, in proportion to the parts' mean lengths.


class UrnAdmixture(Admixture):
    def part_sizes(self, counts: Sparse, run: Map) -> FloatArray:
        return self._anneal(counts, _MEAN, run).lengths

    def split(self, counts: Sparse, run: Map) -> list[Sparse]:
        return self._anneal(counts, _BEST, run).parts

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        if len(self.laws) == 1:
            return self.laws[0].log_probabilities(counts, run, rough)
        return np.minimum(self._anneal(counts, _SUM, run, rough).logs, 0.0)

    def draw_split(self, counts: Sparse, run: Map, number: int) -> list[Sparse]:
        """A split of each document from about its posterior. Each `number` gives another."""
        return self._anneal(counts, _DRAW, run, True, number).parts

    def _anneal(
        self, counts: Sparse, betas: FloatArray, run: Map, rough: bool = False, draw: int = 0
    ) -> _Annealed:
        """A document's seed comes from its counts, so its result does not depend on the others."""
        shape = counts.shape[0], len(self.laws)
        if not counts.nnz:
            return _Annealed(np.zeros(shape[0]), [counts] * shape[1], np.zeros(shape))
        topics = _pack(self.laws, self.weights, int(np.diff(counts.indptr).max()), run, rough)
        seeds, size = fingerprints(counts) ^ draw, _DOCUMENTS_PER_CHUNK
        firsts = range(0, len(seeds), size)
        chunks = [(counts[first : first + size], seeds[first : first + size]) for first in firsts]
        work = partial(_anneal_chunk, topics, betas, bool(draw))
        results = map_with_progress(work, chunks, run, "Splitting")
        logs, splits, lengths = zip(*(one for chunk in results for one in chunk), strict=True)
        return _Annealed(np.array(logs), as_parts(np.vstack(splits).T, counts), np.array(lengths))


def fit_urn_topics(counts: Sparse, n_topics: int, max_rounds: int, fitter: Fitter) -> BlendFit:
    """Stochastic EM (Celeux and Diebolt 1985): from PLSA, then without pairs, then with them.

    Fitting to each document's best split would drive every document into one topic.
    """
    urns = fit_urn(counts).sum() * np.exp(topics_from_words(counts, n_topics, fitter.seed))
    topics = UrnAdmixture([UrnLaw(urn) for urn in urns], np.ones(n_topics))
    rounds = max_rounds if n_topics > 1 else 1
    fitters = [fitter._replace(method=URN)] * _URN_ROUNDS * (n_topics > 1) + [fitter] * rounds
    components: list = []
    with progress.task("Fitting topics", len(fitters)) as advance:
        for number, one in enumerate(fitters):
            parts = topics.draw_split(counts, fitter.run, number + 1 + (fitter.seed << 16))
            previous = components if number > len(fitters) - rounds else [None] * n_topics
            components = list(map(one.fit, parts, previous))
            laws = [component.law for component in components]
            topics = UrnAdmixture(laws, fit_length_prior(part_lengths(parts)))
            advance(1)
    return BlendFit(topics, components, parts, rounds)


def _anneal_chunk(
    topics: UrnTopics, betas: FloatArray, one_chain: bool, chunk: tuple[Sparse, IntArray]
) -> list[tuple[float, IntArray, FloatArray]]:
    (counts, seeds), results = chunk, []
    words, times = counts.indices.astype(np.int64), counts.data.astype(np.int64)
    for first, end, seed in zip(counts.indptr, counts.indptr[1:], seeds.tolist(), strict=False):
        chains = min(
            max(_WORDS_IN_CHAINS // max(int(end - first), 1), _FEWEST_CHAINS), _MOST_CHAINS
        )
        own = words[first:end], times[first:end]
        results.append(anneal_splits(topics, *own, betas, 1 if one_chain else chains, seed))
    return results


def _pack(laws: list[Any], prior: FloatArray, largest: int, run: Map, rough: bool) -> UrnTopics:
    varieties, sums = np.zeros((len(laws), 5)), np.zeros((len(laws), largest + 1))
    on_presence = np.array([isinstance(law, PresenceLaw) for law in laws])
    for topic in np.flatnonzero(on_presence):
        varieties[topic] = laws[topic].variety
        sums[topic] = laws[topic].ladder.values(largest, run, rough)[: largest + 1]
    urns = np.array([law.urn for law in laws])
    return UrnTopics(
        on_presence,
        np.array([law.theta for law in laws]),
        urns,
        urns.sum(axis=1),
        to_rows(sparse.vstack([law.phi for law in laws], format="csr")),
        np.array([law.length_scale or np.inf for law in laws]),
        varieties,
        sums,
        prior,
    )
