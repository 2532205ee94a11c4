"""The links of the fitted documents, in the forms that walks need."""

from functools import cached_property

import numpy as np

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.sparse_rows import product
from linktopics.base.threads import Map
from linktopics.ranking.index.products import narrow
from linktopics.ranking.index.rows import divided, lengths, pattern, shares, with_values


class Adjacency:
    """The links of some documents with the fitted ones. Weights play no part in ranking."""

    def __init__(self, out: Sparse, into: Sparse) -> None:
        self.both = pattern(narrow(pattern(out) + pattern(into)))
        self.out, self.into = pattern(narrow(out)), pattern(narrow(into))
        self.degree = lengths(self.both)

    @cached_property
    def mean(self) -> Sparse:
        """Averages over each document's neighbours."""
        return shares(self.both)

    def towards(self, direction: str) -> Sparse:
        return {"out": self.out, "in": self.into, "both": self.both}[direction]


class WalkGraph(Adjacency):
    def __init__(self, links: Sparse) -> None:
        super().__init__(links, links.T.tocsr())

    @cached_property
    def step(self) -> Sparse:
        """D^-½ A D^-½: a step of a walk that favours neither hubs nor leaves."""
        roots = np.sqrt(self.degree)
        return divided(with_values(self.both, 1 / roots[self.both.indices]), roots)

    def spread(self, points: FloatArray, steps: int, restart: float, map_: Map) -> FloatArray:
        """Each document's points mixed with those around it (Gasteiger et al. 2019, eq 4)."""
        mixed, weight = points, np.float32(restart / (1 - restart))
        for _ in range(steps):
            mixed = product(self.step, mixed, map_)
            mixed += weight * points
            mixed *= 1 - restart
        return mixed
