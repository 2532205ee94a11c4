"""One document's text has the other's title, an alias, or a label that others link to it with."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.ranking.features.evidence import ExplainedPairs, Item, Phrase, Phrases
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.features.signal import Columns, Signal, squashed
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.mentions import Mentions
from linktopics.ranking.index.nearest import NEAREST
from linktopics.ranking.index.products import masked_product, multiply_rows, narrow, top_product
from linktopics.ranking.index.profiles import Profiles, View, kept
from linktopics.ranking.index.rows import largest, pattern, shares, sums, with_values

# Before any link is seen, a name of one word, or of several, counts as this much of one.
_PRIOR = 0.25, 0.5
_IN_COSINES = 0.5  # What a sure mention is worth where no network weighs it.


def has_mentions(index: Index) -> bool:
    return index.optional.mentions is not None


def _known(side: Profiles) -> Mentions:
    assert side.index.optional.mentions is not None
    return side.index.optional.mentions


def _nothing(side: Profiles) -> Sparse:
    return narrow(sparse.csr_array((len(side), len(_known(side).phrases))))


@kept
def _times(side: Profiles) -> Sparse:
    """How often each document has each phrase outside its links, on a log scale."""
    if side.optional.mentions is None:
        return _nothing(side)
    plain = side.optional.mentions.plain(side.links.out).sorted_indices()
    return narrow(with_values(plain, np.log1p(plain.data)))


@kept
def _said(side: Profiles) -> Sparse:
    return pattern(_times(side))


@kept
def _meanings(side: Profiles) -> dict[str, Sparse]:
    """Documents × phrases: several measures of how surely a phrase stands for a document.

    The shares are the link probability and commonness of Milne and Witten (2008), multiplied.
    """
    if side is not side.index:  # The fitted texts were never searched for a new one's names.
        return dict.fromkeys(_meanings(side.index), _nothing(side))
    mentions, links = _known(side), side.links.out
    labels = mentions.labels.take(mentions.labels.are_among(links))
    sources, targets, phrases = np.unique(np.stack(labels[:3]), axis=1)
    labelled, names = mentions.tally(targets, phrases), shares(mentions.names.T.tocsr()).T.tocsr()
    users = pattern(narrow(_said(side) + mentions.tally(sources, phrases)))
    means = pattern(narrow(names + labelled))
    linking = masked_product(side.links.into, users, means)
    uses = sums(users.T) + 1
    is_long = np.array([" " in phrase for phrase in mentions.phrases], np.float32)

    def weighted(matrix: Sparse, by_phrase: FloatArray) -> Sparse:
        return narrow(with_values(matrix, matrix.data * by_phrase[matrix.indices]))

    prior = weighted(names, np.take(_PRIOR, is_long.astype(int)))
    return {
        "name": narrow(names),
        "rare": weighted(names, np.log((len(side) + 1) / uses) / np.log(len(side) + 1)),
        "long": weighted(means, is_long),
        "labelled": weighted(labelled, 1 / uses),
        "linked": weighted(linking, 1 / uses),
        "likely": weighted(sparse.csr_array(labelled + prior), 1 / uses),
    }


def _meaning(name: str) -> View:
    return lambda side: _meanings(side)[name]


_likely = _meaning("likely")


@kept
def _by_phrase(side: Profiles) -> tuple[Sparse, Sparse]:
    return narrow(_likely(side).T.tocsr()), narrow(_said(side).T.tocsr())


def mentioned(queries: Queries) -> Sparse:
    """The fitted documents that each query most surely mentions, or is mentioned by."""
    meant, saying = _by_phrase(queries.index)
    theirs = top_product(queries.own(_said), meant, NEAREST)
    return theirs + top_product(queries.own(_likely), saying, NEAREST)


def does_mention(index: Index, sources: IntArray, targets: IntArray) -> BoolArray:
    return sums(multiply_rows(_said(index), sources, _likely(index), targets)) > 0


def mentioned_more_than_mentioning(index: Index) -> Sparse:
    """Documents × documents: where the link belongs in the column's text, and not in the row's."""
    sureness = top_product(_said(index), _by_phrase(index)[0], NEAREST)
    return narrow(sparse.csr_array(sureness < sureness.T))


def _both_ways(
    queries: Queries, targets: IntArray, said: View, meaning: View
) -> dict[str, FloatArray]:
    return {
        "target": queries.dots(queries.own(said), meaning, targets),
        "query": queries.dots(queries.own(meaning), said, targets),
    }


def _features(queries: Queries, targets: IntArray) -> Columns:
    views = {name: (_said, _meaning(name)) for name in _meanings(queries.index)}
    for name, (said, meaning) in (views | {"repeated": (_times, _likely)}).items():
        for whose, values in _both_ways(queries, targets, said, meaning).items():
            yield f"mentions.{name}_of_{whose}", squashed(values, 0.1)


def _unweighed(queries: Queries, targets: IntArray) -> Columns:
    either = np.maximum(*_both_ways(queries, targets, _said, _likely).values())
    yield "mentions.plain", _IN_COSINES * np.sqrt(np.minimum(either, 1))


def _explain(pairs: ExplainedPairs) -> Phrases:
    """The surest phrase that the source has, or failing that the other end."""
    ours = largest(pairs.multiply(pairs.queries.own(_said), _likely), 1)
    theirs = largest(pairs.multiply(pairs.queries.own(_likely), _said), 1)
    queries = [Item("document", row) for row in pairs.queries.rows[pairs.query].tolist()]
    others = pairs.named_targets()
    if pairs.direction == "in":
        ours, theirs, others = theirs, ours, queries

    def phrase(forwards: list[int], backwards: list[int], other: Item) -> Phrase | None:
        if forwards:
            return ["mentions “", Item("phrase", forwards[0]), "”"]
        return [other, " mentions “", Item("phrase", backwards[0]), "”"] if backwards else None

    return list(map(phrase, ours, theirs, others))


MENTIONS = Signal(_features, ("mentions",), _explain, has_mentions)
MENTIONS_UNWEIGHED = Signal(_unweighed, ("mentions",), _explain)
