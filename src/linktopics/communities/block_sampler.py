"""Sampling the blocks of the weighted stochastic block model."""

import math
from copy import copy
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Scalar, Sparse
from linktopics.base.kernel import Stream, below, kernel, new_stream, uniform
from linktopics.base.kmeans import best_kmeans_run
from linktopics.base.subspace import (
    SpectralSettings,
    adjacency_embedding,
    shared_neighbour_embedding,
)
from linktopics.base.threads import Map, serial_map
from linktopics.communities.block_model import (
    BlockCounts,
    BlockPrior,
    Edges,
    Graph,
    Partition,
    build_graph,
    count_blocks,
    log_joint,
    matched_prior,
)

# Metropolis-Hastings on the block of one document at a time.
#
# The full conditional costs L² logarithms. Here one block is proposed, by way of the document's
# neighbours as in Peixoto (2014), and only two entries of the conditional are computed: O(L).

# The share of proposals that ignore the links, so that every block can be reached.
_EXPLORE = 0.1


class Ties(NamedTuple):
    """The weight of one document's links with each block."""

    to: IntArray  # S_w(d, l′)
    of: IntArray  # S_w(l′, d); all 0 on undirected links


@kernel
def sweep_blocks(
    graph: Graph,
    labels: IntArray,
    counts: BlockCounts,
    prior: BlockPrior,
    first: int,
    stop: int,
    greedy: bool,
    stream: Stream,
) -> None:
    """Visit the documents from `first` up to `stop`. A greedy sweep takes only moves that gain."""
    n_blocks = len(counts.size)
    ties = Ties(np.zeros(n_blocks, np.int64), np.zeros(n_blocks, np.int64))
    for document in range(first, stop):
        old, theta = labels[document], graph.exposure[document]
        total = gather_ties(graph, labels, document, ties)
        shift_document(counts, ties, graph.directed, theta, old, -1)
        new = _propose(counts, ties, total, graph.directed, stream)
        if new != old:
            gain = log_conditional(counts, ties, prior, graph.directed, theta, new)
            gain -= log_conditional(counts, ties, prior, graph.directed, theta, old)
            back = _proposal_chance(counts, ties, total, graph.directed, old)
            forth = _proposal_chance(counts, ties, total, graph.directed, new)
            if gain > (0.0 if greedy else math.log(uniform(stream) * forth / back)):
                labels[document] = new
        shift_document(counts, ties, graph.directed, theta, labels[document], 1)


@kernel(allocates=False)
def gather_ties(graph: Graph, labels: IntArray, document: int, ties: Ties) -> int:
    """Fill `ties`, and return their total."""
    total = _gather(graph.outgoing, labels, document, ties.to)
    return total + _gather(graph.incoming, labels, document, ties.of)


@kernel(inline=True)
def _gather(edges: Edges, labels: IntArray, document: int, weights: IntArray) -> int:
    for block in range(len(weights)):
        weights[block] = 0
    total = 0
    for edge in range(edges.starts[document], edges.starts[document + 1]):
        weights[labels[edges.other[edge]]] += edges.weight[edge]
        total += edges.weight[edge]
    return total


@kernel(allocates=False)
def shift_document(
    counts: BlockCounts, ties: Ties, directed: bool, theta: float, block: int, step: int
) -> None:
    """Put a document into `block` (step 1) or take it out (step -1), with its links."""
    counts.size[block] += step
    counts.exposure[block] += step * theta
    counts.square[block] += step * theta**2
    for other in range(len(counts.size)):
        to, of = step * ties.to[other], step * ties.of[other]
        if to or of:
            counts.weight[block, other] += to
            if directed or other != block:
                counts.weight[other, block] += of if directed else to
            counts.volume[block] += to + of
            counts.volume[other] += to + of


@kernel(allocates=False)
def log_conditional(
    counts: BlockCounts, ties: Ties, prior: BlockPrior, directed: bool, theta: float, block: int
) -> float:
    """Eq 13 or 22 of Yang et al. 2016, supplement, from counts that leave the document out."""
    own = counts.exposure[block]
    ways = 2 if directed else 1
    total = math.log(counts.size[block] + prior.gamma)
    for other in range(len(counts.size)):
        weight, to, of = counts.weight[block, other] + prior.a, ties.to[other], ties.of[other]
        if other == block:
            pairs = ways * max(own**2 - counts.square[block], 0.0) / 2 + prior.b
            added = ways * theta * own
            total += _linked(weight, to + of, pairs + added)
        else:
            pairs, added = own * counts.exposure[other] + prior.b, theta * counts.exposure[other]
            total += _linked(weight, to, pairs + added)
            if directed:
                returning = counts.weight[other, block] + prior.a
                total += _linked(returning, of, pairs + added)
                weight += returning
        total -= weight * math.log((pairs + added) / pairs)
    return total


