"""The multinomial: the LPMRF with Φ = 0."""

from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from linktopics.base.arrays import FloatArray, Sparse

PSEUDO_COUNT = 0.25  # Added to each word's total, so that unseen words stay possible.


def fit_multinomial(counts: Sparse) -> FloatArray:
    """θ, with Σe^θ = 1."""
    totals = counts.sum(axis=0) + PSEUDO_COUNT
    return np.log(totals / totals.sum())


def multinomial_log_partition(theta: FloatArray, lengths: Any) -> Any:
    """A_L for Φ = 0 (Inouye et al. 2015, appendix, Lemma 1)."""
    return lengths * logsumexp(theta) - gammaln(lengths + 1.0)
