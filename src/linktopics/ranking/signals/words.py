"""The words that two documents share, under several weightings."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.tfidf import inverse_document_frequency, word_vectors
from linktopics.ranking.features.evidence import (
    ExplainedPairs,
    Phrases,
    leading_words,
)
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal, squashed
from linktopics.ranking.index.products import narrow
from linktopics.ranking.index.profiles import Profiles, kept
from linktopics.ranking.index.rows import (
    pattern,
    shares,
    unit_rows,
    with_values,
)

COSINE = "words.cosine"


@kept
def repeated_words(side: Profiles) -> Sparse:
    """Linear TF-IDF, in which what a long document keeps saying stands out."""
    return _reweighted(side, side.counts.data, side.index.idf)


@kept
def _rare_words(side: Profiles) -> Sparse:
    return _reweighted(side, side.words.data, side.index.idf)


@kept
def _linking_words(side: Profiles) -> Sparse:
    """Weighted by their lift, in place of IDF."""
    return _reweighted(side, side.words.data, side.index.projection.lift / side.index.idf)


@kept
def _stems(side: Profiles) -> Sparse:
    return narrow(word_vectors(_stem_counts(side), _stem_idf(side.index)))


@kept
def _stem_idf(side: Profiles) -> FloatArray:
    return inverse_document_frequency(_stem_counts(side))


@kept
def _key_words(side: Profiles) -> Sparse:
    """Shares that lie mostly on the few words that mark a document."""
    return shares(with_values(side.words, np.square(np.square(side.words.data))))


@kept
def _present_words(side: Profiles) -> Sparse:
    return pattern(side.words)


def _reweighted(side: Profiles, values: FloatArray, weights: FloatArray) -> Sparse:
    words = side.words
    return unit_rows(with_values(words, values * weights.astype(np.float32)[words.indices]))


def _stem_counts(side: Profiles) -> Sparse:
    stems, n = side.index.projection.stems, side.counts.shape[1]
    parts = np.ones(n, np.int32), stems, np.arange(n + 1, dtype=np.int32)
    return side.counts @ sparse.csr_array(parts, (n, n))


def _features(queries: Queries, targets: IntArray) -> Columns:
    cosine = queries.alike(lambda side: side.words, targets)
    # The same cosine means more for a query that has few close matches.
    close = queries.nearest.cosines[:, :10].sum(axis=1, keepdims=True) / 10 + np.float32(1e-3)
    yield COSINE, squashed(cosine, 0.05)
    yield "words.relative", cosine / close
    yield "words.plain", cosine
    yield "words.rank", squashed(queries.nearest.ahead_of(cosine))
    yield "words.nearest", squashed(queries.reached(queries.seeds, targets), 0.002)
    yield "query.closest", queries.nearest.cosines[:, :1]
    yield "query.closeness", np.log(close)
    yield "words.repeated", squashed(queries.alike(repeated_words, targets), 0.05)
    yield "words.rare", squashed(queries.alike(_rare_words, targets), 0.05)
    yield "words.stems", squashed(queries.alike(_stems, targets), 0.05)
    yield "words.key_of_query", queries.dots(queries.own(_key_words), _present_words, targets)
    yield "words.key_of_target", queries.dots(queries.own(_present_words), _key_words, targets)
    yield "words.latent", queries.alike(lambda side: side.points, targets)
    yield "lift.cosine", squashed(queries.alike(_linking_words, targets), 0.05)


def _cosine(queries: Queries, targets: IntArray) -> Columns:
    yield "words.plain", queries.alike(lambda side: side.words, targets)


def shared_words(pairs: ExplainedPairs) -> Phrases:
    """The largest terms of the cosine, counting repeats, so that a passing word does not lead."""
    terms = pairs.shared(lambda side: side.words) + pairs.shared(repeated_words)
    return leading_words("shared words: ", terms)


WORDS = Signal(_features, ("words", "lift"), shared_words)
COSINE_ALONE = Signal(_cosine, ("words",), shared_words)
