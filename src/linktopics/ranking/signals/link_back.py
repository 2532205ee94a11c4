"""On a directed model, the link that the two have already in the other direction."""

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.ranking.features.evidence import (
    ExplainedPairs,
    Phrases,
)
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal


def _features(queries: Queries, targets: IntArray) -> Columns:
    for way in ("out", "in"):
        yield f"back.{way}", queries.is_linked(targets, way).astype(np.float32)


def _explain(pairs: ExplainedPairs) -> Phrases:
    linked = pairs.queries.linked("both")[pairs.query, pairs.targets]
    return [["the link back exists"] if value else None for value in linked]


LINK_BACK = Signal(_features, ("back",), _explain, applies=lambda index: index.directed)
