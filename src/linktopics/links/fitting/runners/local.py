"""Running shards on this machine's threads."""

from itertools import pairwise

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.base.lanes import aligned_zeros
from linktopics.base.threads import Map
from linktopics.links.fitting.runners.shards import Shard, SweepInputs, orders_for, sweep_shard
from linktopics.links.fitting.state import State
from linktopics.links.topics.state import Neighbours


class LocalRunner:
    """Shards run in waves of one for each thread, each on that thread's copy of N_kv.

    The changes are whole numbers, so their sum does not depend on how the waves fall.
    """

    def __init__(self, map_: Map, n_threads: int) -> None:
        self.map, self.n_threads = map_, n_threads

    def attach(self, state: State, shards: list[Shard]) -> None:
        self.counts, self.shards = state.counts, shards
        doc_topic, word_topic, _ = state.counts
        self.offsets = [np.zeros(len(shard.ends.pair), np.float32) for shard in shards]
        self.frozen_documents = doc_topic
        if len(shards) > 1:
            if any(map(len, self.offsets)):
                self.frozen_documents = aligned_zeros(doc_topic.shape, doc_topic.dtype)
            n_copies = min(self.n_threads, len(shards))
            self.copies = aligned_zeros((n_copies, *word_topic.shape), np.int32)
            self.copies[:] = word_topic
            self.changes = aligned_zeros(word_topic.shape, np.int32)

    def set_offsets(self, offsets: FloatArray) -> None:
        self.offsets = self.map(lambda shard: offsets[shard.ends.pair], self.shards)

    def sweep(self, orders: SweepInputs) -> None:
        doc_topic, word_topic, totals = self.counts
        if len(self.shards) == 1:
            self._run(0, orders, word_topic, totals)
            return
        if self.frozen_documents is not doc_topic:
            self.map(self._freeze, self.shards)
        before = totals.copy()

        def run(number: int) -> IntArray:
            own = before.copy()
            self._run(number, orders, self.copies[number % len(self.copies)], own)
            return own - before

        for first in range(0, len(self.shards), len(self.copies)):
            wave = range(first, min(first + len(self.copies), len(self.shards)))
            totals += sum(self.map(run, wave))
            self._merge(last=wave.stop == len(self.shards))

    def collect(self) -> None:
        """The shards' topics are views of the state's, so there is nothing to fetch."""

    def _freeze(self, shard: Shard) -> None:
        rows = slice(shard.first, shard.stop)
        self.frozen_documents[rows] = self.counts.doc_topic[rows]

    def _run(
        self, number: int, orders: SweepInputs, word_topic: IntArray, totals: IntArray
    ) -> None:
        shard = self.shards[number]
        starts, other, weight, _ = shard.ends
        offsets, own = self.offsets[number], self.counts.doc_topic[shard.first : shard.stop]
        neighbours = Neighbours(starts, other, weight, offsets, shard.first, self.frozen_documents)
        sweep_shard(shard, orders_for(shard, orders), own, word_topic, totals, neighbours)

    def _merge(self, last: bool) -> None:
        table, changes = self.counts.word_topic.ravel(), self.changes.ravel()
        copies = self.copies.reshape(len(self.copies), -1)
        spans = pairwise(len(table) * part // self.n_threads for part in range(self.n_threads + 1))
        self.map(lambda span: _merge(table, changes, copies, *span, last), spans)


@kernel(allocates=False)
def _merge(
    table: IntArray, changes: IntArray, copies: IntArray, first: int, stop: int, last: bool
) -> None:
    """Move what the copies gained into `changes`, and after the last wave on into the table."""
    # In pieces that stay in the cache between the passes.
    for start in range(first, stop, 2048):
        span = slice(start, min(start + 2048, stop))
        counts, gained = table[span], changes[span]
        for copy in range(len(copies)):
            own = copies[copy][span]
            for cell in range(len(counts)):
                gained[cell] += own[cell] - counts[cell]
        if last:
            for cell in range(len(counts)):
                counts[cell] += gained[cell]
                gained[cell] = 0
        for copy in range(len(copies)):
            own = copies[copy][span]
            for cell in range(len(counts)):
                own[cell] = counts[cell]
