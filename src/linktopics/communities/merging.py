"""Merging whole groups, which moves of single documents almost never achieve.

Both models start from too many groups and merge them, as in Peixoto (2014). The gain of a merge is
the change in a marginal likelihood, computed from the two groups' counts alone: eq 6 or 16 of Yang
et al. (2016, supplement) for the links, and those of `evidence` for the text.

`merge_best` serves the block sampler, and `merge_tree` and `split_gains` the joint model.
"""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Scalar
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map, serial_map
from linktopics.communities.block_model import BlockCounts, BlockPrior
from linktopics.communities.evidence import (
    EmbeddingSums,
    TermCounts,
    count_links,
    gammaln,
    normal_evidence,
    summarise,
)
from linktopics.communities.joint_model import ObservedData

# log Γ is most of the work, so it is looked up for counts below these. Terms need a table for each
# distinct prior, so theirs are shorter.
_TABULATED_WEIGHTS, _TABULATED_COUNTS = 4_096, 128
_CELLS_PER_TASK = 500_000


class MergeTree(NamedTuple):
    """The merges from L groups down to two. Entry k - 2 of each field is for k groups."""

    groups: list[IntArray]  # each (L,): the group that each of the first L is then in
    gains: FloatArray  # (L - 1,): the evidence for k groups over k - 1, in nats

    def cut(self, n_groups: int) -> IntArray:
        return self.groups[n_groups - 2]


def merge_tree(
    observed: ObservedData, labels: IntArray, map_: Map, links_only: bool = False
) -> MergeTree:
    """Merge the groups two at a time, each time the pair that costs the least evidence.

    The priors stay as they were learned for `labels`.
    """
    merger, n = _JointMerger(observed, labels, map_, links_only), int(labels.max()) + 1
    groups: list[IntArray] = [np.arange(n, dtype=np.int32)]
    ones, others = np.ascontiguousarray(np.triu_indices(n, 1))
    rows = (merger.gains(one, np.arange(one + 1, n)) for one in range(n - 1))
    changes, gains = np.concatenate([np.zeros(0), *rows]), []
    for remaining in range(n, 1, -1):
        best = changes.argmax()
        one, other = int(ones[best]), int(others[best])
        gains.append(-changes[best] - _gain_of_one_fewer(len(labels), remaining))
        groups.append(np.where(groups[-1] == other, one, groups[-1] - (groups[-1] > other)))
        if remaining > 2:
            # Any other pair's gain changes only through its links with the merged groups.
            gains_via = merger.links.gains_via
            changes -= gains_via(one, ones, others) + gains_via(other, ones, others)
            merger.merge(one, other)
            stay = (ones != other) & (others != other)
            ones, others = (pair - (pair > other) for pair in (ones[stay], others[stay]))
            changes = changes[stay] + gains_via(one, ones, others)
            changed = (ones == one) | (others == one)
            changes[changed] = merger.gains(one, (ones + others - one)[changed])
    return MergeTree(groups[-2::-1], np.array(gains[::-1]))


def split_gains(
    observed: ObservedData, labels: IntArray, origins: IntArray, map_: Map
) -> FloatArray:
    """The evidence for each of some splits, of shape (len(origins),).

    The last groups of `labels` have been split off, each from its group in `origins`.
    """
    merger, n = _JointMerger(observed, labels, map_, links_only=False), int(labels.max()) + 1
    pairs = zip(origins.tolist(), range(n - len(origins), n), strict=True)
    changes = np.array([merger.gains(one, np.array([other]))[0] for one, other in pairs])
    return -changes - _gain_of_one_fewer(len(labels), max(n, 2))


def merge_best(
    counts: BlockCounts, prior: BlockPrior, directed: bool, merges: int, map_: Map = serial_map
) -> IntArray:
    """A new number for each block, after the `merges` disjoint merges that cost the joint least."""
    n_blocks = len(counts.size)
    gains = merge_gains(counts, prior, directed, map_)
    into, taken = np.arange(n_blocks), np.zeros(n_blocks, bool)
    for cell in np.argsort(-gains, axis=None, kind="stable"):
        one, other = divmod(cell, n_blocks)
        if not merges:
            break
        if one < other and not (taken[one] or taken[other]):
            into[other], taken[[one, other]], merges = one, True, merges - 1
    return np.unique(into, return_inverse=True)[1].astype(np.int32)


