"""Carrying communities through a change in the collection, under the same numbers."""

from dataclasses import replace

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.base.threads import Map
from linktopics.links.communities.communities import Communities, parents
from linktopics.links.communities.evidence import evidence
from linktopics.links.communities.judging import overlaps, placements
from linktopics.links.communities.mixture.beliefs import Beliefs
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.mixture.refining import Recipe, pieces, refine
from linktopics.links.communities.search import find_communities
from linktopics.links.communities.trials import clearly_better

_ROUNDS = 2
_LEAST_TO_STAY = 0.02  # A document moves only once its confidence falls below this share of itself.
_STALE_SHARE = 0.25  # When so much has changed, other communities may fit better.


def continued(
    earlier: Communities,
    old_rows: IntArray,
    observed: Observed,
    n_groups: int | None,
    rng: np.random.Generator,
    map_: Map,
) -> Communities:
    """`old_rows` gives each document's row in `earlier`, or -1 if its words are new."""
    known = old_rows >= 0
    if not known.any():
        return find_communities(observed, n_groups, rng, map_)
    changes = max(len(known), len(earlier.levels)) - int(known.sum())
    kept = replace(_moved(earlier, old_rows, observed, map_), changes=earlier.changes + changes)
    if kept.changes <= _STALE_SHARE * len(known) and len(kept.stability) > 1:
        return kept
    fresh = find_communities(observed, n_groups, rng, map_)
    new, old = (evidence(observed, one.labels, map_) for one in (fresh, kept))
    if clearly_better(new, old):
        return _renumbered(fresh, np.where(known, earlier.labels[old_rows], -1))
    return replace(kept, changes=0)


def _moved(earlier: Communities, old_rows: IntArray, observed: Observed, map_: Map) -> Communities:
    known = old_rows >= 0
    before = np.where(known[:, None], earlier.levels[old_rows], -1)
    old = before[:, earlier.level]
    numbers = np.unique(old[known])
    start = np.where(known, np.searchsorted(numbers, old), -1).astype(np.int32)
    recipe = Recipe(earlier.text_weight, earlier.centred)
    mixture = refine(observed, start, recipe, _ROUNDS, map_, keep=False)
    stays = mixture.beliefs.chance_of(start) >= _LEAST_TO_STAY * earlier.confidence[old_rows]
    found = np.where(known & stays, start, mixture.labels)
    labels = numbers[found]
    columns = [parents(old[known], above[known])[labels] for above in before.T[: earlier.level]]
    columns.append(labels)
    for below in before.T[earlier.level + 1 :]:
        above = parents(below[known], before[known, len(columns) - 1])
        columns.append(_within(observed, below, above, columns[-1], map_))
    return replace(
        earlier,
        levels=np.column_stack(columns),
        stability=earlier.stability[: labels.max() + 1],
        **placements(observed, found, recipe, map_)._asdict(),
    )


def _within(
    observed: Observed, fine: IntArray, above: IntArray, coarse: IntArray, map_: Map
) -> IntArray:
    """A document keeps its `fine` group if that is in its `coarse` one, or its words choose."""
    words, beliefs = observed.words, Beliefs.certain(fine)
    directions = words.directions(beliefs, len(above), False, map_)

    def choose(rows: IntArray) -> IntArray:
        scores = words.similarities(rows, directions)[:, : len(above)]
        scores[fine[rows, None] == np.arange(len(above))] = np.inf
        return np.where(above == coarse[rows, None], scores, -np.inf).argmax(axis=1)

    return np.concatenate(map_(choose, pieces(observed))).astype(np.int32)


def _renumbered(fresh: Communities, old: IntArray) -> Communities:
    """Each community takes the number of the old one that it overlaps most, or the lowest free."""
    from scipy.optimize import linear_sum_assignment  # Late: a first fit would wait 0.15 s for it.

    n_groups, found = len(fresh.stability), overlaps(fresh.labels[old >= 0], old[old >= 0])
    shared = np.zeros((n_groups, max(n_groups, found.shape[1])))
    shared[: len(found), : found.shape[1]] = found
    numbers = linear_sum_assignment(shared - 1e-9 * np.arange(shared.shape[1]), maximize=True)[1]
    levels, stability = fresh.levels.copy(), np.zeros(numbers.max() + 1, np.float32)
    levels[:, fresh.level], stability[numbers] = numbers[fresh.labels], fresh.stability
    return replace(fresh, levels=levels, stability=stability)
