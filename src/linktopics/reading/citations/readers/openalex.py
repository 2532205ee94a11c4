"""OpenAlex works: pages of the API, JSON Lines of the snapshot, and the website's CSV."""

import json
import re
from collections.abc import Iterator
from typing import Any

from linktopics.reading.citations.fields import at_path, first_filled, table_fields, work_from
from linktopics.reading.citations.work import Style, Work
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.tables.cells import as_text, literal
from linktopics.reading.tables.containers import json_records
from linktopics.reading.tables.table import Table

_SIGN = re.compile(
    r'"(?:abstract_inverted_index|referenced_works)"\s*:|"id"\s*:\s*"https:\\?/\\?/openalex\.org\\?/W'
)
_WORK_ID = re.compile(r"(?<!\w)[Ww]\d+(?!\w)")
# Each field's places in the JSON, which are also the columns of the CSV, and its short headings.
_PLACES = {
    "accession": ("id", "Work ID"),
    "title": ("title", "display_name"),
    "abstract": ("abstract",),
    "index": ("abstract_inverted_index",),
    "doi": ("doi",),
    "pmid": ("ids.pmid",),
    "authors": ("authorships.author.display_name", "authors", "author"),
    "year": ("publication_year", "year"),
    "source": ("primary_location.source.display_name", "host_venue.display_name", "source"),
    "volume": ("biblio.volume",),
    "page": ("biblio.first_page",),
    "subjects": ("keywords.display_name", "keyword"),
    "cited_by": ("cited_by_count", "Citation count"),
    "type": ("type",),
    "references": ("referenced_works", "cites"),
}


def recognises(file: InputFile) -> bool:
    return json_records.recognises(file) and bool(_SIGN.search(file.head))


def recognises_table(table: Table) -> bool:
    if not {"referencedworks", "abstractinvertedindex"}.isdisjoint(table.keys):
        return True
    ids = [column for column, name in enumerate(table.keys) if name in ("id", "workid")]
    has_ids = any(
        "openalex.org/W" in (cell := as_text(row[c]))
        or (table.keys[c] == "workid" and _WORK_ID.fullmatch(cell))
        for row in table.sample[:1]
        for c in ids
    )
    return has_ids and "text" not in table.keys


def works(file: InputFile) -> Iterator[Work]:
    paths = {name: [place.split(".") for place in places] for name, places in _PLACES.items()}
    for line, record in json_records.records(file):
        fields = {n: first_filled(at_path(record, p) for p in each) for n, each in paths.items()}
        yield _work(fields, file, line)


def table_works(table: Table) -> Iterator[Work]:
    for row, fields in table_fields(table, _PLACES):
        yield _work(fields, table, row)


def _work(fields: dict[str, Any], place: InputFile | Table, row: int) -> Work:
    ids = _WORK_ID.findall(as_text(fields["accession"]))
    if not ids:
        raise place.error(
            "this record has no OpenAlex work id, such as W2741809807. Export works, with the "
            "field id; for another kind of table, give --format table.",
            row,
        )
    index, references, id_ = fields.pop("index"), fields.pop("references"), ids[0].upper()
    try:
        fields["abstract"] = as_text(fields["abstract"]) or _abstract(index)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise place.error(
            "its abstract_inverted_index does not map words to positions. Export it again.",
            row,
        ) from None
    work = work_from(fields | {"accession": id_, "url": f"https://openalex.org/{id_}"})
    work.cites(Style.ID, _WORK_ID.findall(as_text(references)))
    return work


def _abstract(index: Any) -> str:
    """The text, from each word's positions in it."""
    if isinstance(index, str):
        index = _parsed(index) if index.strip().startswith("{") else None
    if not index:
        return ""
    if isinstance(index, dict) and isinstance(index.get("InvertedIndex"), dict):
        index = index["InvertedIndex"]  # As Microsoft Academic wrapped it. It may also be a word.
    pairs = index if isinstance(index, list) else index.items()
    words = {int(position): word for word, positions in pairs for position in positions or ()}
    return as_text(" ".join(words[position] for position in sorted(words)))


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        return literal(cell)  # pandas writes a dictionary as Python does.
