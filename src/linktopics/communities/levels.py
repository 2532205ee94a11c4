"""The communities that a fit stores: how many there are, and how they nest.

The number comes from the gains of a merge tree, the evidence for k groups over k - 1, as from a
scree plot. Planted groups end in a cliff or a gap. Real text seldom has either, because a finer
partition always gains a little, so the number is then where the returns diminish.

Merging further gives a level of areas above the communities, and bisecting them a finer one below.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.errors import warn
from linktopics.base.fields import Array, Range, require
from linktopics.base.kmeans import centroids, lloyd
from linktopics.base.threads import Map
from linktopics.communities.block_model import renumber_by_size
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.merging import merge_tree, split_gains

MIN_STABILITY = 0.5  # Hennig (2007) calls a cluster dissolved at a Jaccard index below this.
_MAX_UNSTABLE_SHARE = 0.6  # of the documents. A few unstable communities are usual.

# Diminishing returns: one more community must add this share of what they add on average.
_MIN_RELATIVE_GAIN = 1 / 3
_PLATEAU = 0.03  # Numbers within this share of the best are averaged.
# A cliff is a fall by this ratio and by this share of the average gain, with so many gains below.
_CLIFF_RATIO, _MIN_CLIFF_DROP, _MIN_GAINS_BELOW = 3.0, 0.15, 4
_MIN_LEVEL_EVIDENCE = 0.05  # A further level below a cliff holds this share of what is above it.
# A gap is wide in nats, against the steps between the losses below it, and against the mean gain.
# Few losses may lie close together by chance, so the last share is divided by their number.
_GAP_IN_NATS, _GAP_IN_STEPS, _GAP_IN_GAINS, _MIN_LOSSES = 50.0, 4.0, 0.4, 3
# From this number on, estimates are rounded to a power of the ratio, so that seeds agree.
_GRID_START, _GRID_RATIO = 6.5, 1.25

_MIN_FOR_AREAS = 6  # Fewer communities are easy to survey, and get areas only at a cliff.
_MAX_GROUPS = 200  # Merging is quartic in their number, and weighing splits is cubic.
_BISECTIONS = 2  # A community has at most four finer groups.
_MIN_TO_BISECT = 10  # documents
_POWER_ITERATIONS = 64  # for a principal axis; by repeated squaring, six small products


@dataclass(frozen=True, eq=False)
class Communities:
    """The result of a search."""

    levels: Annotated[IntArray, Array(np.int32, "D levels", 0, 2**16)]
    """The coarsest first; each nests in the one before."""
    level: Annotated[int, Range(0, below="levels")]
    """The column that the topics and the link score use."""
    confidence: Annotated[FloatArray, Array(np.float32, "D", 0, 1)]
    """The probability of each document's community."""
    by_text: Annotated[BoolArray, Array(np.bool_, "D")]
    """No link or shared reference helped to place the document."""
    strays: Annotated[BoolArray, Array(np.bool_, "D")]
    """The document fits no community, and is only in the nearest."""
    placed: Annotated[BoolArray, Array(np.bool_, "D")]
    """False where the document says too little to be in any community (`stubs`). Its label is
    still the nearest one, but it has shaped none, and should be counted in none."""
    stability: Annotated[FloatArray, Array(np.float32, "L", 0, 1)]
    """Each community's Jaccard index with its best match after another start."""
    restarts: Annotated[IntArray, Array(np.int32, "D starts", -1, 2**16)]
    """Each document's group after those starts, in their own numbers; -1 if it took no part."""
    evidence: float  # over a single community, in nats, at the last search
    text_weight: Annotated[float, Range(1, 1e3)]
    """This and the next two are those of `inference.TextWeighting`."""
    embedding_weight: Annotated[float, Range(1, 1e3)]
    centred: bool
    changes: int = 0  # documents added, changed or removed since the last search

    @property
    def labels(self) -> IntArray:
        return np.ascontiguousarray(self.levels[:, self.level])

    def warn_if_arbitrary(self) -> None:
        """Warn if the communities are no better than one, or if most are unstable."""
        unstable = np.mean(self.stability[self.labels] < MIN_STABILITY, where=self.placed)
        if len(self.stability) > 1 and self.evidence <= 0:
            warn(
                f"{len(self.stability):,} communities explain the words and links no better than "
                "one, so they may be arbitrary. Give no number, and it is found from the data."
            )
        elif unstable > _MAX_UNSTABLE_SHARE:
            warn(
                f"{unstable:.0%} of the documents are in communities that do not survive another "
                "start, so those may be arbitrary. The collection may have fewer, or none."
            )

    def check_stored(self) -> None:
        require(self.labels.max() + 1 == len(self.stability), "each has its stability")
        for coarse, fine in zip(self.levels.T, self.levels.T[1:], strict=False):
            require(np.array_equal(parent_groups(fine, coarse)[fine], coarse), "the levels nest")


def parent_groups(fine: IntArray, coarse: IntArray) -> IntArray:
    """The coarse group that each fine group lies in; -1 for a number that is not in use."""
    above = np.full(fine.max() + 1, -1, np.int32)
    above[fine] = coarse
    return above


