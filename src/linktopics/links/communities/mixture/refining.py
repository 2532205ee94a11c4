"""Expectation-maximisation, in which the words and the links move the documents together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.links.communities.mixture import bags, messages
from linktopics.links.communities.mixture.beliefs import WIDTH, Beliefs, keep_likeliest
from linktopics.links.communities.mixture.observed import Observed

_ROWS_PER_PIECE = 4096
_MOST_TASKS = 32
# A search refines a dozen starts. In a huge collection each gets fewer rounds, and the first few
# move the most documents.
_MOST_WORK, _FEWEST_ROUNDS = 200_000_000, 2  # documents × communities × rounds
_SETTLED = 0.002  # The share of the documents that may still be moving at the end.


class Recipe(NamedTuple):
    text_weight: float  # how many times its measured worth the text counts
    centred: bool  # whether the communities are directions from the mean document, or from zero


@dataclass(frozen=True, eq=False)
class Mixture:
    """Where the algorithm stands between two rounds."""

    n_groups: int
    recipe: Recipe
    beliefs: Beliefs
    sent: FloatArray  # the messages: link ends × the width of `beliefs`
    affinity: messages.Affinity
    concentrations: list[float]  # one for each bag

    @property
    def labels(self) -> IntArray:
        return self.beliefs.labels


def refine(
    observed: Observed, labels: IntArray, recipe: Recipe, rounds: int, map_: Map, keep: bool
) -> Mixture:
    """Improve on `labels`. With `keep`, stop short of a round that would empty a community."""
    mixture = first_mixture(observed, labels, recipe, map_)
    affordable = _MOST_WORK // (observed.n_documents * mixture.n_groups)
    for _ in range(min(rounds, max(affordable, _FEWEST_ROUNDS))):
        before, after = mixture.labels, one_round(observed, mixture, map_)
        if keep and np.count_nonzero(np.bincount(after.labels)) < len(np.unique(before)):
            break
        mixture = after
        if np.mean(after.labels != before) <= _SETTLED:
            break
    return mixture


def first_mixture(observed: Observed, labels: IntArray, recipe: Recipe, map_: Map) -> Mixture:
    beliefs, n_groups = Beliefs.certain(labels), int(labels.max()) + 1
    sent = np.repeat(beliefs.chances, np.diff(observed.ends.starts), axis=0)

    def concentration(bag: bags.Bag) -> float:
        directions = bag.directions(beliefs, n_groups, recipe.centred)

        def measure(rows: slice) -> FloatArray:
            own = beliefs.take(rows).dense(n_groups)
            return bags.moments(bag.similarities(rows, directions, own), own * bag.used[rows, None])

        return bags.concentration(_summed(measure, observed, map_))

    flat = messages.affinity(np.zeros((1 + observed.directed, n_groups, n_groups)))
    concentrations = [concentration(bag) for bag in observed.bags]
    return Mixture(n_groups, recipe, beliefs, sent, flat, concentrations)


def one_round(observed: Observed, old: Mixture, map_: Map) -> Mixture:
    """Estimate the communities from the beliefs, then move every document at once."""
    text_weight, centred = old.recipe
    steps: list[Callable[[], Any]] = [
        partial(bag.directions, old.beliefs, old.n_groups, centred) for bag in observed.bags
    ]
    steps.append(partial(_affinity, observed, old))
    *directions, affinity = map_(lambda step: step(), steps)
    log_size = np.log(old.beliefs.sizes(old.n_groups) + 1.0).astype(np.float32)
    shape = observed.n_documents, min(WIDTH, old.n_groups)
    beliefs = Beliefs(np.zeros(shape, np.int32), np.empty(shape, np.float32))
    ends, sent = observed.ends, np.empty((len(old.sent), shape[1]), np.float32)

    def move(rows: slice) -> FloatArray:
        numbers, own = np.arange(rows.start, rows.stop), old.beliefs.take(rows).dense(old.n_groups)
        heard = old.beliefs, old.sent, affinity
        factors = messages.link_factors(ends, numbers, *heard)
        scores = np.log(factors).astype(np.float32) + log_size
        found = [
            bag.similarities(rows, toward, own)
            for bag, toward in zip(observed.bags, directions, strict=True)
        ]
        for weight, similarities in zip(old.concentrations, found, strict=True):
            scores += np.float32(text_weight * weight) * similarities
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -40))
        keep_likeliest(odds, beliefs.take(rows))
        messages.send_messages(ends, numbers, *heard, beliefs, sent)
        members = Beliefs.certain(beliefs.groups[rows, 0]).dense(old.n_groups)
        return np.array(
            [
                bags.moments(similarities, members * bag.used[rows, None])
                for bag, similarities in zip(observed.bags, found, strict=True)
            ]
        )

    concentrations = [bags.concentration(sums) for sums in _summed(move, observed, map_)]
    return replace(
        old, beliefs=beliefs, sent=sent, affinity=affinity, concentrations=concentrations
    )


def pieces(observed: Observed) -> list[slice]:
    """Runs of documents, cut by their number alone so that the threads decide nothing."""
    n = observed.n_documents
    return [slice(at, min(at + _ROWS_PER_PIECE, n)) for at in range(0, n, _ROWS_PER_PIECE)]


def _summed(work: Callable[[slice], FloatArray], observed: Observed, map_: Map) -> FloatArray:
    """The sum over all pieces, with few of its terms in memory at once."""
    parts = pieces(observed)
    tasks = [parts[first::_MOST_TASKS] for first in range(min(len(parts), _MOST_TASKS))]
    return reduce(np.add, map_(lambda task: reduce(np.add, map(work, task)), tasks))


def _affinity(observed: Observed, mixture: Mixture) -> messages.Affinity:
    table = mixture.affinity.table
    pairs = np.zeros(table.shape)
    messages.count_pairs(observed.ends, mixture.beliefs, mixture.sent, table, pairs)
    return messages.affinity(pairs)
