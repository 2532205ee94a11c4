"""The documents' metadata, as a report holds it."""

from typing import Any

from linktopics.corpus.conditions import ENDS, SYNTAX
from linktopics.corpus.table import KNOWN_NAMES, DocumentTable, Metadata, Value, as_text
from linktopics.corpus.values import BOOLEANS, ColumnType
from linktopics.report.shown_text import shown_value

MOST_CHARACTERS = 12_000_000
_CHARACTERS_OF_A_CODE = 5
_LONGEST_SHOWN = 300  # `shown_value` cuts the rest.


def metadata_data(metadata: Metadata, rows: list[int]) -> list[dict[str, Any]]:
    """Columns over `rows`. Past the limit the longest go, and those of a known name go last."""
    columns = {name: _coded([values[row] for row in rows]) for name, values in metadata.items()}
    sizes = {name: _size(*column) for name, column in columns.items()}
    total = 0
    for name in sorted(sizes, key=lambda name: (name not in KNOWN_NAMES, sizes[name])):
        if total + sizes[name] <= MOST_CHARACTERS:
            total += sizes[name]
        else:
            del columns[name]
    return [
        {
            "name": name,
            "values": list(map(shown_value, values)),
            "cells": cells,
            **_type(name, metadata[name], values),
        }
        for name, (values, cells) in columns.items()
    ]


def condition_data(documents: DocumentTable, rows: list[int]) -> dict[str, Any]:
    """What the page's filter needs to apply a condition as `corpus.conditions` does."""
    own: dict[str, list[Any]] = {"id": documents.ids, "title": documents.titles}
    types = {name: _type(name, texts, [texts[row] for row in rows]) for name, texts in own.items()}
    return {"syntax": SYNTAX, "ends": ENDS, "booleans": BOOLEANS, **types}


def _type(name: str, column: list[Value], values: list[str]) -> dict[str, Any]:
    """The whole column's type. `readings` has the places of the values that are not their own."""
    found = ColumnType.of(name, column)
    misfit = None if found.misfit is None else shown_value(str(found.misfit))
    by_text = {str(cell): own for cell, own in found.readings.items()}
    readings = {
        str(place): own
        for place, text in enumerate(values if by_text else ())
        if [*map(str, own := by_text.get(text, ()))] != [text] or found.kind == "boolean"
    }
    return {"kind": found.kind, "misfit": misfit, "readings": readings}


def _coded(column: list[Value]) -> tuple[list[str], list[tuple[int, ...]]]:
    """The distinct values as text, and for each document the places of its own among them."""
    places: dict[str, int] = {}

    def cell(value: Value) -> tuple[int, ...]:
        texts = value if isinstance(value, list) else [as_text(value)]
        return tuple(places.setdefault(text, len(places)) for text in texts if text)

    cells = [() if value is None else cell(value) for value in column]
    return list(places), cells


def _size(values: list[str], cells: list[tuple[int, ...]]) -> int:
    shown = sum(min(len(value), _LONGEST_SHOWN) for value in values)
    return shown + _CHARACTERS_OF_A_CODE * sum(map(len, cells)) + 3 * len(cells)