def merge_gains(counts: BlockCounts, prior: BlockPrior, directed: bool, map_: Map) -> FloatArray:
    """The change in the log joint for each merge: (L, L), and -inf on and below the diagonal."""
    merger, n_blocks = _LinkMerger(counts, prior, directed), len(counts.size)
    gains = np.full((n_blocks, n_blocks), -np.inf)

    def fill(one: int) -> None:
        others = np.arange(one + 1, n_blocks)
        gains[one, others] = merger.gains(np.full_like(others, one), others)

    map_(fill, range(n_blocks - 1))
    return gains


def _gain_of_one_fewer(n_documents: int, n_groups: int) -> float:
    """The part of a merge's change in the labels' evidence that is the same for every pair."""
    return math.log((n_documents + n_groups - 1) / (n_groups * (n_groups - 1)))


class _JointMerger:
    """The gains of merges in the links and in every view together."""

    def __init__(
        self, observed: ObservedData, labels: IntArray, map_: Map, links_only: bool
    ) -> None:
        n, views = int(labels.max()) + 1, [] if links_only else observed.views
        counts, prior, _ = count_links(observed, labels, n)
        self.links = _LinkMerger(counts, prior, observed.directed, observed.edges.unit)
        self._views = [
            _TermMerger(one, map_) if isinstance(one, TermCounts) else _EmbeddingMerger(one)
            for one in (summarise(view, labels, n, map_) for view in views)
        ]
        self._columns = np.arange(n)  # of each group in the views' tables, which never shrink

    def gains(self, one: int, others: IntArray) -> FloatArray:
        columns = self._columns[one], self._columns[others]
        by_links = self.links.gains(np.full_like(others, one), others)
        return sum((view.gains(*columns) for view in self._views), by_links)

    def merge(self, one: int, other: int) -> None:
        self.links.merge(one, other)
        for view in self._views:
            view.merge(self._columns[one], self._columns[other])
        self._columns = np.delete(self._columns, other)


class _LinkMerger:
    """Changes in the log of eq 6 or 16 as blocks merge. Each weight counts `unit` times."""

    def __init__(
        self, counts: BlockCounts, prior: BlockPrior, directed: bool, unit: float = 1.0
    ) -> None:
        self._prior, self._directed, self._unit = prior, directed, unit
        self._size, self._weight = counts.size.copy(), counts.weight.copy()
        self._exposure, self._square = counts.exposure.copy(), counts.square.copy()
        self._log_gamma = gammaln(unit * np.arange(_TABULATED_WEIGHTS) + prior.a)

    def gains(self, ones: IntArray, others: IntArray) -> FloatArray:
        """The gain of merging each pair (ones[i], others[i])."""
        a, b = self._size[ones] + self._prior.gamma, self._size[others] + self._prior.gamma
        gains = gammaln(a + b - self._prior.gamma) + gammaln(self._prior.gamma)
        return gains - gammaln(a) - gammaln(b) + self.gains_via(-1, ones, others)

    def gains_via(self, third: int, ones: IntArray, others: IntArray) -> FloatArray:
        """The part of those gains that is due to the links with `third`; for -1, to all links."""
        gains, prior = np.empty(len(ones)), (float(self._prior.a), float(self._prior.b), self._unit)
        counts = self._weight, self._exposure, self._square, self._directed
        _link_gains(*counts, self._log_gamma, *prior, int(third), ones, others, gains)
        return gains

    def merge(self, one: int, other: int) -> None:
        """Merge `other` into `one`. The numbers of the blocks after `other` fall by one."""
        weight, kept = self._weight, np.arange(len(self._size)) != other
        counted_twice = 0 if self._directed else weight[one, other]
        for part in (self._size, self._exposure, self._square, weight, weight.T):
            part[one] += part[other]
        weight[one, one] -= counted_twice
        self._size, self._weight = self._size[kept], weight[np.ix_(kept, kept)]
        self._exposure, self._square = self._exposure[kept], self._square[kept]


