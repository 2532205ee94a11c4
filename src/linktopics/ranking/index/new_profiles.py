"""Documents that the fit did not see, placed among the fitted ones."""

from functools import cached_property

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.ranking.index.graph import Adjacency, WalkGraph
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.inputs import Newcomers
from linktopics.ranking.index.products import narrow
from linktopics.ranking.index.profiles import Profiles
from linktopics.ranking.index.rows import normalise
from linktopics.topics.fit import ScoredDocuments


class NewProfiles(Profiles):
    def __init__(self, index: Index, new: Newcomers) -> None:
        super().__init__(len(index), new.counts, Adjacency(new.out, new.into), new.optional)
        self.index, self.among = index, WalkGraph(new.among)
        self.earlier = np.full(len(self), -1) if new.earlier is None else new.earlier

    def fitted_rows(self, rows: IntArray) -> IntArray:
        return self.earlier[rows]

    @cached_property
    def documents(self) -> ScoredDocuments:
        inferred = self.index.fit.infer(self.counts, self.links.both)
        return ScoredDocuments(*map(narrow, inferred.documents))

    @cached_property
    def context(self) -> FloatArray:
        return normalise(self.expected + self.links.mean @ self.index.context)

    @cached_property
    def stand_ins(self) -> Sparse:
        """The fitted documents that take a new one's place in the graph."""
        return self.nearest(np.arange(len(self))).seeds(len(self.index))
