"""Algorithms 1 and 2 of Yang et al. 2016, supplement, exactly as they are written.

This is `form="literal"`. It is slow, and meant to be read beside the derivation:

Line  Step                                      Where
1     uniform topics, and every λ = 1           Sampler.first_state
2     each iteration                            LiteralSampler.step
3     η, τ and ρ by L-BFGS (eq 58 or 66)        _lbfgs
4     each document                             visit_documents
5     its block (eq 13 or 22)                   draw_block
7     each token's topic (eq 39, or 43 and 51)  draw_topic
10    the λ of its links (eq 77)                visit_documents

The derivation is read with these corrections. In eq 13 and 22, S_e(d, l′) does not count d. In the
second product of eq 22, (l′, l′) is (l′, l). Eq 39 and 43 leave the current token out of the
counts. The lexical term of eq 49 divides by both documents' lengths.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import Stream, kernel, new_stream, uniform
from linktopics.communities.block_model import (
    BlockCounts,
    BlockPrior,
    Graph,
    Partition,
    build_graph,
    count_blocks,
)
from linktopics.communities.block_sampler import Ties, gather_ties, shift_document
from linktopics.topics.link_regression import LinkRegression, Objective
from linktopics.topics.link_score import (
    Adjacency,
    HingeLoss,
    Pairs,
    SigmoidLoss,
    draw_lambda,
    log_sigmoid,
)
from linktopics.topics.sampler import Sampler
from linktopics.topics.shards import cut_shards
from linktopics.topics.state import State, StreamId, Tokens, add_by_label, generator

# A sweep can take minutes, and Python sees a second Ctrl-C only between two calls of a kernel.
_DOCUMENTS_PER_CALL = 500


class Constants(NamedTuple):
    """The data and the priors, which no step changes."""

    graph: Graph  # A
    pairs: Pairs  # B: the positive and negative links
    ends: Adjacency  # the same, by document
    length: IntArray  # N_d
    n_topics: int  # K
    alpha: float  # the α of eq 31: the sum over the topics
    alpha_prime: float
    beta: float
    c: float
    block_prior: BlockPrior  # a, b and γ
    hinge: bool  # Algorithm 2; else Algorithm 1
    has_blocks: bool  # else π is uniform, as in LDA
    draws_blocks: bool  # else any blocks are fixed


class LatentState(NamedTuple):
    """The variables that a sweep draws, and their counts."""

    tokens: Tokens  # w and z
    labels: IntArray  # y
    lambdas: FloatArray  # λ of each pair; none under the sigmoid loss
    doc_topic: IntArray  # N_dk
    word_topic: IntArray  # N_kv, by word and then topic
    topic_total: IntArray  # N_k
    block_topic: IntArray  # Σ N_dk over the documents of each block
    block_total: IntArray  # Σ N_d, likewise
    blocks: BlockCounts  # N_l and S_w, where the blocks are drawn


class SweepWeights(NamedTuple):
    """The weights from line 3, which hold for one sweep."""

    eta: FloatArray  # shape (K,)
    rho: FloatArray  # shape (L, L), where the blocks are drawn
    fixed: FloatArray  # for each pair τᵀ(w̄∘w̄′), and ρΩ too where the blocks are fixed


class LiteralSampler(Sampler):
    """The paper's chain, behind the interface of `Sampler`. It runs on one thread."""

    @property
    def n_lambdas(self) -> int:
        """Algorithm 2 keeps one λ for each link, negative links included."""
        return len(self.links.pairs.sign) if self.settings.variant.loss == "hinge" else 0

    def _first_labels(self) -> IntArray:
        """Line 1 gives the blocks no start, so theirs is uniform like the topics'."""
        if self.links.chain is None:
            return self.links.first_labels()
        random = generator(self.settings.seed, StreamId.FIRST_BLOCKS)
        return random.integers(self.links.n_blocks, size=len(self.lengths), dtype=np.int32)

    def attach(self, state: State) -> None:
        settings, form, links = self.settings, self.settings.hyper, self.links
        self._take_up(state)
        self.shards = cut_shards(state.tokens, self.ends, 1)
        self.regression = LinkRegression(links.pairs, links.words, form.weight_prior, scaled=False)
        self.given = Constants(
            build_graph(links.links, settings.directed, links.exposure),
            links.pairs,
            self.ends,
            self.lengths,
            int(settings.n_topics),
            float(state.priors.alpha.sum()),
            form.alpha_prime,
            state.priors.beta,
            form.c,
            links.prior,
            hinge=settings.variant.loss == "hinge",
            has_blocks=settings.variant.blocks is not None,
            draws_blocks=links.chain is not None,
        )
        block_topic = np.zeros((links.n_blocks, state.counts.doc_topic.shape[1]), np.int64)
        add_by_label(state.counts.doc_topic, state.labels, block_topic)
        # Components are too many for a table of S_w, and no step here would read it.
        counted = state.labels if links.chain else np.zeros_like(state.labels)
        self.latent = LatentState(
            state.tokens,
            state.labels,
            state.lambdas,
            *state.counts,
            block_topic,
            block_topic.sum(axis=1),
            count_blocks(self.given.graph, counted, links.n_blocks if links.chain else 1),
        )

    def step(self) -> None:
        """One iteration of line 2."""
        state, n = self.state, len(self.lengths)
        self._learn_priors()  # This form learns none, and only extends the trace.
        with self.timed("weights"):
            blocks = self.links.partition(state.labels)
            if self.links.links.nnz:
                self._optimise(blocks)
            weights = self.sweep_weights(blocks)
        with self.timed("topics"):
            stream = new_stream(self.settings.seed, StreamId.TOPICS, state.sweeps)
            for first in range(0, n, _DOCUMENTS_PER_CALL):
                stop = min(first + _DOCUMENTS_PER_CALL, n)
                visit_documents(self.given, self.latent, weights, first, stop, stream)
        self._finish_sweep()

    def _optimise(self, blocks: Partition | None) -> None:
        state, given = self.state, self.given
        problem = self.regression.problem(
            state.weights, state.counts.doc_topic, self.lengths, blocks
        )
        loss = HingeLoss(state.lambdas, given.c) if given.hinge else SigmoidLoss()
        objective = Objective(problem.design, given.pairs.sign, problem.precision, loss)
        state.weights = problem.unpack(_lbfgs(objective, problem.start), state.weights, blocks)

    def sweep_weights(self, blocks: Partition | None) -> SweepWeights:
        """The state's weights, as a sweep reads them."""
        weights, drawn = self.state.weights, self.given.draws_blocks
        rho = weights.rho if drawn else sparse.csr_array((1, 1))
        fixed = self.links.offsets(weights, None if drawn else blocks)
        return SweepWeights(weights.eta, rho.toarray(), fixed)


