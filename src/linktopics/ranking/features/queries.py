"""A batch of documents that are asked about, and what is reached from them."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.ranking.features.effort import FULL_EFFORT, Effort
from linktopics.ranking.index.index import Index
from linktopics.ranking.index.nearest import Nearest
from linktopics.ranking.index.new_profiles import NewProfiles
from linktopics.ranking.index.products import add_dots, entries_at, top_product
from linktopics.ranking.index.profiles import Profiles, View
from linktopics.topics.fit import ScoredDocuments


class Queries:
    """`rows` are all fitted or all new. They and the targets count fitted documents first."""

    def __init__(
        self, index: Index, new: NewProfiles | None, rows: IntArray, effort: Effort = FULL_EFFORT
    ) -> None:
        self.index, self.new, self.rows, self.effort = index, new, rows, effort
        self.sides: list[Profiles] = [index] if new is None else [index, new]
        self.side = self.sides[-1] if rows[0] >= len(index) else index
        self.own_rows = rows - self.side.first
        self.size = sum(map(len, self.sides))

    def own(self, view: View) -> Any:
        return view(self.side)[self.own_rows]

    def dots(self, own: Sparse | FloatArray, view: View, targets: IntArray) -> FloatArray:
        """Each query's row of `own` times its targets' rows of `view`."""
        products = np.zeros(targets.shape, np.float32)
        for side in self.sides:
            add_dots(own, view(side), targets, side.first, products)
        return products

    def alike(self, view: View, targets: IntArray) -> FloatArray:
        return self.dots(self.own(view), view, targets)

    def reached(self, walk: Sparse, targets: IntArray) -> FloatArray:
        """How much of a walk arrives at each target; at a new one, by its stand-ins."""
        amounts = entries_at(walk, targets)
        if self.new is not None:
            add_dots(walk, self.new.stand_ins, targets, self.new.first, amounts)
        return amounts

    def own_trait(self, view: View) -> FloatArray:
        return self.trait(view, self.rows[:, None])

    def trait(self, view: View, rows: IntArray) -> FloatArray:
        """From a view with one number a document."""
        if self.new is None:
            return view(self.index)[rows].astype(np.float32, copy=False)
        values = np.zeros(rows.shape, np.float32)
        for side in self.sides:
            own = (rows >= side.first) & (rows < side.first + len(side))
            values[own] = view(side)[rows[own] - side.first]
        return values

    def linked(self, direction: str) -> Sparse:
        """Queries × all documents: the links that exist, and each query itself."""
        parts = [self.side.links.towards(direction)[self.own_rows]]
        if self.side is self.new:
            parts.append(self.new.among.towards(direction)[self.own_rows])
        linked = sparse.hstack(parts, format="csr")
        linked.resize(len(self.rows), self.size)
        starts = np.arange(len(self.rows) + 1)
        return linked + sparse.csr_array((np.ones(len(self.rows)), self.rows, starts), linked.shape)

    def is_linked(self, targets: IntArray, direction: str) -> BoolArray:
        return entries_at(self.linked(direction), targets) > 0

    def is_ruled_out(self, targets: IntArray, direction: str) -> BoolArray:
        """The targets not to suggest. A document in two versions is offered as the fitted one."""
        ruled_out = self.is_linked(targets, direction)
        if self.new is not None:
            ruled_out |= targets == self.side.fitted_rows(self.own_rows)[:, None]
            ruled_out |= np.pad(self.new.earlier >= 0, (self.new.first, 0))[targets]
        return ruled_out

    @cached_property
    def documents(self) -> ScoredDocuments:
        return self.side.documents.take(self.own_rows)

    @cached_property
    def nearest(self) -> Nearest:
        return self.side.nearest(self.own_rows, self.effort.nearest)

    @cached_property
    def seeds(self) -> Sparse:
        return self.nearest.seeds(len(self.index))

    @cached_property
    def text_walks(self) -> list[Sparse]:
        """One step and more from the documents with similar text."""
        return self._walks(self.seeds, self.effort.text_steps)

    @cached_property
    def link_walks(self) -> list[Sparse]:
        """One step and more from the query's own neighbours."""
        return self._walks(self.own(lambda side: side.links.mean), self.effort.link_steps)

    def walk(self, start: Sparse, links: Sparse) -> Sparse:
        return top_product(start, links, self.effort.walk_width, self.effort.walk_work)

    def _walks(self, start: Sparse, steps: int) -> list[Sparse]:
        walks = [start]
        for _ in range(steps):
            walks.append(self.walk(walks[-1], self.index.links.step))
        return walks[1:]
