"""The default topic model, whose topics have repeats, and which sums over a document's splits.

The model is that of `admixture`, with each topic a `PresenceDistribution` or a
`DirichletMultinomial`. Under such topics the best split puts a whole document in one topic, so the
sum over splits is estimated by annealed importance sampling (Neal 2001). Chains start from a
proposal q that splits each word on its own, and move by drawing one word's split from q again.
Their mean weight is an unbiased estimate of P(x | L).
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import Map, map_with_progress
from linktopics.words.admixture import (
    Admixture,
    as_parts,
    fit_length_prior,
    plsa,
    topics_from_documents,
)
from linktopics.words.component import DIRICHLET_MULTINOMIAL, Fitter
from linktopics.words.distribution import add_row, fingerprints, fit_multinomial, to_rows
from linktopics.words.mixture import K_MEANS_RUNS, MixtureFit, k_means, part_lengths
from linktopics.words.polya import DirichletMultinomial, fit_urn, log_polya_term
from linktopics.words.presence_distribution import PresenceDistribution, log_size_probability

# Inverse temperatures β, one for each sweep: to estimate the sum, to draw one split, to average
# the parts' lengths at β = 1, and to cool into the best split.
_SUM_SCHEDULE = np.linspace(0, 1, 49)
_DRAW_SCHEDULE = np.append(np.linspace(0, 1, 9), np.ones(3))
_MEAN_SCHEDULE = np.append(np.linspace(0, 1, 17), np.ones(32))
_BEST_SCHEDULE = np.append(np.linspace(0, 1, 17), np.geomspace(1.2, 20, 12))
# Chains × distinct words is about constant, so short documents get more chains at no more cost.
_MIN_CHAINS, _MAX_CHAINS, _WORDS_IN_CHAINS = 3, 32, 150
_FOLD_IN_ROUNDS = 12  # of EM for q, which need only be near the posterior
_UNIFORM_SHARE = 0.02  # of q, so that every topic can be proposed for every word
_URN_ROUNDS = 4  # without pairs, which would otherwise overfit the first splits
_DOCUMENTS_PER_CHUNK = 16
_LENGTH, _SIZE, _URN, _PAIRS, _VALUE = range(5)  # the columns of `_Chain.parts`
_OTHER_TOPIC_WEIGHT = 0.1  # a word's first weight outside its cluster; EM could never leave 0
_MAX_SPARE = 20  # extra topics, which bounds the cost of PLSA and of merging


class _Annealed(NamedTuple):
    """The result of annealing each document's split."""

    logs: FloatArray  # (n_documents,): log P(x | L)
    parts: list[Sparse]
    lengths: FloatArray  # (n_documents, k), in proportion to the parts' mean lengths.


class PolyaAdmixture(Admixture):
    """An `Admixture` whose answers come from the posterior over splits."""

    def part_sizes(self, counts: Sparse, map_: Map) -> FloatArray:
        return self._anneal(counts, _MEAN_SCHEDULE, map_).lengths

    def split(self, counts: Sparse, map_: Map) -> list[Sparse]:
        return self._anneal(counts, _BEST_SCHEDULE, map_).parts

    def log_probabilities(self, counts: Sparse, map_: Map, rough: bool = False) -> FloatArray:
        if len(self.distributions) == 1:
            return self.distributions[0].log_probabilities(counts, map_, rough)
        return np.minimum(self._anneal(counts, _SUM_SCHEDULE, map_, rough).logs, 0.0)

    def draw_split(self, counts: Sparse, map_: Map, number: int) -> list[Sparse]:
        """A split of each document, drawn from near its posterior. `number` seeds the draw."""
        return self._anneal(counts, _DRAW_SCHEDULE, map_, True, number).parts

    def _anneal(
        self, counts: Sparse, betas: FloatArray, map_: Map, rough: bool = False, draw: int = 0
    ) -> _Annealed:
        """Anneal each document, seeded by its own counts, so that the others do not matter."""
        shape = counts.shape[0], len(self.distributions)
        if not counts.nnz:
            return _Annealed(np.zeros(shape[0]), [counts] * shape[1], np.zeros(shape))
        largest = int(np.diff(counts.indptr).max())
        topics = _pack(self.distributions, self.weights, largest, map_, rough)
        seeds, size = fingerprints(counts) ^ draw, _DOCUMENTS_PER_CHUNK
        firsts = range(0, len(seeds), size)
        chunks = [(counts[first : first + size], seeds[first : first + size]) for first in firsts]
        work = partial(_anneal_chunk, topics, betas, bool(draw))
        results = map_with_progress(work, chunks, map_, "Splitting documents among topics")
        logs, splits, lengths = zip(*(one for chunk in results for one in chunk), strict=True)
        return _Annealed(np.array(logs), as_parts(np.vstack(splits).T, counts), np.array(lengths))