def _lbfgs(objective: Objective, start: FloatArray) -> FloatArray:
    """Line 3: η, τ and ρ by L-BFGS, from eq 58 to 61, or from eq 66 and 70 to 72."""

    def negated(weights: FloatArray) -> tuple[float, FloatArray]:
        return -objective.value(weights), -objective.derivatives(weights)[0]

    return minimize(negated, start, jac=True, method="L-BFGS-B").x


@kernel
def visit_documents(
    given: Constants,
    latent: LatentState,
    weights: SweepWeights,
    first: int,
    stop: int,
    stream: Stream,
) -> None:
    """Lines 4 to 12, for the documents from `first` up to `stop`."""
    n_blocks, tokens, ends = len(latent.blocks.size), latent.tokens, given.ends
    ties = Ties(np.zeros(n_blocks, np.int64), np.zeros(n_blocks, np.int64))
    block_logs, topic_logs = np.empty(n_blocks), np.empty(given.n_topics)
    for d in range(first, stop):
        if given.draws_blocks:
            draw_block(given, latent, d, ties, block_logs, stream)  # Line 5
        for token in range(tokens.starts[d], tokens.starts[d + 1]):
            draw_topic(given, latent, weights, d, token, topic_logs, stream)  # Line 7
        if given.hinge:
            for end in range(ends.starts[d], ends.starts[d + 1]):
                pair = ends.pair[end]
                margin = given.pairs.sign[pair] * regression_value(given, latent, weights, pair)
                latent.lambdas[pair] = draw_lambda(margin, given.c, stream)  # Line 10