@kernel(inline=True)
def _linked(weight: float, tie: int, pairs: float) -> float:
    """The factors of eq 13 that only a block with links to the document has."""
    if tie == 0:
        return 0.0
    if tie == 1:
        return math.log(weight / pairs)
    return math.lgamma(weight + tie) - math.lgamma(weight) - tie * math.log(pairs)


@kernel(inline=True)
def _ends(counts: BlockCounts, directed: bool, block: int, other: int) -> int:
    """The link ends in `block` that lead to `other`. Over all `other` they sum to its volume."""
    both = directed or block == other
    return counts.weight[block, other] + (counts.weight[other, block] if both else 0)


@kernel(inline=True)
def _propose(counts: BlockCounts, ties: Ties, total: int, directed: bool, stream: Stream) -> int:
    """Follow one of the document's links to a block, then one of that block's links."""
    n_blocks = len(counts.size)
    if total == 0 or uniform(stream) < _EXPLORE:
        return below(stream, n_blocks)
    via, left = -1, below(stream, total)
    while left >= 0:
        via += 1
        left -= ties.to[via] + ties.of[via]
    left = below(stream, counts.volume[via] + 1)
    for block in range(n_blocks):
        left -= _ends(counts, directed, via, block)
        if left < 0:
            return block
    return via


@kernel(inline=True)
def _proposal_chance(
    counts: BlockCounts, ties: Ties, total: int, directed: bool, block: int
) -> float:
    n_blocks = len(counts.size)
    if total == 0:
        return 1.0 / n_blocks
    chance = 0.0
    for via in range(n_blocks):
        tie = ties.to[via] + ties.of[via]
        if tie:
            ends = _ends(counts, directed, via, block) + (via == block)
            chance += tie * ends / (counts.volume[via] + 1.0)
    return _EXPLORE / n_blocks + (1.0 - _EXPLORE) * chance / total


# Merging whole blocks, which moves of single documents almost never achieve.

_TABULATED = 4_096


def merge_best(
    counts: BlockCounts, prior: BlockPrior, directed: bool, merges: int, map_: Map = serial_map
) -> IntArray:
    """A new number for each block, after the `merges` disjoint merges that cost the joint least."""
    n_blocks = len(counts.size)
    gains = merge_gains(counts, prior, directed, map_)
    into, taken = np.arange(n_blocks), np.zeros(n_blocks, bool)
    for cell in np.argsort(-gains, axis=None, kind="stable"):
        one, other = divmod(cell, n_blocks)
        if not merges:
            break
        if one < other and not (taken[one] or taken[other]):
            into[other], taken[[one, other]], merges = one, True, merges - 1
    return np.unique(into, return_inverse=True)[1].astype(np.int32)


def merge_gains(counts: BlockCounts, prior: BlockPrior, directed: bool, map_: Map) -> FloatArray:
    """The change in the log joint for each pair of blocks, above the diagonal."""
    merger, n_blocks = BlockMerger(counts, prior, directed), len(counts.size)
    gains = np.full((n_blocks, n_blocks), -np.inf)

    def fill(one: int) -> None:
        others = np.arange(one + 1, n_blocks)
        gains[one, others] = merger.gains(np.full_like(others, one), others)

    map_(fill, range(n_blocks - 1))
    return gains


