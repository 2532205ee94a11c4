"""Each document's nearest documents, linked or not."""

from collections.abc import Iterable

from linktopics.base.arrays import IntArray
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggester import Related, Suggester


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
    return Suggester(fitted, where=where, n_jobs=n_jobs).related(rows, n, linked=linked)
