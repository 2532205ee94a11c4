"""Each topic's and community's share by year, and which are rising or fading.

Thin years are pooled into periods, and a group's shares are regressed on time with random effects
(`Periods`). Records change their form over the years, as when abstracts begin, so a slope
compares records of like length and kind (`RecordForms`). A community's error also includes how its
slope varies between starts. All the p-values are then adjusted to a false discovery rate of 5%.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.communities.levels import Communities
from linktopics.describing.cited_works import years_of
from linktopics.describing.summaries import Record
from linktopics.model.fitted import FittedModel
from linktopics.naming.names import check_level
from linktopics.naming.profiles import (
    CommunityProfiles,
    TopicProfiles,
    placed_documents,
    unstable_communities,
)

# The test treats a period's share as normal, which needs this many documents in each period, and
# this many inside and outside the group. A line through two periods would leave no residual.
_THINNEST_PERIOD, _SMALLEST_GROUP, _FEWEST_PERIODS = 10, 5, 3
# A period also holds this share of the documents, so that a long thin tail becomes one point.
_THINNEST_SHARE = 0.02
_FEWEST_TO_POOL = 5  # groups. Fewer say too little about how much their dispersions differ.
_Z = 1.959964  # The normal quantile of a 95% interval.
_FALSE_DISCOVERY_RATE = 0.05

_COMMONEST_TYPES = 5  # of record, such as articles and reviews. The rest count as one type.
# Where the records' form leaves less than this share of the variance of time, it hides any trend.
_MIN_FREE_TIME = 0.01
_ORDER = ("rising", "unclear", "fading", "untested", "unstable")


def trend_records(fitted: FittedModel, level: int | None = None) -> Record:
    """The result of `LinkTopicModel.trends`, for the communities of one `level`."""
    fitted.check_whole("Finding trends")
    if not has_years(fitted):
        raise LinkTopicsError(
            "the placed documents are not of two or more years. Fit on a citation export, on notes "
            'with a "date" in their front matter, or on a table with a "year" or "date" column.'
        )
    fit, every = fitted.fit, years_of(fitted.documents)
    rows = np.flatnonzero(_counted(fitted))
    years, places, documents = np.unique(every[rows], return_inverse=True, return_counts=True)
    periods = Periods(years, documents)
    forms = RecordForms(_form_columns(fitted, rows), places, periods)
    topics = _topic_trends(fitted, rows, forms)
    level = check_level(level, fit)
    communities = _community_trends(fitted, level, rows, forms)
    _add_verdicts([*topics, *communities])
    undated = int(np.isnan(every).sum())
    return {
        "years": years.astype(int).tolist(),
        "documents": documents.tolist(),
        "periods": periods.records(),
        "undated": undated,
        "unplaced": len(every) - undated - len(rows),
        "level": level,
        "topics": topics,
        "communities": communities,
    }


def has_years(fitted: FittedModel) -> bool:
    """Whether the placed documents are of at least two different years."""
    if "year" not in fitted.documents.metadata or fitted.fit.census:
        return False
    return len(np.unique(years_of(fitted.documents)[_counted(fitted)])) > 1


def by_trend(records: Iterable[Record]) -> list[Record]:
    """From the fastest rising to the fastest fading, then those with no verdict. No background."""
    shown = (record for record in records if record["trend"] in _ORDER)
    return sorted(shown, key=lambda one: (_ORDER.index(one["trend"]), -(one["change"] or 0)))


def _counted(fitted: FittedModel) -> BoolArray:
    return placed_documents(fitted.fit) & ~np.isnan(years_of(fitted.documents))


def _topic_trends(fitted: FittedModel, rows: IntArray, forms: "RecordForms") -> list[Record]:
    """A subject's share is of all the subjects, so that a growing background makes none fade."""
    background, theta = TopicProfiles(fitted.fit).background, fitted.fit.proportions(rows)
    subjects = theta @ ~background
    theta[:, ~background] /= subjects[:, None]
    groups = [forms.sizes(shares.astype(float)) for shares in theta.T]
    series = _series(forms.periods, groups, ["background" * one for one in background.tolist()])
    return [
        {"topic": k, "name": fitted.names.topics[k], "background": bool(background[k]), **own}
        for k, own in enumerate(series)
    ]


