"""A fit's levels of communities, and samples that leave none of them out."""

import numpy as np

from linktopics.base.arrays import BoolArray, IntArray
from linktopics.topics.fit import LinkFit

_SAMPLED_DOCUMENTS = 20_000


def default_level(fit: LinkFit) -> int:
    return fit.communities.level if fit.communities else 0


def community_counts(fit: LinkFit) -> list[int]:
    """The numbers in use at each level, with any that an update has emptied."""
    if fit.communities:
        return (fit.levels.max(axis=0) + 1).tolist()
    return [fit.partition.n_blocks if fit.partition else 0]


def outwards(fit: LinkFit) -> list[tuple[int, int]]:
    """The levels from the default one outwards, each with its neighbour on that one's side."""
    first = default_level(fit)
    coarser = [(level, level + 1) for level in reversed(range(first))]
    finer = [(level, level - 1) for level in range(first + 1, fit.levels.shape[1])]
    return [(first, first), *coarser, *finer]


def twins(fit: LinkFit, level: int, other: int) -> dict[int, int]:
    """Each community of `level` with the same members as one of the `other`, and that one."""
    own, theirs = fit.levels[:, level], fit.levels[:, other]
    numbers, rows = np.unique(own, return_index=True)
    same = np.bincount(own)[numbers] == np.bincount(theirs)[theirs[rows]]
    return dict(zip(numbers[same].tolist(), theirs[rows][same].tolist(), strict=True))


def sample(groups: IntArray, n: int, last: BoolArray | None = None) -> IntArray:
    """At most `n` rows, from each group by the root of its size. The `last` only fill gaps."""
    if len(groups) <= n:
        return np.arange(len(groups))
    shuffled = np.random.default_rng(0).random(len(groups))
    order = np.lexsort((shuffled if last is None else shuffled + last, groups))
    sizes, own = np.bincount(groups), groups[order]
    places = np.arange(1, len(groups) + 1) - (np.cumsum(sizes) - sizes)[own]
    return np.sort(order[np.argsort(places / np.sqrt(sizes[own]), kind="stable")[:n]])


def representatives(fit: LinkFit) -> IntArray:
    """Enough rows to tell the words of every community at every level."""
    finest = fit.levels[:, -1]
    return np.union1d(sample(finest, _SAMPLED_DOCUMENTS), np.unique(finest, return_index=True)[1])
