"""The pairs of words worth fitting: those that meet more or less often than chance."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.arrays import FloatArray, IntArray, Sparse
from linktopics.threads import Map
from linktopics.words.field import lengths_of

# A word's partners, at most. This bounds the cost of a token, whatever the vocabulary.
MOST_PARTNERS = 300
_CELLS = 1 << 20


class Pairs(NamedTuple):
    """Pairs with `first` < `second`, in order."""

    first: IntArray
    second: IntArray


class Candidates(NamedTuple):
    pairs: Pairs
    noise: float  # The typical size of a pair's excess of meetings.


class _Block(NamedTuple):
    partners: Sparse
    noise: FloatArray


def find_candidates(counts: Sparse, weights: FloatArray, run: Map) -> Candidates:
    """Pairs in which each word is among the other's most surprising partners.

    A meeting in document d counts `weights[d]`. Small vocabularies keep every pair.
    """
    n_words = counts.shape[1]
    size = max(1, _CELLS // n_words)
    chunks = [slice(first, first + size) for first in range(0, n_words, size)]
    weighted = sparse.csr_array(counts.T * weights)
    blocks = run(partial(_partners, counts, weighted), chunks)
    chosen = sparse.vstack([block.partners for block in blocks], format="csr")
    mutual = sparse.triu(chosen.multiply(chosen.T), k=1, format="csr").tocoo()
    noise = np.concatenate([block.noise for block in blocks])
    pairs = Pairs(mutual.row.astype(np.int32), mutual.col.astype(np.int32))
    return Candidates(pairs, float(np.median(noise)) if len(noise) else 0.0)


def _partners(counts: Sparse, weighted: Sparse, words: slice) -> _Block:
    meetings = weighted @ (lengths_of(counts) - 1.0)
    expected = np.outer(meetings[words], meetings) / max(meetings.sum(), 1e-300)
    excess = np.abs((weighted[words] @ counts).toarray() - expected)
    eligible = expected > 0
    noise = np.median(excess[:, meetings > 0], axis=1) if eligible.any() else np.zeros(len(excess))
    if np.count_nonzero(meetings) > MOST_PARTNERS:
        surprise = np.where(excess > 1.5, excess / np.sqrt(expected + 1), 0.0)
        cut = np.partition(surprise, -MOST_PARTNERS - 1, axis=1)[:, [-MOST_PARTNERS - 1]]
        eligible &= surprise > cut
    return _Block(sparse.csr_array(eligible), noise[meetings[words] > 0])
