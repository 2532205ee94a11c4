"""The state of a chain: its counts, and its Dirichlet priors."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so opening a model does not wait for them.

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, below, kernel, uniform
from linktopics.base.lanes import WIDTH, aligned_zeros, padded
from linktopics.base.threads import Map, serial_map
from linktopics.storage import fields
from linktopics.topics.link_score import LinkWeights

# The arrays that a topic sweep reads and writes.
#
# Every topic axis is padded to the vector width. A padding topic has no prior mass, so it is never
# drawn.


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


# The Dirichlet priors of documents and topics, and learning them (Minka 2000, fixed point).

_SAMPLE = 20_000
_ITERATIONS = 2
_CELLS_PER_TASK = 1_000_000
# Bounds for a corpus too small or too plain to pin a prior down.
_ALPHA_RANGE = (1e-3, 50.0)
_BETA_RANGE = (1e-3, 5.0)


class Priors(NamedTuple):
    alpha: FloatArray  # for each topic. With blocks only the sum counts: it is the α of eq 31.
    beta: float


def block_mass(
    alpha: FloatArray, block_topic: FloatArray | IntArray, alpha_prime: float = 1.0
) -> FloatArray:
    """απ_l (Yang et al. 2016, supplement, eq 32), from unpadded counts."""
    smoothed = block_topic + alpha_prime
    return alpha.sum() * smoothed / smoothed.sum(axis=1, keepdims=True)


def document_prior(
    alpha: FloatArray, labels: IntArray, block_topic: IntArray | None, alpha_prime: float = 1.0
) -> DocumentPrior:
    """The prior for a sweep: α itself, or with blocks απ_l for a token that is left out."""
    n_topics, n_blocks = len(alpha), 1 if block_topic is None else len(block_topic)
    mass = np.zeros((n_blocks, lanes.padded(n_topics)), np.float32)
    if block_topic is None:
        mass[0, :n_topics] = alpha
        return DocumentPrior(labels, mass, np.zeros(1))
    smoothed = block_topic[:, :n_topics] + alpha_prime
    share = alpha.sum() / np.maximum(smoothed.sum(axis=1) - 1.0, alpha_prime)
    mass[:, :n_topics] = smoothed * share[:, None]
    return DocumentPrior(labels, mass, share)


def learn_alpha(
    alpha: FloatArray,
    doc_topic: IntArray,
    lengths: IntArray,
    labels: IntArray,
    block_topic: IntArray | None,
    alpha_prime: float = 1.0,
) -> FloatArray:
    """One α for each topic; with blocks, their common concentration."""
    stride = -(-len(doc_topic) // _SAMPLE)
    sampled, n_topics = lengths[::stride], len(alpha)
    if not sampled.any():
        return alpha
    for _ in range(_ITERATIONS):
        tables, total = np.zeros(doc_topic.shape[1]), alpha.sum()
        if block_topic is None:
            base, own = alpha[None, :], 0.0
        else:
            base, own = block_topic[:, :n_topics] + alpha_prime, 1.0
        _expected_tables(
            doc_topic, lengths, labels, stride, base, base.sum(axis=1), own, total, tables
        )
        tables = (
            tables[:n_topics] if block_topic is None else np.full(n_topics, tables.sum() / n_topics)
        )
        alpha = np.clip(
            tables / (scipy.special.digamma(sampled + total) - scipy.special.digamma(total)).sum(),
            *_ALPHA_RANGE,
        )
    return alpha


@kernel(allocates=False)
def _expected_tables(
    doc_topic: IntArray,
    lengths: IntArray,
    labels: IntArray,
    stride: int,
    base: FloatArray,
    base_total: FloatArray,
    own: float,
    concentration: float,
    tables: FloatArray,
) -> None:
    """Σ_d m·(ψ(N_dk + m) − ψ(m)) for the prior mass m, the numerator of Minka's update.

    With `own` = 1 a document is left out of its block's π, or π would explain it too well.
    """
    width = doc_topic.shape[1]
    for document in range(0, len(doc_topic), stride):
        block = labels[document]
        scale = concentration / (base_total[block] - own * lengths[document])
        for k in range(0, width, WIDTH):
            used = lanes.positive(lanes.load(doc_topic, document * width + k))
            while used:
                topic = k + lanes.lowest(used)
                count = doc_topic[document, topic]
                mass = scale * (base[block, topic] - own * count)
                for earlier in range(count):
                    tables[topic] += mass / (mass + earlier)
                used &= used - 1


class WordHistogram(NamedTuple):
    """N_kv reduced to what the likelihood of the words depends on."""

    counts: IntArray  # the distinct values of N_kv above 0
    times: IntArray  # how often each occurs
    totals: IntArray  # N_k
    n_words: int


def word_histogram(word_topic: IntArray, totals: IntArray, map_: Map = serial_map) -> WordHistogram:
    parts = np.array_split(word_topic.ravel(), -(-word_topic.size // _CELLS_PER_TASK))
    counts, times = np.unique(
        np.concatenate(map_(lambda part: part[part > 0], parts)), return_counts=True
    )
    return WordHistogram(counts, times, totals, len(word_topic))


def word_log_likelihood(histogram: WordHistogram, beta: float) -> float:
    """log P(w | z), the second product of eq 27, for each token."""
    counts, times, totals, n_words = histogram
    cells = times @ (scipy.special.gammaln(counts + beta) - scipy.special.gammaln(beta))
    topics = (
        scipy.special.gammaln(totals + n_words * beta) - scipy.special.gammaln(n_words * beta)
    ).sum()
    return float(cells - topics) / max(int(totals.sum()), 1)


def learn_beta(beta: float, histogram: WordHistogram) -> float:
    counts, times, totals, n_words = histogram
    for _ in range(_ITERATIONS if len(counts) else 0):
        cells = times @ (scipy.special.digamma(counts + beta) - scipy.special.digamma(beta))
        topics = (
            scipy.special.digamma(totals + n_words * beta) - scipy.special.digamma(n_words * beta)
        ).sum()
        beta = float(np.clip(beta * cells / (n_words * topics), *_BETA_RANGE))
    return beta


# Where a chain stands between two sweeps.
#
# Every random stream is derived from the seed and the sweep's number, so there is no generator to
# save: a chain that is restored from this state goes on exactly as an unbroken one.


class Purpose(IntEnum):
    """What a random stream is for."""

    START = 0
    TOPICS = 1
    LAMBDAS = 2
    SWEPT_PAIRS = 3
    FITTED_PAIRS = 4
    REFITTED_PAIRS = 5
    COMMUNITIES = 6
    FIRST_BLOCKS = 7
    FIRST_TOPICS = 8


class Counts(NamedTuple):
    doc_topic: IntArray  # N_dk
    word_topic: IntArray  # N_kv, word-major
    totals: IntArray  # N_k


@dataclass(eq=False)
class Average:
    """Sums of the counts over the chain's last samples."""

    doc_topic: FloatArray
    word_topic: FloatArray
    samples: int = 0


@dataclass(eq=False)
class State:
    tokens: Tokens
    counts: Counts
    labels: IntArray  # y; all 0 in a model without blocks
    priors: Priors
    weights: LinkWeights
    sweeps: int = 0  # done so far
    average: Average | None = None
    trace: list[tuple[int, float]] = field(default_factory=list)  # sweep, log P(w | z) a token
    lambdas: FloatArray = field(
        default_factory=lambda: np.zeros(0)
    )  # Only the literal form has any.


def count_tokens(tokens: Tokens, n_words: int, n_topics: int) -> Counts:
    doc_topic = empty_doc_topic(tokens, padded(n_topics))
    word_topic = aligned_zeros((n_words, padded(n_topics)), np.int32)
    count_topics(tokens, doc_topic, word_topic)
    return Counts(doc_topic, word_topic, word_topic.sum(axis=0, dtype=np.int64))


def priors_from_tree(tree: dict[str, Any], n_topics: int) -> Priors:
    bounds = fields.SMALL, fields.LARGE
    alpha = fields.array(tree["alpha"], np.float64, (n_topics,), *bounds)
    return Priors(alpha, float(fields.number(tree["beta"], *bounds)))


def generator(seed: int, purpose: Purpose) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))