def fit_polya_topics(counts: Sparse, n_topics: int, max_rounds: int, fitter: Fitter) -> MixtureFit:
    """Fit the topics by stochastic EM (Celeux and Diebolt 1985), first without pairs.

    `counts` is (n_documents, n_words), with no empty document. Each round draws a split of each
    document, since fitting to the best would drive every document into one topic.
    """
    urns = fit_urn(counts).sum() * np.exp(_topics_from_words(counts, n_topics, fitter.seed))
    topics = PolyaAdmixture([DirichletMultinomial(urn) for urn in urns], np.ones(n_topics))
    rounds = max_rounds if n_topics > 1 else 1
    without_pairs = [fitter._replace(method=DIRICHLET_MULTINOMIAL)] * _URN_ROUNDS * (n_topics > 1)
    fitters = without_pairs + [fitter] * rounds
    components: list = []
    with progress.task("Fitting topics", len(fitters)) as advance:
        for number, one in enumerate(fitters):
            parts = topics.draw_split(counts, fitter.map_, number + 1 + (fitter.seed << 16))
            previous = components if number > len(fitters) - rounds else [None] * n_topics
            components = list(map(one.fit, parts, previous))
            distributions = [component.distribution for component in components]
            topics = PolyaAdmixture(distributions, fit_length_prior(part_lengths(parts)))
            advance(1)
    return MixtureFit(topics, components, parts, rounds)


def _topics_from_words(counts: Sparse, n_topics: int, seed: int) -> FloatArray:
    """log P(word | topic), by PLSA with spare topics from clusters of words, which then merge.

    Where every document mixes subjects, so does every cluster of documents. And with no topics to
    spare, EM gives part of a broad subject to a narrow one that shares none of its words.
    """
    size = min(n_topics + min(2 * n_topics, _MAX_SPARE), *counts.shape)
    if not 1 < n_topics < size:
        return topics_from_documents(counts, n_topics, seed)
    present = counts.sign()
    members = np.eye(size)[_cluster_words(present, size, seed)].T
    words = np.exp(fit_multinomial(present)) * (members + _OTHER_TOPIC_WEIGHT)
    uses = _merge_topics(plsa(present, words / words.sum(axis=1, keepdims=True)), n_topics)
    return np.log(uses / uses.sum(axis=1, keepdims=True))


def _cluster_words(present: Sparse, n_clusters: int, seed: int) -> IntArray:
    """Labels, (n_words,), by k-means on the leading singular vectors, weighted by frequency."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    uses = present.sum(axis=0) + 1.0
    _, _, axes = randomized_svd(normalize(present * uses**-0.5), n_clusters, random_state=seed)
    return k_means(normalize(axes.T), n_clusters, seed, K_MEANS_RUNS, uses)


def _merge_topics(uses: FloatArray, size: int) -> FloatArray:
    """Merge the two topics that lose the least likelihood, until `size` are left."""

    def losses(topic: FloatArray) -> FloatArray:
        return _entropies(uses + topic) - _entropies(uses) - _entropies(topic)

    table = np.array([losses(topic) for topic in uses])
    while len(uses) > size:
        np.fill_diagonal(table, np.inf)
        kept, gone = np.unravel_index(table.argmin(), table.shape)
        uses[kept] += uses[gone]
        table[kept] = table[:, kept] = losses(uses[kept])
        uses, table = np.delete(uses, gone, 0), np.delete(np.delete(table, gone, 0), gone, 1)
    return uses[np.argsort(-uses.sum(axis=1), kind="stable")]


def _entropies(uses: FloatArray) -> FloatArray:
    """The negative log-likelihood of each row of counts under its own multinomial."""
    return entr(uses).sum(axis=-1) - entr(uses.sum(axis=-1))


class _PolyaTopics(NamedTuple):
    """The topics, packed for the kernels. Each array has a row for each topic."""

    on_presence: BoolArray  # False for a `DirichletMultinomial`
    theta: FloatArray
    urns: FloatArray
    urn_totals: FloatArray
    phi: SparseRows  # The topics' Φ, one under another.
    scales: FloatArray
    size_coefficients: FloatArray
    sums: FloatArray  # A_n
    prior: FloatArray  # α


class _Chain(NamedTuple):
    """One document's split, with the terms of its score and room for a proposal."""

    split: IntArray  # (the document's distinct words, k)
    parts: FloatArray  # For each topic: L_j, n_j, its urn's weight, bᵀΦb, and `_part_terms`.
    phi_x: FloatArray  # Φ_j b_j
    new_split: IntArray  # Of one word, as proposed.
    new_parts: FloatArray


