"""Testing whether a share rises or falls over the years, by random-effects regression."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from linktopics.base.arrays import FloatArray, IntArray

# The test treats a period's share as normal, which needs this many documents in each period, and
# this many inside and outside the group. A line through two periods would leave no residual.
_THINNEST_PERIOD, _SMALLEST_GROUP, _FEWEST_PERIODS = 10, 5, 3
_FEWEST_TO_POOL = 5  # groups. Fewer say too little about how much their dispersions differ.
_Z = 1.959964  # The normal quantile of a 95% interval.


class Slope(NamedTuple):
    """The change in a share for each year, with its 95% interval."""

    change: float
    low: float
    high: float
    p_value: float


class YearlySizes(NamedTuple):
    """Of one group: a topic or a community."""

    sizes: FloatArray  # (years,)
    variance: float  # of one document's share in it


class _Line(NamedTuple):
    """A weighted least-squares fit."""

    change: float
    residual: float  # the weighted sum of squares
    weights: FloatArray
    times: FloatArray  # centred


class Periods:
    """The years that have documents, with sparse ones joined into periods for the test."""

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

    def slopes(self, groups: Sequence[YearlySizes]) -> list[Slope | None]:
        """None for a group that is too small to test, or for all where the periods are too few."""
        testable = [group for group in groups if self._is_testable(group)]
        df = len(self._times) - 2
        pooled = _pooled_dispersion([self._line(group, 0).residual / df for group in testable], df)
        return [
            self._slope(group, *pooled) if self._is_testable(group) else None for group in groups
        ]

    def band(self, group: YearlySizes) -> tuple[FloatArray, FloatArray]:
        """Wilson's 95% interval for each year's share.

        A share of a topic varies less than a yes or no, so a document counts for more than one.
        """
        sizes, variance = group
        shares, mean = (sizes / self.documents).clip(0, 1), sizes.sum() / self.documents.sum()
        shrinkage = _Z**2 / self.documents * (variance / (mean * (1 - mean)) if 0 < mean < 1 else 1)
        centre = (shares + shrinkage / 2) / (1 + shrinkage)
        margin = np.sqrt(shrinkage * shares * (1 - shares) + shrinkage**2 / 4) / (1 + shrinkage)
        return (centre - margin).clip(0, shares), (centre + margin).clip(shares, 1)

    def _is_testable(self, group: YearlySizes) -> bool:
        smaller_side = min(group.sizes.sum(), self.documents.sum() - group.sizes.sum())
        varies = group.variance > 1e-12
        return len(self._times) >= _FEWEST_PERIODS and smaller_side >= _SMALLEST_GROUP and varies

    def _slope(self, group: YearlySizes, pooled: float, prior_df: float) -> Slope:
        """A random-effects regression of the periods' shares on time.

        Their variance about the line beyond sampling error is added to each period's (DerSimonian
        and Laird 1986). The test is Knapp and Hartung's (2003). The dispersion is shrunk towards
        the `pooled` one, with `prior_df` degrees of freedom, so that a close fit by luck does not
        narrow the interval.
        """
        df, (_, residual, weights, times) = len(self._times) - 2, self._line(group, 0)
        dispersion = max(residual / df, (residual + prior_df * pooled) / (df + prior_df), 1)
        leverages = weights / weights.sum() + weights * times**2 / (weights @ times**2)
        between = df * (dispersion - 1) / (weights @ (1 - leverages))
        change, residual, weights, times = self._line(group, between)
        error = np.sqrt(max(residual / df, 1) / (weights @ times**2))
        margin = special.stdtrit(df + prior_df, 0.975) * error
        p_value = 2 * special.stdtr(df + prior_df, -abs(change) / error)
        return Slope(*map(float, (change, change - margin, change + margin, p_value)))

    def _line(self, group: YearlySizes, between: float) -> _Line:
        shares = np.add.reduceat(group.sizes, self._starts) / self._sizes
        weights = 1 / (group.variance / self._sizes + between)
        times, heights = (v - np.average(v, weights=weights) for v in (self._times, shares))
        change = (weights * times) @ heights / (weights @ times**2)
        return _Line(change, float(weights @ (heights - change * times) ** 2), weights, times)


def _pooled_dispersion(dispersions: list[float], df: int) -> tuple[float, float]:
    """The groups' mean dispersion, and the degrees of freedom that it is worth to each.

    Those are many where the dispersions differ only by chance (Smyth 2004, section 6.2).
    """
    if len(dispersions) < _FEWEST_TO_POOL:
        return 1, 0
    excess = np.log(np.maximum(dispersions, 1e-3)).var(ddof=1) - special.polygamma(1, df / 2)
    most = df * (len(dispersions) - 1) / 2
    # The trigamma function of x is more than 1 / x, so this errs towards too few.
    return float(np.mean(dispersions)), float(2 / max(excess, 2 / most))
