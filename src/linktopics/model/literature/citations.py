"""Who cites what: the documents and the works outside the collection, numbered together."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.corpus.references import CitedWork, References
from linktopics.corpus.table import DocumentTable
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.labels import as_work, label


def years_of(documents: DocumentTable) -> FloatArray:
    """(documents,) NaN where the year is unknown."""
    return np.array(documents.metadata.get("year", [None] * len(documents)), float)


class Citations:
    """The citation matrix, of shape (documents, works).

    The first works are the documents, whose citations are the links, since a user may have edited
    those. Then come all the works of `references`. Any of them that is a document has no citers.
    """

    def __init__(
        self, documents: DocumentTable, links: Sparse, references: References | None
    ) -> None:
        self.documents, self.references = documents, references
        outside = [references.outside] if references else []
        self.matrix = sparse.hstack([links.astype(bool), *outside], format="csr", dtype=np.int32)
        self.cited_by = np.bincount(self.matrix.indices, minlength=self.matrix.shape[1])

    @classmethod
    def of(cls, fitted: FittedModel) -> Self:
        return cls(fitted.documents, fitted.fit.links, fitted.references)

    @cached_property
    def years(self) -> FloatArray:
        """NaN where a work's year is unknown."""
        outside = (work.year for work in (self.references.works if self.references else ()))
        return np.array([*chain(years_of(self.documents), outside)], float)

    def titles(self) -> list[str]:
        outside = (work.title for work in (self.references.works if self.references else ()))
        return [*self.documents.titles, *outside]

    def work(self, number: int) -> CitedWork:
        if self.references is None:
            return as_work(self.documents, number)
        if number >= len(self.documents):
            return self.references.works[number - len(self.documents)]
        work = as_work(self.documents, number)
        for column in np.flatnonzero(self.references.documents == number).tolist():
            record = self.references.works[column]
            work = work._replace(volume=record.volume, page=record.page)
        return work

    def described(self) -> Iterator[tuple[int, CitedWork]]:
        """Every description with its work's number. A record of an export has two."""
        n = len(self.documents)
        yield from ((row, as_work(self.documents, row)) for row in range(n))
        if self.references:
            rows = self.references.documents
            numbers = np.where(rows < 0, n + np.arange(len(rows)), rows)
            yield from zip(numbers.tolist(), self.references.works, strict=True)

    def record(self, number: int) -> dict[str, Any]:
        """A work as `cited` and `draft` give it."""
        inside, work = number < len(self.documents), self.work(number)
        authors = self.documents.metadata_at(number).get("authors") if inside else None
        return {
            "label": label(work),
            "id": self.documents.ids[number] if inside else None,
            "cited_by": int(self.cited_by[number]),
            "cites": self.matrix[[number]].nnz if inside else None,
            "author": work.author or None,
            "year": work.year,
            "title": work.title or None,
            "source": work.source or None,
            "authors": authors,
            "volume": work.volume or None,
            "page": work.page or None,
            "doi": work.doi or None,
        }