class BlockMerger:
    """Changes in eq 6 or 16 (Yang et al. 2016, supplement) as blocks are merged.

    Each weight counts `unit` times.
    """

    def __init__(
        self, counts: BlockCounts, prior: BlockPrior, directed: bool, unit: float = 1.0
    ) -> None:
        self._prior, self._directed, self._unit = prior, directed, unit
        self._size, self._weight = counts.size.copy(), counts.weight.copy()
        self._exposure, self._square = counts.exposure.copy(), counts.square.copy()
        self._log_gamma = gammaln(unit * np.arange(_TABULATED) + prior.a)

    def gains(self, ones: IntArray, others: IntArray) -> FloatArray:
        """If each of the `others` joined the block beside it in `ones`."""
        a, b = self._size[ones] + self._prior.gamma, self._size[others] + self._prior.gamma
        gains = gammaln(a + b - self._prior.gamma) + gammaln(self._prior.gamma)
        return gains - gammaln(a) - gammaln(b) + self.through(-1, ones, others)

    def through(self, third: int, ones: IntArray, others: IntArray) -> FloatArray:
        """The part of those gains that is due to the links with `third`; for -1, to all links."""
        gains, prior = np.empty(len(ones)), (float(self._prior.a), float(self._prior.b), self._unit)
        counts = self._weight, self._exposure, self._square, self._directed
        _pool(*counts, self._log_gamma, *prior, int(third), ones, others, gains)
        return gains

    def merge(self, one: int, other: int) -> None:
        """The blocks after `other` move up by one."""
        weight, left = self._weight, np.arange(len(self._size)) != other
        counted_twice = 0 if self._directed else weight[one, other]
        for part in (self._size, self._exposure, self._square, weight, weight.T):
            part[one] += part[other]
        weight[one, one] -= counted_twice
        self._size, self._weight = self._size[left], weight[np.ix_(left, left)]
        self._exposure, self._square = self._exposure[left], self._square[left]


@kernel(allocates=False)
def _pool(
    weight: IntArray,
    exposure: FloatArray,
    square: FloatArray,
    directed: bool,
    log_gamma: FloatArray,
    a: float,
    b: float,
    unit: float,
    third: int,
    ones: IntArray,
    others: IntArray,
    gains: FloatArray,
) -> None:
    """The change in the log of eq 6, over that of empty cells, as two blocks pool their cells."""
    prior = log_gamma, a, b, unit, log_gamma[0] - a * math.log(b)
    per_pair = 1.0 if directed else 0.5
    for place in range(len(gains)):
        one, other, gain = ones[place], others[place], 0.0
        for far in range(max(third, 0), len(exposure) if third < 0 else third + 1):
            x, y = exposure[one] * exposure[far], exposure[other] * exposure[far]
            for way in range((1 + directed) * (far != one) * (far != other)):
                v = weight[far, one] if way else weight[one, far]
                w = weight[far, other] if way else weight[other, far]
                gain += _factor(v + w, x + y, prior) - _factor(v, x, prior) - _factor(w, y, prior)
        if third < 0:
            all_weight, all_pairs = np.int64(0), 0.0
            for cell in range(3 + directed):
                row, column = other if cell % 2 else one, other if 0 < cell < 3 else one
                pairs = exposure[row] * exposure[column]
                pairs = (pairs - square[row]) * per_pair if row == column else pairs
                all_weight, all_pairs = all_weight + weight[row, column], all_pairs + pairs
                gain -= _factor(weight[row, column], pairs, prior)
            gain += _factor(all_weight, all_pairs, prior)
        gains[place] = gain


@kernel(inline=True)
def _factor(
    weight: Scalar, pairs: float, prior: tuple[FloatArray, float, float, float, float]
) -> float:
    log_gamma, a, b, unit, empty = prior
    whole = log_gamma[weight] if weight < _TABULATED else math.lgamma(unit * weight + a)
    return whole - (unit * weight + a) * math.log(pairs + b) - empty


# Running the block sampler over a whole graph.

_DOCUMENTS_PER_SHARD = 20_000
_MOST_SHARDS = 16
_MOST_PIECES = 200  # Weighing all merges is cubic in this.
_TRIAL_SWEEPS = 4
_SETTLING_SWEEPS = 8
_SAMPLING, _TRIAL, _SETTLING = 100, 101, 102  # Names of random streams.


_START_RUNS = 4


def starting_partitions(
    links: Sparse, n_blocks: int, directed: bool, seed: int, map_: Map
) -> list[IntArray]:
    if n_blocks == 1 or links.nnz == 0:
        return [np.zeros(links.shape[0], np.int32)]
    damped, dimensions = (
        links.astype(np.float32).log1p(),
        SpectralSettings(min(n_blocks, 48), 11, 2),
    )
    rng, n_groups = np.random.default_rng(seed), min(n_blocks, links.shape[0])
    embeddings = (
        adjacency_embedding(damped, dimensions, seed, map_),
        shared_neighbour_embedding(damped, directed, dimensions, seed, map_),
    )
    return [best_kmeans_run(points, n_groups, _START_RUNS, rng, map_) for points in embeddings]


