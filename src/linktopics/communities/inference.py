"""Fitting the joint model by EM, with belief propagation over the links."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.communities import belief_propagation, joint_model
from linktopics.communities.belief_propagation import WIDTH, Affinity, Beliefs, keep_likeliest
from linktopics.communities.evidence import count_links
from linktopics.communities.joint_model import Bag, Observed

# Expectation-maximisation, in which the words and the links move the documents together.

_ROWS_PER_PIECE = 1024
_MOST_TASKS = 16
_MEASURED_DOCUMENTS = 10_000
# A search refines a dozen starts. In a huge collection each gets fewer rounds, and the first few
# move the most documents.
_MOST_WORK, _FEWEST_ROUNDS = 80_000_000, 2  # documents × communities × rounds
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
    affinity: belief_propagation.Affinity
    strength: float  # of the affinity's prior, as the evidence chose it for the first labels
    concentrations: list[float] | None  # one for each bag, once they are measured

    @property
    def labels(self) -> IntArray:
        return self.beliefs.labels


def refine(
    observed: Observed, labels: IntArray, recipe: Recipe, rounds: int, map_: Map, keep: bool
) -> Mixture:
    """Improve on `labels`. With `keep`, stop short of a round that would empty a community."""
    mixture = first_mixture(observed, labels, recipe)
    affordable = _MOST_WORK // (observed.n_documents * mixture.n_groups)
    before = mixture.labels
    for _ in range(min(rounds, max(affordable, _FEWEST_ROUNDS))):
        earlier, before, after = before, mixture.labels, one_round(observed, mixture, map_)
        if keep and _n_used(after.labels) < _n_used(before):
            break
        mixture = after
        # Two documents may follow each other back and forth for ever.
        if np.mean((after.labels != before) & (after.labels != earlier)) <= _SETTLED:
            break
    return mixture


def first_mixture(observed: Observed, labels: IntArray, recipe: Recipe) -> Mixture:
    beliefs, n_groups = Beliefs.certain(labels), int(labels.max()) + 1
    sent = np.repeat(beliefs.chances, np.diff(observed.ends.starts), axis=0)
    apart = np.where(labels < 0, n_groups, labels).astype(np.int32)
    counts, prior, _ = count_links(observed, apart, n_groups + 1)
    weight = observed.ends.unit * counts.weight[:-1, :-1]
    pairs = [weight.T, weight] if observed.directed else [weight + np.diag(np.diag(weight))]
    affinity = belief_propagation.affinity(np.array(pairs), prior.a)
    return Mixture(n_groups, recipe, beliefs, sent, affinity, prior.a, None)


def one_round(observed: Observed, old: Mixture, map_: Map, soft: bool = False) -> Mixture:
    """Estimate the communities from the beliefs, then move every document at once.

    A bag's worth is measured in each document's likeliest community. That overstates it where they
    overlap, which keeps them from running together. With `soft` it is measured over the beliefs.
    """
    n_groups, (text_weight, centred) = old.n_groups, old.recipe
    toward = [bag.directions(old.beliefs, n_groups, centred, map_) for bag in observed.bags]
    worths = old.concentrations or list(map(_concentration, observed.bags, toward))
    log_size = np.full(lanes.padded(n_groups), -np.inf, np.float32)
    log_size[:n_groups] = np.log(old.beliefs.sizes(n_groups) + 1.0)
    heard = belief_propagation.Heard(observed.ends, old.beliefs.groups, old.sent, old.affinity)
    shape = observed.n_documents, min(WIDTH, n_groups)
    beliefs = Beliefs(np.zeros(shape, np.int32), np.empty(shape, np.float32))
    sent = np.empty((len(old.sent), shape[1]), np.float32)

    def move(task: list[IntArray]) -> tuple[FloatArray, FloatArray]:
        moments = np.zeros((len(toward), 4, n_groups, n_groups), np.float32)
        pairs = np.zeros((1 + observed.directed, n_groups, n_groups))
        for rows in task:
            scores = belief_propagation.link_scores(heard, rows)
            found = [
                bag.similarities(rows, way) for bag, way in zip(observed.bags, toward, strict=True)
            ]
            for bag, worth, similarities in zip(observed.bags, worths, found, strict=True):
                scores += np.float32(text_weight * worth) * bag.say[rows, None] * similarities
            keep_likeliest(scores, log_size, rows, beliefs)
            belief_propagation.send_messages(heard, rows, beliefs, sent, pairs)
            own = Beliefs(beliefs.groups[rows], beliefs.chances[rows])
            own = own if soft else Beliefs.certain(own.labels)
            for bag, similarities, sums in zip(observed.bags, found, moments, strict=True):
                joint_model.add_moments(similarities, own, bag.say[rows], sums)
        return moments, pairs

    parts = pieces(observed)
    tasks = [parts[first::_MOST_TASKS] for first in range(min(len(parts), _MOST_TASKS))]
    moments, pairs = (sum(terms[1:], terms[0]) for terms in zip(*map_(move, tasks), strict=True))
    # Each link was counted from both its ends.
    affinity = belief_propagation.affinity(
        (pairs + pairs[::-1].transpose(0, 2, 1)) / 2, old.strength
    )
    worths = list(map(joint_model.concentration, moments))
    return replace(old, beliefs=beliefs, sent=sent, affinity=affinity, concentrations=worths)


def pieces(observed: Observed) -> list[IntArray]:
    """Runs of documents, cut by their number alone so that the threads decide nothing."""
    n = observed.n_documents
    return [np.arange(at, min(at + _ROWS_PER_PIECE, n)) for at in range(0, n, _ROWS_PER_PIECE)]


def _concentration(bag: joint_model.Bag, directions: joint_model.Directions) -> float:
    """For a first round. Later ones measure it as they go."""
    members = directions.members
    rows = np.flatnonzero(bag.used & (members.chances[:, 0] > 0))
    rows = rows[:: len(rows) // _MEASURED_DOCUMENTS + 1].copy()
    n_groups, found = int(members.groups.max()) + 1, bag.similarities(rows, directions)
    moments = np.zeros((4, n_groups, n_groups), np.float32)
    joint_model.add_moments(found, Beliefs.certain(members.groups[rows, 0]), bag.say[rows], moments)
    return joint_model.concentration(moments)


def _n_used(labels: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(labels)))


# How far to believe each document's place, and each community.

# A document is unlike its community below this share of the members' mean cosine with it.
_UNLIKE = 1 / 3
_ROUNDS = 3  # Labels are certain, and doubt takes a few rounds to spread over the links.


class Placements(NamedTuple):
    confidence: FloatArray
    by_text: BoolArray
    strays: BoolArray


def placements(observed: Observed, labels: IntArray, recipe: Recipe, map_: Map) -> Placements:
    """The confidence takes the text at its measured worth. If that counted for more in the fit,
    the links count for as much less."""
    ends, mixture = observed.ends, first_mixture(observed, labels, recipe._replace(text_weight=1.0))
    rates = mixture.affinity.table
    for _ in range(_ROUNDS):
        weaker = Affinity(*(part ** (1 / recipe.text_weight) for part in mixture.affinity))
        mixture = one_round(observed, replace(mixture, affinity=weaker), map_, soft=True)
    confidence = mixture.beliefs.chance_of(labels)

    degrees = np.diff(ends.starts)
    near = np.repeat(np.arange(len(labels), dtype=np.int32), degrees)
    expected = (rates > 0.999)[ends.way, labels[ends.other], labels[near]]
    fits = np.bincount(near[expected], minlength=len(labels)) > 0
    for bag in observed.bags:
        fits |= _alike(observed, bag, labels, map_)
    by_text = degrees == 0
    if observed.references:
        by_text &= ~observed.references.used
    return Placements(np.minimum(confidence, np.float32(1)), by_text, ~fits)


def overlaps(labels: IntArray, other: IntArray) -> FloatArray:
    """The Jaccard index of each community with each of `other`."""
    shared = np.zeros((labels.max() + 1, other.max() + 1))
    np.add.at(shared, (labels, other), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return shared / np.maximum(either, 1)


def _alike(observed: Observed, bag: Bag, labels: IntArray, map_: Map) -> BoolArray:
    beliefs, n_groups = Beliefs.certain(labels), int(labels.max()) + 1
    directions = bag.directions(beliefs, n_groups, False, map_)

    def with_its_own(rows: IntArray) -> FloatArray:
        return bag.similarities(rows, directions)[np.arange(len(rows)), labels[rows]]

    cosines = np.concatenate(map_(with_its_own, pieces(observed)))
    usual = np.bincount(labels, cosines) / np.maximum(np.bincount(labels, bag.used), 1)
    return cosines > np.maximum(_UNLIKE * usual[labels], 1e-4)
