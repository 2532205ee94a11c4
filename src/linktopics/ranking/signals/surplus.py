"""Features that earlier versions read. The others say the same, so they are no longer learned."""

from linktopics.base.arrays import IntArray, Sparse
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal, squashed
from linktopics.ranking.index.profiles import Profiles, kept
from linktopics.ranking.index.rows import normalise
from linktopics.ranking.signals.words import reweighted


@kept
def _rare_words(side: Profiles) -> Sparse:
    return reweighted(side, side.words.data, side.index.idf)


def _features(queries: Queries, targets: IntArray) -> Columns:
    yield "words.rare", squashed(queries.alike(_rare_words, targets), 0.05)
    votes = queries.walk(queries.seeds, queries.index.links.both)
    yield "similar.votes", squashed(queries.reached(votes, targets), 0.01)
    borrowed = normalise(queries.seeds @ queries.index.context)
    for name, own in (("borrowed", borrowed), ("point", queries.own(lambda side: side.points))):
        yield f"context.{name}", queries.dots(own, lambda side: side.context, targets)


SURPLUS = Signal(_features)
