"""What runs on a cluster's workers.

The tasks are pure: each returns its new state as a value that stays on the worker. Dask may
therefore spill, copy or repeat any of them.
"""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.lanes import aligned_zeros
from linktopics.links.fitting.runners.shards import Shard, SweepInputs, sweep_shard
from linktopics.links.topics.state import Neighbours


class CellChanges(NamedTuple):
    """The cells of a table of counts that changed, and by how much."""

    cells: IntArray
    steps: IntArray

    @classmethod
    def between(cls, before: IntArray, after: IntArray) -> "CellChanges":
        cells = np.flatnonzero(before.ravel() != after.ravel())
        steps = after.ravel()[cells].astype(np.int32) - before.ravel()[cells]
        return cls(cells, steps).compact()

    def compact(self) -> "CellChanges":
        """In the narrowest types, since these are what crosses the network."""
        largest = int(np.abs(self.steps.astype(np.int64)).max(initial=0))
        return CellChanges(
            self.cells.astype(np.min_scalar_type(self.cells.max(initial=0))),
            self.steps.astype(np.min_scalar_type(-largest - 1)),
        )

    def add_to(self, table: IntArray) -> None:
        table.ravel()[self.cells] += self.steps.astype(table.dtype)

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes + self.steps.nbytes


class Replica(NamedTuple):
    """A worker's view of everything outside its shards, as of the last sweep."""

    word_topic: IntArray
    boundary: IntArray  # N_dk of the documents that its shards link to


class Resident(NamedTuple):
    """The part of a shard that a sweep changes."""

    topics: IntArray
    doc_topic: IntArray


class ShardReport(NamedTuple):
    words: CellChanges
    documents: CellChanges


def advance_replica(replica: Replica, words: CellChanges, documents: CellChanges) -> Replica:
    advanced = Replica(*map(_aligned_copy, replica))
    words.add_to(advanced.word_topic)
    documents.add_to(advanced.boundary)
    return advanced


def sweep_resident(
    shard: Shard,
    resident: Resident,
    replica: Replica,
    offsets: FloatArray,
    totals: IntArray,
    orders: SweepInputs,
) -> tuple[Resident, ShardReport]:
    """`shard.ends` numbers the boundary's documents from 0, and its own after them."""
    swept = Resident(*map(_aligned_copy, resident))
    word_topic = _aligned_copy(replica.word_topic)
    starts, other, weight, _ = shard.ends
    neighbours = Neighbours(starts, other, weight, offsets, len(replica.boundary), replica.boundary)
    shard = shard._replace(tokens=shard.tokens._replace(topics=swept.topics))
    sweep_shard(shard, orders, swept.doc_topic, word_topic, totals.copy(), neighbours)
    words = CellChanges.between(replica.word_topic, word_topic)
    return swept, ShardReport(words, CellChanges.between(resident.doc_topic, swept.doc_topic))


def _aligned_copy(array: IntArray) -> IntArray:
    copy = aligned_zeros(array.shape, array.dtype)
    copy[:] = array
    return copy
