"""Signals from the links: of similar texts, of the query itself, and of the works that it cites."""

from itertools import product

import numpy as np
from scipy import sparse

from linktopics.base import sparse_rows
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import normalise_rows, unit_rows, with_values
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import (
    MOST_DOCUMENTS,
    ExplainedPairs,
    Features,
    Item,
    Phrase,
    Phrases,
    Signal,
    listed,
    log_scale,
)
from linktopics.ranking.search_index import (
    NEAREST,
    DocumentSet,
    View,
    cached_view,
    predicted_context,
    row_view,
)
from linktopics.ranking.signals.text_signals import WEAK_COSINE, WEAK_TEXT_WALK
from linktopics.ranking.sparse_products import compact, dots, largest, lengths, top_product

# The units of the log scales. A walk from thirty texts is spread thinner than one from a few
# neighbours, and reference lists overlap less than texts do.
WEAK_LINK_WALK, WEAK_COUPLING = 0.005, 0.02


def _links(direction: str) -> View:
    return lambda docs: docs.links.towards(direction)


def degree(docs: DocumentSet) -> FloatArray:
    return docs.links.degree


# Whether documents with text like the query's are linked with the target, or lie near it.


@row_view
def _cosine_with_neighbours(docs: DocumentSet) -> FloatArray:
    return dots(docs.lsa, sparse_rows.product(docs.links.mean, docs.index.lsa))


@row_view
def _confidence(docs: DocumentSet) -> FloatArray:
    """The norm of the ridge prediction, which shrinks to zero for words that say nothing."""
    predicted = sparse_rows.product(docs.words, docs.index.projection.ridge)
    return np.sqrt(dots(predicted, predicted))


@row_view
def _predictability(docs: DocumentSet) -> FloatArray:
    """The cosine of a document's predicted and actual contexts."""
    return dots(predicted_context(docs), docs.context)


def _similar_text_features(queries: Queries, targets: IntArray) -> Features:
    def with_context(vectors: FloatArray) -> FloatArray:
        return queries.dot(vectors, lambda docs: docs.context, targets)

    for steps, walk in enumerate(queries.text_walks, 1):
        yield f"similar.walk_{steps}", log_scale(queries.mass_at(walk, targets), WEAK_TEXT_WALK)
    for name, direction in (("votes", "both"), ("out", "out"), ("in", "in")):
        votes = queries.step(queries.seeds, queries.index.links.towards(direction))
        yield f"similar.{name}", log_scale(queries.mass_at(votes, targets), 0.01)

    of_nearest_texts = normalise_rows(sparse_rows.product(queries.seeds, queries.index.context))
    yield "context.expected", with_context(queries.select(predicted_context))
    yield "context.both_expected", queries.similarity(predicted_context, targets)
    yield "context.borrowed", with_context(of_nearest_texts)
    yield "context.point", with_context(queries.select(lambda docs: docs.lsa))
    yield "context.own", queries.similarity(lambda docs: docs.context, targets)
    yield "context.like_neighbours", queries.value_at(_cosine_with_neighbours, targets)
    yield "context.certainty", queries.value_at(_confidence, targets)
    yield "context.as_expected", queries.value_at(_predictability, targets)
    yield "query.certainty", queries.query_value(_confidence)


