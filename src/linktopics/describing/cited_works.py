"""Who cites what, the most cited works, and how a paper is labelled.

A work is anything that can be cited: a document of the collection, or a reference outside it.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.corpus.references import CitedWork, CitedWorks, References, regrouped
from linktopics.corpus.table import DocumentTable, Value, as_text
from linktopics.describing.summaries import Record, check_lengths, chosen
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import placed_documents
from linktopics.reading.citations.editions import Editions, label

_OF_A_WORK = ("doi", "authors", "year", "source")
_COLUMNS = (
    *("label", "cited_by", "id", "cites"),
    *("author", "year", "title", "source", "volume", "page", "doi"),
)


class Citations:
    """The citation matrix, of shape (documents, works).

    The first works are the documents, whose citations are the links, since a user may have edited
    those. Then come all the works of `references`. One column has the citers of all the editions of
    a work, and the others have none.

    Attributes
    ----------
    leaders : (works,) the column that has each one's citers, or -1 if it names no work.
    """

    def __init__(
        self, documents: DocumentTable, links: Sparse, references: References | None
    ) -> None:
        self.documents, self.references = documents, references
        n, outside = len(documents), [references.outside] if references else []
        apart = sparse.hstack([links.astype(bool), *outside], format="csr", dtype=np.int32)
        self._apart, self.leaders = apart, np.arange(apart.shape[1])
        self._editions = references and Editions(references)
        self._columns = np.full(n, -1)  # each document's column in `references`
        if references and self._editions:
            rows, leaders = references.documents, self._editions.leaders
            self._numbers = np.where(rows < 0, n + np.arange(len(rows)), rows)
            self.leaders[n:] = np.where(leaders < 0, -1, self._numbers[leaders])
            self._columns[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        matrix = regrouped(apart, self.leaders, apart.shape[1])
        # A paper that cites its own preprint does not cite itself.
        self.matrix = sparse.csr_array(
            matrix - matrix.multiply(sparse.eye_array(*matrix.shape, dtype=np.int32))
        )
        self.cited_by = np.bincount(self.matrix.indices, minlength=self.matrix.shape[1])

    @classmethod
    def of(cls, fitted: FittedModel) -> Self:
        return cls(fitted.documents, fitted.fit.links, fitted.references)

    @cached_property
    def years(self) -> FloatArray:
        """NaN where a work's year is unknown."""
        texts = self.references.works.field("year") if self.references else ()
        outside = [int(text[:4]) if text.isdecimal() else np.nan for text in texts]
        return np.concatenate([years_of(self.documents), outside])

    def titles(self) -> list[str]:
        outside = self.references.works.field("title") if self.references else ()
        return [*self.documents.titles, *outside]

    def work(self, number: int) -> CitedWork:
        """The description of the work in column `number`."""
        if self._editions and number >= len(self.documents):
            return self._editions.described(number - len(self.documents))
        work = _as_work(self.documents, number)
        if self.references and self._columns[number] >= 0:
            record = self.references.works[self._columns[number]]
            work = work._replace(volume=record.volume, page=record.page)
        return work

    @property
    def works(self) -> CitedWorks:
        """The description in each column, with the editions apart."""
        own = CitedWorks.of(_as_work(self.documents, row) for row in range(len(self.documents)))
        return own + self.references.works if self.references else own

    def editions(self, number: int) -> list[Record]:
        """The cited editions and translations of a work that has several, the most cited first."""
        n = len(self.documents)
        column = self._columns[number] if number < n else number - n
        found: list[Record] = []
        for work, columns in self._editions.of(column) if self._editions else ():
            starts, rows = self._citers.indptr, self._citers.indices
            citers = {
                row for own in self._numbers[columns] for row in rows[starts[own] : starts[own + 1]]
            }
            if citers := citers - {number}:
                found.append({"label": label(work), "year": work.year, "cited_by": len(citers)})
        found.sort(key=lambda one: (-one["cited_by"], one["year"] or np.inf))
        return found if len(found) > 1 else []

    @cached_property
    def _citers(self) -> Sparse:
        """Of shape (works, documents), with the editions apart."""
        return self._apart.T.tocsr()

    def ranked(self) -> IntArray:
        """The works that are cited, the most cited first."""
        return np.argsort(-self.cited_by, kind="stable")[: np.count_nonzero(self.cited_by)]

    def record(self, number: int) -> dict[str, Any]:
        """A work as `cited` and `draft` give it."""
        inside, work = number < len(self.documents), self.work(number)
        authors = self.documents.metadata_at(number).get("authors") if inside else None
        return {
            "label": label(work),
            "id": self.documents.ids[number] if inside else None,
            "cited_by": int(self.cited_by[number]),
            "cites": int(np.diff(self.matrix.indptr[number : number + 2])[0]) if inside else None,
            "author": work.author or None,
            "year": work.year,
            "title": work.title or None,
            "source": work.source or None,
            "authors": authors,
            "volume": work.volume or None,
            "page": work.page or None,
            "doi": work.doi or None,
            "editions": self.editions(number),
        }


