"""The arrays that a topic sweep reads and writes.

Every topic axis is padded to the vector width. A padding topic has no prior mass, so it is never
drawn.
"""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.base.lanes import aligned_zeros


class Tokens(NamedTuple):
    """The tokens of a run of documents."""

    starts: IntArray  # document d has the tokens starts[d] to starts[d + 1]
    words: IntArray  # w
    topics: IntArray  # z

    def of(self, first: int, stop: int) -> "Tokens":
        """The documents from `first` up to `stop`. The topics are a view, not a copy."""
        span = slice(self.starts[first], self.starts[stop])
        return Tokens(
            self.starts[first : stop + 1] - span.start, self.words[span], self.topics[span]
        )


class WordTopicCounts(NamedTuple):
    by_word: IntArray  # N_kv, word-major so that one token reads one row
    total: IntArray  # N_k
    beta: float


class DocumentPrior(NamedTuple):
    """The Dirichlet parameter απ_l of each block's documents."""

    labels: IntArray  # y
    mass: FloatArray  # απ_lk
    share: FloatArray  # what one token of block l adds to απ_lk in eq 32; 0 holds π fixed


class Neighbours(NamedTuple):
    """The positive and negative links of a run of documents. Each is listed at both its ends."""

    starts: IntArray
    other: IntArray  # d′
    weight: FloatArray  # B / N_d′
    offset: FloatArray  # the terms of R that do not depend on the topics
    first: int  # `other` numbers the run's own documents from here on
    frozen: IntArray  # N_d′k of all other documents, as they were when the sweep began


class LinkFactor(NamedTuple):
    eta: FloatArray
    hinge: bool  # else sigmoid
    c: float


def expand_tokens(counts: Sparse) -> Tokens:
    """One entry for each token, all in topic 0."""
    starts = np.zeros(counts.shape[0] + 1, np.int64)
    np.cumsum(document_lengths(counts), out=starts[1:])
    words = np.empty(starts[-1], np.int32)
    _repeat(counts.indices, counts.data, words)
    return Tokens(starts, words, np.zeros(len(words), np.uint16))


def document_lengths(counts: Sparse) -> IntArray:
    """Row sums, without the widened copy of the entries that `counts.sum` makes."""
    lengths = np.zeros(counts.shape[0], np.int64)
    _sum_rows(counts.indptr, counts.data, lengths)
    return lengths


def empty_doc_topic(tokens: Tokens, width: int) -> IntArray:
    """Room for N_dk. Two bytes a count halve the traffic of reading linked documents."""
    short = np.diff(tokens.starts).max(initial=0) <= np.iinfo(np.uint16).max
    return aligned_zeros((len(tokens.starts) - 1, width), np.uint16 if short else np.int32)


@kernel(allocates=False)
def _sum_rows(starts: IntArray, values: IntArray, sums: IntArray) -> None:
    for row in range(len(sums)):
        for entry in range(starts[row], starts[row + 1]):
            sums[row] += values[entry]


@kernel(allocates=False)
def _repeat(values: IntArray, times: IntArray, repeated: IntArray) -> None:
    filled = 0
    for entry in range(len(values)):
        for _ in range(times[entry]):
            repeated[filled] = values[entry]
            filled += 1


@kernel(allocates=False)
def scatter_topics(
    tokens: Tokens,
    n_topics: int,
    by_document: IntArray,
    by_word: IntArray,
    leaning: float,
    stream: Stream,
) -> None:
    """A uniform topic for every token (Yang et al. 2016, supplement, Algorithm 1, line 1), or with
    the chance `leaning` the one that its word favours, or else its document."""
    for document in range(len(by_document)):
        for token in range(tokens.starts[document], tokens.starts[document + 1]):
            leans = leaning > 0 and uniform(stream) < leaning
            own = by_word[tokens.words[token]]
            favoured = own if own >= 0 else by_document[document]
            tokens.topics[token] = favoured if leans else below(stream, n_topics)


@kernel(allocates=False)
def count_topics(tokens: Tokens, doc_topic: IntArray, word_topic: IntArray) -> None:
    """Add the tokens to N_dk and N_kv."""
    for document in range(len(doc_topic)):
        for token in range(tokens.starts[document], tokens.starts[document + 1]):
            doc_topic[document, tokens.topics[token]] += 1
            word_topic[tokens.words[token], tokens.topics[token]] += 1


@kernel(allocates=False)
def add_by_label(rows: IntArray, labels: IntArray, sums: IntArray) -> None:
    """Add each row of counts to the row of `sums` that its label names."""
    for row in range(len(rows)):
        source, target = rows[row], sums[labels[row]]
        for column in range(len(source)):
            target[column] += source[column]
