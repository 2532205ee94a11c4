"""The state of the Markov chain between two sweeps.

`State` holds everything that the chain changes. Each random stream is derived from the seed, a
`StreamId` and the sweep's number, so there is no generator to save: a chain restored from its state
goes on exactly as an unbroken one.

Every topic axis of a count table is padded to a multiple of the vector width. A padding topic has
no prior mass, so it is never drawn.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import Array, Range
from linktopics.base.kernel import kernel
from linktopics.base.lanes import aligned_zeros, padded
from linktopics.topics.link_score import LinkWeights
from linktopics.topics.priors import Priors


class StreamId(IntEnum):
    """Which step a random stream serves. The numbers are part of what a seed means."""

    START = 0
    TOPICS = 1
    LAMBDAS = 2
    SWEPT_PAIRS = 3
    FITTED_PAIRS = 4
    REFITTED_PAIRS = 5
    COMMUNITIES = 6
    FIRST_BLOCKS = 7
    FIRST_TOPICS = 8
    SAMPLE = 9


def generator(seed: int, stream: StreamId) -> np.random.Generator:
    """The NumPy generator of one step of a fit. Kernels use `new_stream` instead."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream,)))


class Tokens(NamedTuple):
    """The tokens of consecutive documents, in compressed-row form."""

    starts: IntArray  # document d has the tokens starts[d] to starts[d + 1]
    words: IntArray  # w
    topics: IntArray  # z

    def of(self, first: int, stop: int) -> "Tokens":
        """The documents from `first` up to `stop`. The topics are a view, not a copy."""
        span = slice(self.starts[first], self.starts[stop])
        return Tokens(
            self.starts[first : stop + 1] - span.start, self.words[span], self.topics[span]
        )


class Counts(NamedTuple):
    """The sufficient statistics of the tokens' topics."""

    doc_topic: IntArray  # N_dk, shape (D, padded K)
    word_topic: IntArray  # N_kv, shape (V, padded K): word-major, so one token reads one row
    totals: IntArray  # N_k


@dataclass(eq=False)
class CountSums:
    """Sums of N_dk and N_kv over the chain's last samples. Their means are the estimates."""

    doc_topic: Annotated[FloatArray, Array(np.float32, "D padded_K", 0)]
    word_topic: Annotated[FloatArray, Array(np.float32, "V padded_K", 0)]
    samples: Annotated[int, Range(1)] = 0


@dataclass(eq=False)
class State:
    """Everything that a sweep or an update changes."""

    tokens: Tokens
    counts: Counts
    labels: IntArray  # y; all 0 in a model without blocks
    priors: Priors
    weights: LinkWeights
    sweeps: int = 0  # done so far
    average: CountSums | None = None
    trace: list[tuple[int, float]] = field(default_factory=list)  # sweep, log P(w | z) per token
    lambdas: FloatArray = field(default_factory=lambda: np.zeros(0))  # in the literal form only


def expand_tokens(counts: Sparse) -> Tokens:
    """Turn word counts, shape (D, V), into one entry for each token, all in topic 0."""
    starts = np.zeros(counts.shape[0] + 1, np.int64)
    np.cumsum(document_lengths(counts), out=starts[1:])
    words = np.repeat(counts.indices.astype(np.int32, copy=False), counts.data)
    return Tokens(starts, words, np.zeros(len(words), np.uint16))


def count_tokens(tokens: Tokens, n_words: int, n_topics: int) -> Counts:
    """Tabulate the tokens' topics."""
    # Two bytes per count halve the memory traffic of reading linked documents.
    lengths = np.diff(tokens.starts)
    kind = np.uint16 if lengths.max(initial=0) <= np.iinfo(np.uint16).max else np.int32
    doc_topic = aligned_zeros((len(lengths), padded(n_topics)), kind)
    word_topic = aligned_zeros((n_words, padded(n_topics)), np.int32)
    _count_topics(tokens, doc_topic, word_topic)
    return Counts(doc_topic, word_topic, word_topic.sum(axis=0, dtype=np.int64))


def document_lengths(counts: Sparse) -> IntArray:
    """N_d, shape (D,), without the widened copy of the entries that `counts.sum` makes."""
    lengths = np.zeros(counts.shape[0], np.int64)
    _sum_rows(counts.indptr, counts.data, lengths)
    return lengths


@kernel(allocates=False)
def add_by_label(rows: IntArray, labels: IntArray, sums: IntArray) -> None:
    """Add row d of `rows` to row `labels[d]` of `sums`, as for the topic counts of each block."""
    for row in range(len(rows)):
        source, target = rows[row], sums[labels[row]]
        for column in range(len(source)):
            target[column] += source[column]


@kernel(allocates=False)
def _count_topics(tokens: Tokens, doc_topic: IntArray, word_topic: IntArray) -> None:
    """Add the tokens to N_dk and N_kv."""
    for document in range(len(doc_topic)):
        for token in range(tokens.starts[document], tokens.starts[document + 1]):
            doc_topic[document, tokens.topics[token]] += 1
            word_topic[tokens.words[token], tokens.topics[token]] += 1


@kernel(allocates=False)
def _sum_rows(starts: IntArray, values: IntArray, sums: IntArray) -> None:
    for row in range(len(sums)):
        for entry in range(starts[row], starts[row + 1]):
            sums[row] += values[entry]
