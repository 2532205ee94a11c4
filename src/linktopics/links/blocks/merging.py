"""Merging whole blocks, which moves of single documents almost never achieve."""

import math

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kernel import kernel
from linktopics.base.threads import Map, serial_map
from linktopics.links.blocks.counts import BlockCounts, BlockPrior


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
    n_blocks = len(counts.size)
    gains = np.full((n_blocks, n_blocks), -np.inf)
    map_(lambda one: _gains_of(one, counts, prior, directed, gains), range(n_blocks))
    return gains


@kernel(allocates=False)
def _gains_of(
    one: int, counts: BlockCounts, prior: BlockPrior, directed: bool, gains: FloatArray
) -> None:
    """The change in eq 6 or 16 (Yang et al. 2016, supplement) if a later block joins `one`."""
    size, weight, gamma = counts.size, counts.weight, prior.gamma
    share = 1.0 if directed else 0.5
    for other in range(one + 1, len(size)):
        gain = math.lgamma(size[one] + size[other] + gamma) + math.lgamma(gamma)
        gain -= math.lgamma(size[one] + gamma) + math.lgamma(size[other] + gamma)
        m, n = counts.exposure[one], counts.exposure[other]
        within = share * (m * m - counts.square[one]), share * (n * n - counts.square[other])
        for third in range(len(size)):
            if third != one and third != other:
                k = counts.exposure[third]
                gain += _pooled(weight[one, third], m * k, weight[other, third], n * k, prior)
                if directed:
                    back = weight[third, one], weight[third, other]
                    gain += _pooled(back[0], m * k, back[1], n * k, prior)
        inside = weight[one, one] + weight[other, other] + weight[one, other]
        gain -= _evidence(weight[one, one], within[0], prior)
        gain -= _evidence(weight[other, other], within[1], prior)
        gain -= _evidence(weight[one, other], m * n, prior)
        if directed:
            inside += weight[other, one]
            gain -= _evidence(weight[other, one], m * n, prior)
        pairs = within[0] + within[1] + 2 * share * m * n
        gains[one, other] = gain + _evidence(inside, pairs, prior)


@kernel(inline=True)
def _pooled(
    weight: int, pairs: float, more_weight: int, more_pairs: float, prior: BlockPrior
) -> float:
    apart = _evidence(weight, pairs, prior) + _evidence(more_weight, more_pairs, prior)
    return _evidence(weight + more_weight, pairs + more_pairs, prior) - apart


@kernel(allocates=False)
def _evidence(weight: int, pairs: float, prior: BlockPrior) -> float:
    """One factor of eq 6, over that of two empty blocks."""
    unlinked = -prior.a * math.log1p(pairs / prior.b)
    if weight == 0:
        return unlinked
    rising = math.lgamma(weight + prior.a) - math.lgamma(prior.a)
    return unlinked + rising - weight * math.log(pairs + prior.b)
