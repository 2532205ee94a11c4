"""How closely two fitted documents are related, linked or not: the mean of three cosines.

The ranker would not serve, since it learns that much linked documents get the most new links.
"""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.ranking.features.evidence import MOST_DOCUMENTS, ExplainedPairs, Phrases, listed
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal
from linktopics.ranking.index.products import narrow, top_product
from linktopics.ranking.index.profiles import Profiles, View, kept
from linktopics.ranking.index.rows import largest, unit_rows, with_values
from linktopics.ranking.search.scorers import PairScorer
from linktopics.ranking.signals.words import shared_words

_WORDS_AROUND = 200


def _with_itself(neighbours: Sparse) -> Sparse:
    return narrow(neighbours + sparse.eye_array(neighbours.shape[0], format="csr"))


@kept
def _words_around(side: Profiles) -> Sparse:
    """A document's words, and as much again of its neighbours'."""
    return unit_rows(top_product(_with_itself(side.links.mean), side.words, _WORDS_AROUND, np.inf))


@kept
def _circle(side: Profiles) -> Sparse:
    """A document and its neighbours. One that is linked with everything counts for little."""
    members, weights = _with_itself(side.links.both), 1 / np.sqrt(1 + side.links.degree)
    return unit_rows(with_values(members, weights[members.indices]))


def _common_neighbours(pairs: ExplainedPairs) -> Phrases:
    common = pairs.shared(_circle).multiply(pairs.shared(lambda side: side.links.both))
    found = largest(common, MOST_DOCUMENTS)
    return [["neighbours in common: ", *listed("document", own)] if own else None for own in found]


_VIEWS: dict[str, View] = {
    "words.own": lambda side: side.words,
    "words.around": _words_around,
    "circle.cosine": _circle,
}


def _features(queries: Queries, targets: IntArray) -> Columns:
    for name, view in _VIEWS.items():
        yield name, queries.alike(view, targets) / len(_VIEWS)


_SIGNALS = (
    Signal(_features, ("words",), shared_words),
    Signal(lambda *_: iter(()), ("circle",), _common_neighbours),
)
RELATEDNESS = PairScorer(_SIGNALS, list(_VIEWS), "both")
