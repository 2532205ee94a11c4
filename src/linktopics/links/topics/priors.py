"""The Dirichlet priors of documents and topics, and learning them (Minka 2000, fixed point)."""

from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so opening a model does not wait for them.

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.base.lanes import WIDTH
from linktopics.base.threads import Map, serial_map
from linktopics.links.topics.state import DocumentPrior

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
