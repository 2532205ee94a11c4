"""Keeping copies, and any one page, from filling the list of a collection's best suggestions."""

from collections import Counter

import numpy as np

from linktopics.ranking.index.index import Index
from linktopics.ranking.index.rows import sums
from linktopics.ranking.search.found import Found

SPARE = 4  # So many times the pairs that are wanted are searched for.
_COPY = 0.9  # A cosine.
_FEWEST_PLACES, _SHARE_OF_PLACES = 2, 0.1


def varied(found: Found, index: Index, n: int) -> Found:
    """`n` of these, which are in order. A page exceeds its share only to fill the list."""
    cosines = sums(index.words[found.query].multiply(index.words[found.other]).tocsr())
    found, most = found.take(np.flatnonzero(cosines < _COPY)), _SHARE_OF_PLACES * n
    places, is_excess = Counter[int](), np.ones(len(found.score), bool)
    for place, ends in enumerate(zip(found.query.tolist(), found.other.tolist(), strict=True)):
        if all(places[end] < max(most, _FEWEST_PLACES) for end in ends):
            places.update(ends)
            is_excess[place] = False
    return found.take(np.sort(np.argsort(is_excess, kind="stable")[:n]))
