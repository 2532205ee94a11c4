"""A paper as people name it: "Author (year). Title"."""

from linktopics.corpus.references import CitedWork
from linktopics.corpus.table import DocumentTable, as_text
from linktopics.reading.citations.work import database_of


def label(work: CitedWork) -> str:
    """Its place stands in for a title that the references do not give, and failing that an id.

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


def as_work(documents: DocumentTable, row: int) -> CitedWork:
    known = documents.metadata_at(row)
    authors, year, doi = known.get("authors"), known.get("year"), as_text(known.get("doi"))
    return CitedWork(
        (doi,) if doi else (),
        authors[0] if isinstance(authors, list) and authors else "",
        year if isinstance(year, int) else None,
        documents.titles[row],
        as_text(known.get("source")),
    )
