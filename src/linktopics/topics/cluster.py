"""Sweeping shards on a Dask cluster.

Each worker keeps its shards' tokens, a replica of N_kv, and N_dk of its boundary: the documents of
other shards that its own link to. After a sweep only the counts that changed travel, first to the
client, which adds them up, and from there to the workers that need them.

The tasks are pure: each returns its new state as a value that stays on the worker. Dask may
therefore spill, copy or repeat any of them.
"""

from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import warn
from linktopics.base.lanes import aligned_zeros
from linktopics.topics.dask_workers import Workers
from linktopics.topics.shards import Shard, SweepInputs, shard_inputs, sweep_shard
from linktopics.topics.state import State
from linktopics.topics.sweep import Neighbours


class CellChanges(NamedTuple):
    """The cells of a table of counts that changed, as flat indices, and by how much."""

    cells: IntArray
    steps: IntArray

    @classmethod
    def between(cls, before: IntArray, after: IntArray) -> "CellChanges":
        cells = np.flatnonzero(before.ravel() != after.ravel())
        steps = after.ravel()[cells].astype(np.int32) - before.ravel()[cells]
        return cls(cells, steps).compact()

    def compact(self) -> "CellChanges":
        """The same changes in the narrowest integer types, since they cross the network."""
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


class ShardState(NamedTuple):
    """The part of a shard that a sweep changes."""

    topics: IntArray
    doc_topic: IntArray


class ShardReport(NamedTuple):
    """What one sweep of a shard changed in N_kv and in its own N_dk."""

    words: CellChanges
    documents: CellChanges


@dataclass(eq=False)
class _Host:
    """One worker, and the futures of what it holds. Each list has one item per shard."""

    address: str
    shards: list[Shard]
    boundary_rows: IntArray  # each document's row in its boundary, or -1 if it needs none
    replica: Any = None
    constant: list[Any] = field(default_factory=list)  # the words and links
    states: list[Any] = field(default_factory=list)  # each a `ShardState`
    offsets: list[Any] = field(default_factory=list)  # R without its topic term


