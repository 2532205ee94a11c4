"""The closeness of the two documents' embeddings."""

from linktopics.base.arrays import IntArray
from linktopics.ranking.features.evidence import (
    ExplainedPairs,
    Phrases,
)
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal
from linktopics.ranking.index.rows import (
    normalise,
)


def _features(queries: Queries, targets: IntArray) -> Columns:
    yield "meaning.cosine", queries.alike(lambda side: side.optional.embeddings, targets)
    borrowed = normalise(queries.seeds @ queries.index.optional.embeddings)
    yield "meaning.borrowed", queries.dots(borrowed, lambda side: side.optional.embeddings, targets)


def _explain(pairs: ExplainedPairs) -> Phrases:
    return [["close in meaning"] for _ in pairs.targets]


MEANING = Signal(
    _features, ("meaning",), _explain, lambda index: index.optional.embeddings is not None
)