def _explain_similar_texts(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The documents like the query that are linked with the target, if there are any."""
    linked = largest(queries.dot_terms(queries.seeds, _links("both"), pairs), MOST_DOCUMENTS)
    own, theirs = queries.end_values(lambda docs: lengths(docs.words), pairs)

    def phrase(target: Item, rows: list[int], have_words: bool) -> Phrase | None:
        if rows:
            return ["similar documents are linked with ", target, ": ", *listed("document", rows)]
        return ["their words place them in the same part of the link graph"] if have_words else None

    return list(map(phrase, pairs.target_items(), linked, own * theirs > 0))


SIMILAR_TEXTS = Signal(_similar_text_features, ("similar", "context"), _explain_similar_texts)


# Where the query's own links lead.


def _neighbour_features(queries: Queries, targets: IntArray) -> Features:
    index, both = queries.index, _links("both")
    neighbours = queries.select(both)
    # Resource allocation (Zhou, Lü and Zhang 2009): a common neighbour counts 1 / its degree.
    allocated = with_values(neighbours, 1 / np.maximum(index.links.degree[neighbours.indices], 1))
    yield "neighbours.common", log_scale(queries.dot(neighbours, both, targets))
    yield "neighbours.allocated", log_scale(queries.dot(allocated, both, targets), 0.05)
    for ours, theirs in product(("out", "in"), repeat=2):
        common = queries.dot(queries.select(_links(ours)), _links(theirs), targets)
        yield f"neighbours.{ours}_{theirs}", log_scale(common)
    for steps, walk in enumerate(queries.link_walks, 2):
        yield f"neighbours.walk_{steps}", log_scale(queries.mass_at(walk, targets), WEAK_LINK_WALK)
    neighbours_words = unit_rows(top_product(neighbours, index.words, NEAREST))
    cosine = queries.dot(neighbours_words, lambda docs: docs.words, targets)
    yield "companions.words", log_scale(cosine, WEAK_COSINE)


def _explain_neighbours(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The most telling of the common neighbours: those with few links."""
    common = queries.shared_terms(_links("both"), pairs)
    rarity = with_values(common, 1 / (1 + queries.index.links.degree[common.indices]))

    def phrase(target: Item, rows: list[int], count: int, has_links: bool) -> Phrase | None:
        if not count:
            return ["the existing links lead near ", target] if has_links else None
        more = [f" and {count - len(rows):,} more"] if count > len(rows) else []
        return [f"neighbour{'s' * (count > 1)} in common: ", *listed("document", rows), *more]

    named, counts = largest(rarity, MOST_DOCUMENTS), np.diff(common.indptr).tolist()
    have_links = queries.end_values(degree, pairs)[0] > 0
    return list(map(phrase, pairs.target_items(), named, counts, have_links))


NEIGHBOURS = Signal(_neighbour_features, ("neighbours", "companions"), _explain_neighbours)


# How many links each of the two has.


@cached_view
def _log_degrees(docs: DocumentSet) -> dict[str, FloatArray]:
    """Even an undirected model reads in and out apart: much cited is not citing much."""
    links = docs.links
    return {
        "degree": np.log1p(links.degree),
        "out": np.log1p(np.diff(links.out.indptr)).astype(np.float32),
        "in": np.log1p(np.diff(links.into.indptr)).astype(np.float32),
        "unlinked": links.degree == 0,
        "neighbour_degree": links.mean @ np.log1p(docs.index.links.degree),
    }


def _log_degree(name: str) -> View:
    return lambda docs: _log_degrees(docs)[name]


def _degree_features(queries: Queries, targets: IntArray) -> Features:
    for name in _log_degrees(queries.index):
        yield f"degree.{name}", queries.value_at(_log_degree(name), targets)
    for name in ("degree", "neighbour_degree"):
        yield f"query.{name}", queries.query_value(_log_degree(name))
    for direction in ("out", "in"):
        yield f"query.{direction}_degree", queries.query_value(_log_degree(direction))


def _explain_degree(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The target's links, if it has none, or at least three and twice the mean."""
    counts = queries.value_at(degree, pairs.targets).astype(int).tolist()
    many = max(2 * queries.index.links.degree.mean(), 3)

    def phrase(target: Item, count: int) -> Phrase | None:
        if count >= many:
            return [target, f" is linked with many documents ({count:,})"]
        return None if count else [target, " has no links yet"]

    return list(map(phrase, pairs.target_items(), counts))


DEGREE = Signal(_degree_features, ("degree",), _explain_degree)


# Reciprocity: on a directed model, the link that the two have already in the other direction.


def _reciprocity_features(queries: Queries, targets: IntArray) -> Features:
    for direction in ("out", "in"):
        yield f"back.{direction}", queries.is_linked(targets, direction).astype(np.float32)


def _explain_reciprocity(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    linked = queries.existing_links("both")[pairs.query, pairs.targets]
    return [["the link back exists"] if value else None for value in linked]


RECIPROCITY = Signal(
    _reciprocity_features, ("back",), _explain_reciprocity, lambda queries: queries.index.directed
)


# Bibliographic coupling (Kessler): the works outside the collection that two papers both cite.


@cached_view
def _references(docs: DocumentSet) -> Sparse:
    """(documents, works) A new document has an empty row."""
    if docs.side_info.references is not None:
        return compact(docs.side_info.references)
    return compact(sparse.csr_array((len(docs), _references(docs.index).shape[1])))


@cached_view
def _reference_idf(docs: DocumentSet) -> FloatArray:
    cited = _references(docs)
    return np.log((1 + len(docs)) / np.bincount(cited.indices, minlength=cited.shape[1]).clip(1))


@cached_view
def _reference_vectors(docs: DocumentSet) -> Sparse:
    cited = _references(docs)
    return unit_rows(with_values(cited, _reference_idf(docs.index)[cited.indices]))


@cached_view
def _citers(docs: DocumentSet) -> Sparse:
    return compact(_reference_vectors(docs).T.tocsr())


@cached_view
def _log_references(docs: DocumentSet) -> FloatArray:
    return np.log1p(lengths(_references(docs)))


def most_coupled(queries: Queries) -> Sparse:
    """(queries, fitted) The cosines of the reference lists most like each query's own."""
    found = top_product(queries.select(_reference_vectors), _citers(queries.index), NEAREST)
    return with_values(found, found.data * (found.indices != queries.rows[found.tocoo().row]))


def _coupling_features(queries: Queries, targets: IntArray) -> Features:
    cosine, near = queries.similarity(_reference_vectors, targets), most_coupled(queries)
    yield "coupling.shared", log_scale(queries.similarity(_references, targets))
    yield "coupling.cosine", log_scale(cosine, WEAK_COUPLING)
    for direction in ("out", "in"):
        votes = queries.step(
            with_values(near, near.data**2), queries.index.links.towards(direction)
        )
        yield f"coupling.{direction}", log_scale(queries.mass_at(votes, targets), WEAK_TEXT_WALK)
    yield "target.references", queries.value_at(_log_references, targets)
    yield "query.references", queries.query_value(_log_references)


def _explain_coupling(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    counts = np.diff(queries.shared_terms(_references, pairs).indptr).tolist()
    return [[f"cite {count:,} of the same works"] if count else None for count in counts]


COUPLING = Signal(
    _coupling_features,
    ("coupling",),
    _explain_coupling,
    lambda queries: queries.index.side_info.references is not None,
)
