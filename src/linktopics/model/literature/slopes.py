"""Whether a share rises or falls over the years, by more than it wavers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from linktopics.base.arrays import FloatArray, IntArray

_THINNEST_PERIOD, _FEWEST_PERIODS, _SMALLEST_GROUP = 10, 3, 5
_FEWEST_TO_POOL = 5
_Z = 1.959964


class Slope(NamedTuple):
    """The change in a share for each year, with its 95% interval."""

    change: float
    low: float
    high: float
    p_value: float


class Group(NamedTuple):
    sizes: FloatArray  # in each year
    variance: float  # of one document's share in it


class _Line(NamedTuple):
    """A weighted least-squares fit."""

    change: float
    misfit: float  # the weighted sum of squares
    weights: FloatArray
    times: FloatArray  # centred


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

    def slopes(self, groups: Sequence[Group]) -> list[Slope | None]:
        """None for a group that is too small to test, or for all where the periods are too few."""
        testable = [group for group in groups if self._is_testable(group)]
        freedom = len(self._times) - 2
        usual = _usual([self._line(group, 0).misfit / freedom for group in testable], freedom)
        return [
            self._slope(group, *usual) if self._is_testable(group) else None for group in groups
        ]

    def band(self, group: Group) -> tuple[FloatArray, FloatArray]:
        """Wilson's 95% interval for each year's share.

        A share of a topic varies less than a yes or no, so a document counts for more than one.
        """
        sizes, variance = group
        shares, mean = (sizes / self.documents).clip(0, 1), sizes.sum() / self.documents.sum()
        pull = _Z**2 / self.documents * (variance / (mean * (1 - mean)) if 0 < mean < 1 else 1)
        centre = (shares + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
        return (centre - margin).clip(0, shares), (centre + margin).clip(shares, 1)

    def _is_testable(self, group: Group) -> bool:
        smaller_side = min(group.sizes.sum(), self.documents.sum() - group.sizes.sum())
        varies = group.variance > 1e-12
        return len(self._times) >= _FEWEST_PERIODS and smaller_side >= _SMALLEST_GROUP and varies

    def _slope(self, group: Group, usual: float, borrowed: float) -> Slope:
        """A random-effects regression of the periods' shares on time.

        What they scatter about the line beyond chance is added to the variance of each (DerSimonian
        and Laird 1986). The test is Knapp and Hartung's (2003), with the `borrowed` degrees of
        freedom of the `usual` scatter, so a close fit by luck does not narrow the interval.
        """
        own, (_, misfit, weights, times) = len(self._times) - 2, self._line(group, 0)
        scatter = max(misfit / own, (misfit + borrowed * usual) / (own + borrowed), 1)
        leverages = weights / weights.sum() + weights * times**2 / (weights @ times**2)
        between = own * (scatter - 1) / (weights @ (1 - leverages))
        change, misfit, weights, times = self._line(group, between)
        error = np.sqrt(max(misfit / own, 1) / (weights @ times**2))
        margin = special.stdtrit(own + borrowed, 0.975) * error
        p_value = 2 * special.stdtr(own + borrowed, -abs(change) / error)
        return Slope(*map(float, (change, change - margin, change + margin, p_value)))

    def _line(self, group: Group, between: float) -> _Line:
        shares = np.add.reduceat(group.sizes, self._starts) / self._sizes
        weights = 1 / (group.variance / self._sizes + between)
        times, heights = (v - np.average(v, weights=weights) for v in (self._times, shares))
        change = (weights * times) @ heights / (weights @ times**2)
        return _Line(change, float(weights @ (heights - change * times) ** 2), weights, times)


def _usual(scatters: list[float], freedom: int) -> tuple[float, float]:
    """The groups' mean scatter, and the degrees of freedom that it is worth to each.

    Those are many where the scatters differ only as chance would have it (Smyth 2004, section 6.2).
    """
    if len(scatters) < _FEWEST_TO_POOL:
        return 1, 0
    excess = np.log(np.maximum(scatters, 1e-3)).var(ddof=1) - special.polygamma(1, freedom / 2)
    most = freedom * (len(scatters) - 1) / 2
    # The trigamma function of x is more than 1 / x, so this errs towards too few.
    return float(np.mean(scatters)), float(2 / max(excess, 2 / most))
