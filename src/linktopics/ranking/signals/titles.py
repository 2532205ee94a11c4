"""A text that keeps using the words of another's title is likely to refer to it."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.ranking.features.evidence import (
    ExplainedPairs,
    Phrases,
    leading_words,
)
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal, squashed
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.products import narrow, top_product
from linktopics.ranking.index.profiles import Profiles, View, kept
from linktopics.ranking.index.rows import (
    lengths,
    shares,
    sums,
    unit_rows,
    with_values,
)
from linktopics.ranking.signals.words import repeated_words

_SATURATION, _LENGTH_SHARE = 1.5, 0.75  # BM25's k₁ and b
_WORK = 5_000  # Titles are short, so a word that is in more of them than this says little.


@kept
def _title_words(side: Profiles) -> Sparse:
    """IDF of unit length. A document that came without a title has an empty row."""
    titles = side.optional.titles
    if titles is None:
        titles = sparse.csr_array(side.counts.shape, dtype=np.int32)
    return narrow(unit_rows(with_values(titles, side.index.idf[titles.indices])))


@kept
def _title_shares(side: Profiles) -> Sparse:
    return shares(_title_words(side))


@kept
def _is_titled(side: Profiles) -> BoolArray:
    return lengths(_title_words(side)) > 0


@kept
def _stressed_words(side: Profiles) -> Sparse:
    """From 0 to 1, by how often a word is used for the document's length, as in BM25."""
    counts, relative_length = side.counts, sums(side.counts) / _mean_length(side.index)
    half = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * relative_length)
    times = counts.data.astype(np.float32)
    return narrow(with_values(counts, times / (times + np.repeat(half, np.diff(counts.indptr)))))


@kept
def _mean_length(side: Profiles) -> float:
    return float(side.counts.data.sum(dtype=np.int64)) / len(side)


def has_titles(index: Index) -> bool:
    return index.optional.titles is not None


@kept
def _by_word(side: Profiles) -> Sparse:
    return narrow(_title_words(side).T.tocsr())


def titled(queries: Queries, n: int) -> list[Sparse]:
    """The fitted documents whose titles a query uses most, and those that most use its own."""
    return [
        top_product(queries.own(repeated_words), _by_word(queries.index), n, _WORK),
        top_product(queries.own(_title_words), queries.index.by_word, n, _WORK),
    ]


def _features(queries: Queries, targets: IntArray) -> Columns:
    def product(own: View, theirs: View) -> FloatArray:
        return queries.dots(queries.own(own), theirs, targets)

    yield "titles.share_of_query", product(_title_shares, _stressed_words)
    yield "titles.share_of_target", product(_stressed_words, _title_shares)
    yield "titles.cosine_of_query", squashed(product(_title_words, repeated_words), 0.05)
    yield "titles.cosine_of_target", squashed(product(repeated_words, _title_words), 0.05)
    yield "titles.both", product(_title_words, _title_words)
    yield "query.titled", queries.own_trait(_is_titled)
    yield "target.titled", queries.trait(_is_titled, targets)


def _explain(pairs: ExplainedPairs) -> Phrases:
    """The words of either title that the other document uses."""
    title, text = pairs.queries.own(_title_words), pairs.queries.own(_stressed_words)
    terms = pairs.multiply(title, _stressed_words) + pairs.multiply(title + text, _title_words)
    return leading_words("one uses words of the other's title: ", terms)


TITLES = Signal(_features, ("titles",), _explain, has_titles)