def _community_trends(
    fitted: FittedModel, level: int, rows: IntArray, forms: "RecordForms"
) -> list[Record]:
    profiles, found = CommunityProfiles(fitted.fit, level), fitted.fit.communities
    numbers, labels = np.flatnonzero(profiles.sizes).tolist(), profiles.labels[rows]
    # A record's mix of topics always depends a little on its length. Its community often does not.
    forms = forms.as_needed_by(labels == number for number in numbers)
    restarts = _Restarts(found, rows) if found else None
    groups = [
        forms.sizes(labels == number, restarts.versions(labels == number) if restarts else ())
        for number in numbers
    ]
    unstable = unstable_communities(fitted.fit, level)[numbers].tolist()
    series = _series(forms.periods, groups, ["unstable" * one for one in unstable])
    return [
        {"community": number, "name": fitted.names.levels[level][number], **own}
        for number, own in zip(numbers, series, strict=True)
    ]


class _Restarts:
    """The groups that further starts of the search found among the documents in `rows`."""

    def __init__(self, found: Communities, rows: IntArray) -> None:
        self._labels, self._starts = found.labels[rows], []
        for other in found.restarts[rows].T:
            if (known := other >= 0).any():
                both = np.zeros((len(found.stability), other.max() + 1))
                np.add.at(both, (self._labels[known], other[known]), 1)
                either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
                self._starts.append((other, (both / np.maximum(either, 1)).argmax(axis=1)))

    def versions(self, members: BoolArray) -> Iterator[BoolArray]:
        """A group's members after each start: those of the best matches of its communities.

        A part of a community can only lose members. A document that came later keeps its place.
        """
        communities = np.unique(self._labels[members])
        is_part = (np.isin(self._labels, communities) != members).any()
        for other, matches in self._starts:
            matched = np.where(other < 0, members, np.isin(other, matches[communities]))
            yield matched & members if is_part else matched


def _form_columns(fitted: FittedModel, rows: IntArray) -> FloatArray:
    """What is known of each record's form, shape (rows, columns).

    That is its length, with a line of its own for each doubling, since a title is no short
    abstract; whether it has references; and its type.
    """
    length = np.log2(1 + fitted.fit.counts.sum(axis=1)[rows])
    beyond = [length - step for step in range(int(length.max()) + 1)]
    columns = [*(one >= 0 for one in beyond), *(one.clip(0) for one in beyond)]
    if fitted.references:
        columns.append(np.diff(fitted.references.cites.indptr)[rows] > 0)
        if types := fitted.documents.metadata.get("type"):
            names = [str(types[row]) for row in rows.tolist()]
            _, codes, sizes = np.unique(names, return_inverse=True, return_counts=True)
            commonest = np.argsort(-sizes, kind="stable")[:_COMMONEST_TYPES]
            columns += [codes == code for code in commonest]
    return np.column_stack(columns)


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
    by_form: FloatArray | float = 0.0  # the part of each size that the records' form explains
    inflation: float = 1.0  # of the slope's variance, since form and time are correlated
    between_starts: float = 0.0  # the variance that other starts add to the slope


class _Line(NamedTuple):
    """A weighted least-squares fit."""

    change: float
    residual: float  # the weighted sum of squares
    weights: FloatArray
    times: FloatArray  # centred


