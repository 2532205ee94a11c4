"""Documents as the ranker sees them. Each view is built when it is first needed, and kept."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import product
from linktopics.base.tfidf import word_vectors
from linktopics.ranking.index.graph import Adjacency
from linktopics.ranking.index.inputs import OptionalInputs
from linktopics.ranking.index.nearest import NEAREST, Nearest
from linktopics.ranking.index.products import narrow
from linktopics.ranking.index.rows import normalise
from linktopics.topics.fit import ScoredDocuments

if TYPE_CHECKING:
    from linktopics.ranking.index.index import Index

Built = TypeVar("Built")


class Profiles:
    """One side of a search: the fitted documents, or the new ones.

    It has the views that several signals read. A signal builds the others itself, with `kept`.
    """

    index: "Index"

    def __init__(
        self, first: int, counts: Sparse, links: Adjacency, optional: OptionalInputs
    ) -> None:
        self.first = first  # The row of the first document, among those of both sides.
        self.counts, self.links, self.optional = counts, links, optional
        self.kept: dict[str, Any] = {}

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    @cached_property
    def documents(self) -> ScoredDocuments:
        """As the topic model sees them."""
        raise NotImplementedError

    @cached_property
    def context(self) -> FloatArray:
        """The mean point of the documents around each one in the graph."""
        raise NotImplementedError

    @cached_property
    def words(self) -> Sparse:
        """Sublinear TF-IDF of unit length."""
        return narrow(word_vectors(self.counts, self.index.idf))

    @cached_property
    def by_word(self) -> Sparse:
        return narrow(self.words.T.tocsr())

    @cached_property
    def points(self) -> FloatArray:
        return self.index.projection.points(self.words)

    @cached_property
    def expected(self) -> FloatArray:
        """The context that the words predict."""
        return normalise(product(self.words, self.index.projection.ridge))

    def fitted_rows(self, rows: IntArray) -> IntArray:
        """Where these documents, or earlier versions of them, are in the fit; -1 if nowhere."""
        return rows

    def nearest(self, rows: IntArray, n: int = NEAREST) -> Nearest:
        index, own = self.index, self.fitted_rows(rows)
        return Nearest.find(self.words[rows], index.words, index.by_word, own, n)


# One number, or one sparse or dense row, for each document of a side.
View = Callable[[Profiles], Any]


def kept(build: Callable[[Profiles], Built]) -> Callable[[Profiles], Built]:
    """Make `build` run only once for a side."""
    name = f"{build.__module__}.{build.__qualname__}"  # Not the function: a side may be pickled.

    def view(side: Profiles) -> Built:
        if name not in side.kept:
            side.kept[name] = build(side)
        return side.kept[name]

    return view
