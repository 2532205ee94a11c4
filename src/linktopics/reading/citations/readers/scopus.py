"""Scopus CSV exports, in the layouts from before and after 2023."""

from collections.abc import Iterator

from linktopics.reading.citations.reference_lists import split_full
from linktopics.reading.citations.work import Style, Work, first_doi, first_surname, first_year
from linktopics.reading.tables.table import Table

_HEADINGS = {
    "title": ("Title", "Titles", "Document Title"),
    "abstract": ("Abstract",),
    "keywords": ("Author Keywords",),
    "eid": ("EID",),
    "doi": ("DOI",),
    "link": ("Link",),
    "authors": ("Authors",),
    "year": ("Year",),
    "volume": ("Volume",),
    "page": ("Page start",),
    "number": ("Art. No.",),
    "references": ("References",),
}


def recognises_table(table: Table) -> bool:
    keys = set(table.keys)
    signs = keys & {"eid", "authors", "sourcetitle", "authorsid", "citedby", "pagestart"}
    return len(signs) > 1 and "id" not in keys and not keys.isdisjoint({"eid", "sourcetitle"})


def table_works(table: Table) -> Iterator[Work]:
    for fields in table.fields(_HEADINGS):
        title = fields["title"]
        # References give a title in one language, without the translation that Scopus appends.
        original = title.split("; [")[0].split(" [")[0] if title.endswith("]") else title
        work = Work(
            title=original if len(original) > len(title) / 3 else title,
            abstract=fields["abstract"],
            keywords=fields["keywords"],
            accession=fields["eid"],
            doi=first_doi(fields["doi"]),
            url=fields["link"],
            author=first_surname(fields["authors"]),
            year=first_year(fields["year"]),
            volume=fields["volume"],
            page=fields["page"] or fields["number"],
        )
        work.cites(Style.FULL, split_full(fields["references"]))
        yield work
