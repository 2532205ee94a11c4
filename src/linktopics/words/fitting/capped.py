"""The default fit: pseudo-likelihood under a penalty that is ℓ1 near zero and infinite at a cap.

    minimise  −log PL + λn·Σ_{s<t} −C·log(1 − |Φ_st| / C)

Collapse needs a few strong pairs, and the cap C forbids those, while the many weak pairs that
carry most of the likelihood are left alone. A hard cap would do that too, but the strongest
pairs would then all tie.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.field import coupling, lengths_of, pair_weight, products
from linktopics.words.distribution.multinomial import PSEUDO_COUNT, fit_multinomial
from linktopics.words.fitting.candidates import WordPairs
from linktopics.words.fitting.pseudolikelihood import LARGEST_ENTRY, Pseudolikelihood

_MEMORY = 4  # A step must improve on the worst of this many, not on the last.


class Solution(NamedTuple):
    theta: FloatArray
    phi: Sparse


class CappedProblem:
    """One set of documents and one length scale, to be solved for several penalties and caps.

    The variables are Φ's entries and b = θ + κΦu, with u the words' shares and κ the mean of
    2ω(L)(L − 1). That takes the average pull out of θ, and with it the worst conditioning.
    With `distinct`, the documents are sets of words.
    """

    def __init__(
        self,
        counts: Sparse,
        pairs: WordPairs,
        length_scale: float | None,
        run: Map,
        distinct: bool = False,
    ) -> None:
        self._pairs, self._n_words = pairs, counts.shape[1]
        self._loss = Pseudolikelihood(counts, pairs, length_scale, run, distinct)
        self._base = fit_multinomial(counts)
        self._shares = np.exp(self._base)
        self._base_loss = -(counts.sum(axis=0) + PSEUDO_COUNT) @ self._base
        lengths = lengths_of(counts)
        self._kappa = 2 * np.average(coupling(lengths, length_scale), weights=lengths)
        self._curvature = self._diagonal_hessian(counts, 2 * pair_weight(lengths, length_scale))
        if distinct:
            self._allow_for_presence(counts)

    def solve(
        self,
        penalty: float,
        cap: float,
        start: Solution | None = None,
        max_steps: int = 60,
        tolerance: float = 2e-3,
    ) -> Solution:
        """Proximal steps of Barzilai-Borwein length (SpaRSA: Wright, Nowak and Figueiredo 2009).

        `penalty` is λn. It stops when `_MEMORY` steps add under `tolerance` of the gain so far.
        """
        cap = min(cap, LARGEST_ENTRY)
        point = self._point(start, cap)
        loss, gradient = self._smooth(point)
        history, damping = [loss + self._barrier(point, penalty, cap)], 4.0
        for _ in range(max_steps):
            least_gain = tolerance * max(self._base_loss - min(history), 1.0)
            trial = self._step(point, gradient, damping * self._curvature, penalty, cap)
            move = trial - point
            size = move @ (self._curvature * move)
            if size < 1e-4 * least_gain / damping:
                break
            loss, new_gradient = self._smooth(trial)
            objective = loss + self._barrier(trial, penalty, cap)
            bend = float(move @ (new_gradient - gradient) / size)
            if not objective < max(history[-_MEMORY:]):
                damping = max(2 * damping, bend)
                continue
            point, gradient, damping = trial, new_gradient, max(bend, 1e-3)
            history.append(objective)
            if len(history) > _MEMORY and np.ptp(history[-_MEMORY - 1 :]) < least_gain:
                break
        return self._solution(point)

    def _diagonal_hessian(self, counts: Sparse, scales: FloatArray) -> FloatArray:
        lengths = lengths_of(counts)
        squares = counts.astype(np.float64).power(2).T @ (scales**2 * lengths)
        first, second = self._pairs
        by_entry = squares[first] * self._shares[second] + squares[second] * self._shares[first]
        by_theta = counts.sum(axis=0) + PSEUDO_COUNT
        return np.concatenate([by_theta, np.maximum(by_entry, 1e-12)])

    def _allow_for_presence(self, present: Sparse) -> None:
        """A word that is nearly always present has high odds, and says little about the others."""
        absent = 1 - (present.sum(axis=0) + PSEUDO_COUNT) / (present.shape[0] + 2 * PSEUDO_COUNT)
        self._base = log_softmax(self._base - np.log(absent))
        first, second = self._pairs
        self._curvature *= np.concatenate([absent, np.sqrt(absent[first] * absent[second])])
        self._base_loss = self._smooth(self._point(None, LARGEST_ENTRY))[0]

    def _average_pull(self, entries: FloatArray) -> FloatArray:
        return self._kappa * products(self._loss.phi(entries), self._shares)

    def _smooth(self, point: FloatArray) -> tuple[float, FloatArray]:
        centred, entries = np.split(point, [self._n_words])
        loss, by_theta, by_entry = self._loss(centred - self._average_pull(entries), entries)
        first, second = self._pairs
        by_entry -= self._kappa * (
            by_theta[first] * self._shares[second] + by_theta[second] * self._shares[first]
        )
        logs = log_softmax(centred)
        by_theta = by_theta + PSEUDO_COUNT * (self._n_words * np.exp(logs) - 1)
        return loss - PSEUDO_COUNT * logs.sum(), np.concatenate([by_theta, by_entry])

    def _barrier(self, point: FloatArray, penalty: float, cap: float) -> float:
        return -penalty * cap * np.log1p(-np.abs(point[self._n_words :]) / cap).sum()

    def _step(
        self,
        point: FloatArray,
        gradient: FloatArray,
        metric: FloatArray,
        penalty: float,
        cap: float,
    ) -> FloatArray:
        trial = point - gradient / metric
        entries = trial[self._n_words :]
        entries[:] = shrink(entries, penalty / metric[self._n_words :], cap)
        return trial

    def _point(self, start: Solution | None, cap: float) -> FloatArray:
        if start is None or not len(self._pairs.first):
            return np.concatenate([self._base, np.zeros(len(self._pairs.first))])
        entries = np.clip(start.phi[self._pairs], -0.999 * cap, 0.999 * cap)
        centred = start.theta + self._kappa * (start.phi @ self._shares)
        return np.concatenate([centred, entries])

    def _solution(self, point: FloatArray) -> Solution:
        centred, entries = np.split(point, [self._n_words])
        upper = sparse.csr_array((entries, self._pairs), shape=(self._n_words,) * 2)
        return Solution(log_softmax(centred - self._average_pull(entries)), upper + upper.T)


def shrink(values: FloatArray, threshold: FloatArray, cap: float) -> FloatArray:
    """The barrier's proximal map: the smaller root of (|v| − x)(cap − x) = threshold·cap."""
    size = np.abs(values)
    root = np.sqrt((size - cap) ** 2 + 4 * threshold * cap)
    shrunk = 2 * cap * np.maximum(size - threshold, 0.0) / (size + cap + root)
    return np.copysign(np.minimum(shrunk, cap * (1 - 1e-12)), values)
