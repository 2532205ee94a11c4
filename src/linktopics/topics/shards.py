"""Cutting a corpus into shards, and sweeping them on this machine's threads."""

import math
import os
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
import psutil

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.cgroups import memory_left
from linktopics.base.errors import LinkTopicsError
from linktopics.base.kernel import kernel, new_stream
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.base.threads import Map
from linktopics.topics.link_score import Ends
from linktopics.topics.settings import Settings
from linktopics.topics.state import (
    DocumentPrior,
    LinkFactor,
    Neighbours,
    Purpose,
    State,
    Tokens,
    WordTopicCounts,
)
from linktopics.topics.sweep import sweep_topics

# What can go wrong on a cluster, in terms that need no Dask.

_MOST_LOSSES_IN_A_ROW = 5


class WorkerLostError(Exception):
    """A worker took its data with it. What it held must be sent again."""


class ClusterLostError(LinkTopicsError):
    """The cluster cannot finish this fit."""


def check_losses(in_a_row: int) -> None:
    if in_a_row > _MOST_LOSSES_IN_A_ROW:
        raise ClusterLostError(
            f"the cluster lost a worker {in_a_row} times without the fit getting further. "
            "Check the workers' logs and memory."
        )


# Cutting a corpus into runs of documents that are swept at the same time.
#
# A shard sees its own moves at once, and everyone else's at the end of the sweep (Newman et al.
# 2009). The cut depends on the data and the number of topics, never on who runs the shards, so any
# number of threads or workers gives the same model. One shard is the exact sampler.

_LEAST_TOKENS = 400_000
_MOST_SHARDS = 64
# A link end costs about as much as this many tokens.
_END_COST = 1.5


class SweepInputs(NamedTuple):
    """What every shard needs to know for one sweep."""

    prior: DocumentPrior
    factor: LinkFactor
    beta: float
    seed: int
    sweep: int


class Shard(NamedTuple):
    first: int
    stop: int
    tokens: Tokens
    ends: Ends


class Runner(Protocol):
    """Who runs the shards: this machine's threads, or a cluster."""

    def attach(self, state: State, shards: list[Shard]) -> None:
        """Take up a chain."""

    def set_offsets(self, offsets: FloatArray) -> None:
        """Take the terms of R that do not depend on the topics, one for each pair."""

    def sweep(self, orders: SweepInputs) -> None:
        """Sweep every shard, and bring the state's counts up to date."""

    def collect(self) -> None:
        """Bring the state's tokens up to date."""


def shard_count(n_tokens: int, table_size: int) -> int:
    """A power of two. Each shard is long enough to pay for its copy of the word-topic table."""
    if n_tokens < 2 * _LEAST_TOKENS:
        return 1
    wanted = min(max(n_tokens // max(_LEAST_TOKENS, table_size // 2), 2), _MOST_SHARDS)
    return 1 << (wanted.bit_length() - 1)


def cut_shards(tokens: Tokens, ends: Ends, n_shards: int) -> list[Shard]:
    """Runs of documents with about equal work."""
    work = tokens.starts + _END_COST * ends.starts
    inner = np.searchsorted(work, work[-1] * np.arange(1, n_shards) / n_shards)
    cuts = np.unique([0, *inner, len(work) - 1]).tolist()
    return [Shard(a, b, tokens.of(a, b), ends.of(a, b)) for a, b in pairwise(cuts)]


def sweep_shard(
    shard: Shard,
    orders: SweepInputs,
    doc_topic: IntArray,
    word_topic: IntArray,
    totals: IntArray,
    neighbours: Neighbours,
) -> None:
    """Sweep in place. The counts are the shard's own, and `orders.prior` has its labels only."""
    prior = orders.prior._replace(mass=orders.prior.mass.copy())
    words = WordTopicCounts(word_topic, totals, orders.beta)
    stream = new_stream(orders.seed, Purpose.TOPICS, orders.sweep, shard.first)
    sweep_topics(shard.tokens, doc_topic, words, prior, neighbours, orders.factor, stream)


def orders_for(shard: Shard, orders: SweepInputs) -> SweepInputs:
    labels = orders.prior.labels[shard.first : shard.stop]
    return orders._replace(prior=orders.prior._replace(labels=labels))


# Running shards on this machine's threads.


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


# Refusing, before it starts, a fit that this machine cannot hold.

MAX_TOKENS = 2**31 - 1
_OVERRIDE = "LINKTOPICS_MEMORY_GB"


def estimate_bytes(counts: Sparse, links: Sparse, settings: Settings, n_threads: int) -> int:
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
    chain = sum(parts) + (pairs * _bytes_a_pair(counts, settings) if literal else 0)
    # The search for communities is over before the chain starts: its views, vectors and messages.
    search = 900 * n + 8 * counts.nnz + 100 * links.nnz if settings.finds_communities else 0
    return int(max(chain, search))


def _bytes_a_pair(counts: Sparse, settings: Settings) -> float:
    """Of a regression on every pair, with its copies. The other forms fit a sample of them."""
    with_word = np.bincount(counts.indices) / counts.shape[0]
    # Linked documents share about twice as many words as two taken at random.
    shared_words = 2 * float(with_word @ with_word) * settings.variant.lexical
    return 36 * (settings.n_topics + shared_words)


def check_fits(counts: Sparse, links: Sparse, settings: Settings, n_threads: int) -> None:
    n_tokens = int(counts.data.sum(dtype="int64"))
    if n_tokens > MAX_TOKENS:
        raise LinkTopicsError(
            f"the documents hold {n_tokens:,} tokens, and the limit is {MAX_TOKENS:,}. "
            "Fit a sample of them, or prune the commonest words."
        )
    needed = estimate_bytes(counts, links, settings, n_threads)
    check_memory(needed, "this fit", "Use fewer topics, threads, words or documents.")


def check_memory(needed: int, job: str, remedy: str) -> None:
    """Refuse a `job` that needs more bytes than are free."""
    if needed > (free := available_bytes()):
        raise LinkTopicsError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"free. {remedy} To try anyway, set the environment variable "
            f"{_OVERRIDE}={math.ceil(needed / 1e9)}."
        )


def available_bytes() -> float:
    """What the machine and this process's control groups have free, or what the user says."""
    if not (stated := os.environ.get(_OVERRIDE)):
        return min(psutil.virtual_memory().available, memory_left())
    with suppress(ValueError):
        if (gigabytes := float(stated)) > 0:
            return gigabytes * 1e9
    raise LinkTopicsError(
        f"{_OVERRIDE} is {stated!r}, which is not a number of gigabytes. Use one such as 16."
    )
