"""Why a pair scored well: a phrase from each of the signals that most raised its score."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.index.products import multiply_rows
from linktopics.ranking.index.profiles import View
from linktopics.ranking.index.rows import largest

_MOST_REASONS = 3
# A reason accounts for at least this share of all that raised the score.
_LEAST_SHARE = 0.08
_MOST_WORDS = 5
MOST_DOCUMENTS = 3

Kind = Literal["word", "phrase", "document", "topic", "community"]


class Item(NamedTuple):
    """Something that a phrase names. The ranker knows only its number."""

    kind: Kind
    number: int


Phrase = list[str | Item]


class ExplainedPairs(NamedTuple):
    """Pairs of a query and a target. A view gives a row for each pair."""

    queries: Queries
    query: IntArray  # places in `queries`
    targets: IntArray
    direction: str

    def shared(self, view: View) -> Sparse:
        return self.multiply(self.queries.own(view), view)

    def multiply(self, own: Sparse, view: View) -> Sparse:
        """Each pair's row of `own`, which has one for each query, times its target's of `view`."""
        sides, (targets, places) = self.queries.sides, np.unique(self.targets, return_inverse=True)
        parts = np.split(targets, [int(np.searchsorted(targets, len(sides[0])))])
        rows = [view(side)[part - side.first] for side, part in zip(sides, parts, strict=False)]
        return multiply_rows(own, self.query, sparse.vstack(rows, format="csr"), places)

    def traits(self, view: View) -> tuple[FloatArray, FloatArray]:
        """The query's and the target's, from a view with one number a document."""
        ends = self.queries.rows[self.query], self.targets
        return self.queries.trait(view, ends[0]), self.queries.trait(view, ends[1])

    def named_targets(self) -> list[Item]:
        return [Item("document", row) for row in self.targets.tolist()]


# Each pair's phrase, or None where there is nothing true to say.
Phrases = list[Phrase | None]
Explain = Callable[[ExplainedPairs], Phrases]


def evidence(pairs: ExplainedPairs, gains: dict[Explain, FloatArray]) -> list[list[Phrase]]:
    """For each pair, its few strongest reasons. `gains` holds what each added to the scores."""
    least = _LEAST_SHARE * np.maximum(list(gains.values()), 0).sum(axis=0)
    found: list[list[tuple[float, Phrase]]] = [[] for _ in pairs.targets]
    for explain, gain in gains.items():
        if len(chosen := np.flatnonzero(gain > least)):
            some = pairs._replace(query=pairs.query[chosen], targets=pairs.targets[chosen])
            for pair, phrase in zip(chosen.tolist(), explain(some), strict=True):
                if phrase:
                    found[pair].append((float(gain[pair]), phrase))
    ranked = (sorted(own, key=lambda reason: -reason[0])[:_MOST_REASONS] for own in found)
    return [[phrase for _, phrase in own] for own in ranked]


def listed(kind: Kind, numbers: Iterable[int]) -> Phrase:
    # The name of a topic or a community is itself a list of words.
    separator = "; " if kind in ("topic", "community") else ", "
    return [part for number in numbers for part in (separator, Item(kind, number))][1:]


def leading_words(lead: str, terms: Sparse) -> Phrases:
    """`lead`, and then the words of each row's largest terms."""
    return [[lead, *listed("word", own)] if own else None for own in largest(terms, _MOST_WORDS)]
