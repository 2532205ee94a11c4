"""Merging communities two at a time, the pair that costs the evidence least first."""

import math
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.links.blocks.counts import BlockCounts
from linktopics.links.blocks.merging import merge_gains
from linktopics.links.communities.evidence import TermCounts, count_links, count_terms, pooling_gain
from linktopics.links.communities.mixture.observed import Observed

# Weighing the links is cubic, so among many communities one weighing serves a few disjoint merges.
_GROUPS_PER_MERGE = 12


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
    n = int(labels.max()) + 1
    terms = [] if links_only else [count_terms(bag, labels, n) for bag in observed.bags]
    counts, prior, _ = count_links(observed, labels, n)
    groups: list[IntArray] = [np.arange(n, dtype=np.int32)]
    gains: list[float] = []
    alive, by_terms = np.arange(n), np.zeros((n, n))

    def weigh(one: int, others: IntArray) -> None:
        for other in others[others != one]:
            by_terms[one, other] = by_terms[other, one] = _by_terms(terms, one, other)

    map_(lambda one: weigh(one, alive[one:]), range(n))
    by_links, weighed_at = np.full((n, n), -np.inf), n
    for left in range(n, 1, -1):
        others = by_terms[np.ix_(alive, alive)] + _by_number(len(labels), left)
        past_the_peak = (by_links + others).max() < 0 and (not gains or gains[-1] <= 0)
        if left == n or past_the_peak or weighed_at - left >= left // _GROUPS_PER_MERGE:
            by_links, weighed_at = merge_gains(counts, prior, observed.directed, map_), left
        changes = by_links + others
        one, other = divmod(int(changes.argmax()), left)
        into = np.insert(np.arange(left - 1, dtype=np.int32), other, one)
        for table, _, _ in terms:
            table[alive[one]] += table[alive[other]]
        counts, alive = _pooled(counts, into, observed.directed), np.delete(alive, other)
        weigh(alive[one], alive)
        by_links[one] = by_links[:, one] = -np.inf
        by_links = np.delete(np.delete(by_links, other, axis=0), other, axis=1)
        groups.append(into[groups[-1]])
        gains.append(-changes[one, other])
    return MergeTree(groups[-2::-1], np.array(gains[::-1]))


def split_gains(observed: Observed, labels: IntArray, origins: IntArray, map_: Map) -> FloatArray:
    """The evidence for keeping each of the last communities apart from its one in `origins`."""
    n = int(labels.max()) + 1
    terms = [count_terms(bag, labels, n) for bag in observed.bags]
    counts, prior, _ = count_links(observed, labels, n)
    last = np.arange(n - len(origins), n)
    changes = merge_gains(counts, prior, observed.directed, map_)[origins, last]
    changes += [_by_terms(terms, *pair) for pair in zip(origins, last.tolist(), strict=True)]
    return -changes - _by_number(len(labels), max(n, 2))


def _by_terms(terms: list[TermCounts], one: int, other: int) -> float:
    return sum(pooling_gain(table[one], table[other], prior) for table, prior, _ in terms)


def _by_number(n_documents: int, n_groups: int) -> float:
    """What `label_evidence` gains by there being one community fewer, whichever they are."""
    return math.log((n_documents + n_groups - 1) / (n_groups * (n_groups - 1)))


def _pooled(counts: BlockCounts, into: IntArray, directed: bool) -> BlockCounts:
    members: np.ndarray = np.eye(len(into) - 1)[into]
    inside = 0 if directed else np.diag(np.diag(counts.weight))
    weight = (members.T @ (counts.weight + inside) @ members).astype(np.int64)
    if not directed:
        weight[np.diag_indices(len(weight))] //= 2
    size, volume, exposure, square = (
        (part @ members).astype(part.dtype)
        for part in (counts.size, counts.volume, counts.exposure, counts.square)
    )
    return BlockCounts(size, weight, volume, exposure, square)
