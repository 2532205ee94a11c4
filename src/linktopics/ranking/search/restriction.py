"""Which targets a search may offer."""

from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.index.products import entries_at


class Restriction(NamedTuple):
    """Each array has a row for every document, the new ones too."""

    offered: BoolArray | None = None
    order: FloatArray | None = None
    """No target comes later than its query in this. NaN is before and after nothing."""
    pairs: Sparse | None = None
    """Query × target: those not to offer."""
    linked: bool = False
    """Offer those that the query is linked with as well."""
    n_candidates: int | None = None
    """The most targets of a query that a ranker scores, where it gathers candidates."""

    def allows(self, queries: Queries, targets: IntArray, direction: str) -> BoolArray:
        if self.linked:
            allowed = targets != queries.rows[:, None]
        else:
            allowed = ~queries.is_ruled_out(targets, direction)
        if self.offered is not None:
            allowed &= self.offered[targets]
        if self.order is not None:
            allowed &= ~(self.order[targets] > self.order[queries.rows, None])
        if self.pairs is not None:
            allowed &= entries_at(self.pairs[queries.rows], targets) == 0
        return allowed

    def targets(self, size: int) -> IntArray:
        return np.arange(size) if self.offered is None else np.flatnonzero(self.offered)


UNRESTRICTED = Restriction()
