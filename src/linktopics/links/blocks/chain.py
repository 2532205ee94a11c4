"""Running the block sampler over a whole graph."""

from copy import copy
from itertools import pairwise

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.threads import Map, serial_map
from linktopics.links.blocks.counts import (
    BlockCounts,
    BlockPrior,
    build_graph,
    count_blocks,
    log_joint,
    matched_prior,
)
from linktopics.links.blocks.merging import merge_best
from linktopics.links.blocks.partition import Partition
from linktopics.links.blocks.sampler import sweep_blocks
from linktopics.links.blocks.start import starting_partitions

_DOCUMENTS_PER_SHARD = 20_000
_MOST_SHARDS = 16
_MOST_PIECES = 200  # Weighing all merges is cubic in this.
_TRIAL_SWEEPS = 4
_SETTLING_SWEEPS = 8
_SAMPLING, _TRIAL, _SETTLING = 100, 101, 102  # Names of random streams.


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
