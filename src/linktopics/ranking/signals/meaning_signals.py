"""Signals from embeddings, which see that two texts say the same in different words."""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.sparse_rows import normalise_rows, product
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import ExplainedPairs, Features, Phrases, Signal, log_scale
from linktopics.ranking.search_index import DocumentSet, row_view
from linktopics.ranking.signals.link_signals import WEAK_TEXT_WALK

# After centring, the cosines of unrelated documents scatter by about 0.1 around zero.
_LEAST_CLOSE = 0.2


def _uncentred(docs: DocumentSet) -> FloatArray | None:
    return docs.side_info.embeddings


def _meaning(docs: DocumentSet) -> FloatArray:
    return docs.meaning


@row_view
def _expanded(docs: DocumentSet) -> FloatArray:
    """A document's meaning plus the mean of its neighbours', of unit length."""
    return normalise_rows(docs.meaning + product(docs.surroundings, docs.index.meaning))


def _features(queries: Queries, targets: IntArray) -> Features:
    yield "meaning.cosine", queries.similarity(_uncentred, targets)
    of_nearest_texts = normalise_rows(queries.seeds @ _uncentred(queries.index))
    yield "meaning.borrowed", queries.dot(of_nearest_texts, _uncentred, targets)
    cosine, nearest = queries.similarity(_meaning, targets), queries.nearest_in_meaning
    yield "meaning.centred", cosine
    yield "meaning.rank", log_scale(nearest.ranks(cosine))
    yield "meaning.context", queries.dot(queries.select(_meaning), _expanded, targets)
    yield "meaning.expanded", queries.similarity(_expanded, targets)
    yield "meaning.walk", log_scale(queries.mass_at(queries.meaning_walk, targets), WEAK_TEXT_WALK)
    yield "query.closest_meaning", nearest.scale()[:, None]


def _explain(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """Only of two documents that are close themselves, and not merely through their neighbours."""
    own, targets = queries.select(_meaning)[pairs.query], pairs.targets[:, None]
    cosines = queries.dot(own, _meaning, targets)[:, 0].tolist()
    return [["close in meaning"] if cosine > _LEAST_CLOSE else None for cosine in cosines]


MEANING = Signal(_features, ("meaning",), _explain, lambda queries: queries.reads_meaning)


MEANING_COSINES = ["meaning.own", "meaning.expanded"]


def meaning_cosines(weight: float) -> Signal[Queries]:
    """For the scorers that add their features up: two cosines, which sum to `weight` at most."""

    def features(queries: Queries, targets: IntArray) -> Features:
        for name, view in zip(MEANING_COSINES, (_meaning, _expanded), strict=True):
            cosines = queries.similarity(view, targets).clip(0)
            yield name, cosines * np.float32(weight / 2)

    return Signal(features, ("meaning",), _explain)
