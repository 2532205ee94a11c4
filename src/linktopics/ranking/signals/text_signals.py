"""Signals from the two texts alone: their words, their titles and their meaning."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import (
    inverse_document_frequency,
    normalise_rows,
    product,
    row_shares,
    row_sums,
    unit_rows,
    with_values,
    word_vectors,
)
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import (
    ExplainedPairs,
    Features,
    Phrases,
    Signal,
    leading_words,
    log_scale,
)
from linktopics.ranking.search_index import DocumentSet, View, cached_view, row_view
from linktopics.ranking.sparse_products import compact, lengths, pattern, top_product

COSINE = "words.cosine"
# The units of log scales: of a TF-IDF cosine, and of a walk from thirty texts.
WEAK_COSINE, WEAK_TEXT_WALK = 0.05, 0.002
BM25_K1, BM25_B = 1.5, 0.75  # The usual values.
_TITLE_WORK = 5_000  # Titles are short, so a word that is in more of them than this says little.


# Words. Each view has the shape (documents, words).


@row_view
def _linear_tfidf(docs: DocumentSet) -> Sparse:
    """Without the logarithm of the counts, so that what a long text keeps saying stands out."""
    return _reweighted(docs, docs.counts.data, docs.index.idf)


@row_view
def _squared_idf(docs: DocumentSet) -> Sparse:
    """TF-IDF², in which rare words dominate."""
    return _reweighted(docs, docs.words.data, docs.index.idf)


@row_view
def _tf_lift(docs: DocumentSet) -> Sparse:
    """With each word's lift in place of its IDF."""
    return _reweighted(docs, docs.words.data, docs.index.projection.lift / docs.index.idf)


def _reweighted(docs: DocumentSet, values: FloatArray, weights: FloatArray) -> Sparse:
    words = docs.words
    return unit_rows(with_values(words, values * weights.astype(np.float32)[words.indices]))


@row_view
def _stem_tfidf(docs: DocumentSet) -> Sparse:
    return compact(word_vectors(_stem_counts(docs), _stem_idf(docs.index)))


@cached_view
def _stem_idf(docs: DocumentSet) -> FloatArray:
    return inverse_document_frequency(_stem_counts(docs))


def _stem_counts(docs: DocumentSet) -> Sparse:
    stems, n = docs.index.projection.stems, docs.counts.shape[1]
    parts = np.ones(n, np.int32), stems, np.arange(n + 1, dtype=np.int32)
    return docs.counts @ sparse.csr_array(parts, (n, n))


@row_view
def _keywords(docs: DocumentSet) -> Sparse:
    """TF-IDF⁴ as a distribution, which lies mostly on the few words that mark a document."""
    return row_shares(with_values(docs.words, np.square(np.square(docs.words.data))))


@row_view
def _has_word(docs: DocumentSet) -> Sparse:
    return pattern(docs.words)


def _word_features(queries: Queries, targets: IntArray) -> Features:
    def log_cosine(view: View) -> FloatArray:
        return log_scale(queries.similarity(view, targets), WEAK_COSINE)

    cosine = queries.similarity(lambda docs: docs.words, targets)
    # The same cosine means more for a query that has few close matches.
    scale = queries.nearest.scale()[:, None]
    yield COSINE, log_scale(cosine, WEAK_COSINE)
    yield "words.relative", cosine / scale
    yield "words.plain", cosine
    yield "words.rank", log_scale(queries.nearest.ranks(cosine))
    yield "words.nearest", log_scale(queries.mass_at(queries.seeds, targets), 0.002)
    yield "query.closest", queries.nearest.cosines[:, :1]
    yield "query.closeness", np.log(scale)
    yield "words.repeated", log_cosine(_linear_tfidf)
    yield "words.rare", log_cosine(_squared_idf)
    yield "words.stems", log_cosine(_stem_tfidf)
    yield "words.key_of_query", queries.dot(queries.select(_keywords), _has_word, targets)
    yield "words.key_of_target", queries.dot(queries.select(_has_word), _keywords, targets)
    yield "words.latent", queries.similarity(lambda docs: docs.lsa, targets)
    yield "lift.cosine", log_cosine(_tf_lift)


def _plain_cosine(queries: Queries, targets: IntArray) -> Features:
    yield "words.plain", queries.similarity(lambda docs: docs.words, targets)


