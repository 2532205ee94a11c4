"""The scorers that need no training: text similarity, relatedness, and the model's own score."""

from functools import partial

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse, selection_matrix
from linktopics.base.sparse_rows import unit_rows, with_values
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import (
    MOST_DOCUMENTS,
    ExplainedPairs,
    Features,
    Item,
    PairScorer,
    Phrase,
    Phrases,
    Signal,
    leading_words,
    listed,
)
from linktopics.ranking.search_index import DocumentSet, NewDocuments, cached_view, row_view
from linktopics.ranking.signals.mention_signals import MENTION_BONUS
from linktopics.ranking.signals.text_signals import (
    MEANING_COSINES,
    PLAIN_COSINE,
    meaning_cosines,
    shared_words,
)
from linktopics.ranking.sparse_products import compact, largest, top_product
from linktopics.topics.fit import DocumentFeatures, LinkFit

# The model's own link score R (Yang et al. 2016, supplement, eq 52).

DIRECTIONS = ("out", "in", "both")


def weighted_documents(fit: LinkFit, queries: DocumentFeatures, direction: str) -> DocumentFeatures:
    """The queries times the weights, so that each term of R is a plain dot product with a target.

    Only the block term of a directed model tells "out" (query to target) from "in".
    """
    table = fit.block_terms
    table = {"out": table, "in": table.T, "both": (table + table.T) / 2}[direction]
    return DocumentFeatures(
        queries.topics.multiply(fit.weights.topic.astype(np.float32)).tocsr(),
        queries.words.multiply(fit.weights.word.astype(np.float32)).tocsr(),
        (queries.blocks @ table.astype(np.float32)).tocsr(),
    )


def model_scores(
    fit: LinkFit, queries: DocumentFeatures, targets: DocumentFeatures, direction: str
) -> FloatArray:
    """R, of shape (queries, targets)."""
    scores = np.full((queries.words.shape[0], targets.words.shape[0]), fit.weights.intercept)
    for query, target in zip(weighted_documents(fit, queries, direction), targets, strict=True):
        scores += (target @ query.T.tocsr()).T.toarray()
    return scores


# The scorers that need no training: text similarity, relatedness, and the model's own score.

_EXPANDED_WORDS = 200  # More would add little to a cosine, and a hub's would fill every row.
_MEANING_SHARE = 0.5  # Of relatedness. Neither view is the better on all collections.
_MEANING_BONUS = 0.5  # Close documents' cosines in meaning are about twice those of their words.
_MOST_TOPICS = 2  # A topic's name is several words, and a reason is one line.
_LEAST_TOPIC_PRODUCT = 0.005  # About 7% of each document. A smaller share may be sampling noise.


def text_scorer(direction: str, with_mentions: bool, trust: float = 0.0) -> PairScorer[Queries]:
    """The TF-IDF cosine, with a fixed bonus for a mention, and meaning as far as it has `trust`."""
    signals, names = [PLAIN_COSINE], ["words.plain"]
    if with_mentions:
        signals, names = [*signals, MENTION_BONUS], [*names, "mentions.plain"]
    if trust:
        signals, names = (
            [*signals, meaning_cosines(_MEANING_BONUS * trust)],
            names + MEANING_COSINES,
        )
    return PairScorer(signals, names, direction, is_similarity=True)


# Relatedness, linked or not, is a weighted mean of cosines: three of words and links, and two of
# meaning. The ranker would not serve, since it learns that hubs get the most new links.


@row_view
def _expanded_words(docs: DocumentSet) -> Sparse:
    """(documents, words) A document's TF-IDF plus the mean of its neighbours', of unit length."""
    mixing, words = _with_self(docs, docs.surroundings), docs.index.words
    if isinstance(docs, NewDocuments):
        words = compact(sparse.vstack([words, docs.words], format="csr"))
    return unit_rows(top_product(mixing, words, _EXPANDED_WORDS, np.inf))


@row_view
def _neighbourhood(docs: DocumentSet) -> Sparse:
    """(documents, fitted) Itself and its neighbours, each weighing 1 / √(1 + its degree)."""
    members = (
        docs.links.both if isinstance(docs, NewDocuments) else _with_self(docs, docs.links.both)
    )
    weights = 1 / np.sqrt(1 + docs.index.links.degree)
    return unit_rows(with_values(members, weights[members.indices]))


