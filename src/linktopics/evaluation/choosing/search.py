"""Searching for the smallest number of topics or blocks that does as well as any."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray

# A number is in the running if it falls short of the best gain in likelihood by less than this.
TOLERANCE = 0.03
# A few seeds can agree by luck, so a lead on another measure must also be this large.
_CLEAR_LEAD = 0.1
_COARSE_STEP = 1.7
_FINE_STEP = 1.15
_WIDENINGS = 2


class TrialScores(NamedTuple):
    """One value for each seed. A measure that cannot be had is NaN."""

    likelihood: FloatArray  # the held-out gain over a single topic or block, in nats
    coherence: FloatArray
    link_rank: FloatArray
    stability: FloatArray


@dataclass
class Comparison:
    scores: dict[int, TrialScores]
    coherence_sign: int  # −1 for a measure on which lower is better
    one_split: bool  # whether all the seeds were scored on the same held-out data
    supported: int | None = None  # the number that the model finds by itself, where it was asked

    def shortlist(self) -> list[int]:
        """The numbers whose likelihood is as good as the best, or nearly."""
        top = max((scores.likelihood for scores in self.scores.values()), key=np.mean)
        slack = TOLERANCE * abs(top.mean())

        def keeps_up(own: FloatArray) -> bool:
            if self.one_split:
                # A chain can stick with two topics merged, which is no fault of the number.
                return bool(own.max() >= top.mean() - slack)
            return bool(np.mean(top - own) <= max(slack, standard_error(top - own)))

        return [n for n, scores in sorted(self.scores.items()) if keeps_up(scores.likelihood)]

    def recommended(self) -> int:
        """The smallest on the shortlist that no larger one beats on two of the other measures."""
        if self.supported:
            return self.supported
        numbers = self.shortlist()
        return next(
            number
            for place, number in enumerate(numbers)
            if not any(self._beats(larger, number) for larger in numbers[place + 1 :])
        )

    def _beats(self, one: int, other: int) -> bool:
        signs = (self.coherence_sign, -1, 1)
        pairs = zip(signs, self.scores[one][1:], self.scores[other][1:], strict=True)
        leads = [(sign * (own - rival), rival) for sign, own, rival in pairs]
        clear = [
            lead.mean() > max(2 * standard_error(lead), _CLEAR_LEAD * abs(rival.mean()))
            for lead, rival in leads
        ]
        return sum(clear) >= 2


def standard_error(values: FloatArray) -> float:
    return float(np.std(values, ddof=1) / math.sqrt(len(values))) if len(values) > 1 else 0.0


@dataclass
class NumberSearch:
    noun: str
    measure: Callable[[int], TrialScores]
    comparison: Comparison

    def among(self, numbers: Sequence[int]) -> Comparison:
        listed = ", ".join(map(str, numbers))
        with progress.task(f"Trying {listed} {self.noun}", sum(numbers)) as advance:
            for number in numbers:
                self.comparison.scores[number] = self.measure(number)
                advance(number)
        return self.comparison

    def beside(self, supported: int, most: int) -> Comparison:
        """Recommend `supported`, and show what fewer and more would give."""
        self.comparison.supported = supported
        return self.among(sorted({max(supported // 2, 1), supported, min(2 * supported, most)}))

    def around(self, guess: int, least: int, most: int) -> Comparison:
        """A coarse ladder, longer if the choice is at its end, then finer steps near the choice."""
        rungs = (round(guess * _COARSE_STEP**power) for power in range(-2, 2))
        tried = self.among(sorted({min(max(rung, least), most) for rung in rungs})).scores
        widenings = 0
        while True:
            choice = self.comparison.recommended()
            if choice == min(tried) > least:
                wanted = [max(min(round(choice / _COARSE_STEP), choice - 1), least)]
            elif choice == max(tried) < most and widenings < _WIDENINGS:
                widenings += 1
                wanted = [min(round(choice * _COARSE_STEP), most)]
            else:
                wanted = _gaps_beside(choice, sorted(tried))
            if not wanted:
                return self.comparison
            self.among(wanted)


def _gaps_beside(choice: int, tried: list[int]) -> list[int]:
    """A number halfway to the next one down; and to the next one up, if that is far off."""
    place = tried.index(choice)
    below, above = tried[max(place - 1, 0)], tried[min(place + 1, len(tried) - 1)]
    gaps = [(below, choice, _FINE_STEP), (choice, above, _FINE_STEP**3)]
    return [
        min(max(round(math.sqrt(low * high)), low + 1), high - 1)
        for low, high, step in gaps
        if high > max(low * step, low + 1)
    ]
