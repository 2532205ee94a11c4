"""Merging communities two at a time, the pair that costs the evidence least first."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map
from linktopics.links.blocks.merging import BlockMerger
from linktopics.links.communities.evidence import TermCounts, count_links, count_terms
from linktopics.links.communities.mixture.observed import Observed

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