class Periods:
    """The years that have documents, with thin ones pooled into periods.

    `years` is sorted, and `documents` counts those of each year.
    """

    def __init__(self, years: FloatArray, documents: IntArray) -> None:
        self.years, self.documents = years, documents
        starts, before = [0], np.concatenate([[0], np.cumsum(documents)])
        thinnest = max(_THINNEST_PERIOD, _THINNEST_SHARE * before[-1])
        for place, so_far in enumerate(before):
            if min(so_far - before[starts[-1]], before[-1] - so_far) >= thinnest:
                starts.append(place)
        self._starts, self._sizes = starts, np.add.reduceat(documents, starts)
        # A median, so that one mistyped year does not move its period by a century.
        periods = np.split(years.repeat(documents), before[starts[1:]])
        self._times = np.array([np.median(period) for period in periods])

    def records(self) -> list[Record]:
        """Each period's first, median and last year, and its number of documents."""
        spans = np.split(self.years.astype(int), self._starts[1:])
        return [
            {"first": int(span[0]), "median": float(time), "last": int(span[-1]), "documents": size}
            for span, time, size in zip(spans, self._times, self._sizes.tolist(), strict=True)
        ]

    def times(self) -> FloatArray:
        """For each year, the median year of its period."""
        return self._times.repeat(np.diff([*self._starts, len(self.years)]))

    def slopes(self, groups: Sequence[YearlySizes]) -> list[_Slope | None]:
        """Each group's slope. It is None if the group is too small, or the periods are too few."""
        testable = [group for group in groups if self._is_testable(group)]
        df = len(self._times) - 2
        pooled = _pooled_dispersion([self._line(group, 0).residual / df for group in testable], df)
        return [
            self._slope(group, *pooled) if self._is_testable(group) else None for group in groups
        ]

    def shares(self, group: YearlySizes, pooled: bool = False) -> Record:
        """Each year's share, or each period's, with Wilson's 95% interval.

        A share of a topic varies less than a yes or no, so a document counts for more than one.
        """
        sizes, documents = group.sizes, self.documents
        if pooled:
            sizes, documents = np.add.reduceat(sizes, self._starts), self._sizes
        shares, mean = (sizes / documents).clip(0, 1), sizes.sum() / documents.sum()
        spread = group.variance / (mean * (1 - mean)) if 0 < mean < 1 else 1
        shrinkage = _Z**2 / documents * spread
        centre = (shares + shrinkage / 2) / (1 + shrinkage)
        margin = np.sqrt(shrinkage * shares * (1 - shares) + shrinkage**2 / 4) / (1 + shrinkage)
        return {
            "shares": shares.tolist(),
            "shares_low": (centre - margin).clip(0, shares).tolist(),
            "shares_high": (centre + margin).clip(shares, 1).tolist(),
        }

    def _is_testable(self, group: YearlySizes) -> bool:
        smaller_side = min(group.sizes.sum(), self.documents.sum() - group.sizes.sum())
        varies = group.variance > 1e-12 and group.inflation < np.inf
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
        sampling = max(residual / df, 1) / (weights @ times**2)
        error = np.sqrt(group.inflation * sampling + group.between_starts)
        margin = special.stdtrit(df + prior_df, 0.975) * error
        p_value = 2 * special.stdtr(df + prior_df, -abs(change) / error)
        return _Slope(*map(float, (change, change - margin, change + margin, p_value)))

    def _line(self, group: YearlySizes, between: float) -> _Line:
        """Fit a line, adding the variance `between` periods to each one's sampling variance."""
        shares = np.add.reduceat(group.sizes - group.by_form, self._starts) / self._sizes
        weights = 1 / (group.variance / self._sizes + between)
        times, heights = (v - np.average(v, weights=weights) for v in (self._times, shares))
        change = (weights * times) @ heights / (weights @ times**2)
        return _Line(change, float(weights @ (heights - change * times) ** 2), weights, times)


