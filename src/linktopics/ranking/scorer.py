"""Signals, and how their features become a score with reasons.

`suggest`, `related` and `draft` all go through `PairScorer`. They differ in their signals, and in
the type `Q` of the queries that those signals read.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.ranking.network import Network, feature_group
from linktopics.ranking.sparse_products import largest

Q = TypeVar("Q")

# These keep a suggestion to a few lines, and each reason to one.
_MOST_REASONS, _MOST_WORDS, MOST_DOCUMENTS = 3, 5, 3
# A signal that gave less than this share of all that raised the score is not worth a line.
_LEAST_SHARE = 0.08

ItemKind = Literal["word", "phrase", "document", "topic", "community"]


class Item(NamedTuple):
    """Something that a reason names, by its number. The model's names are filled in later."""

    kind: ItemKind
    number: int


Phrase = list[str | Item]
Phrases = list[Phrase | None]  # One for each pair; None where there is nothing true to say.
Features = Iterator[tuple[str, FloatArray]]


class ExplainedPairs(NamedTuple):
    """The pairs of a query and a target that need reasons."""

    query: IntArray  # (pairs,) positions in the batch of queries
    targets: IntArray  # (pairs,)
    direction: str

    def target_items(self) -> list[Item]:
        return [Item("document", row) for row in self.targets.tolist()]


class Signal(NamedTuple, Generic[Q]):
    """One kind of evidence for a link: its features, and the reason that puts them into words.

    Attributes
    ----------
    features : given a batch of queries and their targets, of shape (queries, targets), yields each
        feature as ("group.name", values of that shape). The group "query" has the shape
        (queries, 1): it describes the query alone, and tells a network how far to trust the others.
    groups : the groups of features whose part in a score `explain` accounts for.
    explain : gives a phrase for each pair.
    applies : whether the collection has what the signal reads.
    """

    features: Callable[[Q, IntArray], Features]
    groups: tuple[str, ...] = ()
    explain: Callable[[Q, ExplainedPairs], Phrases] | None = None
    applies: Callable[[Q], bool] = lambda queries: True


class PairScorer(NamedTuple, Generic[Q]):
    """Scores pairs by a network over the features of some signals or, without one, by their sum."""

    signals: Sequence[Signal[Q]]
    names: list[str]  # of the features, in the order in which they are stacked
    direction: str = "both"
    network: Network | None = None
    intercept: float = 0.0
    is_similarity: bool = False  # A score of 0 then means that the two have nothing in common.

    def reads(self, group: str) -> bool:
        return group in map(feature_group, self.names)

    def features(self, queries: Q, targets: IntArray) -> FloatArray:
        """Of shape (features, queries, targets)."""
        columns = compute_features(self.signals, queries, targets)
        if not columns.keys() >= set(self.names):
            raise LinkTopicsError("this model's ranker is damaged. Fit the model again.")
        return np.stack([np.broadcast_to(columns[name], targets.shape) for name in self.names])

    def scores(self, features: FloatArray) -> FloatArray:
        """From features of shape (features, ...), scores of shape (...)."""
        if self.network:
            return self.network.scores(features, self.direction)
        return features.sum(axis=0) + self.intercept

    def reasons(
        self, queries: Q, query: IntArray, targets: IntArray, features: FloatArray
    ) -> list[list[Phrase]]:
        """For each pair, the phrases of the signals that most raised its score, strongest first.

        Parameters
        ----------
        queries : the batch that the pairs' queries belong to.
        query, targets : (pairs,) each pair's position in the batch, and its target.
        features : (features, pairs), as they were scored.
        """
        parts = self.network.contributions(features, self.direction) if self.network else features
        groups = list(map(feature_group, self.names))
        gains = {
            signal.explain: parts[np.isin(groups, signal.groups)].sum(axis=0)
            for signal in self.signals
            if signal.explain
        }
        least = _LEAST_SHARE * np.maximum(list(gains.values()), 0).sum(axis=0)
        found: list[list[tuple[float, Phrase]]] = [[] for _ in targets]
        for explain, gain in gains.items():
            if len(chosen := np.flatnonzero(gain > least)):
                pairs = ExplainedPairs(query[chosen], targets[chosen], self.direction)
                for pair, phrase in zip(chosen.tolist(), explain(queries, pairs), strict=True):
                    if phrase:
                        found[pair].append((float(gain[pair]), phrase))
        ranked = (sorted(own, key=lambda reason: -reason[0])[:_MOST_REASONS] for own in found)
        return [[phrase for _, phrase in own] for own in ranked]


def compute_features(
    signals: Iterable[Signal[Q]], queries: Q, targets: IntArray
) -> dict[str, FloatArray]:
    """The features of every signal that applies, by name."""
    used = (signal for signal in signals if signal.applies(queries))
    return {name: column for signal in used for name, column in signal.features(queries, targets)}


def log_scale(values: FloatArray, unit: float = 1.0) -> FloatArray:
    """log(1 + values / unit): linear below `unit`, and logarithmic above.

    Similarities and votes have long tails, which would leave a standardised feature near zero for
    all but a few pairs. Each caller's `unit` is about the size of a weak match in its feature.
    """
    return np.log(values * np.float32(1 / unit) + np.float32(1))  # NumPy's `log1p` is slower.


def listed(kind: ItemKind, numbers: Iterable[int]) -> Phrase:
    """The items, with separators between them."""
    # The name of a topic or a community is itself a list of words.
    separator = "; " if kind in ("topic", "community") else ", "
    return [part for number in numbers for part in (separator, Item(kind, number))][1:]


def leading_words(lead: str, terms: Sparse) -> Phrases:
    """For each row of `terms`, (pairs, words): `lead`, and the words with the largest values."""
    return [[lead, *listed("word", own)] if own else None for own in largest(terms, _MOST_WORDS)]
