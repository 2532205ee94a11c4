"""Sweeping a large corpus in parallel, as shards of consecutive documents.

This is approximate distributed LDA (Newman, Asuncion, Smyth and Welling 2009). A shard sees its own
moves at once, and the other shards' at the end of the sweep. One shard is the exact sampler.

The cut depends on the data and the number of topics, never on who runs the shards, so any number of
threads or workers gives the same model. A `Runner` runs them: `LocalRunner` on this machine's
threads, and `cluster.ClusterRunner` on Dask. `check_fits` refuses a fit whose tables, with the
shards' copies, would not fit in memory.
"""

from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.base.kernel import kernel, new_stream
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.base.resources import check_memory
from linktopics.base.threads import Map
from linktopics.topics.link_score import Adjacency
from linktopics.topics.priors import DocumentPrior
from linktopics.topics.settings import Settings
from linktopics.topics.state import State, StreamId, Tokens
from linktopics.topics.sweep import LinkFactor, Neighbours, WordTopicCounts, sweep_topics

MAX_TOKENS = 2**31 - 1  # N_kv has 32-bit counts.
# A shorter shard would spend more on merging its counts than it gains, and more shards would only
# make each one's counts staler.
_MIN_SHARD_TOKENS = 400_000
_MAX_SHARDS = 64
# A link end costs a sweep about as much as this many tokens.
_END_COST = 1.5
# The merge works on this many cells at a time, which stay in the cache between its passes.
_CELLS_PER_MERGE = 2048
# After this many lost workers without progress, the fit itself is probably what kills them.
_MAX_LOSSES_IN_A_ROW = 5


class Shard(NamedTuple):
    """The documents from `first` up to `stop`, with their tokens and links."""

    first: int
    stop: int
    tokens: Tokens
    ends: Adjacency


class SweepInputs(NamedTuple):
    """What every shard needs to know for one sweep."""

    prior: DocumentPrior
    factor: LinkFactor
    beta: float
    seed: int
    sweep: int


class Runner(Protocol):
    """Sweeps the shards of a chain, on this machine's threads or on a cluster."""

    def attach(self, state: State, shards: list[Shard]) -> None:
        """Take up a chain, new or restored."""

    def set_offsets(self, offsets: FloatArray) -> None:
        """Take the terms of R that do not depend on the topics, one for each pair."""

    def sweep(self, inputs: SweepInputs) -> None:
        """Sweep every shard, and bring the state's counts up to date."""

    def collect(self) -> None:
        """Bring the state's tokens up to date."""


class WorkerLostError(Exception):
    """A runner lost a worker and the data on it, which must be sent again."""


class ClusterLostError(LinkTopicsError):
    """The cluster cannot finish this fit."""


def check_losses(in_a_row: int) -> None:
    """Give up on a cluster that keeps losing workers."""
    if in_a_row > _MAX_LOSSES_IN_A_ROW:
        raise ClusterLostError(
            f"the cluster lost a worker {in_a_row} times without the fit getting further. "
            "Check the workers' logs and memory."
        )


