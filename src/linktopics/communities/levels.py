"""How many communities there are, and how they nest."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.errors import warn
from linktopics.base.kernel import kernel
from linktopics.base.kmeans import centroids, lloyd
from linktopics.base.threads import Map
from linktopics.communities.block_model import by_size
from linktopics.communities.block_sampler import BlockMerger
from linktopics.communities.evidence import TermCounts, count_links, count_terms, evidence
from linktopics.communities.joint_model import Observed
from linktopics.storage import fields

# Communities as a fit leaves them: how they nest, and how far to believe them.

# Hennig (2007) calls a cluster dissolved at a Jaccard index of a half.
SURVIVES = 0.5
_MOSTLY = 0.6  # of the documents


@dataclass(frozen=True, eq=False)
class Communities:
    levels: IntArray  # documents × levels, the coarsest first; each group lies within one above it
    level: int  # the column that the topics and the link score use
    confidence: FloatArray  # the probability of each document's community
    by_text: BoolArray  # no link or shared reference helped to place the document
    strays: BoolArray  # the document fits no community, and is only in the least unlike it
    stability: FloatArray  # each community's Jaccard index with its best match after another start
    evidence: float  # over a single community, in nats, when they were last searched for
    text_weight: float  # how many times its measured worth the text counted against the links
    centred: bool  # see `Bag.directions`
    changes: int = 0  # documents added, changed or removed since the last search

    @property
    def labels(self) -> IntArray:
        return np.ascontiguousarray(self.levels[:, self.level])

    def warn_if_arbitrary(self) -> None:
        if len(self.stability) > 1 and self.evidence <= 0:
            warn(
                f"{len(self.stability):,} communities explain the words and links no better than "
                "one, so they may be arbitrary. Give no number, and it is found from the data."
            )
        elif (dissolving := np.mean(self.stability[self.labels] < SURVIVES)) > _MOSTLY:
            warn(
                f"{dissolving:.0%} of the documents are in communities that do not survive another "
                "start, so those may be arbitrary. The collection may have fewer, or none."
            )

    def to_tree(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_documents: int) -> Self:
        stability = fields.array(tree["stability"], np.float32, (None,), 0, 1)
        levels = fields.array(tree["levels"], np.int32, (n_documents, None), 0, 2**16)
        level = fields.whole(tree["level"], 0, levels.shape[1] - 1)
        fields.require(levels[:, level].max() + 1 == len(stability), "each has its stability")
        for coarse, fine in zip(levels.T, levels.T[1:], strict=False):
            fields.require(np.array_equal(parents(fine, coarse)[fine], coarse), "the levels nest")
        return cls(
            levels,
            level,
            fields.array(tree["confidence"], np.float32, (n_documents,), 0, 1),
            fields.array(tree["by_text"], np.bool_, (n_documents,)),
            fields.array(tree["strays"], np.bool_, (n_documents,)),
            stability,
            fields.number(tree["evidence"]),
            fields.number(tree["text_weight"], 1, 1e3),
            fields.flag(tree["centred"]),
            fields.whole(tree["changes"]),
        )


def parents(fine: IntArray, coarse: IntArray) -> IntArray:
    """The coarse group that each fine one lies in; -1 for a number that is not in use."""
    found = np.full(fine.max() + 1, -1, np.int32)
    found[fine] = coarse
    return found


# Merging communities two at a time, the pair that costs the evidence least first.

_TABULATED = 128
_CELLS_PER_TASK = 500_000


class MergeTree(NamedTuple):
    """Entry k - 2 of each is for k communities."""

    groups: list[IntArray]  # the number that each of the first communities then has
    gains: FloatArray  # the evidence for k over k - 1, in nats

    def cut(self, n_groups: int) -> IntArray:
        return self.groups[n_groups - 2]


def merge_tree(
    observed: Observed, labels: IntArray, map_: Map, links_only: bool = False
) -> MergeTree:
    """The priors stay as they were learned for `labels`."""
    merger, n = _Merger(observed, labels, map_, links_only), int(labels.max()) + 1
    groups: list[IntArray] = [np.arange(n, dtype=np.int32)]
    ones, others = np.ascontiguousarray(np.triu_indices(n, 1))
    rows = (merger.gains(one, np.arange(one + 1, n)) for one in range(n - 1))
    changes, gains = np.concatenate([np.zeros(0), *rows]), []
    for left in range(n, 1, -1):
        best = changes.argmax()
        one, other = int(ones[best]), int(others[best])
        gains.append(-changes[best] - _by_number(len(labels), left))
        groups.append(np.where(groups[-1] == other, one, groups[-1] - (groups[-1] > other)))
        if left > 2:
            through = merger.links.through
            changes -= through(one, ones, others) + through(other, ones, others)
            merger.merge(one, other)
            stay = (ones != other) & (others != other)
            ones, others = (pair - (pair > other) for pair in (ones[stay], others[stay]))
            changes = changes[stay] + through(one, ones, others)
            changed = (ones == one) | (others == one)
            changes[changed] = merger.gains(one, (ones + others - one)[changed])
    return MergeTree(groups[-2::-1], np.array(gains[::-1]))


def split_gains(observed: Observed, labels: IntArray, origins: IntArray, map_: Map) -> FloatArray:
    """The evidence for keeping each of the last communities apart from its one in `origins`."""
    merger, n = _Merger(observed, labels, map_, links_only=False), int(labels.max()) + 1
    pairs = zip(origins.tolist(), range(n - len(origins), n), strict=True)
    changes = np.array([merger.gains(one, np.array([other]))[0] for one, other in pairs])
    return -changes - _by_number(len(labels), max(n, 2))


def _by_number(n_documents: int, n_groups: int) -> float:
    """What `label_evidence` gains by there being one community fewer, whichever they are."""
    return math.log((n_documents + n_groups - 1) / (n_groups * (n_groups - 1)))


class _Merger:
    """As `BlockMerger`, for the terms too."""

    def __init__(self, observed: Observed, labels: IntArray, map_: Map, links_only: bool) -> None:
        n, bags = int(labels.max()) + 1, [] if links_only else observed.bags
        counts, prior, _ = count_links(observed, labels, n)
        self.links = BlockMerger(counts, prior, observed.directed, observed.ends.unit)
        self._terms = [_TermMerger(count_terms(bag, labels, n, map_), map_) for bag in bags]
        self._columns = np.arange(n)

    def gains(self, one: int, others: IntArray) -> FloatArray:
        columns = self._columns[one], self._columns[others]
        by_links = self.links.gains(np.full_like(others, one), others)
        return sum((terms.gains(*columns) for terms in self._terms), by_links)

    def merge(self, one: int, other: int) -> None:
        self.links.merge(one, other)
        for terms in self._terms:
            terms.merge(self._columns[one], self._columns[other])
        self._columns = np.delete(self._columns, other)


class _TermMerger:
    """Changes in the evidence if two communities' terms came from one multinomial."""

    def __init__(self, terms: TermCounts, map_: Map) -> None:
        self._counts, self._totals, self._map = terms.counts.astype(np.uint32), terms.totals, map_
        self._mass = float(terms.prior.sum())
        self._priors, self._kinds = np.unique(terms.prior.clip(1e-300), return_inverse=True)
        self._rising = np.zeros((len(self._priors), _TABULATED))
        steps = np.log(self._priors[:, None] + np.arange(_TABULATED - 1))
        np.cumsum(steps, axis=1, out=self._rising[:, 1:])

    def gains(self, one: int, others: IntArray) -> FloatArray:
        step = max(_CELLS_PER_TASK // len(others), 1)

        def overlaps(first: int) -> FloatArray:
            sums, span = np.zeros(len(others)), slice(first, first + step)
            tables = self._counts[span], self._kinds[span], self._priors, self._rising
            _add_overlaps(*tables, one, others.view(np.uint64), sums)
            return sums

        a, b = self._totals[one] + self._mass, self._totals[others] + self._mass
        lengths = gammaln(a + b - self._mass) + gammaln(self._mass) - gammaln(a) - gammaln(b)
        return sum(self._map(overlaps, range(0, len(self._counts), step)), -lengths)

    def merge(self, one: int, other: int) -> None:
        self._counts[:, one] += self._counts[:, other]
        self._totals[one] += self._totals[other]


@kernel(allocates=False)
def _add_overlaps(
    counts: IntArray,
    kinds: IntArray,
    priors: FloatArray,
    rising: FloatArray,
    one: int,
    others: IntArray,
    sums: FloatArray,
) -> None:
    """Add log α⁽ᵃ⁺ᵇ⁾ / (α⁽ᵃ⁾ α⁽ᵇ⁾), in rising factorials, for each term's counts a and b."""
    for term in range(len(counts)):
        a = counts[term, one]
        if a:
            table, prior = rising[kinds[term]], priors[kinds[term]]
            alone = math.lgamma(a + prior) - math.lgamma(prior) if a >= _TABULATED else table[a]
            for place in range(len(others)):
                b = counts[term, others[place]]
                if a + b < _TABULATED:
                    sums[place] += table[a + b] - table[b] - alone
                else:
                    sums[place] += math.lgamma(a + b + prior) - math.lgamma(b + prior) - alone


# How many communities there are, the areas above them and the finer groups within them.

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
    side = lloyd(own, centroids(own, offsets @ axis > 0, 2)) == 1
    return rows[side] if 1 < side.sum() < len(rows) - 1 else rows[:0]
