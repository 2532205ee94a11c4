"""What the topic model says of a pair: the three terms of its score R, and their overlaps."""

from functools import partial

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.ranking.features.evidence import (
    ExplainedPairs,
    Item,
    Phrase,
    Phrases,
    leading_words,
    listed,
)
from linktopics.ranking.features.model_score import weighted
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal
from linktopics.ranking.index.profiles import Profiles, kept
from linktopics.ranking.index.rows import (
    largest,
    with_values,
)
from linktopics.ranking.signals.words import shared_words

_MOST_TOPICS = 2
_LEAST_TOPIC_PRODUCT = 0.005


@kept
def _topic_roots(side: Profiles) -> Sparse:
    return with_values(side.documents.topics, np.sqrt(side.documents.topics.data))


@kept
def _likeliest_block(side: Profiles) -> IntArray:
    return np.array(largest(side.documents.blocks, 1))[:, 0]


def _term(part: str, direction: str, queries: Queries, targets: IntArray) -> FloatArray:
    """R's term for the topics, the words or the blocks."""
    own = getattr(weighted(queries.index.fit, queries.documents, direction), part)
    return queries.dots(own, lambda side: getattr(side.documents, part), targets)


def _topic_features(queries: Queries, targets: IntArray) -> Columns:
    yield "topics.term", np.arcsinh(_term("topics", "both", queries, targets))
    yield "topics.overlap", queries.alike(_topic_roots, targets)


def _lexical_features(queries: Queries, targets: IntArray) -> Columns:
    yield "lexical.term", np.arcsinh(_term("words", "both", queries, targets))


def _block_features(queries: Queries, targets: IntArray) -> Columns:
    yield "blocks.term", np.arcsinh(_term("blocks", "both", queries, targets))
    yield "blocks.same", queries.alike(lambda side: side.documents.blocks, targets)
    for way in ("out", "in") if queries.index.directed else ():
        yield f"blocks.{way}", np.arcsinh(_term("blocks", way, queries, targets))


def _shared_topics(pairs: ExplainedPairs) -> Phrases:
    both = pairs.shared(lambda side: side.documents.topics)
    weights = pairs.queries.index.fit.weights.topic[both.indices]
    terms = with_values(both, both.data * weights * (both.data > _LEAST_TOPIC_PRODUCT))
    return [
        [f"shared topic{'s' * (len(topics) > 1)}: ", *listed("topic", topics)] if topics else None
        for topics in largest(terms, _MOST_TOPICS)
    ]


def _weighted_words(pairs: ExplainedPairs) -> Phrases:
    """The largest terms of τᵀ(w̄∘w̄′)."""
    own = weighted(pairs.queries.index.fit, pairs.queries.documents, pairs.direction).words
    terms = pairs.multiply(own, lambda side: side.documents.words)
    return leading_words("shared words: ", terms)


def _communities(pairs: ExplainedPairs) -> Phrases:
    """The likeliest block of each end, if they are one or are joined by links."""
    partition = pairs.queries.index.fit.partition
    if partition is None:
        return [None] * len(pairs.targets)
    own, theirs = (blocks.astype(int) for blocks in pairs.traits(_likeliest_block))
    joined = (partition.weight + partition.weight.T)[own, theirs] > 0

    def phrase(one: int, other: int, linked: bool) -> Phrase | None:
        if one == other:
            return ["same community: ", Item("community", one)]
        return ["linked communities: ", *listed("community", (one, other))] if linked else None

    return list(map(phrase, own.tolist(), theirs.tolist(), joined))


TOPICS = Signal(_topic_features, ("topics",), _shared_topics)
LEXICAL = Signal(_lexical_features, ("lexical",), shared_words)
BLOCKS = Signal(_block_features, ("blocks",), _communities)


def terms_of_score(direction: str) -> list[Signal]:
    """Signals with one feature each, which add up to R without its intercept."""

    def term(kind: str, part: str, queries: Queries, targets: IntArray) -> Columns:
        yield f"{kind}.plain", _term(part, direction, queries, targets)

    return [
        TOPICS._replace(features=partial(term, "topics", "topics")),
        Signal(partial(term, "lexical", "words"), LEXICAL.kinds, _weighted_words),
        BLOCKS._replace(features=partial(term, "blocks", "blocks")),
    ]
