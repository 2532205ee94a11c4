"""A part of a large collection that keeps the neighbourhoods of its documents."""

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.corpus.splits import undirected

_STARTS = 50
_BURNT_SHARE = 0.3


def neighbourhoods(
    counts: Sparse, links: Sparse, most_documents: int, most_tokens: int, seed: int
) -> IntArray:
    """Sorted rows, grown from a few linked documents (forest fire; Leskovec and Faloutsos 2006).

    A uniform sample would lose nearly every link. Documents with no links keep their share.
    """
    n = counts.shape[0]
    wanted = min(most_documents, n * most_tokens // max(int(counts.data.sum(dtype=np.int64)), 1))
    if wanted >= n:
        return np.arange(n)
    rng, graph = np.random.default_rng(seed), undirected(links)
    shuffled = rng.permutation(n)
    has_links = np.diff(graph.indptr)[shuffled] > 0
    linked, unlinked = shuffled[has_links], shuffled[~has_links]
    n_linked = min(len(linked), max(wanted * len(linked) // n, wanted // 2))
    taken, front, count = np.zeros(n, bool), linked[:0], 0
    while count < n_linked:
        ends = graph[front].indices
        burnt = np.unique(ends[~taken[ends] & (rng.random(len(ends)) < _BURNT_SHARE)])
        front = rng.permutation(burnt) if len(burnt) else linked[~taken[linked]][:_STARTS]
        front = front[: n_linked - count]
        taken[front], count = True, count + len(front)
    taken[unlinked[: wanted - n_linked]] = True
    return np.flatnonzero(taken)