class ClusterRunner:
    """A `Runner` that gives exactly the model of `LocalRunner`, on any number of workers."""

    def __init__(self, client: Any) -> None:
        self.workers = Workers(client)
        self.traffic: list[int] = []  # bytes of count changes sent, either way, in each sweep

    def attach(self, state: State, shards: list[Shard]) -> None:
        """Note the chain. It is sent with the first sweep, where a lost worker is expected."""
        self.state, self.shards = state, shards
        if len(shards) == 1:
            warn("this fit is swept in one piece, so it uses one worker. Threads would be faster.")
        self.hosts: list[_Host] = []
        self.unsent: FloatArray | None = None

    def set_offsets(self, offsets: FloatArray) -> None:
        self.unsent = offsets

    def sweep(self, inputs: SweepInputs) -> None:
        with self.workers.translating_errors():
            self.hosts = self.hosts or self._distribute()
            self._send_offsets()
            reports = [report for host in self.hosts for report in self._start(host, inputs)]
            self._share(self.workers.gather(reports))

    def collect(self) -> None:
        with self.workers.translating_errors():
            for host in self.hosts:
                run = self.workers.submit
                futures = [run(host.address, attrgetter("topics"), r) for r in host.states]
                for shard, topics in zip(host.shards, self.workers.gather(futures), strict=True):
                    shard.tokens.topics[:] = topics

    def _distribute(self) -> list[_Host]:
        """Share the shards out among the workers that are there now."""
        addresses = self.workers.reserve(len(self.shards))
        groups = np.array_split(np.arange(len(self.shards)), len(addresses))
        return [
            self._load_worker(address, [self.shards[number] for number in group])
            for address, group in zip(addresses, groups, strict=True)
        ]

    def _load_worker(self, address: str, shards: list[Shard]) -> _Host:
        """Send a worker its shards and its replica."""
        doc_topic, word_topic, _ = self.state.counts
        needed = np.zeros(len(doc_topic), bool)
        for shard in shards:
            needed[shard.ends.other[~_inside(shard)]] = True
        boundary_rows = np.where(needed, np.cumsum(needed, dtype=np.int32) - 1, -1)
        host = _Host(address, shards, boundary_rows)
        send, boundary = self.workers.send, doc_topic[needed]
        host.replica = send(address, Replica(word_topic.copy(), boundary))
        for shard in shards:
            other, nothing = shard.ends.other, np.zeros(0, np.int32)
            own = other - shard.first + len(boundary)
            renumbered = np.where(_inside(shard), own, boundary_rows[other]).astype(np.int32)
            ends = shard.ends._replace(other=renumbered, pair=nothing)
            tokens = shard.tokens._replace(topics=nothing)
            host.constant.append(send(address, shard._replace(tokens=tokens, ends=ends)))
            rows = doc_topic[shard.first : shard.stop]
            host.states.append(send(address, ShardState(shard.tokens.topics.copy(), rows.copy())))
            host.offsets.append(send(address, np.zeros(len(other), np.float32)))
        return host

    def _send_offsets(self) -> None:
        if self.unsent is not None:
            for host in self.hosts:
                send = self.workers.send
                host.offsets = [send(host.address, self.unsent[s.ends.pair]) for s in host.shards]
            self.unsent = None

    def _start(self, host: _Host, inputs: SweepInputs) -> list[Any]:
        """Submit a worker's sweeps, and return the futures of their reports."""
        run, totals = self.workers.submit, self.state.counts.totals.copy()
        sent = self.workers.send_each(host.address, [shard_inputs(s, inputs) for s in host.shards])
        by_shard = zip(host.constant, host.states, host.offsets, sent, strict=True)
        results = [
            run(host.address, _sweep_on_worker, shard, state, host.replica, offsets, totals, own)
            for shard, state, offsets, own in by_shard
        ]
        host.states = [run(host.address, itemgetter(0), result) for result in results]
        return [run(host.address, itemgetter(1), result) for result in results]

    def _share(self, reports: list[ShardReport]) -> None:
        """Add the shards' changes to the client's counts, and pass them on to the replicas."""
        doc_topic, word_topic, totals = self.state.counts
        words_before, width = word_topic.copy(), doc_topic.shape[1]
        moves = []
        for shard, (words, documents) in zip(self.shards, reports, strict=True):
            words.add_to(word_topic)
            documents.add_to(doc_topic[shard.first : shard.stop])
            rows, topics = np.divmod(documents.cells.astype(np.int64), width)
            moves.append((rows + shard.first, topics, documents.steps))
        rows, topics, steps = map(np.concatenate, zip(*moves, strict=True))
        totals[:] = word_topic.sum(axis=0, dtype=np.int64)
        words = CellChanges.between(words_before, word_topic)
        traffic = sum(changes.nbytes for report in reports for changes in report)
        for host in self.hosts:
            boundary_rows = host.boundary_rows[rows].astype(np.int64)
            needed = boundary_rows >= 0
            documents = CellChanges(
                boundary_rows[needed] * width + topics[needed], steps[needed]
            ).compact()
            sent = self.workers.send_each(host.address, [words, documents])
            host.replica = self.workers.submit(host.address, _advance_replica, host.replica, *sent)
            traffic += words.nbytes + documents.nbytes
        self.traffic.append(traffic)


def _sweep_on_worker(
    shard: Shard,
    state: ShardState,
    replica: Replica,
    offsets: FloatArray,
    totals: IntArray,
    inputs: SweepInputs,
) -> tuple[ShardState, ShardReport]:
    """Sweep a copy of a shard's state, and return it with what changed.

    `shard.ends` numbers the boundary's documents from 0, and the shard's own after them.
    """
    swept = ShardState(*map(_aligned_copy, state))
    word_topic = _aligned_copy(replica.word_topic)
    starts, other, weight, _ = shard.ends
    neighbours = Neighbours(starts, other, weight, offsets, len(replica.boundary), replica.boundary)
    shard = shard._replace(tokens=shard.tokens._replace(topics=swept.topics))
    sweep_shard(shard, inputs, swept.doc_topic, word_topic, totals.copy(), neighbours)
    words = CellChanges.between(replica.word_topic, word_topic)
    return swept, ShardReport(words, CellChanges.between(state.doc_topic, swept.doc_topic))


def _advance_replica(replica: Replica, words: CellChanges, documents: CellChanges) -> Replica:
    """A copy of a worker's replica, with a sweep's changes added."""
    advanced = Replica(*map(_aligned_copy, replica))
    words.add_to(advanced.word_topic)
    documents.add_to(advanced.boundary)
    return advanced


def _aligned_copy(array: IntArray) -> IntArray:
    copy = aligned_zeros(array.shape, array.dtype)
    copy[:] = array
    return copy


def _inside(shard: Shard) -> np.ndarray:
    """Flag the shard's link ends that lead to its own documents."""
    return (shard.first <= shard.ends.other) & (shard.ends.other < shard.stop)
