"""How many links each of the two has."""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.ranking.features.evidence import (
    ExplainedPairs,
    Item,
    Phrase,
    Phrases,
)
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal
from linktopics.ranking.index.profiles import Profiles, View, kept


@kept
def _degrees(side: Profiles) -> dict[str, FloatArray]:
    """Much cited is not the same as citing much, even where only linked or not is asked."""
    links = side.links
    return {
        "degree": np.log1p(links.degree),
        "out": np.log1p(np.diff(links.out.indptr)).astype(np.float32),
        "in": np.log1p(np.diff(links.into.indptr)).astype(np.float32),
        "unlinked": links.degree == 0,
        "neighbour_degree": links.mean @ np.log1p(side.index.links.degree),
    }


def _view(name: str) -> View:
    return lambda side: _degrees(side)[name]


def _features(queries: Queries, targets: IntArray) -> Columns:
    for name in _degrees(queries.index):
        yield f"degree.{name}", queries.trait(_view(name), targets)
    for name in ("degree", "neighbour_degree"):
        yield f"query.{name}", queries.own_trait(_view(name))
    for way in ("out", "in"):
        yield f"query.{way}_degree", queries.own_trait(_view(way))


def _explain(pairs: ExplainedPairs) -> Phrases:
    """The target's links, if it has none or at least twice the mean."""
    degrees = pairs.traits(lambda side: side.links.degree)[1].astype(int).tolist()
    many = max(2 * pairs.queries.index.links.degree.mean(), 3)

    def phrase(target: Item, degree: int) -> Phrase | None:
        if degree >= many:
            return [target, f" is linked with many documents ({degree:,})"]
        return None if degree else [target, " has no links yet"]

    return list(map(phrase, pairs.named_targets(), degrees))


DEGREE = Signal(_features, ("degree",), _explain)