def cited_records(
    fitted: FittedModel, n: int = 20, n_per_community: int = 3, only: Iterable[int] | None = None
) -> Record:
    """The `n` most cited works of the collection, and those of each community, or of `only`."""
    check_lengths(n=n, n_per_community=n_per_community)
    fitted.check_whole("Counting citations")
    citations = Citations.of(fitted)
    names, size = fitted.names.communities, len(fitted.ids)
    members = sparse.csr_array(
        (placed_documents(fitted.fit).astype(np.int32), (fitted.fit.labels, np.arange(size)))
    )
    members.resize(max(len(names), members.shape[0]), size)
    members.eliminate_zeros()
    by_community = members @ citations.matrix

    def of_community(number: int) -> Record:
        counts = by_community[[number]]
        ranked = _most_cited(citations, counts.indices, counts.data, n_per_community)
        works = [{**citations.record(work), "cited_by_community": count} for work, count in ranked]
        return {"community": number, "name": names[number], "works": works}

    return {
        "works": list(map(citations.record, citations.ranked()[:n].tolist())),
        "communities": list(map(of_community, chosen(only, len(names), "community"))),
    }


def cited_table(fitted: FittedModel) -> tuple[tuple[str, ...], Iterator[list[Any]]]:
    """The header, and a row for every cited work, the most cited first."""
    citations = Citations.of(fitted)

    def row(number: int) -> list[Any]:
        work = citations.record(number)
        editions = "; ".join(f"{one['label']} [{one['cited_by']}]" for one in work["editions"])
        return [*(work[name] for name in _COLUMNS), editions or None]

    return (*_COLUMNS, "editions"), map(row, citations.ranked().tolist())


def _most_cited(
    citations: Citations, works: IntArray, counts: IntArray, n: int
) -> list[tuple[int, int]]:
    """Works and counts. A tie goes to the work that is cited less overall, as the more specific."""
    order = np.lexsort((works, citations.cited_by[works], -counts))[:n]
    return list(zip(works[order].tolist(), counts[order].tolist(), strict=True))


def years_of(documents: DocumentTable) -> FloatArray:
    """Each document's year, or NaN where it is unknown."""
    return np.array(documents.metadata.get("year", [None] * len(documents)), float)


def document_label(documents: DocumentTable, row: int) -> str:
    """A paper's label, and any other document's title."""
    return _label_or_title(documents.record(row, _OF_A_WORK))


def heading(document: Mapping[str, Any]) -> str:
    """A document's record on a line, with the id by which to ask about it.

    >>> known = {"authors": ["Roe, AB"], "year": 2001, "source": "Nature"}
    >>> heading({"id": "10.1/a", "title": "Bees", "metadata": known})
    'Roe (2001). Bees  [10.1/a]'
    """
    id_, shown = document["id"], _label_or_title(document)
    if shown == id_:
        return shown
    return f"{id_}  {shown}" if shown == document["title"] else f"{shown}  [{id_}]"


def _as_work(documents: DocumentTable, row: int) -> CitedWork:
    return _work(documents.titles[row], documents.metadata_at(row))


def _label_or_title(document: Mapping[str, Any]) -> str:
    """A paper's label, or another document's title.

    A paper is recognised by its DOI or journal, since a note may have an author and a date too.
    """
    title, known = document["title"], document["metadata"]
    if "doi" in known or known.keys() >= {"authors", "year", "source"}:
        return label(_work("" if title == document["id"] and "doi" in known else title, known))
    return str(title)


def _work(title: str, known: Mapping[str, Value]) -> CitedWork:
    authors, year, doi = known.get("authors"), known.get("year"), as_text(known.get("doi"))
    return CitedWork(
        (doi,) if doi else (),
        authors[0] if isinstance(authors, list) and authors else "",
        year if isinstance(year, int) else None,
        title,
        as_text(known.get("source")),
    )