class RecordForms:
    """Separates change over time from change in the records' form, by analysis of covariance.

    `columns` (documents, columns) describe each record, and `places` index its year. By the
    Frisch-Waugh-Lovell theorem, a slope uses only the part of time that the columns leave free.
    """

    def __init__(self, columns: FloatArray, places: IntArray, periods: Periods) -> None:
        self.periods, self._places = periods, places
        basis, values, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
        self._basis = basis[:, values > 1e-6]
        self._time = periods.times()[places] - periods.times()[places].mean()
        self._free = self._time - self._explained(self._time)
        self._free_squares = float(self._free @ self._free)

    def as_needed_by(self, groups: Iterable[FloatArray]) -> "RecordForms":
        """These forms, or none if they bear on no group's shares.

        Allowing for abstracts that begin halfway would double every slope's error, often for
        nothing. But shares sum to 1, so if form moves one group then it moves them all.
        """
        squares = float(self._time @ self._time)
        if not _MIN_FREE_TIME * squares < self._free_squares < (1 - _MIN_FREE_TIME) * squares:
            return self
        tested = (shares for shares in groups if shares.sum() >= _SMALLEST_GROUP and shares.var())
        p_values = [p for shares in tested for p in self._tests_of_form(shares, squares)]
        if min(p_values, default=0) * len(p_values) < _FALSE_DISCOVERY_RATE:  # Bonferroni
            return self
        return RecordForms(np.zeros((len(self._places), 1)), self._places, self.periods)

    def _tests_of_form(self, shares: FloatArray, squares: float) -> FloatArray:
        """Two p-values: that form changes the slope (Hausman 1978), and that it has any effect."""
        plain, adjusted = self._time @ shares / squares, self._slope(shares)
        moved = (adjusted - plain) ** 2 / (1 / self._free_squares - 1 / squares)
        by_both = np.sum((shares @ self._basis) ** 2) + adjusted**2 * self._free_squares
        statistics = np.array([moved, max(by_both - plain**2 * squares, 0)]) / shares.var()
        return special.chdtrc([1, self._basis.shape[1]], statistics)

    def sizes(self, shares: FloatArray, versions: Iterable[BoolArray] = ()) -> YearlySizes:
        """A group's sizes, from each document's share in it, in this fit and in other starts."""
        sizes, variance = np.bincount(self._places, shares).astype(float), float(shares.var())
        squares = float(self._time @ self._time)
        is_hidden = self._free_squares <= _MIN_FREE_TIME * squares
        if is_hidden or not variance or sizes.sum() < _SMALLEST_GROUP:
            return YearlySizes(sizes, variance, inflation=np.inf)
        slope = self._slope(shares)
        explained = self._explained(shares - slope * self._time)
        by_form = np.bincount(self._places, explained).astype(float)
        # The shares may vary most in just those records that decide the slope (White 1980).
        residuals = shares - shares.mean() - self._explained(shares)
        excess = np.average(residuals**2, weights=self._free**2) / variance
        # Rubin's (1987) rule. A version is scaled to this size, so that only its shape counts.
        others = [self._slope(one) * shares.mean() / one.mean() for one in versions if one.any()]
        between = np.var([slope, *others], ddof=1) * (1 + 1 / (1 + len(others))) if others else 0
        inflation = squares / self._free_squares * max(float(excess), 1)
        return YearlySizes(sizes, variance, by_form, inflation, float(between))

    def _explained(self, values: FloatArray) -> FloatArray:
        return self._basis @ (values @ self._basis)

    def _slope(self, shares: FloatArray | BoolArray) -> float:
        return float(self._free @ shares / self._free_squares)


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


def _series(periods: Periods, groups: list[YearlySizes], exempt: list[str]) -> list[Record]:
    """A record for each group. One with a reason to be `exempt` has that in place of a test."""
    slopes = iter(periods.slopes([one for one, why in zip(groups, exempt, strict=True) if not why]))
    keys = ("change", "change_low", "change_high", "p_value")
    return [
        {
            "trend": why or "untested",
            **dict(zip(keys, (None if why else next(slopes)) or [None] * len(keys), strict=True)),
            "q_value": None,
            "sizes": group.sizes.tolist(),
            **periods.shares(group),
            "by_period": periods.shares(group, pooled=True),
        }
        for group, why in zip(groups, exempt, strict=True)
    ]


def _add_verdicts(records: list[Record]) -> None:
    tested = [record for record in records if record["p_value"] is not None]
    q_values = _q_values(np.array([record["p_value"] for record in tested]))
    for record, q_value in zip(tested, q_values.tolist(), strict=True):
        way = "rising" if record["change"] > 0 else "fading"
        record["q_value"] = q_value
        record["trend"] = way if q_value <= _FALSE_DISCOVERY_RATE else "unclear"


def _q_values(p_values: FloatArray) -> FloatArray:
    """Benjamini and Hochberg (1995). Importing SciPy's would take a tenth of a report's time."""
    order, q_values = np.argsort(-p_values), np.empty(len(p_values))
    ranks = len(order) - np.arange(len(order))
    q_values[order] = np.minimum.accumulate(p_values[order] * (len(order) / ranks))
    return q_values
