"""A batch of queries, with the operations from which signals compute features and reasons.

Rows number the fitted documents first and then the new ones. `targets` always holds such rows, in
the shape (queries, targets), and so does each result unless it says otherwise.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.ranking.scorer import ExplainedPairs
from linktopics.ranking.search_index import (
    NEAREST,
    ROW_VIEWS,
    DocumentSet,
    Excerpt,
    Index,
    NearestTexts,
    NewDocuments,
    View,
)
from linktopics.ranking.sparse_products import add_dots, entries_at, multiply_rows, top_product
from linktopics.topics.fit import DocumentFeatures


class SearchLimits(NamedTuple):
    """How far a search looks around a query."""

    nearest: int  # documents with similar text
    steps: int  # of each walk
    walk_width: int  # A walk keeps this many documents after each step,
    walk_work: int  # and reads about this many links to take it.
    has_projection: bool  # by which to screen the candidates
    by_cells: bool = False  # A search by meaning reads only the nearest cells of documents.


# The ranker's. Longer and wider walks ranked hardly better, and took most of a large search.
NARROW = SearchLimits(120, 2, 300, 4_000, True)
# For the other scorers, which cannot screen their candidates and so need more.
WIDE = SearchLimits(NEAREST, 3, 1_000, 20_000, False)

# Building a query's own rows of the row views costs about as much as building this many in bulk.
_ROWS_PER_QUERY = 2_000


class Queries:
    """The documents at `rows`, which are either all fitted or all new."""

    def __init__(
        self, index: Index, new: NewDocuments | None, rows: IntArray, limits: SearchLimits = NARROW
    ) -> None:
        self.index, self.new, self.rows, self.limits = index, new, rows, limits
        self.sets: list[DocumentSet] = [index] if new is None else [index, new]
        self.n_documents = sum(map(len, self.sets))
        self._set = self.sets[-1] if rows[0] >= len(index) else index
        self._rows_in_set = rows - self._set.first
        index.n_queries += len(rows)
        self._takes_excerpts = index.n_queries * _ROWS_PER_QUERY < len(index)
        self._excerpts: dict[bytes, Excerpt] = {}

    def _view_with(self, view: View, docs: DocumentSet, rows: IntArray) -> tuple[Any, IntArray]:
        """A view of `docs` that has `rows`, and their places in it. Others' lie outside it."""
        if not (self._takes_excerpts and docs is self.index and view in ROW_VIEWS):
            return view(docs), rows - docs.first if docs.first else rows
        wanted = np.union1d(rows[rows < len(docs)], [0])  # An empty set would have no views.
        if (key := wanted.tobytes()) not in self._excerpts:
            self._excerpts[key] = Excerpt(self.index, wanted)
        return view(self._excerpts[key]), np.searchsorted(wanted, rows)

    def _rows_of(self, view: View, docs: DocumentSet, rows: IntArray) -> Any:
        whole, places = self._view_with(view, docs, rows)
        return whole[places]

    @property
    def reads_meaning(self) -> bool:
        """Whether every document has an embedding. New ones get theirs only for the ranker."""
        return all(docs.side_info.embeddings is not None for docs in self.sets)

    def select(self, view: View) -> Any:
        """The queries' own rows of a view."""
        return self._rows_of(view, self._set, self.rows)

    def dot(self, vectors: Sparse | FloatArray, view: View, targets: IntArray) -> FloatArray:
        """The dot product of each query's row of `vectors` with its targets' rows of `view`."""
        products = np.zeros(targets.shape, np.float32)
        for docs in self.sets:
            add_dots(vectors, *self._view_with(view, docs, targets), products)
        return products

    def similarity(self, view: View, targets: IntArray) -> FloatArray:
        """The dot product of the query's and the target's rows of one view."""
        return self.dot(self.select(view), view, targets)

    def mass_at(self, walk: Sparse, targets: IntArray) -> FloatArray:
        """How much of a walk, (queries, fitted), is at each target, or at a new one's proxies."""
        amounts = entries_at(walk, targets)
        if self.new is not None:
            add_dots(walk, self.new.proxies, targets - self.new.first, amounts)
        return amounts

    def value_at(self, view: View, rows: IntArray) -> FloatArray:
        """From a view with one number a document, those at `rows`, which may have any shape."""
        if self.new is None:
            return self._rows_of(view, self.index, rows).astype(np.float32, copy=False)
        values = np.zeros(rows.shape, np.float32)
        for docs in self.sets:
            inside = (rows >= docs.first) & (rows < docs.first + len(docs))
            values[inside] = self._rows_of(view, docs, rows[inside])
        return values

    def query_value(self, view: View) -> FloatArray:
        """(queries, 1) The queries' own numbers."""
        return self.value_at(view, self.rows[:, None])

    def end_values(self, view: View, pairs: ExplainedPairs) -> tuple[FloatArray, FloatArray]:
        """(pairs,) The numbers of each pair's query, and those of its target."""
        return self.value_at(view, self.rows[pairs.query]), self.value_at(view, pairs.targets)

    def dot_terms(self, vectors: Sparse, view: View, pairs: ExplainedPairs) -> Sparse:
        """(pairs, columns) The terms that `dot` sums, from which a reason names the largest."""
        targets, places = np.unique(pairs.targets, return_inverse=True)
        parts = np.split(targets, [int(np.searchsorted(targets, len(self.index)))])
        rows = [self._rows_of(view, *own) for own in zip(self.sets, parts, strict=False)]
        return multiply_rows(vectors, pairs.query, sparse.vstack(rows, format="csr"), places)

    def shared_terms(self, view: View, pairs: ExplainedPairs) -> Sparse:
        """(pairs, columns) The terms that `similarity` sums."""
        return self.dot_terms(self.select(view), view, pairs)

    def existing_links(self, direction: str) -> Sparse:
        """(queries, all documents) The links that exist. A query counts as linked with itself."""
        parts = [self._set.links.towards(direction)[self._rows_in_set]]
        if self._set is self.new:
            parts.append(self.new.among.towards(direction)[self._rows_in_set])
        linked = sparse.hstack(parts, format="csr")
        linked.resize(len(self.rows), self.n_documents)
        starts = np.arange(len(self.rows) + 1)
        return linked + sparse.csr_array((np.ones(len(self.rows)), self.rows, starts), linked.shape)

    def is_linked(self, targets: IntArray, direction: str) -> BoolArray:
        return entries_at(self.existing_links(direction), targets) > 0

    def is_itself(self, targets: IntArray) -> BoolArray:
        """The query, or its earlier version."""
        earlier = self._set.fitted_rows(self._rows_in_set)
        return (targets == self.rows[:, None]) | (targets == earlier[:, None])

    def is_ruled_out(self, targets: IntArray, direction: str) -> BoolArray:
        """The targets not to suggest. A document in two versions is offered as the fitted one."""
        ruled_out = self.is_linked(targets, direction)
        if self.new is not None:
            ruled_out |= self.is_itself(targets)
            ruled_out |= np.pad(self.new.earlier >= 0, (self.new.first, 0))[targets]
        return ruled_out

    @cached_property
    def documents(self) -> DocumentFeatures:
        return self._set.documents.take(self._rows_in_set)

    @cached_property
    def nearest(self) -> NearestTexts:
        return self._set.nearest(self._rows_in_set, self.limits.nearest)

    @cached_property
    def seeds(self) -> Sparse:
        """(queries, fitted) A distribution over each query's nearest texts."""
        return self.nearest.seeds(len(self.index))

    @cached_property
    def text_walks(self) -> list[Sparse]:
        """(queries, fitted) after each step of a walk from the nearest texts."""
        return self._walks(self.seeds)

    @cached_property
    def link_walks(self) -> list[Sparse]:
        """(queries, fitted) after each step of a walk from the query's own neighbours."""
        return self._walks(self.select(lambda docs: docs.links.mean))

    @cached_property
    def nearest_in_meaning(self) -> NearestTexts:
        vectors, limits = self.select(lambda docs: docs.meaning), self.limits
        own = self._set.fitted_rows(self._rows_in_set)
        return NearestTexts.in_meaning(vectors, self.index, own, limits.nearest, limits.by_cells)

    @cached_property
    def meaning_walk(self) -> Sparse:
        """(queries, fitted) after one step from the documents that are nearest in meaning."""
        return self.step(self.nearest_in_meaning.seeds(len(self.index)), self.index.links.step)

    def step(self, start: Sparse, links: Sparse) -> Sparse:
        """`start @ links`, cut to the search's limits."""
        return top_product(start, links, self.limits.walk_width, self.limits.walk_work)

    def _walks(self, start: Sparse) -> list[Sparse]:
        walks = [start]
        for _ in range(self.limits.steps):
            walks.append(self.step(walks[-1], self.index.links.step))
        return walks[1:]
