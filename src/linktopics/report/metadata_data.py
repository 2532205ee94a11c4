"""The documents' metadata, as a report holds it."""

from typing import Any

from linktopics.corpus.table import KNOWN_NAMES, Metadata, Value, as_text
from linktopics.report.shown_text import shown_value

MOST_CHARACTERS = 12_000_000
_CHARACTERS_OF_A_CODE = 5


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
        {"name": name, "values": values, "cells": cells}
        for name, (values, cells) in columns.items()
    ]


def _coded(column: list[Value]) -> tuple[list[str], list[tuple[int, ...]]]:
    """The distinct values as text, and for each document the places of its own among them."""
    places: dict[str, int] = {}

    def cell(value: Value) -> tuple[int, ...]:
        texts = value if isinstance(value, list) else [as_text(value)]
        return tuple(places.setdefault(text, len(places)) for text in texts if text)

    cells = [() if value is None else cell(value) for value in column]
    return list(map(shown_value, places)), cells


def _size(values: list[str], cells: list[tuple[int, ...]]) -> int:
    return sum(map(len, values)) + _CHARACTERS_OF_A_CODE * sum(map(len, cells)) + 3 * len(cells)
