"""The fitted documents, as a search reads them."""

from functools import cached_property

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.tfidf import inverse_document_frequency
from linktopics.ranking.index.graph import WalkGraph
from linktopics.ranking.index.inputs import OptionalInputs
from linktopics.ranking.index.nearest import NEAREST
from linktopics.ranking.index.products import narrow, strongest
from linktopics.ranking.index.profiles import Profiles
from linktopics.ranking.index.projection import WordToGraphProjection, context
from linktopics.ranking.index.rows import with_values
from linktopics.topics.fit import LinkFit, ScoredDocuments


class Index(Profiles):
    """Without a projection, only the model's score and TF-IDF can be had.

    A rehearsal has no `fit`, and so no topics or blocks.
    """

    links: WalkGraph

    def __init__(
        self,
        counts: Sparse,
        links: Sparse,
        directed: bool,
        projection: WordToGraphProjection | None,
        optional: OptionalInputs,
        fit: LinkFit | None = None,
    ) -> None:
        super().__init__(0, counts, WalkGraph(links), optional)
        self.directed, self._projection, self._fit = directed, projection, fit
        self.idf = fit.idf if fit else inverse_document_frequency(counts)

    @property
    def has_fit(self) -> bool:
        return self._fit is not None

    @property
    def fit(self) -> LinkFit:
        assert self._fit is not None
        return self._fit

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
        shared = self.has_fit and self.fit.settings.hyper.tuned  # Its w̄ is this very matrix.
        return self.documents.words if shared else super().words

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
