"""Whether a share rises or falls over the years, by more than it wavers."""

from typing import NamedTuple

import numpy as np
from scipy import special

from linktopics.base.arrays import FloatArray, IntArray

_THINNEST_PERIOD, _FEWEST_PERIODS, _SMALLEST_GROUP = 10, 3, 5
_Z = 1.959964


class Slope(NamedTuple):
    """The change in a share for each year, with its 95% interval."""

    change: float
    low: float
    high: float
    p_value: float


class Calendar:
    """The years that have documents, with thin ones joined into periods for the test."""

    def __init__(self, years: FloatArray, documents: IntArray) -> None:
        self.years, self.documents = years, documents
        starts, before = [0], np.concatenate([[0], np.cumsum(documents)])
        for place, so_far in enumerate(before):
            if min(so_far - before[starts[-1]], before[-1] - so_far) >= _THINNEST_PERIOD:
                starts.append(place)
        self._starts, self._sizes = starts, np.add.reduceat(documents, starts)
        # A median, so that one mistyped year does not move its period by a century.
        periods = np.split(years.repeat(documents), before[starts[1:]])
        self._times = np.array([np.median(period) for period in periods])

    @property
    def can_tell(self) -> bool:
        return len(self._starts) >= _FEWEST_PERIODS

    def slope(self, sizes: FloatArray, variance: float) -> Slope | None:
        """From a group's size in each year, and the variance of one document's share in it.

        A random-effects regression of the periods' shares: what they scatter about the line beyond
        chance is added to the variance of each (DerSimonian and Laird 1986), and the test is Knapp
        and Hartung's (2003), in which a close fit by luck never narrows the interval.
        """
        total = sizes.sum()
        smaller_side = min(total, self.documents.sum() - total)
        if not self.can_tell or smaller_side < _SMALLEST_GROUP or variance < 1e-12:
            return None
        shares, freedom = np.add.reduceat(sizes, self._starts) / self._sizes, len(self._times) - 2
        weights = self._sizes / variance
        _, misfit, times = self._line(shares, weights)
        leverages = weights / weights.sum() + weights * times**2 / (weights @ times**2)
        between = max(misfit - freedom, 0) / (weights @ (1 - leverages))
        weights = 1 / (1 / weights + between)
        change, misfit, times = self._line(shares, weights)
        error = np.sqrt(max(misfit / freedom, 1) / (weights @ times**2))
        margin = special.stdtrit(freedom, 0.975) * error
        p_value = 2 * special.stdtr(freedom, -abs(change) / error)
        return Slope(*map(float, (change, change - margin, change + margin, p_value)))

    def band(self, sizes: FloatArray, variance: float) -> tuple[FloatArray, FloatArray]:
        """Wilson's 95% interval for each year's share.

        A share of a topic varies less than a yes or no, so a document counts for more than one.
        """
        shares, mean = (sizes / self.documents).clip(0, 1), sizes.sum() / self.documents.sum()
        pull = _Z**2 / self.documents * (variance / (mean * (1 - mean)) if 0 < mean < 1 else 1)
        centre = (shares + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
        return (centre - margin).clip(0, shares), (centre + margin).clip(shares, 1)

    def _line(self, shares: FloatArray, weights: FloatArray) -> tuple[float, float, FloatArray]:
        """The weighted least-squares slope, its sum of squares, and the centred times."""
        times, heights = (v - np.average(v, weights=weights) for v in (self._times, shares))
        change = (weights * times) @ heights / (weights @ times**2)
        return change, weights @ (heights - change * times) ** 2, times
