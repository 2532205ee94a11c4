"""Whether documents with text like the query's are linked with the target, or lie near it."""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.sparse_rows import product
from linktopics.ranking.features.evidence import (
    MOST_DOCUMENTS,
    ExplainedPairs,
    Item,
    Phrase,
    Phrases,
    listed,
)
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal, squashed
from linktopics.ranking.index.profiles import Profiles, kept
from linktopics.ranking.index.rows import dots, largest, lengths, normalise


@kept
def _like_neighbours(side: Profiles) -> FloatArray:
    return dots(side.points, product(side.links.mean, side.index.points))


@kept
def _certainty(side: Profiles) -> FloatArray:
    """The ridge regression predicts a long context only from words that it has learned to place."""
    predicted = product(side.words, side.index.projection.ridge)
    return np.sqrt(dots(predicted, predicted))


@kept
def _as_expected(side: Profiles) -> FloatArray:
    return dots(side.expected, side.context)


def _features(queries: Queries, targets: IntArray) -> Columns:
    for steps, amounts in enumerate(queries.text_walks, 1):
        yield f"similar.walk_{steps}", squashed(queries.reached(amounts, targets), 0.002)
    for name, way in (("votes", "both"), ("out", "out"), ("in", "in")):
        votes = queries.walk(queries.seeds, queries.index.links.towards(way))
        yield f"similar.{name}", squashed(queries.reached(votes, targets), 0.01)

    expected, points = queries.own(lambda s: s.expected), queries.own(lambda s: s.points)
    borrowed = normalise(product(queries.seeds, queries.index.context))
    yield "context.expected", queries.dots(expected, lambda side: side.context, targets)
    yield "context.both_expected", queries.dots(expected, lambda side: side.expected, targets)
    yield "context.borrowed", queries.dots(borrowed, lambda side: side.context, targets)
    yield "context.point", queries.dots(points, lambda side: side.context, targets)
    yield "context.own", queries.alike(lambda side: side.context, targets)
    yield "context.like_neighbours", queries.trait(_like_neighbours, targets)
    yield "context.certainty", queries.trait(_certainty, targets)
    yield "context.as_expected", queries.trait(_as_expected, targets)
    yield "query.certainty", queries.own_trait(_certainty)


def _explain(pairs: ExplainedPairs) -> Phrases:
    """The documents like the query that are linked with the target, if there are any."""
    votes = pairs.multiply(pairs.queries.seeds, lambda side: side.links.both)
    linked = largest(votes, MOST_DOCUMENTS)
    own, theirs = pairs.traits(lambda side: lengths(side.words))

    def phrase(target: Item, rows: list[int], have_words: bool) -> Phrase | None:
        if rows:
            return ["similar documents are linked with ", target, ": ", *listed("document", rows)]
        return ["their words place them in the same part of the link graph"] if have_words else None

    return list(map(phrase, pairs.named_targets(), linked, own * theirs > 0))


SIMILAR = Signal(_features, ("similar", "context"), _explain)
