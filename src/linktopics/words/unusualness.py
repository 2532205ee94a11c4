"""How unusual a document is, on a scale that favours no length.

A document's log probability falls with its length, and its spread changes too. So its *surprise*
is compared with the centre and the spread of documents of about that length.

- Without repeats, the surprise is −log P beyond the entropy of a multinomial, per token.
- With repeats it is −log P per distinct word. Repeating a word is no surprise to such a model, so
  per token, a document that says little else would look more usual than an ordinary one.

A model finds its training documents likelier than new ones, by an amount that depends on the
length, so the two kinds have separate baselines.
"""

import math
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import gammaln

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import SMALL, Array, require
from linktopics.words.distribution import MAX_LENGTH, fingerprints, lengths_of

_DOCUMENTS_FOR_DEGREE = (30, 150, 500)  # needed for a polynomial of degree 1, 2 and 3
_KNOTS = 32  # lengths at which the polynomials are stored
_IRLS_ROUNDS = 20
_MIN_SPREAD = 1e-9  # below it, all documents are alike but for rounding
# Huber's clip on z, so that outliers do not set the scale, and the mean of min(|z|, 2.5) for a
# standard normal z.
_CLIP, _MEAN_SIZE = 2.5, 0.794


class SurpriseBaseline(NamedTuple):
    """The usual surprise of one kind of document: its centre and spread at some lengths.

    `theta` is the whole collection's multinomial, or None for a model with repeats.
    """

    theta: Annotated[FloatArray | None, Array(np.float64, "V", -1e6, 0)]
    log_lengths: Annotated[FloatArray, Array(np.float64, "knots", 0, np.log(2 * MAX_LENGTH))]
    centres: Annotated[FloatArray, Array(np.float64, "knots")]
    spreads: Annotated[FloatArray, Array(np.float64, "knots", SMALL)]

    def check_stored(self) -> None:
        require(len(self.log_lengths), "some lengths are usual")

    def measure(self, log_probabilities: FloatArray, counts: Sparse) -> FloatArray:
        """Robust standard deviations above the usual, (n_documents,). An empty one scores 0."""
        lengths = lengths_of(counts)
        places = np.log(np.maximum(lengths, 1))
        surprise = _surprise(self.theta, log_probabilities, counts)
        spreads = np.interp(places, self.log_lengths, self.spreads)
        spreads *= np.exp(np.maximum(self.log_lengths[0] - places, 0) / 2)  # As for a mean.
        scores = (surprise - np.interp(places, self.log_lengths, self.centres)) / spreads
        return np.where(lengths > 0, scores, 0.0)


class UnusualnessScale(NamedTuple):
    """The baselines of training documents (`seen`) and of new ones (`unseen`)."""

    seen: SurpriseBaseline
    unseen: SurpriseBaseline
    fingerprints: Annotated[IntArray, Array(np.int64, "training_documents", -np.inf, np.inf)]

    def measure(self, log_probabilities: FloatArray, counts: Sparse) -> FloatArray:
        """Each document's unusualness, against the baseline of its kind."""
        seen, unseen = (one.measure(log_probabilities, counts) for one in (self.seen, self.unseen))
        return np.where(np.isin(fingerprints(counts), self.fingerprints), seen, unseen)


def fit_baseline(
    theta: FloatArray | None, log_probabilities: FloatArray, counts: Sparse
) -> SurpriseBaseline:
    """Fit polynomials in log L to the surprise's centre and log spread, clipping outliers.

    `theta` is the collection's multinomial, or None for a model with repeats.
    """
    surprise, places = _surprise(theta, log_probabilities, counts), np.log(lengths_of(counts))
    low, high = np.quantile(places, [0.01, 0.99])
    knots, places = np.linspace(low, high, _KNOTS), places.clip(low, high)
    degree = min(int(np.searchsorted(_DOCUMENTS_FOR_DEGREE, len(places))), len(set(places)) - 1)
    basis, at_knots = (np.vander(x - knots.mean(), degree + 1) for x in (places, knots))
    centre, log_spread = np.zeros((2, degree + 1))
    centre[-1] = np.median(surprise)
    if (typical := np.abs(surprise - centre[-1]).mean()) > _MIN_SPREAD:
        log_spread[-1] = np.log(typical)
        for _ in range(_IRLS_ROUNDS):
            spreads = np.exp(basis @ log_spread).clip(typical / 50)
            scores = ((surprise - basis @ centre) / spreads).clip(-_CLIP, _CLIP)
            centre += np.linalg.lstsq(basis / spreads[:, np.newaxis], scores)[0]
            log_spread += np.linalg.lstsq(basis, np.abs(scores) / _MEAN_SIZE - 1)[0] / 2
    return SurpriseBaseline(
        theta, knots, at_knots @ centre, np.exp(at_knots @ log_spread).clip(typical / 50)
    )


def _surprise(
    theta: FloatArray | None, log_probabilities: FloatArray, counts: Sparse
) -> FloatArray:
    if theta is None:
        return -log_probabilities / np.maximum(np.diff(counts.indptr), 1)
    distinct, places = np.unique(np.maximum(lengths_of(counts), 1), return_inverse=True)
    # A multinomial is independent Poisson counts, given their Poisson total.
    entropies = np.array(
        [
            _poisson_entropy(theta + total).sum() - _poisson_entropy(total)
            for total in np.log(distinct)
        ]
    )
    return (-log_probabilities - entropies[places]) / distinct[places]


def _poisson_entropy(log_rates: FloatArray) -> FloatArray:
    """The entropy of Poisson distributions. Past the table they are as good as normal."""
    grid, table = _entropy_table()
    normal = (np.log(2 * math.pi * math.e) + log_rates) / 2
    return np.where(log_rates < grid[-1], np.interp(log_rates, grid, table), normal)


@cache
def _entropy_table() -> tuple[FloatArray, FloatArray]:
    grid, counts = np.linspace(-25, 5, 1200), np.arange(300)[:, np.newaxis]
    logs = counts * grid - np.exp(grid) - gammaln(counts + 1)
    return grid, -(np.exp(logs) * logs).sum(axis=0)
