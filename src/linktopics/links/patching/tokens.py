"""The topics of the tokens that an edit takes away, and of those that it brings.

A model file holds expected counts and no token's topic, so a patch works with expectations too. It
is plain NumPy: loading a kernel would take longer than the work.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.topics.fit import LinkFit

_ITERATIONS = 15
_CELLS_PER_BATCH = 2_000_000
_NEGLIGIBLE = 0.01  # of a word's largest share
_TRACE = np.float32(1e-6)


class TopicCounts(NamedTuple):
    by_document: Sparse  # N_dk
    by_word: Sparse  # N_kv, word-major


def lost_topics(fit: LinkFit, lost: Sparse) -> TopicCounts:
    """`lost` counts tokens of the fit's own documents. Each is shared out as θ_dk φ_kv."""
    parts, topics = [], _WordTopics(fit, lost.shape[1])
    for rows, batch, owners in _batches(lost, fit.settings.n_topics):
        theta = fit.doc_topic[rows].toarray() + _TRACE
        parts.append(_thinned(theta[owners] * topics.probability(batch.indices, _TRACE)))
    return _summed(lost, parts, fit.settings.n_topics)


def gained_topics(fit: LinkFit, gained: Sparse, kept: Sparse, labels: IntArray) -> TopicCounts:
    """Zero-order collapsed variational Bayes (Asuncion et al. 2009), for all tokens at once.

    `kept` is N_dk of each document's other tokens. A label of -1 takes the prior of all blocks.
    """
    parts, topics = [], _WordTopics(fit, gained.shape[1])
    sizes = np.bincount(fit.labels, minlength=len(fit.block_mass))
    masses = np.vstack([fit.block_mass, sizes @ fit.block_mass / sizes.sum()]).astype(np.float32)
    for rows, batch, owners in _batches(gained, fit.settings.n_topics):
        phi = topics.probability(batch.indices, np.float32(fit.priors.beta))
        phi[batch.indices >= fit.counts.shape[1]] = 1  # A new word follows its document.
        fixed, times = kept[rows].toarray() + masses[labels[rows]], _times(batch)
        shares = _normalised(phi * fixed[owners])
        for _ in range(_ITERATIONS):
            others = np.maximum((times @ shares)[owners] - shares, 0)
            shares = _normalised(phi * (others + fixed[owners]))
        parts.append(_thinned(shares))
    return _summed(gained, parts, fit.settings.n_topics)


def without(counts: Sparse, lost: Sparse, totals: IntArray) -> Sparse:
    """Rows that lose anything are kept from going below 0, and brought to their new `totals`."""
    left = sparse.csr_array((counts - lost).maximum(0))
    scale = np.where(np.diff(lost.indptr) > 0, totals / np.maximum(left.sum(axis=1), _TRACE), 1)
    left.data *= np.repeat(scale.astype(np.float32), np.diff(left.indptr))
    left.data[left.data < _TRACE] = 0
    left.eliminate_zeros()
    return left


class _WordTopics:
    def __init__(self, fit: LinkFit, n_words: int) -> None:
        self._counts = fit.topic_word.T.tocsr()
        self._counts.resize(n_words, fit.settings.n_topics)
        self._totals = fit.topic_word.sum(axis=1) + np.float32(fit.priors.beta * n_words)

    def probability(self, words: IntArray, smoothing: np.float32) -> FloatArray:
        return (self._counts[words].toarray() + smoothing) / self._totals


def _batches(tokens: Sparse, n_topics: int) -> Iterator[tuple[IntArray, Sparse, IntArray]]:
    """Some rows that are not empty, their entries, and which of those rows each entry is in."""
    filled = np.flatnonzero(np.diff(tokens.indptr))
    numbers = tokens.indptr[filled] // max(_CELLS_PER_BATCH // n_topics, 1)
    for rows in np.split(filled, np.flatnonzero(np.diff(numbers)) + 1) if len(filled) else ():
        batch = tokens[rows]
        yield rows, batch, np.repeat(np.arange(len(rows)), np.diff(batch.indptr))


def _times(tokens: Sparse) -> Sparse:
    """Documents × entries: how often each has each."""
    parts = (tokens.data.astype(np.float32), np.arange(tokens.nnz), tokens.indptr)
    return sparse.csr_array(parts, (tokens.shape[0], tokens.nnz))


def _summed(tokens: Sparse, parts: list[Sparse], n_topics: int) -> TopicCounts:
    shares = sparse.vstack([sparse.csr_array((0, n_topics), dtype=np.float32), *parts], "csr")
    times = _times(tokens)
    by_word = sparse.csr_array(
        (times.data, (tokens.indices, times.indices)), (tokens.shape[1], tokens.nnz)
    )
    return TopicCounts(times @ shares, by_word @ shares)


def _normalised(rows: FloatArray) -> FloatArray:
    return rows / rows.sum(axis=1, keepdims=True)


def _thinned(weights: FloatArray) -> Sparse:
    large = weights >= _NEGLIGIBLE * weights.max(axis=1, keepdims=True)
    return sparse.csr_array(_normalised(weights * large))
