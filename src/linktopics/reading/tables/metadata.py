"""The columns of a table that hold no id, title, text or links, as typed metadata.

Columns with a known meaning (year, authors, DOI and so on) get their standard name and form. Any
other keeps its heading, and gets one type from all its cells.
"""

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from linktopics.corpus.table import KNOWN_NAMES, Metadata, Value
from linktopics.corpus.values import MISSING, normalised, years_of
from linktopics.files import cells as names
from linktopics.files.cells import BadCell, Table, as_count, as_list, as_text, as_title
from linktopics.files.findings import Findings, quoted

# A model holds no text, so a column of longer cells, on average, is not carried.
_LONGEST_MEAN_CELL = 1000
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_FRACTION = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]\d\d)?")
_BARE_YEAR = re.compile(r"-?\d{1,4}(?:\.0+)?")
_MAY_BE_GROUPED = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})?")


class MetadataCollector:
    """Collects the rows of one table after another: `start`, `add` each row, then `finish`."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._size, self._english = findings, 0, True
        self._cells: dict[str, list[Any]] = {}
        self._growing: list[tuple[list[Any], int]] = []

    def start(self, table: Table, free: Collection[int], id_: int | None) -> None:
        """Choose a table's columns among `free`, those with no other role.

        The id column `id_` is used too if it holds something known, such as DOIs.
        """
        others = [column for column in free if table.keys[column] not in names.ROW_NAMES]
        for column in [column for column in others if _is_long(table, column)]:
            heading = quoted(table.columns[column])
            self._findings.note(f"The column {heading} is too long for metadata, and is not used.")
            others.remove(column)
        chosen: dict[str, int] = {}
        self._english &= table.english
        for name, usual in names.METADATA.items():
            found = (
                c for key in usual for c in (*others, id_) if c is not None and table.keys[c] == key
            )
            if (known := next(found, None)) is not None:
                chosen[name] = known
        renamed = {c for c in chosen.values() if table.keys[c] not in names.DATE}
        for column in others:
            if column not in renamed:
                chosen[_unused(as_title(table.columns[column]), chosen)] = column
        self._growing = [(self._padded(name), column) for name, column in chosen.items()]

    def _padded(self, name: str) -> list[Any]:
        """The cells under a name, with None for the rows of tables that lack it."""
        cells = self._cells.setdefault(name, [])
        cells += [None] * (self._size - len(cells))
        return cells

    def add(self, cells: Sequence[Any]) -> None:
        for own, column in self._growing:
            own.append(cells[column])
        self._size += 1

    def finish(self) -> Metadata:
        """The typed columns, without those that are wholly empty."""
        metadata: Metadata = {}
        for name in self._cells:
            if name in KNOWN_NAMES:
                metadata |= self._known(name, self._padded(name))
            else:
                metadata[name] = _typed(name, self._padded(name), self._english)
        return {name: own for name, own in metadata.items() if own.count(None) < len(own)}

    def _known(self, name: str, cells: list[Any]) -> Metadata:
        """A column with a known name. If some cells do not fit it, it is also kept as written."""
        convert = _CONVERTERS.get(name, lambda cell: as_title(cell) or None)
        if name == "year":
            values = _years(cells)
        else:
            values = [None if _is_missing(cell) else convert(cell) for cell in cells]
        lost = [c for c, v in zip(cells, values, strict=True) if v is None and not _is_missing(c)]
        if not lost:
            return {name: values}
        self._findings.note(
            f"Cells that give no {name}: {len(lost):,} (such as {quoted(as_text(lost[0]))}). The "
            f'column is kept whole as "{name} as written".'
        )
        return {name: values, f"{name} as written": _typed(name, cells, self._english)}


def _is_long(table: Table, column: int) -> bool:
    lengths = [len(text) for cells in table.sample if (text := as_text(cells[column]))]
    return sum(lengths) > _LONGEST_MEAN_CELL * len(lengths)


def _unused(heading: str, taken: Collection[str]) -> str:
    name, copy = heading, 1
    while name in taken or name in KNOWN_NAMES:
        name = f"{heading} ({(copy := copy + 1)})"
    return name


def _is_missing(cell: Any) -> bool:
    text = as_text(cell)
    return text.casefold() in MISSING or (text[0] == "[" and as_list(cell) == [])


def _typed(name: str, cells: list[Any], english: bool) -> list[Value]:
    """One type for the whole column. Cells such as `007` and `1.10.2` keep it as text."""
    texts = [as_text(cell) for cell in cells]
    filled = {text for text in set(texts) if text.casefold() not in MISSING}
    column: list[Value]
    has_lists = any(issubclass(type_, list | tuple) for type_ in set(map(type, cells)))
    if has_lists or not _are_plain(filled, cells):
        distinct = {text: text or None for text in texts}  # One string for all that share it.
        column = [distinct[text] for text in texts]
        if has_lists or any(text[0] == "[" for text in filled):
            pairs = zip(cells, column, strict=True)
            column = [text if as_list(cell) is None else _items(cell, "$^") for cell, text in pairs]
    else:
        convert = int if all(map(_WHOLE.fullmatch, filled)) else float
        column = [convert(text) if text in filled else None for text in texts]
    return normalised(name, column, english=english)


def _are_plain(texts: set[str], cells: list[Any]) -> bool:
    """Whether these are numbers as programs write them, with no doubt about a point."""
    if not texts or not all(_FRACTION.fullmatch(t) and math.isfinite(float(t)) for t in texts):
        return False
    may_be_grouped = all(map(_MAY_BE_GROUPED.fullmatch, texts)) and any("." in t for t in texts)
    return not may_be_grouped or any(isinstance(cell, float) for cell in cells)


def _items(cell: Any, separators: str) -> list[str] | None:
    """A list's items, or a text's parts between matches of the pattern `separators`."""
    items = as_list(cell)
    if items is None:
        items = re.split(separators, as_text(cell))
    named = [item.get("name", item) if isinstance(item, dict) else item for item in items]
    return list(filter(None, map(as_title, named))) or None


def _years(cells: list[Any]) -> list[Value]:
    texts = [as_text(cell) for cell in cells]
    distinct = list(dict.fromkeys(texts))
    years = {
        text: int(float(text)) if _BARE_YEAR.fullmatch(text) else year
        for text, year in zip(distinct, years_of([*distinct]), strict=True)
    }
    return [years[text] for text in texts]


def _count(cell: Any) -> int | None:
    try:
        return as_count(cell)
    except BadCell:
        return None


def _authors(cell: Any) -> list[str] | None:
    """Split a cell of authors. A comma separates `Jo Smith, Al Doe`, but not `Smith, Jo`."""
    text = as_text(cell)
    if ";" in text:
        return _items(cell, r"[;|\n]")
    parts = [re.findall(r"\w{2,}|\w\.", part) for part in text.split(",")]
    whole_names = all(len(part) > 1 and max(map(len, part)) > 2 for part in parts)
    return _items(cell, r"[|\n]| and | & " + "|," * whole_names)


def _terms(cell: Any) -> list[str] | None:
    return _items(cell, r"[;|\n]" if re.search("[;|]", as_text(cell)) else r"[,\n]")


def _doi(cell: Any) -> str | None:
    return re.sub(r"^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)", "", as_title(cell).lower()) or None


_CONVERTERS: dict[str, Callable[[Any], Value]] = {
    "cited_by": _count,
    "authors": _authors,
    "keywords": _terms,
    "tags": _terms,
    "doi": _doi,
}
