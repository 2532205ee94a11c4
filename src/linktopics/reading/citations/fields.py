"""From a record's fields, under the names that every reader gives them, to a `Work`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from linktopics.corpus.table import Value
from linktopics.reading.citations.abstracts import clean_title
from linktopics.reading.citations.authors import first_surname, split_authors, standard_name
from linktopics.reading.citations.work import Work, first_doi, first_page, first_year
from linktopics.reading.tables.cells import as_text, plain_number
from linktopics.reading.tables.table import Table, key

ACCESSION = re.compile(r"WOS:\w+|2-s2\.0-\d+")
_TIMES_CITED = re.compile(r"[Cc]ited [Bb]y ?:? ?(\d+)|Times Cited[\w ]*: *(\d+)")
_COUNT = re.compile(r"\d{1,9}")
_PMID = re.compile(r"(?:.*/)?(\d{1,9})/?")


def work_from(fields: Mapping[str, Any]) -> Work:
    """A field under any name that is not taken here becomes metadata of that name.

    `keywords` are the authors' own, and are text. `subjects` only stand in for them as metadata.
    """
    rest = dict(fields)

    def take(name: str) -> str:
        return plain_number(as_text(rest.pop(name, "")))

    authors = split_authors(rest.pop("authors", ""))
    keywords, subjects, cited_by = take("keywords"), take("subjects"), take("cited_by")
    pmid = _PMID.fullmatch(take("pmid"))
    work = Work(
        title=take("title"),
        abstract=take("abstract"),
        keywords=keywords,
        accession=take("accession").replace("ISI:", "WOS:").replace("2-S2.0", "2-s2.0"),
        key=take("key"),
        doi=first_doi(take("doi")),
        pmid=f"pmid:{pmid[1]}" if pmid else "",
        url=take("url"),
        author=first_surname(authors[0]) if authors else "",
        year=first_year(take("year")),
        abbreviation=take("abbreviation"),
        volume=take("volume"),
        page=first_page(take("page")),
    )
    metadata: dict[str, Value] = {
        "authors": list(filter(None, map(standard_name, authors))),
        "keywords": _keywords(keywords or subjects),
        "cited_by": int(cited_by) if _COUNT.fullmatch(cited_by) else None,
        **{name: clean_title(take(name)) for name in list(rest)},
    }
    work.metadata = {name: value for name, value in metadata.items() if value or value == 0}
    return work


def _keywords(field: str) -> list[str]:
    """A star marks a main subject."""
    parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", field) else ", ", field)
    keywords = (clean_title(part).strip("*") for part in parts)
    return list(dict.fromkeys(word for word in keywords if word.lower() not in ("", "n/a")))


def times_cited(note: str) -> str:
    """RIS and BibTeX have no field for it, so databases write it in a note."""
    return (match[1] or match[2]) if (match := _TIMES_CITED.search(note)) else ""


def table_fields(
    table: Table, headings: Mapping[str, Sequence[str]]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's fields, from the first of their headings that has a value.

    A heading with dots is a column, or else a path into the nested values of one.
    """

    def places(heading: str) -> Iterator[tuple[int, list[str]]]:
        top, *path = heading.split(".")
        if (column := table.find([key(heading)])) is not None:
            yield column, []
        elif path and (column := table.find([key(top)])) is not None:
            yield column, path

    found = {name: [p for h in usual for p in places(h)] for name, usual in headings.items()}
    for row, cells in table.rows():
        values = ((at_path(cells[c], path) for c, path in each) for each in found.values())
        yield row, dict(zip(found, map(first_filled, values), strict=True))


def first_filled(values: Iterable[Any]) -> Any:
    """R writes NA for an empty cell."""
    return next((v for v in values if v == v and v not in (None, "", "NA", [])), None)


def at_path(value: Any, path: list[str]) -> Any:
    """What lies under these keys of nested JSON, in each item of any list on the way."""
    if not path:
        return value
    if isinstance(value, list):
        return [at_path(item, path) for item in value if isinstance(item, dict)]
    return at_path(value.get(path[0]), path[1:]) if isinstance(value, dict) else None
