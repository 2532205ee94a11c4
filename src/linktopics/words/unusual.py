"""How unusual a document is, on a scale that favours no length.

A document's log probability falls with its length, and so does its spread. So its surprise per
token, beyond the entropy of a multinomial of that length, is compared with the median and the
spread of documents of about that length. A model finds its own training documents likelier than
new ones, by an amount that depends on the length, so the two kinds have separate yardsticks.
"""

from functools import cache
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from linktopics.arrays import FloatArray, IntArray, Sparse
from linktopics.words.field import lengths_of

_DOCUMENTS_PER_BAND, _MOST_BANDS = 120, 10
_DEVIATION_PER_MAD = 1.4826


class Yardstick(NamedTuple):
    theta: FloatArray  # The multinomial of the whole collection.
    log_lengths: FloatArray  # The middle of each band of lengths.
    centres: FloatArray
    spreads: FloatArray

    def measure(self, log_probabilities: FloatArray, lengths: IntArray) -> FloatArray:
        """Robust standard deviations above the usual. An empty document scores 0."""
        places = np.log(np.maximum(lengths, 1))
        surprise = _surprise(self.theta, log_probabilities, lengths)
        spreads = np.interp(places, self.log_lengths, self.spreads)
        spreads *= np.exp(np.maximum(self.log_lengths[0] - places, 0) / 2)  # As for a mean.
        scores = (surprise - np.interp(places, self.log_lengths, self.centres)) / spreads
        return np.where(lengths > 0, scores, 0.0)


class Yardsticks(NamedTuple):
    seen: Yardstick
    unseen: Yardstick
    fingerprints: IntArray  # Of the training documents.

    def measure(self, log_probabilities: FloatArray, counts: Sparse) -> FloatArray:
        seen, unseen = (
            one.measure(log_probabilities, lengths_of(counts)) for one in (self.seen, self.unseen)
        )
        return np.where(np.isin(fingerprints(counts), self.fingerprints), seen, unseen)


def fingerprints(counts: Sparse) -> IntArray:
    cells = np.column_stack([counts.indices, counts.data]).astype("<i8")
    rows = (cells[first:end].tobytes() for first, end in pairwise(counts.indptr))
    return np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rows), "<i8")


def fit_yardstick(theta: FloatArray, log_probabilities: FloatArray, lengths: IntArray) -> Yardstick:
    surprise = _surprise(theta, log_probabilities, lengths)
    n_bands = np.clip(len(lengths) // _DOCUMENTS_PER_BAND, 1, _MOST_BANDS)
    edges = np.quantile(lengths, np.arange(1, n_bands) / n_bands)
    bands = np.searchsorted(edges, lengths)
    rows = []
    for band in np.unique(bands):
        values = surprise[bands == band]
        gaps = np.abs(values - np.median(values))
        spread = _DEVIATION_PER_MAD * np.median(gaps) or gaps.mean()
        middle = np.median(np.log(lengths[bands == band]))
        rows.append((middle, np.median(values), spread if spread > 1e-9 else 1.0))
    return Yardstick(theta, *np.transpose(rows).copy())


def _surprise(theta: FloatArray, log_probabilities: FloatArray, lengths: IntArray) -> FloatArray:
    distinct, places = np.unique(np.maximum(lengths, 1), return_inverse=True)
    # A multinomial is independent Poisson counts, given their Poisson total.
    entropies = np.array(
        [_entropy(theta + total).sum() - _entropy(total) for total in np.log(distinct)]
    )
    return (-log_probabilities - entropies[places]) / distinct[places]


def _entropy(log_rates: FloatArray) -> FloatArray:
    """Of Poisson distributions. Past the table they are as good as normal."""
    grid, table = _entropy_table()
    normal = (np.log(2 * np.pi * np.e) + log_rates) / 2
    return np.where(log_rates < grid[-1], np.interp(log_rates, grid, table), normal)


@cache
def _entropy_table() -> tuple[FloatArray, FloatArray]:
    grid, counts = np.linspace(-25, 5, 1200), np.arange(300)[:, np.newaxis]
    logs = counts * grid - np.exp(grid) - gammaln(counts + 1)
    return grid, -(np.exp(logs) * logs).sum(axis=0)
