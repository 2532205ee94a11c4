"""The signals that the ranker weighs, for pairs of a query and a target.

A feature's name is `kind.name`. Reasons and ablations go by kind. The kind `query` is the same
for all of a query's targets, and tells the ranker how far to trust the others.
"""

from collections.abc import Iterator

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.ranking.features.model_score import weighted
from linktopics.ranking.features.queries import Queries, View, walk
from linktopics.ranking.index.products import top_product
from linktopics.ranking.index.profiles import NEAREST
from linktopics.ranking.index.rows import normalise, unit_rows, with_values

Columns = Iterator[tuple[str, FloatArray]]

COSINE = "words.cosine"
MODEL_KINDS = ("topics", "lexical", "blocks")
_TARGET_TRAITS = {
    "target": ("new", "length", "commonness"),
    "degree": ("degree", "unlinked", "neighbour_degree"),
    "context": ("like_neighbours", "certainty", "as_expected"),
}
_QUERY_TRAITS = ("new", "length", "degree", "neighbour_degree", "certainty")


def features(queries: Queries, targets: IntArray) -> dict[str, FloatArray]:
    """Each feature, shaped like `targets` or, for the kind `query`, as one column."""
    groups = [_words, _model, _similar, _context, _neighbours, _traits, _orientation]
    if queries.index.fit.settings.directed:
        groups.append(_directions)
    if queries.index.extras.titles is not None:
        groups.append(_titles)
    if queries.index.extras.embeddings is not None:
        groups.append(_meaning)
    return {name: column for group in groups for name, column in group(queries, targets)}


def kind_of(name: str) -> str:
    return name.partition(".")[0]


def squashed(values: FloatArray, scale: float) -> FloatArray:
    """Linear below `scale`, and logarithmic above."""
    return np.log1p(values * np.float32(1 / scale))


def _words(queries: Queries, targets: IntArray) -> Columns:
    cosine = queries.alike(lambda side: side.words, targets)
    # The same cosine means more for a query that has few close matches.
    close = queries.nearest.cosines[:, :10].sum(axis=1, keepdims=True) / 10 + np.float32(1e-3)
    yield COSINE, squashed(cosine, 0.05)
    yield "words.relative", cosine / close
    yield "words.plain", cosine
    yield "words.rank", np.log1p(queries.nearest.ahead_of(cosine))
    yield "query.closest", queries.nearest.cosines[:, :1]
    yield "query.closeness", np.log(close)
    yield "words.repeated", squashed(queries.alike(lambda s: s.repeated_words, targets), 0.05)
    yield "words.rare", squashed(queries.alike(lambda side: side.rare_words, targets), 0.05)
    yield "words.stems", squashed(queries.alike(lambda side: side.stems, targets), 0.05)
    key, present = queries.own(lambda s: s.key_words), queries.own(lambda s: s.present_words)
    yield "words.key_of_query", queries.dots(key, lambda side: side.present_words, targets)
    yield "words.key_of_target", queries.dots(present, lambda side: side.key_words, targets)
    yield "words.latent", queries.alike(lambda side: side.points, targets)
    yield "lift.cosine", squashed(queries.alike(lambda s: s.linking_words, targets), 0.05)


def _model(queries: Queries, targets: IntArray) -> Columns:
    terms = queries.model_terms(targets, "both")
    yield "topics.term", np.arcsinh(terms.topics)
    yield "topics.overlap", queries.alike(lambda side: side.topic_roots, targets)
    yield "lexical.term", np.arcsinh(terms.words)
    yield "blocks.term", np.arcsinh(terms.blocks)
    yield "blocks.same", queries.alike(lambda side: side.documents.blocks, targets)


def _similar(queries: Queries, targets: IntArray) -> Columns:
    """Whether documents with text like the query's link with the target."""
    for steps, amounts in enumerate(queries.text_walks, 1):
        yield f"similar.walk_{steps}", squashed(queries.reached(amounts, targets), 0.002)
    votes = walk(queries.seeds, queries.index.links.both)
    yield "similar.votes", squashed(queries.reached(votes, targets), 0.01)
    yield "words.nearest", squashed(queries.reached(queries.seeds, targets), 0.002)


