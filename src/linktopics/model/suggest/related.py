"""Each document's nearest documents, linked or not."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.eligibility import stubs
from linktopics.model.suggest.suggester import Suggester
from linktopics.ranking.search.relatedness import RELATEDNESS
from linktopics.ranking.search.restriction import Restriction
from linktopics.ranking.search.searcher import Searcher


class Related(NamedTuple):
    """A document, `target`, that a reader of `source` may want as well."""

    source: str
    target: str
    score: float
    """From 0 for nothing in common to 1 for the same words and links."""
    reasons: list[str]
    linked: bool
    """One links to the other already."""


class _RelatedSearch(Suggester):
    def __init__(
        self,
        fitted: FittedModel,
        where: str | Iterable[str] | None,
        linked: bool,
        n_jobs: int | None,
    ):
        self._linked = linked
        super().__init__(fitted, direction="both", scorer="text", where=where, n_jobs=n_jobs)
        self.searcher, self.years = Searcher(fitted.index, RELATEDNESS), None

    def _restriction(self, direction: str) -> Restriction:
        offered = ~stubs(self.fitted) & (True if self.offered is None else self.offered)
        return Restriction(offered, linked=self._linked)


def related_to(
    fitted: FittedModel,
    rows: IntArray | None,
    n: int,
    *,
    where: str | Iterable[str] | None = None,
    linked: bool = True,
    n_jobs: int | None = 1,
) -> dict[str, list[Related]]:
    """For the id of each of `rows`, or of every document, up to `n` others, the nearest first."""
    rows = np.arange(len(fitted.ids)) if rows is None else rows
    links, lists = fitted.index.links.both, {}
    for row, own in zip(
        rows, _RelatedSearch(fitted, where, linked, n_jobs).best(rows, n), strict=True
    ):
        linked = {fitted.ids[d] for d in links.indices[links.indptr[row] : links.indptr[row + 1]]}
        lists[fitted.ids[row]] = [
            Related(source, target, min(score, 1.0), list(map(str, reasons)), target in linked)
            for source, target, score, reasons in own
        ]
    return lists
