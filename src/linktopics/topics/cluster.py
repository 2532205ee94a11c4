"""Sweeping shards on a Dask cluster.

Each worker keeps its shards' tokens, and a replica of the client's two tables: N_kv, and N_dk of
the documents that the client holds, called the *mirror*. A shard's links lead to its own documents
or into the mirror. After a sweep only the counts that changed travel: they are added up on the
workers, and the sum goes to every replica and to the client.

`ClusterRunner` takes its shards from the client, whose mirror is then the whole collection. In
`partitioned.partitioned_chain` the shards never leave the workers, and the mirror is a sample.
"""

from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
from distributed import Future

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import warn
from linktopics.base.lanes import aligned_zeros
from linktopics.topics.dask_workers import Workers
from linktopics.topics.shards import Shard, SweepInputs, shard_inputs, sweep_shard
from linktopics.topics.state import Counts, State, add_by_label
from linktopics.topics.sweep import Neighbours


class CellChanges(NamedTuple):
    """The cells of a table of counts that changed, as flat indices, and by how much."""

    size: int  # of the table
    cells: IntArray
    steps: IntArray

    @classmethod
    def of(cls, size: int, cells: IntArray, steps: IntArray) -> Self:
        """In the narrowest integer types, since they cross the network."""
        largest = max(int(steps.max(initial=0)), -int(steps.min(initial=0)))
        narrow = steps.astype(np.min_scalar_type(-largest - 1))
        return cls(size, cells.astype(np.min_scalar_type(size)), narrow)

    @classmethod
    def between(cls, before: IntArray, after: IntArray) -> Self:
        cells = np.flatnonzero(before.ravel() != after.ravel())
        return cls.of(after.size, cells, after.take(cells).astype(np.int64) - before.take(cells))

    @classmethod
    def total(cls, *parts: "CellChanges") -> Self:
        sums = np.zeros(parts[0].size, np.int32)
        for part in parts:
            part.add_to(sums)
        cells = np.flatnonzero(sums != 0)
        return cls.of(sums.size, cells, sums[cells])

    def add_to(self, table: IntArray) -> None:
        np.add.at(table.ravel(), self.cells, self.steps.astype(table.dtype))


class CountChanges(NamedTuple):
    """What some shards changed in N_kv, in the mirror, and in each block's topics."""

    words: CellChanges
    mirror: CellChanges
    blocks: IntArray  # shape (L, padded K), or no rows where the client counts them itself
    totals: IntArray

    @classmethod
    def total(cls, *parts: "CountChanges") -> Self:
        words, mirror, blocks, totals = zip(*parts, strict=True)
        tables = CellChanges.total(*words), CellChanges.total(*mirror)
        return cls(*tables, np.sum(blocks, axis=0), np.sum(totals, axis=0))

    def add_to(self, counts: Counts) -> None:
        self.words.add_to(counts.word_topic)
        self.mirror.add_to(counts.doc_topic)
        counts.totals[:] += self.totals

    @property
    def nbytes(self) -> int:
        return sum(one.nbytes for one in (*self.words[1:], *self.mirror[1:], *self[2:]))


class HeldShard(NamedTuple):
    """The part of a shard that no sweep changes."""

    shard: Shard  # without topics. Its ends number the mirror's documents first, and then its own.
    mirror_rows: IntArray  # of its documents; -1 for one that the client lacks
    labels: IntArray | None = None  # their blocks, where the client does not send them
    n_blocks: int = 0


class ShardState(NamedTuple):
    """The part of a shard that a sweep changes."""

    topics: IntArray
    doc_topic: IntArray


