"""OpenAlex works: pages of the API, JSON Lines of the snapshot, and the website's CSV."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from linktopics.reading.citations.work import Style, Work, first_doi, first_surname, first_year
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.tables.cells import as_text, literal
from linktopics.reading.tables.containers import json_records
from linktopics.reading.tables.table import Table, key

_SIGN = re.compile(
    r'"(?:abstract_inverted_index|referenced_works)"\s*:|"id"\s*:\s*"https:\\?/\\?/openalex\.org\\?/W'
)
_WORK_ID = re.compile(r"(?<!\w)[Ww]\d+(?!\w)")
_COLUMNS = {
    "workid": "id",
    "displayname": "display_name",
    "abstractinvertedindex": "abstract_inverted_index",
    "referencedworks": "referenced_works",
    "publicationyear": "publication_year",
    "year": "publication_year",
    "authorshipsauthordisplayname": "authors",
    "author": "authors",
}


def recognises(file: InputFile) -> bool:
    return json_records.recognises(file) and bool(_SIGN.search(file.head))


def recognises_table(table: Table) -> bool:
    if not {"referencedworks", "abstractinvertedindex"}.isdisjoint(table.keys):
        return True
    ids = [column for column, name in enumerate(table.keys) if name in ("id", "workid")]
    has_ids = any("openalex.org/W" in as_text(row[c]) for row in table.sample[:1] for c in ids)
    return has_ids and "text" not in table.keys


def works(file: InputFile) -> Iterator[Work]:
    for line, record in json_records.records(file):
        yield _work(record, file, line)


def table_works(table: Table) -> Iterator[Work]:
    names = [_COLUMNS.get(key(name), key(name)) for name in table.columns]
    for row, cells in table.rows():
        yield _work(dict(zip(names, cells, strict=True)), table, row)


def _work(record: Mapping[str, Any], place: InputFile | Table, row: int) -> Work:
    ids = _WORK_ID.findall(as_text(record.get("id")))
    if not ids:
        raise place.error(
            "this record has no OpenAlex work id, such as W2741809807. Export works, with the "
            "field id; for another kind of table, give --format table.",
            row,
        )
    try:
        abstract = as_text(record.get("abstract")) or _abstract(
            record.get("abstract_inverted_index")
        )
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise place.error(
            "its abstract_inverted_index does not map words to positions. Export it again.",
            row,
        ) from None
    work = Work(
        title=as_text(record.get("title")) or as_text(record.get("display_name")),
        abstract=abstract,
        accession=ids[0].upper(),
        doi=first_doi(as_text(record.get("doi"))),
        url=f"https://openalex.org/{ids[0].upper()}",
        author=first_surname(
            as_text(
                _at(record, "authorships", 0, "author", "display_name") or record.get("authors")
            ).split("|")[0]
        ),
        year=first_year(as_text(record.get("publication_year"))),
        volume=as_text(_at(record, "biblio", "volume") or record.get("bibliovolume")),
        page=as_text(_at(record, "biblio", "first_page") or record.get("bibliofirstpage")),
    )
    work.cites(Style.ID, _WORK_ID.findall(as_text(record.get("referenced_works"))))
    return work


def _abstract(index: Any) -> str:
    """The text, from each word's positions in it."""
    if isinstance(index, str):
        index = _parsed(index) if index.strip().startswith("{") else None
    if not index:
        return ""
    pairs = index if isinstance(index, list) else index.get("InvertedIndex", index).items()
    words = {int(position): word for word, positions in pairs for position in positions or ()}
    return as_text(" ".join(words[position] for position in sorted(words)))


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        return literal(cell)  # pandas writes a dictionary as Python does.


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
