"""Who cites what, the most cited works, and how a paper is labelled.

A work is anything that can be cited: a document of the collection, or a reference outside it.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.corpus.references import CitedWork, References
from linktopics.corpus.table import DocumentTable, Value, as_text
from linktopics.describing.summaries import Record, check_lengths, chosen
from linktopics.model.fitted import FittedModel
from linktopics.reading.citations.work import database_of

_OF_A_WORK = ("doi", "authors", "year", "source")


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
        """The description of the work in column `number`."""
        if self.references is None:
            return _as_work(self.documents, number)
        if number >= len(self.documents):
            return self.references.works[number - len(self.documents)]
        work = _as_work(self.documents, number)
        for column in np.flatnonzero(self.references.documents == number).tolist():
            record = self.references.works[column]
            work = work._replace(volume=record.volume, page=record.page)
        return work

    def described(self) -> Iterator[tuple[int, CitedWork]]:
        """Each description with its work's number. A document that is also a reference has two."""
        n = len(self.documents)
        yield from ((row, _as_work(self.documents, row)) for row in range(n))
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


def cited_records(
    fitted: FittedModel, n: int = 20, n_per_community: int = 3, only: Iterable[int] | None = None
) -> Record:
    """The `n` most cited works of the collection, and those of each community, or of `only`."""
    check_lengths(n=n, n_per_community=n_per_community)
    citations = Citations.of(fitted)
    names, size = fitted.names.communities, len(fitted.ids)
    members = sparse.csr_array((np.ones(size, np.int32), (fitted.fit.labels, np.arange(size))))
    members.resize(max(len(names), members.shape[0]), size)
    by_community = members @ citations.matrix

    def of_community(number: int) -> Record:
        counts = by_community[[number]]
        ranked = _most_cited(citations, counts.indices, counts.data, n_per_community)
        works = [{**citations.record(work), "cited_by_community": count} for work, count in ranked]
        return {"community": number, "name": names[number], "works": works}

    cited = np.flatnonzero(citations.cited_by)
    ranked = _most_cited(citations, cited, citations.cited_by[cited], n)
    return {
        "works": [citations.record(work) for work, _ in ranked],
        "communities": list(map(of_community, chosen(only, len(names), "community"))),
    }


def _most_cited(
    citations: Citations, works: IntArray, counts: IntArray, n: int
) -> list[tuple[int, int]]:
    """Works and counts. A tie goes to the work that is cited less overall, as the more specific."""
    order = np.lexsort((works, citations.cited_by[works], -counts))[:n]
    return list(zip(works[order].tolist(), counts[order].tolist(), strict=True))


def years_of(documents: DocumentTable) -> FloatArray:
    """Each document's year, or NaN where it is unknown."""
    return np.array(documents.metadata.get("year", [None] * len(documents)), float)


def label(work: CitedWork) -> str:
    """A work as "Author (year). Title". Its source, or else an id, stands in for a missing title.

    >>> label(CitedWork(author="Roe, AB", year=2001, source="NATURE", volume="4", page="7"))
    'Roe (2001). NATURE, 4, 7'
    """
    place = ", ".join(filter(None, (work.source, work.volume, work.page)))
    what = work.title or place or work.doi or _as_written(next(iter(work.ids), ""))
    surname = work.author.partition(",")[0]
    if not surname:
        return f"{what} ({work.year})" if work.year else what
    return f"{surname} ({work.year or 'n.d.'}). {what}".rstrip()


def _as_written(id_: str) -> str:
    """Ids are kept in lower case, but OpenAlex and Lens write theirs in capitals."""
    return id_.upper() if database_of(id_) in ("openalex", "lens", "wos", "pubmed") else id_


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