class ClusterRunner:
    """A `Runner` that gives exactly the model of `LocalRunner`, on any number of workers.

    Attributes
    ----------
    homes, held, states, offsets : for each shard, its worker's address, and the futures of its
        `HeldShard`, its `ShardState`, and R without its topic term.
    traffic : for each sweep, the bytes of the changes that one worker or the client receives.
    """

    def __init__(self, client: Any) -> None:
        self.workers = Workers(client)
        self.traffic: list[int] = []
        self.homes: list[str] = []
        self.held: list[Future] = []
        self.states: list[Future] = []
        self.offsets: list[Future] = []

    def attach(self, state: State, shards: list[Shard]) -> None:
        """Note the chain. It is sent with the first sweep, where a lost worker is expected."""
        self.state, self.shards = state, shards
        self.replicas: dict[str, Future] = {}
        self.unsent: FloatArray | None = None

    def set_offsets(self, offsets: FloatArray) -> None:
        self.unsent = offsets

    def sweep(self, inputs: SweepInputs) -> None:
        with self.workers.translating_errors():
            send = self.workers.send
            if not self.replicas:
                self._send_shards()
            at_home = list(zip(self.shards, self.homes, strict=True))
            if (offsets := self.unsent) is not None:
                self.offsets = [send(offsets[shard.ends.pair], on) for shard, on in at_home]
                self.unsent = None
            self.sweep_held([send(shard_inputs(shard, inputs), on) for shard, on in at_home])

    def collect(self) -> None:
        with self.workers.translating_errors():
            topics = self.workers.gather(self.at_home(attrgetter("topics"), self.states))
        for shard, own in zip(self.shards, topics, strict=True):
            shard.tokens.topics[:] = own

    def share_out(self, sizes: IntArray) -> None:
        """Give each shard a home among the workers that are there now, the largest first."""
        loads = dict.fromkeys(self.workers.reserve(len(sizes)), 0)
        self.homes = [""] * len(sizes)
        for number in np.argsort(-sizes, kind="stable"):
            self.homes[number] = home = min(loads, key=loads.__getitem__)
            loads[home] += sizes[number] + 1

    def at_home(self, function: Any, *columns: Any) -> list[Future]:
        """As `Workers.each`, with a task for each shard on its own worker."""
        return self.workers.each(function, *columns, on=self.homes)

    def field(self, tuples: list[Future], place: int) -> list[Future]:
        return self.at_home(itemgetter(place), tuples)

    def close(self) -> None:
        """Let the workers forget the shards."""
        self.held, self.states, self.offsets, self.replicas = [], [], [], {}

    def total(self, changes: list[Future]) -> Future:
        """The sum of each shard's `CountChanges`. Every worker first adds up its own."""
        reduce, pairs = self.workers.reduce, list(zip(self.homes, changes, strict=True))
        by_home = [
            reduce(CountChanges.total, [one for own, one in pairs if own == home], home)
            for home in dict.fromkeys(self.homes)
        ]
        return reduce(CountChanges.total, by_home)

    def sweep_held(self, inputs: list[Future]) -> CountChanges:
        """Sweep each shard with its `SweepInputs`, and update every copy of the counts."""
        workers = self.workers
        self.replicas = self.replicas or {
            home: workers.send(_aligned_copies(self.state.counts), home) for home in set(self.homes)
        }
        replicas = [self.replicas[home] for home in self.homes]
        swept = self.at_home(_sweep, self.held, self.states, self.offsets, replicas, inputs)
        self.states = self.field(swept, 0)
        total = self.total(self.field(swept, 1))
        del swept, replicas  # A future that is kept holds its value in the worker's memory.
        self.replicas = {
            home: workers.submit(_advanced, replica, total, on=home)
            for home, replica in self.replicas.items()
        }
        changes: CountChanges = workers.fetch(total)
        changes.add_to(self.state.counts)
        self.traffic.append(changes.nbytes)
        return changes

    def _send_shards(self) -> None:
        if len(self.shards) == 1:
            warn("this fit is swept in one piece, so it uses one worker. Threads would be faster.")
        self.share_out(np.array([len(shard.tokens.words) for shard in self.shards]))
        send, doc_topic = self.workers.send, self.state.counts.doc_topic
        self.held, self.states, self.offsets = [], [], []
        for shard, home in zip(self.shards, self.homes, strict=True):
            first, stop, tokens, ends = shard
            is_own, nothing = (first <= ends.other) & (ends.other < stop), np.zeros(0, np.int32)
            other = np.where(is_own, ends.other - first + len(doc_topic), ends.other)
            ends = ends._replace(other=other, pair=nothing)
            bare = Shard(first, stop, tokens._replace(topics=nothing), ends)
            self.held.append(send(HeldShard(bare, np.arange(first, stop)), home))
            own = ShardState(tokens.topics.copy(), doc_topic[first:stop].copy())
            self.states.append(send(own, home))
            self.offsets.append(send(np.zeros(len(other), np.float32), home))


def count_changes(held: HeldShard, before: Counts, after: Counts, n_mirrored: int) -> CountChanges:
    """The difference of two tables of one shard, whose `doc_topic` has only its own documents."""
    is_mirrored, width = held.mirror_rows >= 0, after.doc_topic.shape[1]
    own = CellChanges.between(before.doc_topic[is_mirrored], after.doc_topic[is_mirrored])
    rows, topics = np.divmod(own.cells.astype(np.int64), width)
    cells = held.mirror_rows[is_mirrored][rows] * width + topics
    blocks = np.zeros((2, held.n_blocks, width), np.int64)
    if held.labels is not None and held.n_blocks:
        add_by_label(before.doc_topic, held.labels, blocks[0])
        add_by_label(after.doc_topic, held.labels, blocks[1])
    return CountChanges(
        CellChanges.between(before.word_topic, after.word_topic),
        CellChanges.of(n_mirrored * width, cells, own.steps),
        blocks[1] - blocks[0],
        after.totals - before.totals,
    )


def _sweep(
    held: HeldShard, state: ShardState, offsets: FloatArray, replica: Counts, inputs: SweepInputs
) -> tuple[ShardState, CountChanges]:
    """Sweep a copy of a shard's state, and return it with what changed."""
    mirror, shard = replica.doc_topic, held.shard
    before = replica._replace(doc_topic=state.doc_topic)
    after, topics = _aligned_copies(before), state.topics.copy()
    if held.labels is not None:
        inputs = inputs._replace(prior=inputs.prior._replace(labels=held.labels))
    neighbours = Neighbours(*shard.ends[:3], offsets, len(mirror), mirror)
    shard = shard._replace(tokens=shard.tokens._replace(topics=topics))
    sweep_shard(shard, inputs, *after, neighbours)
    return ShardState(topics, after.doc_topic), count_changes(held, before, after, len(mirror))


def _advanced(replica: Counts, changes: CountChanges) -> Counts:
    advanced = _aligned_copies(replica)
    changes.add_to(advanced)
    return advanced


def _aligned_copies(counts: Counts) -> Counts:
    copies = Counts(*(aligned_zeros(table.shape, table.dtype) for table in counts))
    for copy, table in zip(copies, counts, strict=True):
        copy[:] = table
    return copies
