"""Why a pair scored well: the kinds of signal that raised its score, each with its particulars."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.ranking.features.model_score import weighted
from linktopics.ranking.features.queries import Queries, View
from linktopics.ranking.index.rows import largest, lengths, with_values

_MOST_REASONS = 3
# A reason accounts for at least this share of all that raised the score.
_LEAST_SHARE = 0.08
_WORDS, _TOPICS, _DOCUMENTS = 5, 2, 3
_LEAST_TOPIC_PRODUCT = 0.005
# Which reason speaks for each kind of feature. The other kinds have nothing to show a reader.
_REASONS = {
    **dict.fromkeys(("words", "lift", "lexical"), "words"),
    **dict.fromkeys(("similar", "context"), "similar"),
    **dict.fromkeys(("neighbours", "companions"), "neighbours"),
    **{kind: kind for kind in ("titles", "topics", "blocks", "degree", "back", "meaning")},
}


class Evidence(NamedTuple):
    kind: str
    items: list[int]  # words, topics, blocks, documents or a count, as the kind has it
    gain: float


class _Pairs(NamedTuple):
    queries: Queries
    query: IntArray  # places in `queries`
    targets: IntArray
    direction: str

    def own(self, view: View) -> Sparse:
        return view(self.queries.side)[self.queries.own_rows[self.query]]

    def theirs(self, view: View) -> Sparse:
        sides, order = self.queries.sides, np.argsort(self.targets, kind="stable")
        parts = np.split(self.targets[order], [int(np.sum(self.targets < len(sides[0])))])
        rows = [view(side)[part - side.first] for side, part in zip(sides, parts, strict=False)]
        return sparse.vstack(rows, format="csr")[np.argsort(order)]

    def shared(self, view: View) -> Sparse:
        return self.own(view).multiply(self.theirs(view)).tocsr()


def evidence(
    queries: Queries,
    query: IntArray,
    targets: IntArray,
    gains: dict[str, FloatArray],
    direction: str,
) -> list[list[Evidence]]:
    """For each pair, up to three reasons, by what they added to its score."""
    totals: dict[str, FloatArray] = {}
    for kind in sorted(gains.keys() & _REASONS.keys()):
        totals[_REASONS[kind]] = totals.get(_REASONS[kind], 0) + gains[kind]
    least = _LEAST_SHARE * np.maximum(list(totals.values()), 0).sum(axis=0)
    found: list[list[Evidence]] = [[] for _ in targets]
    for kind, total in totals.items():
        chosen = np.flatnonzero(total > least)
        pairs = _Pairs(queries, query[chosen], targets[chosen], direction)
        finder = _weighted_words if gains.keys() & {"words", "lexical"} == {"lexical"} else _words
        particulars = {**_FINDERS, "words": finder}[kind](pairs) if len(chosen) else []
        for pair, items in zip(chosen.tolist(), particulars, strict=True):
            if items is not None:
                found[pair].append(Evidence(kind, items, float(total[pair])))
    return [sorted(own, key=lambda part: -part.gain)[:_MOST_REASONS] for own in found]


# A finder gives each pair's items, or None where there is nothing true to say.
Items = list[list[int] | None]


def _words(pairs: _Pairs) -> Items:
    """The largest terms of the cosine, counting repeats, so that a passing word does not lead."""
    terms = pairs.shared(lambda side: side.words) + pairs.shared(lambda side: side.repeated_words)
    return [words or None for words in largest(terms, _WORDS)]


def _weighted_words(pairs: _Pairs) -> Items:
    """The largest terms of τᵀ(w̄∘w̄′)."""
    own = weighted(pairs.queries.index.fit, pairs.queries.documents, pairs.direction).words
    terms = own[pairs.query].multiply(pairs.theirs(lambda side: side.documents.words))
    return [words or None for words in largest(terms, _WORDS)]


def _titles(pairs: _Pairs) -> Items:
    """The words of either title that the other document uses."""
    title: View = lambda side: side.title_words  # noqa: E731
    text: View = lambda side: side.stressed_words  # noqa: E731
    terms = pairs.own(title).multiply(pairs.theirs(text) + pairs.theirs(title))
    terms += pairs.theirs(title).multiply(pairs.own(text))
    return [words or None for words in largest(terms, _WORDS)]


def _topics(pairs: _Pairs) -> Items:
    both = pairs.shared(lambda side: side.documents.topics)
    weights = pairs.queries.index.fit.weights.topic[both.indices]
    terms = with_values(both, both.data * weights * (both.data > _LEAST_TOPIC_PRODUCT))
    return [topics or None for topics in largest(terms, _TOPICS)]


def _blocks(pairs: _Pairs) -> Items:
    """The likeliest block of each end, if they are one or are joined by links."""
    partition = pairs.queries.index.fit.partition
    if partition is None:
        return [None] * len(pairs.targets)
    ends = (get(lambda side: side.documents.blocks) for get in (pairs.own, pairs.theirs))
    own, theirs = (np.array(largest(end, 1))[:, 0] for end in ends)
    joined = (own == theirs) | ((partition.weight + partition.weight.T)[own, theirs] > 0)
    return [[int(a), int(b)] if ok else None for a, b, ok in zip(own, theirs, joined, strict=True)]


def _similar(pairs: _Pairs) -> Items:
    """The documents like the query that are linked with the target. May be empty."""
    seeds = pairs.queries.seeds[pairs.query]
    linked = largest(seeds.multiply(pairs.theirs(lambda side: side.links.both)), _DOCUMENTS)
    own, theirs = (lengths(get(lambda side: side.words)) for get in (pairs.own, pairs.theirs))
    return [
        rows if rows or worded else None for rows, worded in zip(linked, own * theirs, strict=True)
    ]


def _neighbours(pairs: _Pairs) -> Items:
    """The number of common neighbours, and then the most telling ones: those with few links."""
    common = pairs.shared(lambda side: side.links.both)
    rarity = with_values(common, 1 / (1 + pairs.queries.index.links.degree[common.indices]))
    counts, has_links = np.diff(common.indptr).tolist(), pairs.own(lambda s: s.links.both).sum(1)
    named = zip(counts, largest(rarity, _DOCUMENTS), has_links, strict=True)
    return [[count, *rows] if linked else None for count, rows, linked in named]


def _degree(pairs: _Pairs) -> Items:
    """The target's links, if it has none or at least twice the mean."""
    degrees = np.diff(pairs.theirs(lambda side: side.links.both).indptr).tolist()
    many = 2 * pairs.queries.index.links.degree.mean()
    return [[degree] if degree == 0 or degree >= max(many, 3) else None for degree in degrees]


def _back(pairs: _Pairs) -> Items:
    linked = pairs.queries.linked("both")[pairs.query, pairs.targets]
    return [[] if value else None for value in linked]


def _nothing_more(pairs: _Pairs) -> Items:
    return [[] for _ in pairs.targets]


_FINDERS: dict[str, Callable[[_Pairs], Items]] = {
    "titles": _titles,
    "topics": _topics,
    "blocks": _blocks,
    "similar": _similar,
    "neighbours": _neighbours,
    "degree": _degree,
    "back": _back,
    "meaning": _nothing_more,
}