@kernel(allocates=False)
def draw_block(
    given: Constants, latent: LatentState, d: int, ties: Ties, logs: FloatArray, stream: Stream
) -> None:
    """Line 5: redraw y_d from eq 13 or 22. `ties` and `logs`, shape (L,), are working arrays."""
    gather_ties(given.graph, latent.labels, d, ties)
    count_document(given, latent, d, ties, -1)
    for block in range(len(logs)):
        if given.graph.directed:
            logs[block] = log_directed(latent.blocks, ties, given.block_prior, block)
        else:
            logs[block] = log_undirected(latent.blocks, ties, given.block_prior, block)
    latent.labels[d] = _draw_from_logs(logs, stream)
    count_document(given, latent, d, ties, 1)


@kernel(inline=True)
def log_undirected(counts: BlockCounts, ties: Ties, prior: BlockPrior, block: int) -> float:
    """The log of eq 13 for y_d = `block`, from counts that leave the document out.

    `ties.to[l′]` is S_w(d, l′), the weight of its links to block l′, and S_e(d, l′) is N_l′.
    """
    total = math.log(counts.size[block] + prior.gamma)
    for other in range(len(counts.size)):
        s_w, s_e = counts.weight[block, other], possible_pairs(counts, False, block, other)
        total += _log_factor(s_w, s_e, ties.to[other], counts.size[other], prior)
    return total


@kernel(inline=True)
def log_directed(counts: BlockCounts, ties: Ties, prior: BlockPrior, block: int) -> float:
    """The log of eq 22, likewise: links to each other block, from it, and within `block`."""
    total = math.log(counts.size[block] + prior.gamma)
    for other in range(len(counts.size)):
        s_e, size = possible_pairs(counts, True, block, other), counts.size[other]
        if other != block:
            total += _log_factor(counts.weight[block, other], s_e, ties.to[other], size, prior)
            total += _log_factor(counts.weight[other, block], s_e, ties.of[other], size, prior)
        else:
            both_ways = ties.to[block] + ties.of[block]
            total += _log_factor(counts.weight[block, block], s_e, both_ways, 2 * size, prior)
    return total


@kernel(inline=True)
def _log_factor(s_w: int, s_e: int, own_s_w: int, own_s_e: int, prior: BlockPrior) -> float:
    """One pair of blocks in eq 13 and 22: its S_w and S_e, and what the document adds to each."""
    shape, rate = s_w + prior.a, s_e + prior.b
    fraction = shape * math.log(rate) - (shape + own_s_w) * math.log(rate + own_s_e)
    # The product over i is a ratio of gamma functions, whose cost does not grow with the weight.
    product = math.lgamma(shape + own_s_w) - math.lgamma(shape) if own_s_w else 0.0
    return fraction + product


@kernel(inline=True)
def possible_pairs(counts: BlockCounts, directed: bool, block: int, other: int) -> int:
    """S_e, the number of possible links between two blocks (eq 7 and 17)."""
    size = counts.size[block]
    if block != other:
        return size * counts.size[other]
    return size * (size - 1) if directed else size * (size - 1) // 2


@kernel(inline=True)
def count_document(given: Constants, latent: LatentState, d: int, ties: Ties, step: int) -> None:
    """Add a document's links and tokens to its block's counts (step 1), or take them away (-1)."""
    block = latent.labels[d]
    shift_document(latent.blocks, ties, given.graph.directed, 1.0, block, step)
    latent.block_total[block] += step * given.length[d]
    for k in range(given.n_topics):
        latent.block_topic[block, k] += step * latent.doc_topic[d, k]


@kernel(inline=True)
def draw_topic(
    given: Constants,
    latent: LatentState,
    weights: SweepWeights,
    d: int,
    token: int,
    logs: FloatArray,
    stream: Stream,
) -> None:
    """Line 7: redraw z_dn from eq 39, or from eq 43 and 51. `logs` is a working array."""
    count_token(latent, d, token, -1)
    topic_conditional(given, latent, weights, d, latent.tokens.words[token], logs)
    latent.tokens.topics[token] = _draw_from_logs(logs, stream)
    count_token(latent, d, token, 1)


