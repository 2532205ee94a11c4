"""Choosing a fit's penalty, cap and length scale by held-out validation.

`hold_out` picks the validation documents. `PatternSearch` is a derivative-free search (Hooke and
Jeeves 1961) that multiplies one setting at a time by a fixed factor. Each trial is a whole fit, so
the steps are coarse, and a more complex model must win by a margin.
"""

from collections.abc import Callable
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.words.pseudolikelihood import MAX_ENTRY

EXPECTED_TRIALS = 12  # for the progress bar
_MAX_VALIDATION = 2000  # documents, which bounds the cost of scoring a trial
# Rows with fewer words than this present, or absent, are often equal by chance, and not copies.
_MIN_DISTINCTIVE = 10
_MAX_MOVES, _MAX_RETREATS = 6, 10  # in one direction, and towards the multinomial
_MARGIN = 0.015  # of the gain so far. Smaller differences may be the rough normaliser's noise.
# A second start, for a few strong pairs. Such a pair multiplies the odds by up to e⁴. The penalties
# are multiples of the first start's, which half of all chance pairs pass.
_STRONG_CAP, _STRONG_PENALTIES = 2.0, (16.0, 6.0)


class Hyperparameters(NamedTuple):
    """None stands for a setting that is still to be chosen, or that does not apply."""

    penalty: float | None = None  # λ, per document.
    length_factor: float | None = None  # c: the length scale over the mean length.
    cap: float | None = None  # On |Φ|.


class PatternSearch:
    """A search among the settings that `fixed` leaves as None. The result is `best`.

    `gain` is a trial's validation log-likelihood less that without pairs, or −∞ if it collapsed.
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
        """Regularise until pairs help, and then improve each setting in turn."""
        retreated = self._retreat()
        if self.best_gain > 0:
            self._refine(retreated)

    def try_few_strong_pairs(self) -> None:
        """Try a high cap with a high penalty, which no path of gains reaches from the start."""
        if self._fixed.cap or self._fixed.penalty:
            return
        strong = self._start._replace(cap=_STRONG_CAP)
        trials = [_scaled(strong, penalty=factor) for factor in _STRONG_PENALTIES]
        gains = list(map(self._gain, trials))
        if max(gains) > max(self.best_gain, 0) * (1 + _MARGIN):
            self.best, self.best_gain = trials[np.argmax(gains)], max(gains)
            self._refine(retreated=False)

    def _refine(self, retreated: bool) -> None:
        """Search the cap, then the penalty, then the length factor, each both ways."""
        if self._fixed.cap is None:
            step = 1.4 if retreated else 1.35
            if not self._advance(lambda now: _scaled(now, cap=step)) and not retreated:
                self._advance(lambda now: _scaled(now, cap=1 / step))
        if self._fixed.penalty is None and not self._advance(lambda now: _scaled(now, penalty=0.4)):
            self._advance(lambda now: _scaled(now, penalty=2.0), margin=-_MARGIN / 3)
        if self._fixed.length_factor is None and not self._advance(self._stretch(1.4)):
            self._advance(self._stretch(1 / 1.4))

    def _retreat(self) -> bool:
        """Regularise until the model beats one without pairs. Returns whether it had to."""
        start = self.best
        for _ in range(_MAX_RETREATS):
            if (
                self.best_gain > 0
                or (step := regularised(self.best, self._fixed, 0.5)) == self.best
            ):
                break
            self.best, self.best_gain = step, self._gain(step)
        return self.best != start

    def _advance(
        self, move: Callable[[Hyperparameters], Hyperparameters], margin: float = _MARGIN
    ) -> bool:
        """Repeat `move` while it gains more than `margin`. Returns whether it ever did."""
        start = self.best
        for _ in range(_MAX_MOVES):
            trial = move(self.best)
            needed = self.best_gain * (1 + margin)
            if trial == self.best or not (gain := self._gain(trial)) > needed:
                break
            self.best, self.best_gain = trial, max(gain, self.best_gain)
        return self.best != start

    def _stretch(self, factor: float) -> Callable[[Hyperparameters], Hyperparameters]:
        """A move of the length scale. The cap offsets it, so the greatest coupling acts alike."""
        cap = 1 / factor if self._fixed.cap is None else 1.0
        return lambda now: _scaled(now, length_factor=factor, cap=cap)


def regularised(
    settings: Hyperparameters, fixed: Hyperparameters, factor: float
) -> Hyperparameters:
    """A step towards the multinomial: a lower cap, or else a higher penalty, if either is open."""
    if fixed.cap is None:
        return _scaled(settings, cap=factor)
    return _scaled(settings, penalty=factor**-2) if fixed.penalty is None else settings


def _scaled(settings: Hyperparameters, **factors: float) -> Hyperparameters:
    """`settings`, with the named ones multiplied by their factors."""
    values = {name: getattr(settings, name) * factor for name, factor in factors.items()}
    if "cap" in values:
        values["cap"] = float(np.minimum(values["cap"], MAX_ENTRY))
    return settings._replace(**values)


def hold_out(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """The rows for training, and a fifth for validation, each in a random order.

    Copies of a document stay together, or validation would reward memorising them.
    """
    n_documents, n_words = counts.shape
    order = np.random.default_rng([seed, 1]).permutation(n_documents)
    _, firsts, groups = np.unique(
        fingerprints(counts)[order], return_index=True, return_inverse=True
    )
    sizes = np.diff(counts.indptr)[order]
    is_distinctive = np.minimum(sizes, n_words - sizes) >= _MIN_DISTINCTIVE
    places = np.argsort(
        np.where(is_distinctive, firsts[groups], np.arange(n_documents)), kind="stable"
    )
    kept, held = np.split(places, [n_documents - min(n_documents // 5, _MAX_VALIDATION)])
    return order[np.sort(kept)], order[np.sort(held)]


def fingerprints(counts: Sparse) -> IntArray:
    """A 64-bit hash of each document's counts, (n_documents,)."""
    cells = np.column_stack([counts.indices, counts.data]).astype("<i8")
    rows = (cells[first:end].tobytes() for first, end in pairwise(counts.indptr))
    return np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rows), "<i8")