def _context(queries: Queries, targets: IntArray) -> Columns:
    """Whether the two belong in the same part of the graph."""
    expected, points = queries.own(lambda s: s.expected), queries.own(lambda s: s.points)
    borrowed = normalise(queries.seeds @ queries.index.context)
    yield "context.expected", queries.dots(expected, lambda side: side.context, targets)
    yield "context.both_expected", queries.dots(expected, lambda side: side.expected, targets)
    yield "context.borrowed", queries.dots(borrowed, lambda side: side.context, targets)
    yield "context.point", queries.dots(points, lambda side: side.context, targets)
    yield "context.own", queries.alike(lambda side: side.context, targets)


def _neighbours(queries: Queries, targets: IntArray) -> Columns:
    """What the query's own links say."""
    index, own = queries.index, queries.own(lambda side: side.links.both)
    # Resource allocation (Zhou, Lü and Zhang 2009): a common neighbour counts 1 / its degree.
    allocated = with_values(own, 1 / np.maximum(index.links.degree[own.indices], 1))
    both: View = lambda side: side.links.both  # noqa: E731
    yield "neighbours.common", np.log1p(queries.dots(own, both, targets))
    yield "neighbours.allocated", squashed(queries.dots(allocated, both, targets), 0.05)
    for steps, amounts in enumerate(queries.link_walks, 2):
        yield f"neighbours.walk_{steps}", squashed(queries.reached(amounts, targets), 0.005)
    their_words = unit_rows(top_product(own, index.words, NEAREST))
    cosine = queries.dots(their_words, lambda side: side.words, targets)
    yield "companions.words", squashed(cosine, 0.05)


def _traits(queries: Queries, targets: IntArray) -> Columns:
    for kind, names in _TARGET_TRAITS.items():
        for name in names:
            yield f"{kind}.{name}", queries.trait(name, targets)
    for name in _QUERY_TRAITS:
        yield f"query.{name}", queries.trait(name, queries.rows[:, None])


def _orientation(queries: Queries, targets: IntArray) -> Columns:
    """Much cited is not the same as citing much, even where only linked or not is asked."""
    ways: dict[str, View] = {"out": lambda s: s.links.out, "in": lambda s: s.links.into}
    for way, view in ways.items():
        yield f"degree.{way}", queries.trait(f"{way}_degree", targets)
        yield f"query.{way}_degree", queries.trait(f"{way}_degree", queries.rows[:, None])
        votes = walk(queries.seeds, view(queries.index))
        yield f"similar.{way}", squashed(queries.reached(votes, targets), 0.01)
        for other, other_view in ways.items():
            common = queries.dots(queries.own(view), other_view, targets)
            yield f"neighbours.{way}_{other}", np.log1p(common)


def _directions(queries: Queries, targets: IntArray) -> Columns:
    for way in ("out", "in"):
        own = weighted(queries.index.fit, queries.documents, way).blocks
        term = queries.dots(own, lambda side: side.documents.blocks, targets)
        yield f"blocks.{way}", np.arcsinh(term)
        yield f"back.{way}", queries.is_linked(targets, way).astype(np.float32)


def _titles(queries: Queries, targets: IntArray) -> Columns:
    """A text that keeps using the words of another's title is likely to refer to it."""
    pairs: dict[str, tuple[View, View]] = {
        "share": (lambda side: side.title_shares, lambda side: side.stressed_words),
        "cosine": (lambda side: side.title_words, lambda side: side.repeated_words),
    }
    for name, (title, text) in pairs.items():
        for owner, own, theirs in (("query", title, text), ("target", text, title)):
            found = queries.dots(queries.own(own), theirs, targets)
            yield f"titles.{name}_of_{owner}", squashed(found, 0.05) if name == "cosine" else found
    yield "titles.both", queries.alike(lambda side: side.title_words, targets)
    yield "query.titled", queries.trait("titled", queries.rows[:, None])
    yield "target.titled", queries.trait("titled", targets)


def _meaning(queries: Queries, targets: IntArray) -> Columns:
    embeddings: View = lambda side: side.extras.embeddings  # noqa: E731
    yield "meaning.cosine", queries.alike(embeddings, targets)
    borrowed = normalise(queries.seeds @ queries.index.extras.embeddings)
    yield "meaning.borrowed", queries.dots(borrowed, embeddings, targets)