class BlockChain:
    """The sampler on one graph. Its only state is the labels that it is handed.

    A large graph is cut into runs of documents that move at once, each seeing the others as they
    were when the sweep began. The cut depends on the graph alone, never on the threads.
    """

    def __init__(
        self,
        links: Sparse,
        n_blocks: int,
        prior: BlockPrior,
        *,
        directed: bool,
        exposure: FloatArray,
        seed: int,
        exact: bool = False,
        map_: Map = serial_map,
    ) -> None:
        self.links, self.n_blocks, self.prior, self.seed = links, n_blocks, prior, seed
        self.graph, self.map = build_graph(links, directed, exposure), map_
        n = links.shape[0]
        wanted = 1 if exact else min(max(n // _DOCUMENTS_PER_SHARD, 1), _MOST_SHARDS)
        n_shards = 1 << (wanted.bit_length() - 1)
        self.shards = list(pairwise(n * shard // n_shards for shard in range(n_shards + 1)))

    def start(self) -> IntArray:
        """Cut the graph too finely in two spectral ways, take the likelier cut, and merge it down.

        k-means tends to split one community and join two others. Merging can mend the first.
        """
        n_pieces = self.n_blocks + min(self.n_blocks, max(_MOST_PIECES - self.n_blocks, 0))
        directed = self.graph.directed
        with progress.task("Finding communities", 3) as advance:
            trials = starting_partitions(self.links, n_pieces, directed, self.seed, self.map)
            advance(1)
            trials = [self._polish(labels, n_pieces) for labels in trials]
            labels = max(trials, key=lambda labels: self.log_joint(labels, n_pieces))
            advance(1)
            while excess := n_pieces - self.n_blocks:
                merges = -(-excess // 3)
                counts = count_blocks(self.graph, labels, n_pieces)
                labels = merge_best(counts, self.prior, directed, merges, self.map)[labels]
                n_pieces -= merges
            return self._polish(labels, self.n_blocks)

    def even_start(self) -> IntArray:
        """`start`, judged by the links alone: under a prior that favours no size of block.

        The joint itself would merge most of a sparse graph into one block. No chain leaves that
        state, and one from a random start, as in Algorithm 2, does not reach it.
        """
        neutral = copy(self)
        neutral.prior = matched_prior(self.links, self.prior.a, gamma=float(self.links.shape[0]))
        return neutral.start()

    def _polish(self, labels: IntArray, n_blocks: int) -> IntArray:
        for sweep in range(_TRIAL_SWEEPS):
            labels = self._sweep(labels, n_blocks, False, _TRIAL, n_blocks, sweep)
        return labels

    def sweep(self, labels: IntArray, number: int) -> IntArray:
        return self._sweep(labels, self.n_blocks, False, _SAMPLING, number)

    def settle(self, labels: IntArray) -> IntArray:
        """Climb towards the nearest mode: a single sample misplaces documents with few links."""
        for sweep in range(_SETTLING_SWEEPS):
            labels = self._sweep(labels, self.n_blocks, True, _SETTLING, sweep)
        return labels

    def partition(self, labels: IntArray, n_blocks: int) -> Partition:
        weight = sparse.csr_array(count_blocks(self.graph, labels, n_blocks).weight)
        return Partition(labels, weight, self.prior, self.graph.directed, self.graph.exposure)

    def log_joint(self, labels: IntArray, n_blocks: int) -> float:
        counts = count_blocks(self.graph, labels, n_blocks)
        return log_joint(counts, self.prior, self.graph.directed)

    def _sweep(self, labels: IntArray, n_blocks: int, greedy: bool, *path: int) -> IntArray:
        counts = count_blocks(self.graph, labels, n_blocks)

        def move(shard: tuple[int, int]) -> IntArray:
            first, stop = shard
            own, own_counts = labels.copy(), BlockCounts._make(map(np.copy, counts))
            stream = new_stream(self.seed, *path, first)
            sweep_blocks(self.graph, own, own_counts, self.prior, first, stop, greedy, stream)
            return own[first:stop].copy()

        return np.concatenate(self.map(move, self.shards))
