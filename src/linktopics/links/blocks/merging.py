"""Merging whole blocks, which moves of single documents almost never achieve."""

import math

import numpy as np
from scipy.special import gammaln

from linktopics.base.arrays import FloatArray, IntArray, Scalar
from linktopics.base.kernel import kernel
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
        others = np.arange(one + 1, n_blocks)
        gains[one, others] = merger.gains(np.full_like(others, one), others)

    map_(fill, range(n_blocks - 1))
    return gains


class BlockMerger:
    """Changes in eq 6 or 16 (Yang et al. 2016, supplement) as blocks are merged.

    Each weight counts `unit` times.
    """

    def __init__(
        self, counts: BlockCounts, prior: BlockPrior, directed: bool, unit: float = 1.0
    ) -> None:
        self._prior, self._directed, self._unit = prior, directed, unit
        self._size, self._weight = counts.size.copy(), counts.weight.copy()
        self._exposure, self._square = counts.exposure.copy(), counts.square.copy()
        self._log_gamma = gammaln(unit * np.arange(_TABULATED) + prior.a)

    def gains(self, ones: IntArray, others: IntArray) -> FloatArray:
        """If each of the `others` joined the block beside it in `ones`."""
        a, b = self._size[ones] + self._prior.gamma, self._size[others] + self._prior.gamma
        gains = gammaln(a + b - self._prior.gamma) + gammaln(self._prior.gamma)
        return gains - gammaln(a) - gammaln(b) + self.through(-1, ones, others)

    def through(self, third: int, ones: IntArray, others: IntArray) -> FloatArray:
        """The part of those gains that is due to the links with `third`; for -1, to all links."""
        gains, prior = np.empty(len(ones)), (float(self._prior.a), float(self._prior.b), self._unit)
        counts = self._weight, self._exposure, self._square, self._directed
        _pool(*counts, self._log_gamma, *prior, int(third), ones, others, gains)
        return gains

    def merge(self, one: int, other: int) -> None:
        """The blocks after `other` move up by one."""
        weight, left = self._weight, np.arange(len(self._size)) != other
        counted_twice = 0 if self._directed else weight[one, other]
        for part in (self._size, self._exposure, self._square, weight, weight.T):
            part[one] += part[other]
        weight[one, one] -= counted_twice
        self._size, self._weight = self._size[left], weight[np.ix_(left, left)]
        self._exposure, self._square = self._exposure[left], self._square[left]


@kernel(allocates=False)
def _pool(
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
    """The change in the log of eq 6, over that of empty cells, as two blocks pool their cells."""
    prior = log_gamma, a, b, unit, log_gamma[0] - a * math.log(b)
    per_pair = 1.0 if directed else 0.5
    for place in range(len(gains)):
        one, other, gain = ones[place], others[place], 0.0
        for far in range(max(third, 0), len(exposure) if third < 0 else third + 1):
            x, y = exposure[one] * exposure[far], exposure[other] * exposure[far]
            for way in range((1 + directed) * (far != one) * (far != other)):
                v = weight[far, one] if way else weight[one, far]
                w = weight[far, other] if way else weight[other, far]
                gain += _factor(v + w, x + y, prior) - _factor(v, x, prior) - _factor(w, y, prior)
        if third < 0:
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
    log_gamma, a, b, unit, empty = prior
    whole = log_gamma[weight] if weight < _TABULATED else math.lgamma(unit * weight + a)
    return whole - (unit * weight + a) * math.log(pairs + b) - empty
