"""How many communities there are, the areas above them and the finer groups within them."""

import math

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.links.blocks.partition import by_size
from linktopics.links.communities.evidence import evidence
from linktopics.links.communities.hierarchy import merge_tree, split_gains
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.starts.k_means import improved, means

# Real text always gains a little from more groups. One more must add this share of what they add
# on average, unless the gains then fall off a cliff.
_WORTHWHILE = 1 / 3
_FLAT = 0.03
# A cliff is a fall to a third, by a good part of the average gain, with a few gains below it.
_CLIFF, _LEAST_DROP, _LEAST_BELOW = 3.0, 0.15, 4
# A gap is wide by itself, beside the steps between the losses below it, and beside the mean gain.
# Few losses may lie close together by chance, so the last share is divided by their number.
_GAP_IN_NATS, _GAP_IN_STEPS, _GAP_IN_GAINS, _FEWEST_LOSSES = 50.0, 4.0, 0.4, 3
_LEAST_LEVEL = 0.05  # of the evidence above it
_FIRST_RUNG, _RUNG = 6.5, 1.25
_FEWEST_FOR_AREAS = 6
_MOST_GROUPS = 200  # Merging is quartic in their number, and weighing splits is cubic.
_SPLITS = 2
_FEWEST_TO_SPLIT = 10
_POWER_STEPS = 64


def supported_number(gains: FloatArray) -> tuple[float, bool]:
    """The number of communities, from a merge tree's gains, and whether they end sharply there."""
    if np.cumsum(gains).max(initial=0) <= 0:
        return 1, True
    gains, above = np.sort(gains)[::-1], 0
    while cliff := _cliff(gains[above:]):
        above += cliff
        # It may only be the step from the areas down to the communities within them.
        if gains[above:].clip(0).sum() <= _LEAST_LEVEL * gains[:above].sum():
            return above + 1, True
    if gaining := _before_a_gap(gains[above:]):
        return above + gaining + 1, True
    # The middle of a flat top varies less between starts than its highest point.
    worth = _worth(gains[above:])
    height = np.maximum(worth - (1 - _FLAT) * worth.max(), 0)
    return above + 2 + float(np.average(np.arange(len(worth)), weights=height)), above > 0


def round_number(estimates: list[float], n_documents: int) -> int:
    """A number that is not sharp goes to the nearest rung of a ladder, so that seeds agree on it.

    It stays at √(documents / 2) or less: in smaller communities, seeds disagree.
    """
    mean = float(np.mean(estimates))
    rung = mean if mean < _FIRST_RUNG else _RUNG ** round(math.log(mean, _RUNG))
    return max(round(min(rung, math.sqrt(n_documents / 2))), 2)


def _worth(gains: FloatArray) -> FloatArray:
    """This peaks where a gain is `_WORTHWHILE` of the average so far."""
    return np.cumsum(gains) / np.arange(2, len(gains) + 2) ** _WORTHWHILE


def _cliff(gains: FloatArray) -> int:
    """How many of the falling `gains` lie above the last cliff, if no worthwhile one lies below."""
    taken = np.arange(1, len(gains) - _LEAST_BELOW + 1)
    last, after = gains[taken - 1], gains[taken].clip(0)
    average = np.cumsum(gains)[taken - 1] / (taken + 1)
    steep = (last > _CLIFF * after) & (last - after >= _LEAST_DROP * average)
    return int(taken[steep & (taken > _worth(gains).argmax())].max(initial=0))


def _before_a_gap(gains: FloatArray) -> int:
    """How many of the falling `gains` are positive, if they then jump to losses.

    Those of real text pass smoothly through zero. Groups of very unequal sizes leave no cliff.
    """
    n = int((gains > 0).sum())
    if not 0 < n <= len(gains) - _FEWEST_LOSSES:
        return 0
    gap, *steps = -np.diff(gains[n - 1 : n + _LEAST_BELOW])
    by_gains = _GAP_IN_GAINS * gains[:n].mean() / (len(gains) - n)
    return n if gap >= max(_GAP_IN_NATS, _GAP_IN_STEPS * np.mean(steps), by_gains) else 0


def clear_blocks(observed: Observed, pieces: IntArray, map_: Map) -> IntArray | None:
    """The pieces as the links alone would merge them, if the links leave no doubt of the result."""
    if not (observed.links.nnz and pieces.any()):
        return None
    tree = merge_tree(observed, pieces, map_, links_only=True)
    blocks = tree.cut(int(np.cumsum(tree.gains).argmax()) + 2)[pieces]
    return blocks if evidence(observed, blocks, map_).beyond_doubt else None


def areas(observed: Observed, labels: IntArray, map_: Map) -> IntArray | None:
    """A cut of the merge tree where the gains drop steeply, the nearer to a handful the better."""
    n_groups = int(labels.max()) + 1
    if not 4 <= n_groups <= _MOST_GROUPS:
        return None
    tree, numbers = merge_tree(observed, labels, map_), np.arange(2, n_groups // 2 + 1)
    gains = np.maximum(np.sort(tree.gains)[::-1], 1.0)
    drops = gains[numbers - 2] / gains[numbers - 1]
    if n_groups < _FEWEST_FOR_AREAS and drops.max() < _CLIFF:
        return None
    oddness = np.abs(np.log(numbers / math.sqrt(n_groups)))
    return by_size(tree.cut(int(numbers[(np.log(drops) - oddness).argmax()]))[labels])


def finer(observed: Observed, labels: IntArray, points: FloatArray, map_: Map) -> IntArray | None:
    """Halve each community where that raises the evidence, and then each half."""
    found, fresh = labels, np.arange(labels.max() + 1)
    for _ in range(_SPLITS):
        n_groups, halved = int(found.max()) + 1, found.copy()
        if n_groups > _MOST_GROUPS:
            break
        members = [np.flatnonzero(found == group) for group in fresh]
        halves = [half for half in map_(lambda rows: _half(points, rows), members) if len(half)]
        for number, half in enumerate(halves):
            halved[half] = n_groups + number
        origins = np.array([found[half[0]] for half in halves], np.int32)
        gains = split_gains(observed, halved, origins, map_)
        kept = [half for half, gain in zip(halves, gains, strict=True) if gain > 0]
        found = found.copy()
        for number, half in enumerate(kept):
            found[half] = n_groups + number
        fresh = np.concatenate([origins[gains > 0], n_groups + np.arange(len(kept))])
    return by_size(found) if found.max() > labels.max() else None


def _half(points: FloatArray, rows: IntArray) -> IntArray:
    """One side of a cut across the principal axis (Boley 1998), or no rows."""
    if len(rows) < _FEWEST_TO_SPLIT:
        return rows[:0]
    own = points[rows]
    offsets = own - own.mean(axis=0)
    scatter = (offsets.T @ offsets).astype(np.float64)
    power = np.linalg.matrix_power(scatter / max(scatter.trace(), 1e-20), _POWER_STEPS)
    axis = power[power.diagonal().argmax()]
    side = improved(own, means(own, offsets @ axis > 0, 2)) == 1
    return rows[side] if 1 < side.sum() < len(rows) - 1 else rows[:0]