def _pack(
    distributions: list[Any], prior: FloatArray, largest: int, map_: Map, rough: bool
) -> _PolyaTopics:
    """Pack the topics, with A_n for parts of up to `largest` distinct words."""
    size_coefficients = np.zeros((len(distributions), 5))
    sums = np.zeros((len(distributions), largest + 1))
    on_presence = np.array([isinstance(one, PresenceDistribution) for one in distributions])
    for topic in np.flatnonzero(on_presence):
        size_coefficients[topic] = distributions[topic].size_coefficients
        sums[topic] = distributions[topic].normaliser.values(largest, map_, rough)[: largest + 1]
    urns = np.array([distribution.urn for distribution in distributions])
    return _PolyaTopics(
        on_presence,
        np.array([distribution.theta for distribution in distributions]),
        urns,
        urns.sum(axis=1),
        to_rows(sparse.vstack([distribution.phi for distribution in distributions], format="csr")),
        np.array([distribution.length_scale or np.inf for distribution in distributions]),
        size_coefficients,
        sums,
        prior,
    )


def _anneal_chunk(
    topics: _PolyaTopics, betas: FloatArray, one_chain: bool, chunk: tuple[Sparse, IntArray]
) -> list[tuple[float, IntArray, FloatArray]]:
    """`_anneal_splits` for each document of `chunk`, which is their counts and their seeds."""
    (counts, seeds), results = chunk, []
    words, times = counts.indices.astype(np.int64), counts.data.astype(np.int64)
    for first, end, seed in zip(counts.indptr, counts.indptr[1:], seeds.tolist(), strict=False):
        chains = min(max(_WORDS_IN_CHAINS // max(int(end - first), 1), _MIN_CHAINS), _MAX_CHAINS)
        own = words[first:end], times[first:end]
        results.append(_anneal_splits(topics, *own, betas, 1 if one_chain else chains, seed))
    return results


@kernel
def _anneal_splits(
    topics: _PolyaTopics,
    words: IntArray,
    counts: IntArray,
    betas: FloatArray,
    n_chains: int,
    seed: int,
) -> tuple[float, IntArray, FloatArray]:
    """Anneal the split of one document, which has `counts` of its distinct `words`.

    Returns the estimate of log P(x | L); the best split at which a chain ended, (len(words), k);
    and the parts' lengths, (k,), added up over every sweep at β = 1.
    """
    n_topics, stream = len(topics.prior), np.full(1, seed, np.int64).view(np.uint64)
    probabilities = _proposal(topics, words)
    best, best_score, total = np.zeros((len(words), n_topics), np.int64), -np.inf, -np.inf
    lengths = np.zeros(n_topics)
    for _ in range(n_chains):
        parts, new_parts = np.zeros((2, n_topics, 5))
        phi_x, new_split = np.zeros(topics.theta.shape), np.zeros(n_topics, np.int64)
        split = np.zeros_like(best)
        chain = _Chain(split, parts, phi_x, new_split, new_parts)
        # The log of the split's probability, and of its ratio to q.
        score = ratio = -log_polya_term(counts.sum(), topics.prior.sum())
        weight = 0.0
        for step, beta in enumerate(betas):
            if step:
                weight += (min(beta, 1.0) - min(betas[step - 1], 1.0)) * ratio
            for cell, word in enumerate(words):
                gain, proposal_gain = _move(
                    topics, chain, cell, word, counts[cell], probabilities, beta, stream
                )
                score, ratio = score + gain, ratio + gain - proposal_gain
            for topic in range(n_topics):
                lengths[topic] += (beta == 1) * parts[topic, _LENGTH]
        total = np.logaddexp(total, weight)
        if score > best_score:
            best, best_score = split, score
    return total - math.log(n_chains), best, lengths


@kernel
def _proposal(topics: _PolyaTopics, words: IntArray) -> FloatArray:
    """q: each word's probability of each topic, (len(words), k), by PLSA's fold-in."""
    n_topics = len(topics.prior)
    rates, probabilities = np.empty((2, len(words), n_topics))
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
                floor = _UNIFORM_SHARE / n_topics
                probabilities[cell, topic] = (1 - _UNIFORM_SHARE) * chance + floor
                uses[topic] += chance
        shares = uses
    return probabilities


@kernel(allocates=False)
def _move(
    topics: _PolyaTopics,
    chain: _Chain,
    cell: int,
    word: int,
    count: int,
    probabilities: FloatArray,
    beta: float,
    stream: Stream,
) -> tuple[float, float]:
    """A Metropolis-Hastings move of one word. Returns the changes in log P and in log q."""
    old, new = chain.split[cell], chain.new_split
    _propose(count, probabilities[cell], new, stream)
    gain, proposal_gain = 0.0, 0.0
    for topic in range(len(new)):
        if new[topic] != old[topic]:
            gain += _change(topics, chain, topic, word, old[topic], new[topic])
            chance = probabilities[cell, topic]
            proposal_gain += log_polya_term(new[topic], chance) - log_polya_term(old[topic], chance)
    log_odds = beta * gain - min(beta, 1.0) * proposal_gain
    if log_odds < 0 and math.log(uniform(stream)) > log_odds:
        return 0.0, 0.0
    for topic in range(len(new)):
        if new[topic] != old[topic]:
            enters = min(new[topic], 1) - min(old[topic], 1)
            if enters:
                row = topic * topics.theta.shape[1] + word
                add_row(topics.phi, row, float(enters), chain.phi_x[topic])
            old[topic] = new[topic]
            for term in range(5):
                chain.parts[topic, term] = chain.new_parts[topic, term]
    return gain, proposal_gain


@kernel(inline=True)
def _propose(count: int, probabilities: FloatArray, split: IntArray, stream: Stream) -> None:
    """Split `count` tokens by a Dirichlet-multinomial whose weights add up to 1.

    That is stick-breaking: runs of uniform length, each given to one topic.
    """
    split[:] = 0
    while count:
        run = 1 + below(stream, count)
        topic, point = 0, uniform(stream) - probabilities[0]
        while point > 0 and topic + 1 < len(split):
            topic += 1
            point -= probabilities[topic]
        split[topic] += run
        count -= run


@kernel(allocates=False)
def _change(
    topics: _PolyaTopics, chain: _Chain, topic: int, word: int, old: int, new: int
) -> float:
    """The gain in log P if a topic's count of `word` goes from `old` to `new`.

    The part's new terms are left in `chain.new_parts`.
    """
    before, after, urn = chain.parts[topic], chain.new_parts[topic], topics.urns[topic, word]
    enters = min(new, 1) - min(old, 1)
    after[_LENGTH], after[_SIZE] = before[_LENGTH] + new - old, before[_SIZE] + enters
    after[_URN] = before[_URN] + enters * urn
    after[_PAIRS] = before[_PAIRS] + 2 * enters * chain.phi_x[topic, word]
    after[_VALUE] = _part_terms(topics, topic, after)
    gain = after[_VALUE] - before[_VALUE]
    if topics.on_presence[topic]:
        gain += enters * topics.theta[topic, word]
        old, new = max(old - 1, 0), max(new - 1, 0)
    return gain + log_polya_term(new, urn) - log_polya_term(old, urn)


@kernel(inline=True)
def _part_terms(topics: _PolyaTopics, topic: int, part: FloatArray) -> float:
    """The terms of log P that depend on a part's totals alone, with the prior's."""
    length, size = int(part[_LENGTH]), int(part[_SIZE])
    value = log_polya_term(length, topics.prior[topic])
    if not topics.on_presence[topic]:
        return value - log_polya_term(length, topics.urn_totals[topic])
    n_words = topics.theta.shape[1]
    value += log_size_probability(topics.size_coefficients[topic], size, length, n_words)
    value += part[_PAIRS] / (1 + (size / topics.scales[topic]) ** 2) - topics.sums[topic, size]
    return value - log_polya_term(length - size, part[_URN])