class _TermMerger:
    """Changes in the evidence if two communities' terms came from one multinomial."""

    def __init__(self, terms: TermCounts, map_: Map) -> None:
        self._counts, self._totals, self._map = terms.counts.astype(np.uint32), terms.totals, map_
        self._mass = float(terms.prior.sum())
        self._priors, self._prior_of = np.unique(terms.prior.clip(1e-300), return_inverse=True)
        self._log_rising = np.zeros((len(self._priors), _TABULATED_COUNTS))
        steps = np.log(self._priors[:, None] + np.arange(_TABULATED_COUNTS - 1))
        np.cumsum(steps, axis=1, out=self._log_rising[:, 1:])

    def gains(self, one: int, others: IntArray) -> FloatArray:
        step = max(_CELLS_PER_TASK // len(others), 1)

        def gains_of_terms(first: int) -> FloatArray:
            sums, span = np.zeros(len(others)), slice(first, first + step)
            tables = self._counts[span], self._prior_of[span], self._priors, self._log_rising
            _add_term_gains(*tables, one, others.view(np.uint64), sums)
            return sums

        a, b = self._totals[one] + self._mass, self._totals[others] + self._mass
        lengths = gammaln(a + b - self._mass) + gammaln(self._mass) - gammaln(a) - gammaln(b)
        return sum(self._map(gains_of_terms, range(0, len(self._counts), step)), -lengths)

    def merge(self, one: int, other: int) -> None:
        self._counts[:, one] += self._counts[:, other]
        self._totals[one] += self._totals[other]


class _EmbeddingMerger:
    """Changes in the evidence if two communities' embeddings had one mean."""

    def __init__(self, embeddings: EmbeddingSums) -> None:
        self._sums, self._sizes, self._prior, _ = embeddings

    def gains(self, one: int, others: IntArray) -> FloatArray:
        sums, sizes = self._sums, self._sizes
        apart = normal_evidence(sums, sizes, self._prior)
        merged = normal_evidence(sums[one] + sums[others], sizes[one] + sizes[others], self._prior)
        return merged - apart[one] - apart[others]

    def merge(self, one: int, other: int) -> None:
        self._sums[one] += self._sums[other]
        self._sizes[one] += self._sizes[other]


@kernel(allocates=False)
def _link_gains(
    weight: IntArray,
    exposure: FloatArray,
    square: FloatArray,
    directed: bool,
    log_gamma: FloatArray,
    a: float,
    b: float,
    unit: float,
    third: int,
    ones: IntArray,
    others: IntArray,
    gains: FloatArray,
) -> None:
    """Fill `gains` for `_LinkMerger.gains_via`: the pooled cells' factors, less the old ones'."""
    prior = log_gamma, a, b, unit, log_gamma[0] - a * math.log(b)
    per_pair = 1.0 if directed else 0.5
    for place in range(len(gains)):
        one, other, gain = ones[place], others[place], 0.0
        for far in range(max(third, 0), len(exposure) if third < 0 else third + 1):
            x, y = exposure[one] * exposure[far], exposure[other] * exposure[far]
            for incoming in range((1 + directed) * (far != one) * (far != other)):
                v = weight[far, one] if incoming else weight[one, far]
                w = weight[far, other] if incoming else weight[other, far]
                gain += _factor(v + w, x + y, prior) - _factor(v, x, prior) - _factor(w, y, prior)
        if third < 0:  # The three or four cells within and between the two blocks become one.
            all_weight, all_pairs = np.int64(0), 0.0
            for cell in range(3 + directed):
                row, column = other if cell % 2 else one, other if 0 < cell < 3 else one
                pairs = exposure[row] * exposure[column]
                pairs = (pairs - square[row]) * per_pair if row == column else pairs
                all_weight, all_pairs = all_weight + weight[row, column], all_pairs + pairs
                gain -= _factor(weight[row, column], pairs, prior)
            gain += _factor(all_weight, all_pairs, prior)
        gains[place] = gain


@kernel(inline=True)
def _factor(
    weight: Scalar, pairs: float, prior: tuple[FloatArray, float, float, float, float]
) -> float:
    """One cell of eq 6, log Γ(S_w + a) / (S_e + b)^(S_w + a), less that of an empty cell."""
    log_gamma, a, b, unit, empty = prior
    whole = log_gamma[weight] if weight < _TABULATED_WEIGHTS else math.lgamma(unit * weight + a)
    return whole - (unit * weight + a) * math.log(pairs + b) - empty


@kernel(allocates=False)
def _add_term_gains(
    counts: IntArray,
    prior_of: IntArray,
    priors: FloatArray,
    log_rising: FloatArray,
    one: int,
    others: IntArray,
    sums: FloatArray,
) -> None:
    """Add log α⁽ᵃ⁺ᵇ⁾ / (α⁽ᵃ⁾ α⁽ᵇ⁾), in rising factorials, for each term's counts a and b."""
    for term in range(len(counts)):
        a = counts[term, one]
        if a:
            table, prior = log_rising[prior_of[term]], priors[prior_of[term]]
            if a < _TABULATED_COUNTS:
                alone = table[a]
            else:
                alone = math.lgamma(a + prior) - math.lgamma(prior)
            for place in range(len(others)):
                b = counts[term, others[place]]
                if a + b < _TABULATED_COUNTS:
                    sums[place] += table[a + b] - table[b] - alone
                else:
                    sums[place] += math.lgamma(a + b + prior) - math.lgamma(b + prior) - alone
