"""How far to believe each document's place, and each community."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.links.communities.mixture.bags import Bag
from linktopics.links.communities.mixture.beliefs import Beliefs
from linktopics.links.communities.mixture.messages import Affinity
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.mixture.refining import Recipe, first_mixture, one_round, pieces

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
