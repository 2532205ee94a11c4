"""The signal that one text has the other's title, an alias, or an anchor text of links to it."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import row_shares, row_sums, with_values
from linktopics.ranking.mention_index import Mentions
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import (
    ExplainedPairs,
    Features,
    Item,
    Phrase,
    Phrases,
    Signal,
    log_scale,
)
from linktopics.ranking.search_index import NEAREST, DocumentSet, Index, View, cached_view
from linktopics.ranking.sparse_products import (
    compact,
    largest,
    masked_product,
    multiply_rows,
    pattern,
    top_product,
)

# The pseudo-count of links that a name starts with: one of one word, and one of several. A single
# word is more often there by accident.
_NAME_PRIOR = 0.25, 0.5
# Where no network weighs it, a sure mention counts as much as a very close text, in cosines.
_MENTION_BONUS = 0.5


def _index_mentions(docs: DocumentSet) -> Mentions:
    assert docs.index.side_info.mentions is not None
    return docs.index.side_info.mentions


def _no_phrases(docs: DocumentSet) -> Sparse:
    return compact(sparse.csr_array((len(docs), len(_index_mentions(docs).phrases))))


@cached_view
def _log_counts(docs: DocumentSet) -> Sparse:
    """(documents, phrases) log(1 + how often the text has the phrase outside its links)."""
    if docs.side_info.mentions is None:
        return _no_phrases(docs)
    plain = docs.side_info.mentions.plain(docs.links.out).sorted_indices()
    return compact(with_values(plain, np.log1p(plain.data)))


@cached_view
def _has_phrase(docs: DocumentSet) -> Sparse:
    return pattern(_log_counts(docs))


@cached_view
def _senses(docs: DocumentSet) -> dict[str, Sparse]:
    """(documents, phrases) Several measures of how surely a phrase stands for a document.

    name : 1 for its title or alias, split among the documents of that name.
    rare : the same, times the phrase's IDF scaled to at most 1.
    long : 1 for a name or an anchor text of several words.
    labelled : of the texts that have the phrase, the share that link it to the document. This is
        link probability times commonness (Milne and Witten 2008).
    linked : of those texts, the share that link to the document in any words.
    likely : `labelled`, with a pseudo-count for names.
    """
    if docs is not docs.index:  # The fitted texts were never searched for a new one's names.
        return dict.fromkeys(_senses(docs.index), _no_phrases(docs))
    mentions = _index_mentions(docs)
    labels = mentions.labels.take(mentions.labels.are_among(docs.links.out))
    sources, targets, phrases = np.unique(np.stack(labels[:3]), axis=1)
    labelled, names = (
        mentions.tally(targets, phrases),
        row_shares(mentions.names.T.tocsr()).T.tocsr(),
    )
    users = pattern(compact(_has_phrase(docs) + mentions.tally(sources, phrases)))
    known_as = pattern(compact(names + labelled))
    n_users = row_sums(users.T) + 1
    is_long = np.array([" " in phrase for phrase in mentions.phrases], np.float32)

    def weighted(matrix: Sparse, by_phrase: FloatArray) -> Sparse:
        return compact(with_values(matrix, matrix.data * by_phrase[matrix.indices]))

    prior = weighted(names, np.take(_NAME_PRIOR, is_long.astype(int)))
    return {
        "name": compact(names),
        "rare": weighted(names, np.log((len(docs) + 1) / n_users) / np.log(len(docs) + 1)),
        "long": weighted(known_as, is_long),
        "labelled": weighted(labelled, 1 / n_users),
        "linked": weighted(masked_product(docs.links.into, users, known_as), 1 / n_users),
        "likely": weighted(sparse.csr_array(labelled + prior), 1 / n_users),
    }


def _sense(name: str) -> View:
    return lambda docs: _senses(docs)[name]


_likely_sense = _sense("likely")


@cached_view
def _by_phrase(docs: DocumentSet) -> tuple[Sparse, Sparse]:
    """(phrases, documents) Those that a phrase stands for, and those whose text has it."""
    return compact(_likely_sense(docs).T.tocsr()), compact(_has_phrase(docs).T.tocsr())


def mention_matches(queries: Queries) -> Sparse:
    """(queries, fitted) The documents that each query most surely mentions, or is mentioned by."""
    meant, users = _by_phrase(queries.index)
    mentioned = top_product(queries.select(_has_phrase), meant, NEAREST)
    return mentioned + top_product(queries.select(_likely_sense), users, NEAREST)


def name_mentions(index: Index, offered: BoolArray | None) -> Sparse:
    """(fitted, fitted) For each text, the offered documents whose names it has outside links."""
    names = _senses(index)["name"].T.tocsr()
    names = names if offered is None else with_values(names, names.data * offered[names.indices])
    return top_product(_has_phrase(index), names, NEAREST)


def does_mention(index: Index, sources: IntArray, targets: IntArray) -> BoolArray:
    """(pairs,) Whether each source's text mentions the target beside it."""
    return row_sums(multiply_rows(_has_phrase(index), sources, _likely_sense(index), targets)) > 0


def mentioned_more_than_mentioning(index: Index) -> Sparse:
    """(fitted, fitted) Where the link belongs in the column's text, and not in the row's."""
    sureness = top_product(_has_phrase(index), _by_phrase(index)[0], NEAREST)
    return compact(sparse.csr_array(sureness < sureness.T))


def _both_ways(
    queries: Queries, targets: IntArray, used: View, sense: View
) -> dict[str, FloatArray]:
    """How surely each end is mentioned by the other."""
    return {
        "target": queries.dot(queries.select(used), sense, targets),
        "query": queries.dot(queries.select(sense), used, targets),
    }


def _mention_features(queries: Queries, targets: IntArray) -> Features:
    views = {name: (_has_phrase, _sense(name)) for name in _senses(queries.index)}
    for name, (used, sense) in (views | {"repeated": (_log_counts, _likely_sense)}).items():
        for end, values in _both_ways(queries, targets, used, sense).items():
            yield f"mentions.{name}_of_{end}", log_scale(values, 0.1)


def _mention_bonus(queries: Queries, targets: IntArray) -> Features:
    either = np.maximum(*_both_ways(queries, targets, _has_phrase, _likely_sense).values())
    yield "mentions.plain", _MENTION_BONUS * np.sqrt(np.minimum(either, 1))


def _explain_mentions(queries: Queries, pairs: ExplainedPairs) -> Phrases:
    """The surest phrase that the source has, or failing that the other end."""
    ours = largest(queries.dot_terms(queries.select(_has_phrase), _likely_sense, pairs), 1)
    theirs = largest(queries.dot_terms(queries.select(_likely_sense), _has_phrase, pairs), 1)
    others = pairs.target_items()
    if pairs.direction == "in":
        ours, theirs = theirs, ours
        others = [Item("document", row) for row in queries.rows[pairs.query].tolist()]

    def phrase(forwards: list[int], backwards: list[int], other: Item) -> Phrase | None:
        if forwards:
            return ["mentions “", Item("phrase", forwards[0]), "”"]
        return [other, " mentions “", Item("phrase", backwards[0]), "”"] if backwards else None

    return list(map(phrase, ours, theirs, others))


MENTIONS = Signal(
    _mention_features,
    ("mentions",),
    _explain_mentions,
    lambda queries: queries.index.side_info.mentions is not None,
)
MENTION_BONUS = Signal(_mention_bonus, ("mentions",), _explain_mentions)