@kernel(inline=True)
def topic_conditional(
    given: Constants, latent: LatentState, weights: SweepWeights, d: int, v: int, logs: FloatArray
) -> None:
    """Fill `logs`, shape (K,), with the log of eq 31 for word v in document d.

    The counts must leave the token out.
    """
    all_beta = len(latent.word_topic) * given.beta
    for k in range(given.n_topics):
        document = latent.doc_topic[d, k] + given.alpha * _pi(given, latent, latent.labels[d], k)
        word = (latent.word_topic[v, k] + given.beta) / (latent.topic_total[k] + all_beta)
        logs[k] = math.log(document * word)

    ends = given.ends
    for end in range(ends.starts[d], ends.starts[d + 1]):
        other, pair = ends.other[end], ends.pair[end]
        sign = given.pairs.sign[pair]
        without = regression_value(given, latent, weights, pair)
        for k in range(given.n_topics):
            if latent.doc_topic[other, k] == 0:
                continue  # The token adds nothing to R, and both ratios below are 1.
            added = weights.eta[k] / given.length[d] * latent.doc_topic[other, k]
            added /= given.length[other]
            if given.hinge:
                logs[k] += _log_hinge_ratio(sign, without, added, latent.lambdas[pair], given.c)
            else:
                logs[k] += _log_sigmoid_ratio(sign, without, added)


@kernel(inline=True)
def _pi(given: Constants, latent: LatentState, block: int, k: int) -> float:
    """π_lk, the share of topic k in block l (eq 32)."""
    if not given.has_blocks:
        return 1.0 / given.n_topics
    smoothed = latent.block_topic[block, k] + given.alpha_prime
    return smoothed / (latent.block_total[block] + given.n_topics * given.alpha_prime)


@kernel(inline=True)
def regression_value(
    given: Constants, latent: LatentState, weights: SweepWeights, pair: int
) -> float:
    """R of a pair (eq 52), from the counts as they stand. Ω follows every move between blocks."""
    source, target = given.pairs.source[pair], given.pairs.target[pair]
    topical = 0.0
    for k in range(given.n_topics):
        topical += weights.eta[k] * latent.doc_topic[source, k] * latent.doc_topic[target, k]
    value = topical / max(given.length[source] * given.length[target], 1) + weights.fixed[pair]
    if given.draws_blocks:
        block, other = latent.labels[source], latent.labels[target]
        s_w = latent.blocks.weight[block, other]
        s_e = possible_pairs(latent.blocks, given.graph.directed, block, other)
        omega = (s_w + given.block_prior.a) / (s_e + given.block_prior.b)
        value += weights.rho[block, other] * omega
    return value


@kernel(inline=True)
def _log_sigmoid_ratio(sign: int, without: float, added: float) -> float:
    """A link's factor in eq 39, over its value without the token (eq 30). 1 − σ(R) is σ(−R)."""
    return log_sigmoid(sign * (without + added)) - log_sigmoid(sign * without)


@kernel(inline=True)
def _log_hinge_ratio(sign: int, without: float, added: float, lambda_: float, c: float) -> float:
    """A link's factor in eq 51 and the line before it. `without` and `added` hold the lengths."""
    quadratic = -(c**2) * (added**2 + 2 * added * without) / (2 * lambda_)
    return quadratic + c * sign * (c + lambda_) * added / lambda_


@kernel(inline=True)
def count_token(latent: LatentState, d: int, token: int, step: int) -> None:
    """Add a token to the counts of its topic (step 1), or take it away (-1)."""
    v, k, block = latent.tokens.words[token], latent.tokens.topics[token], latent.labels[d]
    latent.doc_topic[d, k] += step
    latent.word_topic[v, k] += step
    latent.topic_total[k] += step
    latent.block_topic[block, k] += step
    latent.block_total[block] += step


@kernel(inline=True)
def _draw_from_logs(logs: FloatArray, stream: Stream) -> int:
    """Draw an index with probability proportional to exp(`logs`). This overwrites `logs`."""
    largest, total = -math.inf, 0.0
    for log in logs:
        largest = max(largest, log)
    for index in range(len(logs)):
        total += math.exp(logs[index] - largest)
        logs[index] = total
    target = uniform(stream) * total
    for index in range(len(logs) - 1):
        if target < logs[index]:
            return index
    return len(logs) - 1
