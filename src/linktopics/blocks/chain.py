"""Running the block sampler over a whole graph."""

from itertools import pairwise

import numpy as np

from linktopics import progress
from linktopics.arrays import IntArray, Sparse
from linktopics.blocks.counts import BlockCounts, BlockPrior, build_graph, count_blocks, log_joint
from linktopics.blocks.sampler import sweep_blocks
from linktopics.blocks.start import starting_partitions
from linktopics.kernel import new_stream
from linktopics.threads import Map, serial_map

_DOCUMENTS_PER_SHARD = 20_000
_MOST_SHARDS = 16
_TRIAL_SWEEPS = 8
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
        seed: int,
        exact: bool = False,
        map_: Map = serial_map,
    ) -> None:
        self.links, self.n_blocks, self.prior, self.seed = links, n_blocks, prior, seed
        self.graph, self.map = build_graph(links, directed), map_
        n = links.shape[0]
        wanted = 1 if exact else min(max(n // _DOCUMENTS_PER_SHARD, 1), _MOST_SHARDS)
        n_shards = 1 << (wanted.bit_length() - 1)
        self.shards = list(pairwise(n * shard // n_shards for shard in range(n_shards + 1)))

    def start(self) -> IntArray:
        """The spectral start that has the higher joint after a few sweeps."""
        with progress.task("Finding communities", 3) as advance:
            directed = self.graph.directed
            trials = starting_partitions(self.links, self.n_blocks, directed, self.seed, self.map)
            for number, labels in enumerate(trials):
                advance(1)
                for sweep in range(_TRIAL_SWEEPS):
                    labels = self._sweep(labels, False, _TRIAL, sweep)
                trials[number] = labels
        return max(trials, key=self.log_joint)

    def sweep(self, labels: IntArray, number: int) -> IntArray:
        return self._sweep(labels, False, _SAMPLING, number)

    def settle(self, labels: IntArray) -> IntArray:
        """Climb towards the nearest mode: a single sample misplaces documents with few links."""
        for sweep in range(_SETTLING_SWEEPS):
            labels = self._sweep(labels, True, _SETTLING, sweep)
        return labels

    def log_joint(self, labels: IntArray) -> float:
        counts = count_blocks(self.graph, labels, self.n_blocks)
        return log_joint(counts, self.prior, self.graph.directed)

    def _sweep(self, labels: IntArray, greedy: bool, *path: int) -> IntArray:
        counts = count_blocks(self.graph, labels, self.n_blocks)

        def move(shard: tuple[int, int]) -> IntArray:
            first, stop = shard
            own, own_counts = labels.copy(), BlockCounts(*(table.copy() for table in counts))
            stream = new_stream(self.seed, *path, first)
            sweep_blocks(self.graph, own, own_counts, self.prior, first, stop, greedy, stream)
            return own[first:stop].copy()

        return np.concatenate(self.map(move, self.shards))
