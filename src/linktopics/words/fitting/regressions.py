"""The published fit: one Poisson regression for each word (Inouye et al. 2015)."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.batches import map_with_progress
from linktopics.words.distribution.field import Rows, to_rows
from linktopics.words.fitting.poisson import regress

_WORDS_PER_CHUNK = 16


class Regressions(NamedTuple):
    intercepts: FloatArray
    coefficients: Sparse  # A row for each word that is explained.


def regress_words(
    by_word: Rows, n_documents: int, penalty: float, tolerance: float, words: range
) -> Regressions:
    """One chunk of the work. It reads only its arguments, so it can run in another process."""
    fits = [regress(by_word, n_documents, word, penalty, tolerance) for word in words]
    coefficients = sparse.csr_array(np.array([fit.coefficients for fit in fits]))
    return Regressions(np.array([fit.intercept for fit in fits]), coefficients)


def regress_all(counts: Sparse, penalty: float, run: Map, tolerance: float = 1e-7) -> Regressions:
    n_documents, n_words = counts.shape
    words = range(n_words)
    chunks = [words[first : first + _WORDS_PER_CHUNK] for first in words[::_WORDS_PER_CHUNK]]
    work = partial(regress_words, to_rows(counts.T.tocsr()), n_documents, penalty, tolerance)
    intercepts, rows = zip(*map_with_progress(work, chunks, run, "Regressing words"), strict=True)
    return Regressions(np.concatenate(intercepts), sparse.vstack(rows, format="csr"))


def fit_published(counts: Sparse, penalty: float, run: Map) -> tuple[FloatArray, Sparse]:
    """θ is the intercepts, normalised. Φ is the mean of a pair's two coefficients, halved."""
    intercepts, coefficients = regress_all(counts, penalty, run)
    return log_softmax(intercepts), sparse.csr_array((coefficients + coefficients.T) / 4)
