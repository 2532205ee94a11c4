"""The link graph in the forms that walks need, and a sample of it that keeps neighbourhoods."""

from functools import cached_property

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import divide_rows, product, row_shares, with_values
from linktopics.base.threads import Map
from linktopics.corpus.corpus import undirected
from linktopics.ranking.sparse_products import compact, lengths, pattern

# A forest fire starts at many documents, so that the sample covers many parts of the graph, and
# crosses a minority of the links, so that it does not just take in all that lies around a hub.
_FIRE_STARTS, _BURN_CHANCE = 50, 0.3


class LinkPattern:
    """The links of some documents with the fitted ones, as 0-1 matrices (documents, fitted).

    Link weights play no part in ranking.
    """

    def __init__(self, out: Sparse, into: Sparse) -> None:
        self.both = pattern(compact(pattern(out) + pattern(into)))
        self.out, self.into = pattern(compact(out)), pattern(compact(into))
        self.degree = lengths(self.both)

    @cached_property
    def mean(self) -> Sparse:
        """D⁻¹A, which averages over each document's neighbours."""
        return row_shares(self.both)

    def towards(self, direction: str) -> Sparse:
        return {"out": self.out, "in": self.into, "both": self.both}[direction]


class WalkGraph(LinkPattern):
    """The links among one set of documents."""

    def __init__(self, links: Sparse) -> None:
        super().__init__(links, links.T.tocsr())

    @cached_property
    def step(self) -> Sparse:
        """D^-½ A D^-½: a step of a walk that favours neither hubs nor leaves."""
        roots = np.sqrt(self.degree)
        return divide_rows(with_values(self.both, 1 / roots[self.both.indices]), roots)

    def propagate(self, points: FloatArray, steps: int, restart: float, map_: Map) -> FloatArray:
        """Personalised PageRank of points (documents, dimensions) (Gasteiger et al. 2019, eq 4)."""
        mixed, restarts = points, np.float32(restart / (1 - restart)) * points
        for _ in range(steps):
            mixed = product(self.step, mixed, map_)
            mixed += restarts
            mixed *= 1 - restart
        return mixed


def forest_fire_sample(
    counts: Sparse, links: Sparse, most_documents: int, most_tokens: int, seed: int
) -> IntArray:
    """Sorted rows, grown outwards from a few linked documents (Leskovec and Faloutsos 2006).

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
        burnt = np.unique(ends[~taken[ends] & (rng.random(len(ends)) < _BURN_CHANCE)])
        front = rng.permutation(burnt) if len(burnt) else linked[~taken[linked]][:_FIRE_STARTS]
        front = front[: n_linked - count]
        taken[front], count = True, count + len(front)
    taken[unlinked[: wanted - n_linked]] = True
    return np.flatnonzero(taken)
