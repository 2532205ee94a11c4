"""What training minimises for a batch of queries, and its gradient."""

import numpy as np
from scipy.special import expit

from linktopics.base.arrays import BoolArray, FloatArray

TAIL, CALIBRATION = 1.0, 0.2
_LARGEST_GAP = 30.0


def score_gradient(scores: FloatArray, linked: BoolArray, rivals: FloatArray) -> FloatArray:
    """The gradient, for scores s of lists × targets, of the mean over links i of three losses.

    With w the rivals' weights and d_j = s_j - s_i, they are:
    log(1 + Σ w_j exp d_j), a sampled softmax, for the top of the list;
    TAIL · Σ w_j softplus(d_j) / Σ w_j, for the links that lie far down;
    CALIBRATION times the logistic loss, so that the scores of two queries can be compared.
    """
    lists, places = np.nonzero(linked)
    gaps = np.clip(scores[lists] - scores[lists, places][:, None], -_LARGEST_GAP, _LARGEST_GAP)
    odds, weights = np.exp(gaps), rivals[lists]
    pulls = weights * odds
    top = 1 / (1 + pulls.sum(axis=1, keepdims=True))
    pulls *= top + TAIL / ((1 + odds) * np.maximum(weights.sum(axis=1, keepdims=True), 1))
    pulls[np.arange(len(lists)), places] -= pulls.sum(axis=1)
    chances = expit(scores)
    gradient = CALIBRATION * (rivals * chances - linked * (1 - chances))
    gradient += (np.arange(len(scores))[:, None] == lists).astype(scores.dtype) @ pulls
    return gradient / max(len(lists), 1)


def log_ranks(scores: FloatArray, linked: BoolArray, rivals: FloatArray) -> FloatArray:
    """Each link's estimated log rank among the unlinked documents, with ties halfway."""
    lists, places = np.nonzero(linked)
    ahead = (1 + np.sign(scores[lists] - scores[lists, places][:, None])) / 2
    return np.log1p((rivals[lists] * ahead).sum(axis=1))
