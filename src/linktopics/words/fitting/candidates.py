"""The pairs of words worth fitting: those that meet more or less often than chance."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.words.distribution.field import Rows, add_row, lengths_of, to_rows

# A word's partners, at most. This bounds the cost of a token, whatever the vocabulary.
MOST_PARTNERS = 300
_CELLS = 1 << 23
_NOISE_SAMPLE = 1000  # Partners of each word.


class WordPairs(NamedTuple):
    """Pairs with `first` < `second`, in order."""

    first: IntArray
    second: IntArray


class Candidates(NamedTuple):
    pairs: WordPairs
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
    chunks = [(first, min(first + size, n_words)) for first in range(0, n_words, size)]
    weighted = sparse.csr_array(counts.T * weights)
    meetings = weighted @ (lengths_of(counts) - 1.0)
    blocks = run(partial(_partners, to_rows(counts), to_rows(weighted), meetings), chunks)
    chosen = sparse.vstack([block.partners for block in blocks], format="csr")
    mutual = sparse.triu(chosen.multiply(chosen.T), k=1, format="csr").tocoo()
    noise = np.concatenate([block.noise for block in blocks])[meetings > 0]
    pairs = WordPairs(mutual.row.astype(np.int32), mutual.col.astype(np.int32))
    return Candidates(pairs, float(np.median(noise)) if len(noise) else 0.0)


def _partners(
    documents: Rows, postings: Rows, meetings: FloatArray, words: tuple[int, int]
) -> _Block:
    eligible, noise = _screen(documents, postings, meetings, *words, MOST_PARTNERS)
    return _Block(sparse.csr_array(eligible), noise)


@kernel
def _screen(
    documents: Rows, postings: Rows, meetings: FloatArray, first: int, end: int, most: int
) -> tuple[BoolArray, FloatArray]:
    """For each word from `first` to `end`, its partners and its median excess of meetings."""
    eligible, noise = np.zeros((end - first, len(meetings)), np.bool_), np.zeros(end - first)
    present, total = np.flatnonzero(meetings), meetings.sum()
    sample = present[:: 1 + len(present) // _NOISE_SAMPLE]
    excess, surprise = np.empty(len(meetings)), np.empty(len(meetings))
    for word in range(first, end):
        if meetings[word] <= 0:
            continue
        share = meetings[word] / total
        excess[:] = -share * meetings
        for entry in range(postings.starts[word], postings.starts[word + 1]):
            add_row(documents, postings.columns[entry], postings.values[entry], excess)
        noise[word - first] = np.median(np.abs(excess[sample]))
        if len(present) <= most:
            eligible[word - first] = meetings > 0
            continue
        for other in range(len(meetings)):
            size = abs(excess[other])
            surprise[other] = (size > 1.5) * size / np.sqrt(share * meetings[other] + 1)
        rivals = surprise[surprise > 0]
        cut = -np.partition(-rivals, most)[most] if len(rivals) > most else 0.0
        eligible[word - first] = surprise > cut
    return eligible, noise
