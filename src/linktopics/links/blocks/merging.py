"""Merging whole blocks, which moves of single documents almost never achieve."""

import numpy as np
from scipy.special import gammaln

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.threads import Map, serial_map
from linktopics.links.blocks.counts import BlockCounts, BlockPrior

_TABULATED = 4_096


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
    """The change in the log joint for each pair of blocks, above the diagonal."""
    merger, n_blocks = BlockMerger(counts, prior, directed), len(counts.size)
    gains = np.full((n_blocks, n_blocks), -np.inf)

    def fill(one: int) -> None:
        gains[one, one + 1 :] = merger.gains(one, np.arange(one + 1, n_blocks))

    map_(fill, range(n_blocks - 1))
    return gains


class BlockMerger:
    """Changes in eq 6 or 16 (Yang et al. 2016, supplement) as blocks are merged."""

    def __init__(self, counts: BlockCounts, prior: BlockPrior, directed: bool) -> None:
        self._prior, self._directed = prior, directed
        self._size, self._weight = counts.size.copy(), counts.weight.copy()
        self._exposure, self._square = counts.exposure.copy(), counts.square.copy()
        self._log_gamma = gammaln(np.arange(_TABULATED) + prior.a)
        self._empty = self._log_gamma[0] - prior.a * np.log(prior.b)

    def gains(self, one: int, others: IntArray) -> FloatArray:
        """If each of the `others` joined `one`."""
        weight, exposure, gamma = self._weight, self._exposure, self._prior.gamma
        a, b = self._size[one] + gamma, self._size[others] + gamma
        gains = gammaln(a + b - gamma) + gammaln(gamma) - gammaln(a) - gammaln(b)
        for table in self._ways():
            pooled = self._pooled(
                table[one],
                exposure[one] * exposure,
                table[others],
                exposure[others, None] * exposure,
            )
            pooled[:, one] = pooled[np.arange(len(others)), others] = 0
            gains += pooled.sum(axis=1)
        within = (exposure**2 - self._square) / (1 if self._directed else 2)
        cells = [(weight[one, one], within[one]), (weight[others, others], within[others])]
        cells += [(table[one, others], exposure[one] * exposure[others]) for table in self._ways()]
        weights, pairs = (sum(parts) for parts in zip(*cells, strict=True))
        return gains + self._factor(weights, pairs) - sum(self._factor(*cell) for cell in cells)

    def through(self, third: int) -> FloatArray:
        """The part of every other pair's gain that is due to its links with `third`."""
        pairs, parts = self._exposure * self._exposure[third], []
        for weights in (table[third] for table in self._ways()):
            parts.append(self._pooled(weights[:, None], pairs[:, None], weights, pairs))
        return sum(parts[1:], parts[0])

    def merge(self, one: int, other: int) -> None:
        """The blocks after `other` move up by one."""
        weight, left = self._weight, np.arange(len(self._size)) != other
        counted_twice = 0 if self._directed else weight[one, other]
        for part in (self._size, self._exposure, self._square, weight, weight.T):
            part[one] += part[other]
        weight[one, one] -= counted_twice
        self._size, self._weight = self._size[left], weight[left][:, left]
        self._exposure, self._square = self._exposure[left], self._square[left]

    def _ways(self) -> list[IntArray]:
        return [self._weight, self._weight.T] if self._directed else [self._weight]

    def _pooled(
        self, weight: IntArray, pairs: FloatArray, more_weight: IntArray, more_pairs: FloatArray
    ) -> FloatArray:
        apart = self._factor(weight, pairs) + self._factor(more_weight, more_pairs)
        return self._factor(weight + more_weight, pairs + more_pairs) - apart

    def _factor(self, weight: IntArray, pairs: FloatArray) -> FloatArray:
        """The log of one factor of eq 6, over that of two empty blocks."""
        shape = weight + self._prior.a
        log_gamma = self._log_gamma[weight] if weight.max() < _TABULATED else gammaln(shape)
        return log_gamma - shape * np.log(pairs + self._prior.b) - self._empty
