"""Choosing a fit's settings by held-out validation."""

from collections.abc import Callable
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.field import fit_multinomial, lengths_of
from linktopics.words.normaliser import Normaliser
from linktopics.words.pseudolikelihood import LARGEST_ENTRY

# Which documents validate a fit.

_MOST_VALIDATION = 2000
_TELLING = 10  # Words present, and words absent. With fewer, rows are often alike by chance.


def hold_out(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """Rows for training, and a fifth for validation, in a random order.

    Copies of a document stay together, or validation would reward learning them by heart.
    """
    n_documents, n_words = counts.shape
    order = np.random.default_rng([seed, 1]).permutation(n_documents)
    _, firsts, groups = np.unique(
        fingerprints(counts)[order], return_index=True, return_inverse=True
    )
    sizes = np.diff(counts.indptr)[order]
    is_telling = np.minimum(sizes, n_words - sizes) >= _TELLING
    places = np.argsort(np.where(is_telling, firsts[groups], np.arange(n_documents)), kind="stable")
    kept, held = np.split(places, [n_documents - min(n_documents // 5, _MOST_VALIDATION)])
    return order[np.sort(kept)], order[np.sort(held)]


def fingerprints(counts: Sparse) -> IntArray:
    cells = np.column_stack([counts.indices, counts.data]).astype("<i8")
    rows = (cells[first:end].tobytes() for first, end in pairwise(counts.indptr))
    return np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rows), "<i8")


# Choosing the penalty, the length scale and the cap by the true likelihood of unseen documents.

EXPECTED_TRIALS = 12
_MOST_MOVES = 6
_MOST_RETREATS = 10
_MARGIN = 0.015  # Of the gain so far. A bolder model must win by this much.
_STRONG_CAP = 2.0  # Such a pair multiplies the odds by up to e⁴.
_STRONG_PENALTIES = (16.0, 6.0)  # Times that of the start, which half of chance pairs pass.


class Hyperparameters(NamedTuple):
    """None stands for a setting that is still to be chosen, or that does not apply."""

    penalty: float | None = None  # λ, per document.
    length_factor: float | None = None  # c: the length scale over the mean length.
    cap: float | None = None  # On |Φ|.


class PatternSearch:
    """A pattern search, one setting at a time, among those that `fixed` leaves open.

    `gain` is the likelihood's gain over the multinomial, or −∞ for a model that has collapsed.
    """

    def __init__(
        self,
        gain: Callable[[Hyperparameters], float],
        start: Hyperparameters,
        fixed: Hyperparameters,
    ) -> None:
        self._gain, self._start, self._fixed = gain, start, fixed
        self.best, self.best_gain = start, gain(start)

    def run(self) -> None:
        retreated = self._retreat()
        if self.best_gain > 0:
            self._refine(retreated)

    def try_few_strong_pairs(self) -> None:
        """The start suits many weak pairs, and no path of gains leads on to a few strong ones."""
        if self._fixed.cap or self._fixed.penalty:
            return
        strong = self._start._replace(cap=_STRONG_CAP)
        trials = [scaled(strong, penalty=factor) for factor in _STRONG_PENALTIES]
        gains = list(map(self._gain, trials))
        if max(gains) > max(self.best_gain, 0) * (1 + _MARGIN):
            self.best, self.best_gain = trials[np.argmax(gains)], max(gains)
            self._refine(retreated=False)

    def _refine(self, retreated: bool) -> None:
        if self._fixed.cap is None:
            step = 1.4 if retreated else 1.35
            if not self._advance(lambda now: scaled(now, cap=step)) and not retreated:
                self._advance(lambda now: scaled(now, cap=1 / step))
        if self._fixed.penalty is None and not self._advance(lambda now: scaled(now, penalty=0.4)):
            self._advance(lambda now: scaled(now, penalty=2.0), margin=-_MARGIN / 3)
        if self._fixed.length_factor is None and not self._advance(self._stretch(1.4)):
            self._advance(self._stretch(1 / 1.4))

    def _retreat(self) -> bool:
        """Move towards the multinomial until the model is sound and better than it."""
        start = self.best
        for _ in range(_MOST_RETREATS):
            if self.best_gain > 0 or (step := gentler(self.best, self._fixed, 0.5)) == self.best:
                break
            self.best, self.best_gain = step, self._gain(step)
        return self.best != start

    def _advance(
        self, move: Callable[[Hyperparameters], Hyperparameters], margin: float = _MARGIN
    ) -> bool:
        start = self.best
        for _ in range(_MOST_MOVES):
            trial = move(self.best)
            if trial == self.best or not (gain := self._gain(trial)) > self.best_gain * (
                1 + margin
            ):
                break
            self.best, self.best_gain = trial, max(gain, self.best_gain)
        return self.best != start

    def _stretch(self, factor: float) -> Callable[[Hyperparameters], Hyperparameters]:
        """The pairs' greatest pull grows with the length scale, so the cap makes up for it."""
        cap = 1 / factor if self._fixed.cap is None else 1.0
        return lambda now: scaled(now, length_factor=factor, cap=cap)


def gentler(settings: Hyperparameters, fixed: Hyperparameters, factor: float) -> Hyperparameters:
    """A step towards the multinomial, if any setting that leads there is open."""
    if fixed.cap is None:
        return scaled(settings, cap=factor)
    return scaled(settings, penalty=factor**-2) if fixed.penalty is None else settings


def scaled(settings: Hyperparameters, **factors: float) -> Hyperparameters:
    values = {name: getattr(settings, name) * factor for name, factor in factors.items()}
    if "cap" in values:
        values["cap"] = float(np.minimum(values["cap"], LARGEST_ENTRY))
    return settings._replace(**values)


# Whether a fitted LPMRF puts its probability where no document is.

# A document is near a mode that explains it within this many nats a token of the multinomial.
_NEAR = 0.5
_DOCUMENTS = 2000


def collapsed_share(normaliser: Normaliser, counts: Sparse, run: Map) -> float:
    """The probability in modes beyond twice the share of documents near them, at its worst.

    The pull of the pairs peaks at the length scale, so the lengths around it are checked
    whether or not any document has them.
    """
    if normaliser.is_multinomial:
        return 0.0
    unigram, mean = fit_multinomial(counts), lengths_of(counts).mean()
    counts = counts[:: -(-counts.shape[0] // _DOCUMENTS)]
    bars = counts @ unigram - _NEAR * lengths_of(counts)
    ends = (mean, normaliser.length_scale or mean)
    worst = 0.0
    for survey in normaliser.surveys(min(ends), min(2 * max(ends), 2**31), run).values():
        near = (counts @ survey.modes.log_shares.T >= bars[:, np.newaxis]).mean(axis=0)
        worst = max(worst, np.maximum(survey.masses - 2 * near, 0.0).sum())
    return float(worst)
