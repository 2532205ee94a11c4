"""Where the query's own links lead."""

from itertools import product

import numpy as np

from linktopics.base.arrays import IntArray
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
from linktopics.ranking.index.nearest import NEAREST
from linktopics.ranking.index.products import top_product
from linktopics.ranking.index.profiles import View
from linktopics.ranking.index.rows import largest, unit_rows, with_values


def _links(way: str) -> View:
    return lambda side: side.links.towards(way)


def _features(queries: Queries, targets: IntArray) -> Columns:
    index, both = queries.index, _links("both")
    own = queries.own(both)
    # Resource allocation (Zhou, Lü and Zhang 2009): a common neighbour counts 1 / its degree.
    allocated = with_values(own, 1 / np.maximum(index.links.degree[own.indices], 1))
    yield "neighbours.common", squashed(queries.dots(own, both, targets))
    yield "neighbours.allocated", squashed(queries.dots(allocated, both, targets), 0.05)
    for way, their_way in product(("out", "in"), repeat=2):
        common = queries.dots(queries.own(_links(way)), _links(their_way), targets)
        yield f"neighbours.{way}_{their_way}", squashed(common)
    for steps, amounts in enumerate(queries.link_walks, 2):
        yield f"neighbours.walk_{steps}", squashed(queries.reached(amounts, targets), 0.005)
    their_words = unit_rows(top_product(own, index.words, NEAREST))
    cosine = queries.dots(their_words, lambda side: side.words, targets)
    yield "companions.words", squashed(cosine, 0.05)


def _explain(pairs: ExplainedPairs) -> Phrases:
    """The most telling of the common neighbours: those with few links."""
    common, degrees = pairs.shared(_links("both")), pairs.traits(lambda side: side.links.degree)[0]
    rarity = with_values(common, 1 / (1 + pairs.queries.index.links.degree[common.indices]))

    def phrase(target: Item, rows: list[int], count: int, has_links: bool) -> Phrase | None:
        if not count:
            return ["the existing links lead near ", target] if has_links else None
        more = [f" and {count - len(rows):,} more"] if count > len(rows) else []
        return [f"neighbour{'s' * (count > 1)} in common: ", *listed("document", rows), *more]

    named, counts = largest(rarity, MOST_DOCUMENTS), np.diff(common.indptr).tolist()
    return list(map(phrase, pairs.named_targets(), named, counts, degrees > 0))


NEIGHBOURS = Signal(_features, ("neighbours", "companions"), _explain)