def _with_self(docs: DocumentSet, links: Sparse) -> Sparse:
    """`links` with self-loops. New documents get their own columns, after the fitted ones."""
    if isinstance(docs, NewDocuments):
        return compact(sparse.hstack([links, sparse.eye_array(len(docs), format="csr")], "csr"))
    return compact(
        links + selection_matrix(docs.fitted_rows(np.arange(len(docs))), len(docs.index))
    )


def relatedness(trust: float) -> PairScorer[Queries]:
    """From 0 to 1. `trust` is that in the embeddings, and 0 without any."""
    of_meaning = _MEANING_SHARE * trust
    each = np.float32((1 - of_meaning) / 3)

    def words(queries: Queries, targets: IntArray) -> Features:
        yield "words.own", queries.similarity(lambda docs: docs.words, targets) * each
        yield "words.expanded", queries.similarity(_expanded_words, targets) * each

    def neighbours(queries: Queries, targets: IntArray) -> Features:
        yield "neighbours.cosine", queries.similarity(_neighbourhood, targets) * each

    signals = [
        Signal(words, ("words",), shared_words),
        Signal(neighbours, ("neighbours",), _common_neighbours),
    ]
    names = ["words.own", "words.expanded", "neighbours.cosine"]
    if trust:
        signals, names = [*signals, meaning_cosines(of_meaning)], names + MEANING_COSINES
    return PairScorer(signals, names, is_similarity=True)


def _common_neighbours(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    is_common = queries.shared_terms(lambda docs: docs.links.both, pairs)
    found = largest(queries.shared_terms(_neighbourhood, pairs).multiply(is_common), MOST_DOCUMENTS)
    return [["neighbours in common: ", *listed("document", own)] if own else None for own in found]


# The topic model's own score R, as the sum of its terms for the topics, the words and the blocks.


def model_scorer(fit: LinkFit, direction: str) -> PairScorer[Queries]:
    """R, with one signal for each of its three terms."""

    def term(part: str, queries: Queries, targets: IntArray) -> Features:
        vectors = getattr(weighted_documents(fit, queries.documents, direction), part)
        yield f"{part}.term", queries.dot(vectors, lambda d: getattr(d.documents, part), targets)

    reasons = {"topics": _shared_topics, "words": _weighted_words, "blocks": _communities}
    signals = [Signal(partial(term, part), (part,), explain) for part, explain in reasons.items()]
    names = [f"{part}.term" for part in reasons]
    return PairScorer(signals, names, direction, intercept=fit.weights.intercept)


def _shared_topics(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The largest terms of ηᵀ(z̄∘z̄′)."""
    both = queries.shared_terms(lambda docs: docs.documents.topics, pairs)
    weights = queries.index.fit.weights.topic[both.indices]
    terms = with_values(both, both.data * weights * (both.data > _LEAST_TOPIC_PRODUCT))
    return [
        [f"shared topic{'s' * (len(topics) > 1)}: ", *listed("topic", topics)] if topics else None
        for topics in largest(terms, _MOST_TOPICS)
    ]


def _weighted_words(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The largest terms of τᵀ(w̄∘w̄′)."""
    vectors = weighted_documents(queries.index.fit, queries.documents, pairs.direction).words
    terms = queries.dot_terms(vectors, lambda docs: docs.documents.words, pairs)
    return leading_words("shared words: ", terms)


@cached_view
def _likeliest_block(docs: DocumentSet) -> IntArray:
    return np.array(largest(docs.documents.blocks, 1))[:, 0]


def _communities(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The likeliest block of each end, if they are one or are joined by links."""
    partition = queries.index.fit.partition
    if partition is None:
        return [None] * len(pairs.targets)
    own, theirs = (blocks.astype(int) for blocks in queries.end_values(_likeliest_block, pairs))
    joined = (partition.weight + partition.weight.T)[own, theirs] > 0

    def phrase(one: int, other: int, linked: bool) -> Phrase | None:
        if one == other:
            return ["same community: ", Item("community", one)]
        return ["linked communities: ", *listed("community", (one, other))] if linked else None

    return list(map(phrase, own.tolist(), theirs.tolist(), joined))
