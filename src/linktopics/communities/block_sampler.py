"""Sampling the blocks of the weighted stochastic block model; see `block_model` for the symbols.

`log_conditional` is eq 13 and 22 of Yang et al. 2016, supplement. For all L blocks it costs L²
logarithms. So a sweep uses Metropolis-Hastings instead: it proposes one block by way of the
document's neighbours, as in Peixoto (2014), and computes only two entries of the conditional, in
O(L). The stationary distribution is the same.

On a sparse graph, single moves from a random partition stall. `BlockChain` therefore starts from
spectral clustering.
"""

import math
from copy import copy
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, new_stream, uniform
from linktopics.base.kmeans import best_kmeans_run
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.subspace import (
    SpectralSettings,
    adjacency_embedding,
    shared_neighbour_embedding,
)
from linktopics.base.threads import Map, serial_map
from linktopics.communities.block_model import (
    BlockCounts,
    BlockPrior,
    Graph,
    Partition,
    build_graph,
    count_blocks,
    density_matched_prior,
    log_joint,
)
from linktopics.communities.merging import merge_best

# The share of proposals that ignore the links, so that every block can be reached.
_UNIFORM_PROPOSALS = 0.1
# Shards are large, so that few of a document's neighbours have moved unseen within a sweep.
_DOCUMENTS_PER_SHARD, _MAX_SHARDS = 20_000, 16
_START_SWEEPS, _GREEDY_SWEEPS = 4, 8  # Most documents that will move do so in the first few.
_SAMPLING_STREAM, _START_STREAM, _GREEDY_STREAM = 100, 101, 102

_MAX_PIECES = 200  # Weighing all merges is cubic in this.
# The low power keeps the faint groups of a dense graph, such as those that only weights show.
_SPECTRAL = SpectralSettings(dimensions=48, iterations=11, power=2)
_KMEANS_RUNS = 4


class Ties(NamedTuple):
    """The weight of one document's links with each block. Both arrays are (L,)."""

    to: IntArray  # S_w(d, l′)
    of: IntArray  # S_w(l′, d); all 0 on undirected links


class BlockChain:
    """The sampler on one graph. Its only state is the labels that it is handed.

    A large graph is cut into runs of documents that move at once, each seeing the others as they
    were when the sweep began. The cut depends on the graph alone, never on the threads.

    Parameters
    ----------
    links : (n_documents, n_documents), whole weights; symmetric unless they are `directed`.
    exposure : θ, (n_documents,).
    exact : never cut the graph, so that the chain is an exact sampler at any size.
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
        wanted = 1 if exact else min(max(n // _DOCUMENTS_PER_SHARD, 1), _MAX_SHARDS)
        n_shards = 1 << (wanted.bit_length() - 1)
        self.shards = list(pairwise(n * shard // n_shards for shard in range(n_shards + 1)))

    def start(self) -> IntArray:
        """Labels to start from: the likelier spectral clustering into too many blocks, merged down.

        k-means tends to split one community and join two others. With blocks to spare it only
        splits, and merging mends that.
        """
        n_pieces = self.n_blocks + min(self.n_blocks, max(_MAX_PIECES - self.n_blocks, 0))
        directed = self.graph.directed
        with progress.task("Finding communities", 3) as advance:
            starts = _spectral_starts(self.links, n_pieces, directed, self.seed, self.map)
            advance(1)
            starts = [self._burn_in(labels, n_pieces) for labels in starts]
            labels = max(starts, key=lambda labels: self.log_joint(labels, n_pieces))
            advance(1)
            while excess := n_pieces - self.n_blocks:
                merges = -(-excess // 3)
                counts = count_blocks(self.graph, labels, n_pieces)
                labels = merge_best(counts, self.prior, directed, merges, self.map)[labels]
                n_pieces -= merges
            return self._burn_in(labels, self.n_blocks)

    def even_start(self) -> IntArray:
        """`start`, judged by the links alone: under a prior that favours no size of block.

        The joint itself would merge most of a sparse graph into one block. No chain leaves that
        state, and one from a random start, as in Algorithm 2, does not reach it.
        """
        neutral = copy(self)
        neutral.prior = density_matched_prior(
            self.links, self.prior.a, gamma=float(self.links.shape[0])
        )
        return neutral.start()

    def _burn_in(self, labels: IntArray, n_blocks: int) -> IntArray:
        for sweep in range(_START_SWEEPS):
            labels = self._sweep(labels, n_blocks, False, _START_STREAM, n_blocks, sweep)
        return labels

    def sweep(self, labels: IntArray, number: int) -> IntArray:
        """The labels after one more sweep, whose `number` selects its random stream."""
        return self._sweep(labels, self.n_blocks, False, _SAMPLING_STREAM, number)

    def settle(self, labels: IntArray) -> IntArray:
        """Climb towards the nearest mode: a single sample misplaces documents with few links."""
        for sweep in range(_GREEDY_SWEEPS):
            labels = self._sweep(labels, self.n_blocks, True, _GREEDY_STREAM, sweep)
        return labels

    def partition(self, labels: IntArray, n_blocks: int) -> Partition:
        """The blocks with their counts, as a model stores them."""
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


def _spectral_starts(
    links: Sparse, n_blocks: int, directed: bool, seed: int, map_: Map
) -> list[IntArray]:
    """Two spectral clusterings: for links that run within blocks, and for any other pattern."""
    if n_blocks == 1 or links.nnz == 0:
        return [np.zeros(links.shape[0], np.int32)]
    damped = links.astype(np.float32).log1p()  # One heavy link must not become a block.
    settings = _SPECTRAL._replace(dimensions=min(n_blocks, _SPECTRAL.dimensions))
    embeddings = (
        adjacency_embedding(damped, settings, seed, map_),
        shared_neighbour_embedding(damped, directed, settings, seed, map_),
    )
    rng, n_groups = np.random.default_rng(seed), min(n_blocks, links.shape[0])
    return [best_kmeans_run(points, n_groups, _KMEANS_RUNS, rng, map_) for points in embeddings]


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
    """One Metropolis-Hastings step for each document from `first` up to `stop`.

    `labels` and `counts` change in place. A `greedy` sweep takes only moves that raise the joint.
    """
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
            backward = _proposal_probability(counts, ties, total, graph.directed, old)
            forward = _proposal_probability(counts, ties, total, graph.directed, new)
            if gain > (0.0 if greedy else math.log(uniform(stream) * forward / backward)):
                labels[document] = new
        shift_document(counts, ties, graph.directed, theta, labels[document], 1)


@kernel(allocates=False)
def gather_ties(graph: Graph, labels: IntArray, document: int, ties: Ties) -> int:
    """Fill `ties` with one document's link weights by block, and return their total."""
    total = _gather(graph.outgoing, labels, document, ties.to)
    return total + _gather(graph.incoming, labels, document, ties.of)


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
    """log P(y_d = block | the rest), up to a constant: eq 13, or eq 22 for directed links.

    `counts` leave the document out, `ties` are its links, and `theta` is its θ.
    """
    own = counts.exposure[block]
    ways = 2 if directed else 1
    total = math.log(counts.size[block] + prior.gamma)
    for other in range(len(counts.size)):
        weight, to, of = counts.weight[block, other] + prior.a, ties.to[other], ties.of[other]
        if other == block:
            pairs = ways * max(own**2 - counts.square[block], 0.0) / 2 + prior.b
            added = ways * theta * own
            total += _log_tie_factor(weight, to + of, pairs + added)
        else:
            pairs, added = own * counts.exposure[other] + prior.b, theta * counts.exposure[other]
            total += _log_tie_factor(weight, to, pairs + added)
            if directed:
                returning = counts.weight[other, block] + prior.a
                total += _log_tie_factor(returning, of, pairs + added)
                weight += returning
        total -= weight * math.log((pairs + added) / pairs)
    return total


