"""Each topic's and community's size by year, and which are rising or fading."""

from collections.abc import Iterable

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.model.describe.names import check_level
from linktopics.model.describe.profiles import CommunityProfiles, TopicProfiles
from linktopics.model.describe.summaries import Record
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.citations import years_of
from linktopics.model.literature.slopes import Periods, Slope, YearlySizes

_FALSE_DISCOVERY_RATE = 0.05
_FEWEST_DRAWN = 5  # documents in a year. The shares of fewer would jump between none and all.


def has_years(fitted: FittedModel) -> bool:
    """Whether the documents are of at least two different years."""
    return len(set(fitted.documents.metadata.get("year", ())) - {None}) > 1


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


def by_trend(records: Iterable[Record]) -> list[Record]:
    """From the fastest rising to the fastest fading, with those that could not be tested last."""
    order = {"rising": 0, "unclear": 1, "fading": 2, "untested": 3}
    return sorted(records, key=lambda record: (order[record["trend"]], -(record["change"] or 0)))


def _trends(periods: Periods, places: IntArray, groups: Iterable[FloatArray]) -> list[Record]:
    """`groups` has each dated document's share in each group, and `places` its year's place."""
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


def _series(periods: Periods, group: YearlySizes, slope: Slope | None) -> Record:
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


def drawn_years(documents: list[int]) -> BoolArray:
    """Given the number of documents in each year, the years whose shares are worth drawing."""
    enough = np.array(documents) >= _FEWEST_DRAWN
    return enough if enough.sum() > 1 else np.ones(len(documents), bool)
