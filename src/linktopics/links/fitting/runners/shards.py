"""Cutting a corpus into runs of documents that are swept at the same time.

A shard sees its own moves at once, and everyone else's at the end of the sweep (Newman et al.
2009). The cut depends on the data and the number of topics, never on who runs the shards, so any
number of threads or workers gives the same model. One shard is the exact sampler.
"""

from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import new_stream
from linktopics.links.fitting.state import Purpose, State
from linktopics.links.topics.state import (
    DocumentPrior,
    LinkFactor,
    Neighbours,
    Tokens,
    WordTopicCounts,
)
from linktopics.links.topics.sweep import sweep_topics
from linktopics.links.topics.weights.pairs import Ends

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