def estimate_number(gains: FloatArray) -> tuple[float, bool]:
    """The number of communities that a merge tree's gains support, and whether it is sharp.

    A sharp number is marked by a cliff or a gap, and is read off the tree. Any other is rough.
    """
    if np.cumsum(gains).max(initial=0) <= 0:
        return 1, True
    gains, above = np.sort(gains)[::-1], 0
    while cliff := _gains_above_cliff(gains[above:]):
        above += cliff
        # A cliff may only be the step from the areas down to the communities within them.
        if gains[above:].clip(0).sum() <= _MIN_LEVEL_EVIDENCE * gains[:above].sum():
            return above + 1, True
    if positive := _gains_above_gap(gains[above:]):
        return above + positive + 1, True
    # The middle of a plateau varies less between starts than its highest point.
    curve = _penalised_evidence(gains[above:])
    height = np.maximum(curve - (1 - _PLATEAU) * curve.max(), 0)
    return above + 2 + float(np.average(np.arange(len(curve)), weights=height)), above > 0


def round_number(estimate: float, n_documents: int) -> int:
    """A rough estimate, rounded to a geometric grid so that seeds agree on it.

    It is at most √(n_documents / 2), because seeds disagree on smaller communities.
    """
    on_grid = _GRID_RATIO ** round(math.log(estimate, _GRID_RATIO))
    rounded = estimate if estimate < _GRID_START else on_grid
    return max(round(min(rounded, math.sqrt(n_documents / 2))), 2)


def coarser_level(observed: ObservedData, labels: IntArray, map_: Map) -> IntArray | None:
    """Each document's area, or None if there are too few or too many communities for areas.

    The merge tree is cut where its gains drop most steeply, with a preference for √L areas.
    """
    n_groups = int(labels.max()) + 1
    if not 4 <= n_groups <= _MAX_GROUPS:
        return None
    tree, numbers = merge_tree(observed, labels, map_), np.arange(2, n_groups // 2 + 1)
    gains = np.maximum(np.sort(tree.gains)[::-1], 1.0)
    drops = gains[numbers - 2] / gains[numbers - 1]
    if n_groups < _MIN_FOR_AREAS and drops.max() < _CLIFF_RATIO:
        return None
    penalty = np.abs(np.log(numbers / math.sqrt(n_groups)))
    return renumber_by_size(tree.cut(int(numbers[(np.log(drops) - penalty).argmax()]))[labels])


def finer_level(
    observed: ObservedData, labels: IntArray, points: FloatArray, map_: Map
) -> IntArray | None:
    """Each document's finer group, or None if no split raises the evidence.

    Each community is bisected among the `points` (n_documents, dimensions), and then each half.
    """
    fine, to_split = labels, np.arange(labels.max() + 1)
    for _ in range(_BISECTIONS):
        n_groups, proposed = int(fine.max()) + 1, fine.copy()
        if n_groups > _MAX_GROUPS:
            break
        members = [np.flatnonzero(fine == group) for group in to_split]
        halves = [half for half in map_(lambda rows: _bisect(points, rows), members) if len(half)]
        for number, half in enumerate(halves):
            proposed[half] = n_groups + number
        origins = np.array([fine[half[0]] for half in halves], np.int32)
        gains = split_gains(observed, proposed, origins, map_)
        accepted = [half for half, gain in zip(halves, gains, strict=True) if gain > 0]
        fine = fine.copy()
        for number, half in enumerate(accepted):
            fine[half] = n_groups + number
        to_split = np.concatenate([origins[gains > 0], n_groups + np.arange(len(accepted))])
    return renumber_by_size(fine) if fine.max() > labels.max() else None


def _penalised_evidence(gains: FloatArray) -> FloatArray:
    """A curve over k that peaks where a gain is `_MIN_RELATIVE_GAIN` of the average so far."""
    return np.cumsum(gains) / np.arange(2, len(gains) + 2) ** _MIN_RELATIVE_GAIN


def _gains_above_cliff(gains: FloatArray) -> int:
    """How many of the descending `gains` lie above the last cliff, or 0 if there is none.

    A cliff counts only beyond the point of diminishing returns.
    """
    taken = np.arange(1, len(gains) - _MIN_GAINS_BELOW + 1)
    last, after = gains[taken - 1], gains[taken].clip(0)
    average = np.cumsum(gains)[taken - 1] / (taken + 1)
    steep = (last > _CLIFF_RATIO * after) & (last - after >= _MIN_CLIFF_DROP * average)
    return int(taken[steep & (taken > _penalised_evidence(gains).argmax())].max(initial=0))


def _gains_above_gap(gains: FloatArray) -> int:
    """How many of the descending `gains` are positive, if they then jump to losses; otherwise 0.

    Groups of very unequal sizes leave such a gap, and no cliff. Real text leaves neither.
    """
    n = int((gains > 0).sum())
    if not 0 < n <= len(gains) - _MIN_LOSSES:
        return 0
    gap, *steps = -np.diff(gains[n - 1 : n + _MIN_GAINS_BELOW])
    by_gains = _GAP_IN_GAINS * gains[:n].mean() / (len(gains) - n)
    return n if gap >= max(_GAP_IN_NATS, _GAP_IN_STEPS * np.median(steps), by_gains) else 0


def _bisect(points: FloatArray, rows: IntArray) -> IntArray:
    """The `rows` on one side of a cut, or none: 2-means from the principal axis (Boley 1998)."""
    if len(rows) < _MIN_TO_BISECT:
        return rows[:0]
    own = points[rows]
    offsets = own - own.mean(axis=0)
    scatter = (offsets.T @ offsets).astype(np.float64)
    power = np.linalg.matrix_power(scatter / max(scatter.trace(), 1e-20), _POWER_ITERATIONS)
    axis = power[power.diagonal().argmax()]
    side = lloyd(own, centroids(own, offsets @ axis > 0, 2)) == 1
    return rows[side] if 1 < side.sum() < len(rows) - 1 else rows[:0]
