"""A paper as people name it: "Author (year). Title"."""

from collections.abc import Mapping
from typing import Any

from linktopics.corpus.references import CitedWork
from linktopics.corpus.table import DocumentTable, Value, as_text
from linktopics.reading.citations.work import database_of

_OF_A_WORK = ("doi", "authors", "year", "source")


def label(work: CitedWork) -> str:
    """The work's label. Without a title it has its source, volume and page, or else an id.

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


def as_work(documents: DocumentTable, row: int) -> CitedWork:
    return _work(documents.titles[row], documents.metadata_at(row))


def _label_or_title(document: Mapping[str, Any]) -> str:
    """A paper is told by its DOI or journal, since a note may have an author and a date too."""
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
