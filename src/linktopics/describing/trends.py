"""Each topic's and community's share by year, and which are rising or fading.

Sparse years are joined into periods, and a group's shares are regressed on time with random effects
(`Periods`). The p-values of all topics, and of all communities, are then adjusted to a false
discovery rate of 5%.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.describing.cited_works import years_of
from linktopics.describing.summaries import Record
from linktopics.model.fitted import FittedModel
from linktopics.naming.names import check_level
from linktopics.naming.profiles import CommunityProfiles, TopicProfiles

# The test treats a period's share as normal, which needs this many documents in each period, and
# this many inside and outside the group. A line through two periods would leave no residual.
_THINNEST_PERIOD, _SMALLEST_GROUP, _FEWEST_PERIODS = 10, 5, 3
_FEWEST_TO_POOL = 5  # groups. Fewer say too little about how much their dispersions differ.
_Z = 1.959964  # The normal quantile of a 95% interval.

_FALSE_DISCOVERY_RATE = 0.05
_FEWEST_DRAWN = 5  # documents in a year. The shares of fewer would jump between none and all.


def trend_records(fitted: FittedModel, level: int | None = None) -> Record:
    """The result of `LinkTopicModel.trends`, for the communities of one `level`."""
    if not has_years(fitted):
        raise LinkTopicsError(
            "the documents are not of two or more years. Fit on a citation export, on notes with a "
            '"date" in their front matter, or on a table with a "year" or "date" column.'
        )
    fit, every = fitted.fit, years_of(fitted.documents)
    dated = np.flatnonzero(~np.isnan(every))
    years, places, documents = np.unique(every[dated], return_inverse=True, return_counts=True)
    periods, groups = Periods(years, documents), CommunityProfiles(fit, check_level(level, fit))
    background, theta = TopicProfiles(fit).background, fit.proportions()
    topics = _trends(periods, places, (theta[dated, k] for k in range(theta.shape[1])))
    numbers, labels = np.flatnonzero(groups.sizes).tolist(), groups.labels[dated]
    communities = _trends(periods, places, (labels == number for number in numbers))
    names = fitted.names.levels[groups.level]
    return {
        "years": years.astype(int).tolist(),
        "documents": documents.tolist(),
        "undated": len(every) - len(dated),
        "level": groups.level,
        "topics": [
            {"topic": k, "name": fitted.names.topics[k], "background": bool(background[k]), **own}
            for k, own in enumerate(topics)
        ],
        "communities": [
            {"community": number, "name": names[number], **own}
            for number, own in zip(numbers, communities, strict=True)
        ],
    }


def has_years(fitted: FittedModel) -> bool:
    """Whether the documents are of at least two different years."""
    return len(set(fitted.documents.metadata.get("year", ())) - {None}) > 1


def by_trend(records: Iterable[Record]) -> list[Record]:
    """From the fastest rising to the fastest fading, with those that could not be tested last."""
    order = {"rising": 0, "unclear": 1, "fading": 2, "untested": 3}
    return sorted(records, key=lambda record: (order[record["trend"]], -(record["change"] or 0)))


def drawn_years(documents: list[int]) -> BoolArray:
    """Given the number of documents in each year, the years whose shares are worth drawing."""
    enough = np.array(documents) >= _FEWEST_DRAWN
    return enough if enough.sum() > 1 else np.ones(len(documents), bool)


class _Slope(NamedTuple):
    """The change in a share for each year, with its 95% interval."""

    change: float
    low: float
    high: float
    p_value: float


class YearlySizes(NamedTuple):
    """The size of one topic or community in each year."""

    sizes: FloatArray  # (years,)
    variance: float  # of one document's share in it


class _Line(NamedTuple):
    """A weighted least-squares fit."""

    change: float
    residual: float  # the weighted sum of squares
    weights: FloatArray
    times: FloatArray  # centred


class Periods:
    """The years that have documents, with sparse ones joined into periods for the test.

    `years` is sorted, and `documents` counts those of each year.
    """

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

    def slopes(self, groups: Sequence[YearlySizes]) -> list[_Slope | None]:
        """Each group's slope. It is None if the group is too small, or the periods are too few."""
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

    def _slope(self, group: YearlySizes, pooled: float, prior_df: float) -> _Slope:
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
        return _Slope(*map(float, (change, change - margin, change + margin, p_value)))

    def _line(self, group: YearlySizes, between: float) -> _Line:
        """Fit a line, adding the variance `between` periods to each one's sampling variance."""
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


def _trends(periods: Periods, places: IntArray, groups: Iterable[FloatArray]) -> list[Record]:
    """A record for each group, with its verdict.

    Each of `groups` has every dated document's share in that group, and `places` has the index of
    that document's year.
    """
    sized = [
        YearlySizes(np.bincount(places, own).astype(float), float(own.var())) for own in groups
    ]
    records = [_series(periods, *each) for each in zip(sized, periods.slopes(sized), strict=True)]
    tested = [record for record in records if record["p_value"] is not None]
    q_values = _q_values(np.array([record["p_value"] for record in tested]))
    for record, q_value in zip(tested, q_values.tolist(), strict=True):
        way = "rising" if record["change"] > 0 else "fading"
        record |= {
            "q_value": q_value,
            "trend": way if q_value <= _FALSE_DISCOVERY_RATE else "unclear",
        }
    return records


def _q_values(p_values: FloatArray) -> FloatArray:
    """Benjamini and Hochberg (1995). Importing SciPy's would take a tenth of a report's time."""
    order, q_values = np.argsort(-p_values), np.empty(len(p_values))
    ranks = len(order) - np.arange(len(order))
    q_values[order] = np.minimum.accumulate(p_values[order] * (len(order) / ranks))
    return q_values


def _series(periods: Periods, group: YearlySizes, slope: _Slope | None) -> Record:
    sizes, (low, high) = group.sizes, periods.band(group)
    keys = ("change", "change_low", "change_high", "p_value")
    return {
        "trend": "untested",
        **dict(zip(keys, slope or [None] * len(keys), strict=True)),
        "q_value": None,
        "sizes": sizes.tolist(),
        "shares": (sizes / periods.documents).clip(0, 1).tolist(),
        "shares_low": low.tolist(),
        "shares_high": high.tolist(),
    }
