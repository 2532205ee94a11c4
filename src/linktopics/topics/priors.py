"""The Dirichlet priors on a document's topics and on a topic's words, and learning them.

Without blocks, a document's prior is α, as in LDA. With blocks it is απ_l, where π_l is the
smoothed share of each topic among the tokens of the document's block (Yang et al. 2016, supplement,
eq 32). The tuned form learns α and β by the fixed-point updates of Minka (2000), "Estimating a
Dirichlet distribution".
"""

from typing import Annotated, NamedTuple

import numpy as np
import scipy  # Its submodules load on first use, which keeps opening a model quick.

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.fields import SMALL, Array, Range
from linktopics.base.kernel import kernel
from linktopics.base.lanes import WIDTH
from linktopics.base.threads import Map, serial_map

# α has few degrees of freedom, so this many evenly spaced documents pin it down.
_SAMPLE = 20_000
# Each update starts from the last, so a few fixed-point iterations keep up with the chain.
_ITERATIONS = 2
# Bounds for a corpus too small or too uniform to determine a prior.
_ALPHA_RANGE = (1e-3, 50.0)
_BETA_RANGE = (1e-3, 5.0)
_CELLS_PER_TASK = 1_000_000  # Enough work to pay for handing it to a thread.


class Priors(NamedTuple):
    """The Dirichlet priors of a chain or a fit."""

    alpha: Annotated[FloatArray, Array(np.float64, "K", SMALL)]
    """With blocks only the sum counts: it is the α of eq 31."""
    beta: Annotated[float, Range(SMALL)]


class DocumentPrior(NamedTuple):
    """The Dirichlet parameter απ_l of each block's documents, as a sweep reads and updates it."""

    labels: IntArray  # y
    mass: FloatArray  # απ_lk, shape (L, padded K)
    share: FloatArray  # what one token of block l adds to απ_lk in eq 32; 0 holds π fixed


def block_mass(
    alpha: FloatArray, block_topic: FloatArray | IntArray, alpha_prime: float = 1.0
) -> FloatArray:
    """απ_l for each block (eq 32).

    Parameters
    ----------
    alpha : shape (K,). Only its sum counts.
    block_topic : shape (L, K), the tokens of each block in each topic.

    Returns
    -------
    mass : shape (L, K). Each row sums to Σα.
    """
    smoothed = block_topic + alpha_prime
    return alpha.sum() * smoothed / smoothed.sum(axis=1, keepdims=True)


def document_prior(
    alpha: FloatArray, labels: IntArray, block_topic: IntArray | None, alpha_prime: float = 1.0
) -> DocumentPrior:
    """The prior of one sweep: α itself, or with blocks απ_l (eq 32).

    Eq 32 leaves the current token out. Its denominator does so here, and the sweep subtracts
    `share` from the numerator of the token's own topic.

    Parameters
    ----------
    alpha : shape (K,).
    labels : shape (D,), each document's block.
    block_topic : shape (L, padded K), or None in a model without blocks.
    """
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
    """Move α towards its maximum likelihood, by Minka's fixed point.

    Without blocks each topic has its own α. With blocks π gives the prior its shape, and only the
    concentration Σα is learned.

    Parameters
    ----------
    alpha : shape (K,), the present value.
    doc_topic : N_dk, shape (D, padded K).
    lengths, labels : N_d and y, shape (D,).
    block_topic : shape (L, padded K), or None in a model without blocks.
    """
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
    """Add Σ_d m·(ψ(N_dk + m) − ψ(m)), the numerator of Minka's update, to `tables`.

    m is the prior mass of topic k in document d. The term is the expected number of tables in a
    Chinese restaurant process. With `own` = 1 a document is left out of its block's π, which would
    otherwise explain it too well.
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
    """N_kv reduced to what P(w | z) depends on, so that each evaluation is cheap."""

    counts: IntArray  # the distinct values of N_kv above 0
    times: IntArray  # how often each occurs
    totals: IntArray  # N_k
    n_words: int


def word_histogram(word_topic: IntArray, totals: IntArray, map_: Map = serial_map) -> WordHistogram:
    """Summarise N_kv, shape (V, padded K), and its column sums `totals`."""
    parts = np.array_split(word_topic.ravel(), -(-word_topic.size // _CELLS_PER_TASK))
    counts, times = np.unique(
        np.concatenate(map_(lambda part: part[part > 0], parts)), return_counts=True
    )
    return WordHistogram(counts, times, totals, len(word_topic))


def word_log_likelihood(histogram: WordHistogram, beta: float) -> float:
    """log P(w | z), the second product of eq 27, in nats per token."""
    counts, times, totals, n_words = histogram
    cells = times @ (scipy.special.gammaln(counts + beta) - scipy.special.gammaln(beta))
    topics = (
        scipy.special.gammaln(totals + n_words * beta) - scipy.special.gammaln(n_words * beta)
    ).sum()
    return float(cells - topics) / max(int(totals.sum()), 1)


def learn_beta(beta: float, histogram: WordHistogram) -> float:
    """Move the symmetric β towards the maximum of P(w | z), by Minka's fixed point."""
    counts, times, totals, n_words = histogram
    for _ in range(_ITERATIONS if len(counts) else 0):
        cells = times @ (scipy.special.digamma(counts + beta) - scipy.special.digamma(beta))
        topics = (
            scipy.special.digamma(totals + n_words * beta) - scipy.special.digamma(n_words * beta)
        ).sum()
        beta = float(np.clip(beta * cells / (n_words * topics), *_BETA_RANGE))
    return beta