def shared_words(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The largest terms of the cosine, counting repeats, so that a passing word does not lead."""
    terms = queries.shared_terms(lambda docs: docs.words, pairs)
    return leading_words("shared words: ", terms + queries.shared_terms(_linear_tfidf, pairs))


WORDS = Signal(_word_features, ("words", "lift"), shared_words)
PLAIN_COSINE = Signal(_plain_cosine, ("words",), shared_words)


# Titles. A text that keeps using the words of another's title is likely to refer to it.


@cached_view
def _title_words(docs: DocumentSet) -> Sparse:
    """The IDF of the title's words, of unit length. Without a title the row is empty."""
    titles = docs.side_info.titles
    if titles is None:
        titles = sparse.csr_array(docs.counts.shape, dtype=np.int32)
    return compact(unit_rows(with_values(titles, docs.index.idf[titles.indices])))


@cached_view
def _title_shares(docs: DocumentSet) -> Sparse:
    return row_shares(_title_words(docs))


@cached_view
def _titles_by_word(docs: DocumentSet) -> Sparse:
    return compact(_title_words(docs).T.tocsr())


@cached_view
def _is_titled(docs: DocumentSet) -> BoolArray:
    return lengths(_title_words(docs)) > 0


@row_view
def _bm25_tf(docs: DocumentSet) -> Sparse:
    """BM25's saturating term frequency, from 0 to 1: tf / (tf + k₁(1 - b + b · length / mean))."""
    counts, relative_length = docs.counts, row_sums(docs.counts) / _mean_length(docs.index)
    half = BM25_K1 * (1 - BM25_B + BM25_B * relative_length)
    tf = counts.data.astype(np.float32)
    return compact(with_values(counts, tf / (tf + np.repeat(half, np.diff(counts.indptr)))))


@cached_view
def _mean_length(docs: DocumentSet) -> float:
    return float(docs.counts.data.sum(dtype=np.int64)) / len(docs)


def title_matches(queries: Queries, n: int) -> list[Sparse]:
    """(queries, fitted) The `n` whose titles a query uses most, and the `n` that most use its."""
    return [
        top_product(queries.select(_linear_tfidf), _titles_by_word(queries.index), n, _TITLE_WORK),
        top_product(queries.select(_title_words), queries.index.by_word, n, _TITLE_WORK),
    ]


def _title_features(queries: Queries, targets: IntArray) -> Features:
    def dot(of_query: View, of_target: View) -> FloatArray:
        return queries.dot(queries.select(of_query), of_target, targets)

    yield "titles.share_of_query", dot(_title_shares, _bm25_tf)
    yield "titles.share_of_target", dot(_bm25_tf, _title_shares)
    yield "titles.cosine_of_query", log_scale(dot(_title_words, _linear_tfidf), WEAK_COSINE)
    yield "titles.cosine_of_target", log_scale(dot(_linear_tfidf, _title_words), WEAK_COSINE)
    yield "titles.both", dot(_title_words, _title_words)
    yield "query.titled", queries.query_value(_is_titled)
    yield "target.titled", queries.value_at(_is_titled, targets)


def _explain_titles(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The words of either title that the other document uses."""
    title, text = queries.select(_title_words), queries.select(_bm25_tf)
    terms = queries.dot_terms(title, _bm25_tf, pairs)
    terms += queries.dot_terms(title + text, _title_words, pairs)
    return leading_words("one uses words of the other's title: ", terms)


TITLES = Signal(
    _title_features,
    ("titles",),
    _explain_titles,
    lambda queries: queries.index.side_info.titles is not None,
)


# What sort of text each of the two is. That would tell a reader nothing, so it gives no reason.


@cached_view
def _is_new(docs: DocumentSet) -> FloatArray:
    return np.full(len(docs), docs is not docs.index, np.float32)


@cached_view
def _log_distinct_words(docs: DocumentSet) -> FloatArray:
    return np.log1p(np.diff(docs.words.indptr)).astype(np.float32)


@row_view
def _mean_cosine(docs: DocumentSet) -> FloatArray:
    """With the fitted documents."""
    return docs.words @ _centroid(docs.index)


@cached_view
def _centroid(docs: DocumentSet) -> FloatArray:
    return row_sums(docs.words.T) / len(docs)


def _trait_features(queries: Queries, targets: IntArray) -> Features:
    yield "target.new", queries.value_at(_is_new, targets)
    yield "target.length", queries.value_at(_log_distinct_words, targets)
    yield "target.commonness", queries.value_at(_mean_cosine, targets)
    yield "query.new", queries.query_value(_is_new)
    yield "query.length", queries.query_value(_log_distinct_words)


TRAITS = Signal(_trait_features)


# Embeddings, which see that two texts say the same in different words.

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


def _meaning_features(queries: Queries, targets: IntArray) -> Features:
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


def _explain_meaning(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """Only of two documents that are close themselves, and not merely through their neighbours."""
    own, targets = queries.select(_meaning)[pairs.query], pairs.targets[:, None]
    cosines = queries.dot(own, _meaning, targets)[:, 0].tolist()
    return [["close in meaning"] if cosine > _LEAST_CLOSE else None for cosine in cosines]


MEANING = Signal(
    _meaning_features, ("meaning",), _explain_meaning, lambda queries: queries.reads_meaning
)


MEANING_COSINES = ["meaning.own", "meaning.expanded"]


def meaning_cosines(weight: float) -> Signal[Queries]:
    """For the scorers that add their features up: two cosines, which sum to `weight` at most."""

    def features(queries: Queries, targets: IntArray) -> Features:
        for name, view in zip(MEANING_COSINES, (_meaning, _expanded), strict=True):
            cosines = queries.similarity(view, targets).clip(0)
            yield name, cosines * np.float32(weight / 2)

    return Signal(features, ("meaning",), _explain_meaning)
