"""What sort of document each of the two is. It would tell a reader nothing, so has no reason."""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal
from linktopics.ranking.index.profiles import Profiles, kept
from linktopics.ranking.index.rows import sums


@kept
def _is_new(side: Profiles) -> FloatArray:
    return np.full(len(side), side is not side.index, np.float32)


@kept
def _length(side: Profiles) -> FloatArray:
    return np.log1p(np.diff(side.words.indptr)).astype(np.float32)


@kept
def _commonness(side: Profiles) -> FloatArray:
    """The mean cosine with the fitted documents."""
    return side.words @ _mean_words(side.index)


@kept
def _mean_words(side: Profiles) -> FloatArray:
    return sums(side.words.T) / len(side)


def _features(queries: Queries, targets: IntArray) -> Columns:
    yield "target.new", queries.trait(_is_new, targets)
    yield "target.length", queries.trait(_length, targets)
    yield "target.commonness", queries.trait(_commonness, targets)
    yield "query.new", queries.own_trait(_is_new)
    yield "query.length", queries.own_trait(_length)


TRAITS = Signal(_features)
