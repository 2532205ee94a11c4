"""The fitted documents, as a search reads them."""

from functools import cached_property

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.links.fitting.fit import LinkFit, ScoredDocuments
from linktopics.ranking.index.graph import WalkGraph
from linktopics.ranking.index.inputs import NO_OPTIONAL_INPUTS, OptionalInputs
from linktopics.ranking.index.nearest import NEAREST
from linktopics.ranking.index.products import narrow, strongest
from linktopics.ranking.index.profiles import Profiles
from linktopics.ranking.index.projection import WordToGraphProjection, context
from linktopics.ranking.index.rows import with_values


class Index(Profiles):
    """Without a projection, only the model's score and TF-IDF can be had."""

    links: WalkGraph

    def __init__(
        self,
        fit: LinkFit,
        projection: WordToGraphProjection | None = None,
        optional: OptionalInputs = NO_OPTIONAL_INPUTS,
    ) -> None:
        super().__init__(0, fit.counts, WalkGraph(fit.links), optional)
        self.fit, self._projection = fit, projection
        self.idf, self.directed = fit.idf, fit.settings.directed

    @property
    def index(self) -> "Index":  # type: ignore[override]
        return self

    @property
    def projection(self) -> WordToGraphProjection:
        assert self._projection is not None
        return self._projection

    @cached_property
    def documents(self) -> ScoredDocuments:
        return ScoredDocuments(*map(narrow, self.fit.documents))

    @cached_property
    def words(self) -> Sparse:
        return self.documents.words if self.fit.settings.hyper.tuned else super().words

    @cached_property
    def context(self) -> FloatArray:
        return context(self.points, self.links)

    @cached_property
    def leaders(self) -> tuple[Sparse, Sparse]:
        """The best linked documents of each block and of each topic, as weights."""
        fame = np.sqrt(self.links.degree + 0.1)
        groups = (self.documents.blocks, self.documents.topics)
        members = (narrow(group.T.tocsr()) for group in groups)
        blocks, topics = (with_values(m, m.data * fame[m.indices]) for m in members)
        return strongest(blocks, NEAREST), strongest(topics, NEAREST)

    @cached_property
    def by_degree(self) -> IntArray:
        return np.argsort(-self.links.degree, kind="stable")
