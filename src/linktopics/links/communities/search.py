"""Finding the communities, their number and their levels."""

import math

import numpy as np

from linktopics.base import progress
from linktopics.base.threads import Map
from linktopics.links.blocks.partition import by_size
from linktopics.links.communities import levels
from linktopics.links.communities.communities import Communities
from linktopics.links.communities.hierarchy import merge_tree
from linktopics.links.communities.judging import overlaps, placements
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.trials import (
    FIRST_RECIPE,
    WIDE_TOLERANCE,
    Candidate,
    PartitionTrials,
    clearly_better,
)

_MOST_PIECES = 150
_QUICK_ROUNDS, _QUICK_EFFORT = 6, 0.3
_OTHER_STARTS = 2


def find_communities(
    observed: Observed, n_groups: int | None, rng: np.random.Generator, map_: Map
) -> Communities:
    """With no `n_groups`, as many as the evidence supports."""
    n = observed.n_documents
    if n_groups == 1 or n < 2 or not (observed.bags or observed.links.nnz):
        return _single(observed, map_)
    with progress.task("Finding communities", 10) as advance:
        trials = PartitionTrials(observed, rng, map_, keep=n_groups is not None)
        advance(1)
        best = trials.best(min(n_groups, n)) if n_groups else _of_any_number(trials)
        advance(6)
        best = best and trials.from_best_origin(best)
        advance(1)
        if best is None or (best.evidence.total <= 0 and not n_groups):
            return _single(observed, map_)
        return _described(trials, best)


def _of_any_number(trials: PartitionTrials) -> Candidate | None:
    """Cut too finely, and merge. None if one community is best."""
    observed, n = trials.observed, trials.observed.n_documents
    n_pieces = min(round(1.25 * math.sqrt(n)) + 2, n // 2, _MOST_PIECES)
    cuts = trials.each_view(n_pieces, _QUICK_ROUNDS, _QUICK_EFFORT)
    pieces = trials.as_good_as_any(cuts)[0]
    linked = trials.most_linked or pieces
    merged = levels.clear_blocks(observed, linked.labels, trials.map)
    blocks = None if merged is None else trials.refined(linked.view, merged)
    tree = merge_tree(observed, pieces.labels, trials.map)
    number, sharp = levels.supported_number(tree.gains)
    if not sharp:
        trials.tolerate_more()
    if number == 1 or (blocks and _outdoes(blocks, pieces, number, trials.tolerance)):
        return blocks
    if sharp:
        found = trials.weighted(trials.refined(pieces.view, tree.cut(round(number))[pieces.labels]))
    else:
        others = (other for other in trials.as_good_as_any(cuts) if other is not pieces)
        trees = (merge_tree(observed, other.labels, trials.map) for other in others)
        numbers = [number, *(levels.supported_number(other.gains)[0] for other in trees)]
        found = trials.best(levels.round_number(numbers, n))
    if blocks is None or _divides(found, blocks):
        return found
    return trials.as_good_as_any([blocks, found])[0]


def _outdoes(blocks: Candidate, pieces: Candidate, number: float, tolerance: float) -> bool:
    """Whether `number` groups are too few to divide the blocks, and the pieces are no better."""
    fewer = number < blocks.labels.max()
    return bool(fewer and not clearly_better(pieces.evidence, blocks.evidence, tolerance))


def _divides(fine: Candidate, coarse: Candidate) -> bool:
    """Whether `fine` has as many communities, and loses next to nothing of the links."""
    keeps_links = fine.evidence.links >= (1 - WIDE_TOLERANCE) * coarse.evidence.links
    return bool(keeps_links and fine.labels.max() >= coarse.labels.max())


def _described(trials: PartitionTrials, best: Candidate) -> Communities:
    observed, labels, matches = trials.observed, by_size(best.labels), []
    for _ in range(_OTHER_STARTS):
        how = int(labels.max()) + 1, best.recipe, _QUICK_ROUNDS, _QUICK_EFFORT
        matches.append(overlaps(labels, trials.afresh(best.view, *how).labels).max(axis=1))
    above = levels.areas(observed, labels, trials.map)
    below = levels.finer(observed, labels, best.view, trials.map)
    return Communities(
        np.column_stack([level for level in (above, labels, below) if level is not None]),
        int(above is not None),
        *placements(observed, labels, best.recipe, trials.map),
        np.mean(matches, axis=0).astype(np.float32),
        best.evidence.total,
        *best.recipe,
    )


def _single(observed: Observed, map_: Map) -> Communities:
    labels = np.zeros(observed.n_documents, np.int32)
    found = placements(observed, labels, FIRST_RECIPE, map_)
    return Communities(labels[:, None], 0, *found, np.ones(1, np.float32), 0.0, *FIRST_RECIPE)