def shard_count(n_tokens: int, table_size: int) -> int:
    """How many shards to cut: a power of two.

    Each is long enough to pay for its own copy of N_kv, which has `table_size` cells.
    """
    if n_tokens < 2 * _MIN_SHARD_TOKENS:
        return 1
    wanted = min(max(n_tokens // max(_MIN_SHARD_TOKENS, table_size // 2), 2), _MAX_SHARDS)
    return 1 << (wanted.bit_length() - 1)


def cut_shards(tokens: Tokens, ends: Adjacency, n_shards: int) -> list[Shard]:
    """Cut the documents into at most `n_shards` shards of about equal work."""
    work = tokens.starts + _END_COST * ends.starts
    inner = np.searchsorted(work, work[-1] * np.arange(1, n_shards) / n_shards)
    cuts = np.unique([0, *inner, len(work) - 1]).tolist()
    return [Shard(a, b, tokens.of(a, b), ends.of(a, b)) for a, b in pairwise(cuts)]


def shard_inputs(shard: Shard, inputs: SweepInputs) -> SweepInputs:
    """The inputs with the block labels of one shard's documents only."""
    labels = inputs.prior.labels[shard.first : shard.stop]
    return inputs._replace(prior=inputs.prior._replace(labels=labels))


def sweep_shard(
    shard: Shard,
    inputs: SweepInputs,
    doc_topic: IntArray,
    word_topic: IntArray,
    totals: IntArray,
    neighbours: Neighbours,
) -> None:
    """Sweep one shard in place, on its own random stream.

    Parameters
    ----------
    inputs : from `shard_inputs`.
    doc_topic : N_dk of the shard's documents.
    word_topic, totals : N_kv and N_k, which no other shard may be using.
    """
    prior = inputs.prior._replace(mass=inputs.prior.mass.copy())
    words = WordTopicCounts(word_topic, totals, inputs.beta)
    stream = new_stream(inputs.seed, StreamId.TOPICS, inputs.sweep, shard.first)
    sweep_topics(shard.tokens, doc_topic, words, prior, neighbours, inputs.factor, stream)


class LocalRunner:
    """Runs the shards in waves of one per thread, each on that thread's copy of N_kv.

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

    def sweep(self, inputs: SweepInputs) -> None:
        doc_topic, word_topic, totals = self.counts
        if len(self.shards) == 1:
            self._run(0, inputs, word_topic, totals)
            return
        if self.frozen_documents is not doc_topic:
            self.map(self._freeze, self.shards)
        before = totals.copy()

        def run(number: int) -> IntArray:
            own = before.copy()
            self._run(number, inputs, self.copies[number % len(self.copies)], own)
            return own - before

        for first in range(0, len(self.shards), len(self.copies)):
            wave = range(first, min(first + len(self.copies), len(self.shards)))
            totals += sum(self.map(run, wave))
            self._merge(last=wave.stop == len(self.shards))

    def collect(self) -> None:
        """The shards' topics are views of the state's, so there is nothing to fetch."""

    def _freeze(self, shard: Shard) -> None:
        """Copy a shard's N_dk for the other shards to read during the sweep."""
        rows = slice(shard.first, shard.stop)
        self.frozen_documents[rows] = self.counts.doc_topic[rows]

    def _run(
        self, number: int, inputs: SweepInputs, word_topic: IntArray, totals: IntArray
    ) -> None:
        shard = self.shards[number]
        starts, other, weight, _ = shard.ends
        offsets, own = self.offsets[number], self.counts.doc_topic[shard.first : shard.stop]
        neighbours = Neighbours(starts, other, weight, offsets, shard.first, self.frozen_documents)
        sweep_shard(shard, shard_inputs(shard, inputs), own, word_topic, totals, neighbours)

    def _merge(self, last: bool) -> None:
        table, changes = self.counts.word_topic.ravel(), self.changes.ravel()
        copies = self.copies.reshape(len(self.copies), -1)
        spans = pairwise(len(table) * part // self.n_threads for part in range(self.n_threads + 1))
        self.map(lambda span: _merge(table, changes, copies, *span, last), spans)


@kernel(allocates=False)
def _merge(
    table: IntArray, changes: IntArray, copies: IntArray, first: int, stop: int, last: bool
) -> None:
    """Add each copy's difference from `table` to `changes`, and reset the copies.

    After the `last` wave the changes go into the table. All arrays are flattened, and only the
    cells from `first` up to `stop` are touched.
    """
    for start in range(first, stop, _CELLS_PER_MERGE):
        span = slice(start, min(start + _CELLS_PER_MERGE, stop))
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


def check_fits(counts: Sparse, links: Sparse, settings: Settings, n_threads: int) -> None:
    """Refuse, before it starts, a fit with too many tokens or too little memory."""
    n_tokens = int(counts.data.sum(dtype="int64"))
    if n_tokens > MAX_TOKENS:
        raise LinkTopicsError(
            f"the documents hold {n_tokens:,} tokens, and the limit is {MAX_TOKENS:,}. "
            "Fit a sample of them, or prune the commonest words."
        )
    needed = _estimate_bytes(counts, links, settings, n_threads)
    check_memory(needed, "this fit", "Use fewer topics, threads, words or documents.")


def _estimate_bytes(counts: Sparse, links: Sparse, settings: Settings, n_threads: int) -> int:
    """The memory that a fit adds to its input, at its peak."""
    (n, n_words), width = counts.shape, padded(settings.n_topics)
    n_tokens = int(counts.data.sum(dtype="int64"))
    literal = settings.form == "literal"
    n_shards = 1 if settings.exact or literal else shard_count(n_tokens, n_words * width)
    copies = min(n_threads, n_shards) + 1 if n_shards > 1 else 0
    pairs = links.nnz * (1 + settings.negative_ratio) if settings.variant.loss else 0
    parts = (
        6 * n_tokens + 4 * counts.nnz,  # words, topics and word vectors
        8 * n * width,  # N_dk, its frozen copy and its average
        4 * n_words * width * (2 + copies),  # N_kv, its average and the threads' copies
        51 * pairs + 16 * links.nnz,
        16 * min(n_tokens, n * width),  # the sparse result
    )
    chain = sum(parts) + (pairs * _bytes_per_pair(counts, settings) if literal else 0)
    # The search for communities is over before the chain starts: its views, vectors and messages.
    search = 900 * n + 8 * counts.nnz + 100 * links.nnz if settings.finds_communities else 0
    return int(max(chain, search))


def _bytes_per_pair(counts: Sparse, settings: Settings) -> float:
    """The memory of the literal form's regression, which uses every pair and not a sample."""
    with_word = np.bincount(counts.indices) / counts.shape[0]
    # Linked documents share about twice as many words as two taken at random.
    shared_words = 2 * float(with_word @ with_word) * settings.variant.lexical
    return 36 * (settings.n_topics + shared_words)