@kernel(inline=True)
def _gather(edges: SparseRows, labels: IntArray, document: int, weights: IntArray) -> int:
    for block in range(len(weights)):
        weights[block] = 0
    total = 0
    for edge in range(edges.starts[document], edges.starts[document + 1]):
        weights[labels[edges.columns[edge]]] += edges.values[edge]
        total += edges.values[edge]
    return total


@kernel(inline=True)
def _log_tie_factor(weight: float, tie: int, pairs: float) -> float:
    """The factors of eq 13 that only a block with links to the document has."""
    if tie == 0:
        return 0.0
    if tie == 1:
        return math.log(weight / pairs)
    return math.lgamma(weight + tie) - math.lgamma(weight) - tie * math.log(pairs)


@kernel(inline=True)
def _half_edges(counts: BlockCounts, directed: bool, block: int, other: int) -> int:
    """The weight of those in `block` that lead to `other`. They sum to the block's volume."""
    both = directed or block == other
    return counts.weight[block, other] + (counts.weight[other, block] if both else 0)


@kernel(inline=True)
def _propose(counts: BlockCounts, ties: Ties, total: int, directed: bool, stream: Stream) -> int:
    """Follow one of the document's links to a block, then one of that block's links."""
    n_blocks = len(counts.size)
    if total == 0 or uniform(stream) < _UNIFORM_PROPOSALS:
        return below(stream, n_blocks)
    via, left = -1, below(stream, total)
    while left >= 0:
        via += 1
        left -= ties.to[via] + ties.of[via]
    left = below(stream, counts.volume[via] + 1)
    for block in range(n_blocks):
        left -= _half_edges(counts, directed, via, block)
        if left < 0:
            return block
    return via


@kernel(inline=True)
def _proposal_probability(
    counts: BlockCounts, ties: Ties, total: int, directed: bool, block: int
) -> float:
    """The probability that `_propose` returns `block`."""
    n_blocks = len(counts.size)
    if total == 0:
        return 1.0 / n_blocks
    probability = 0.0
    for via in range(n_blocks):
        tie = ties.to[via] + ties.of[via]
        if tie:
            ends = _half_edges(counts, directed, via, block) + (via == block)
            probability += tie * ends / (counts.volume[via] + 1.0)
    return _UNIFORM_PROPOSALS / n_blocks + (1.0 - _UNIFORM_PROPOSALS) * probability / total
