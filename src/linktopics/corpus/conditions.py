"""Choosing documents by their metadata. A condition is parsed, never evaluated.

The report's filter, in metadata.js, follows the same rules, on the columns and types found here.
"""

import fnmatch
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from linktopics.base.arrays import BoolArray
from linktopics.base.errors import LinkTopicsError, is_collection
from linktopics.corpus.phrases import key_of
from linktopics.corpus.table import DocumentTable, Metadata, Value
from linktopics.corpus.values import BOOLEANS, Cell, ColumnType, Reading, distinct_cells
from linktopics.corpus.word_forms import unaccented

# A name may hold < or >, so a sign with = is looked for first.
_CONDITIONS = [
    re.compile(rf"\s*([^=]+?)\s*({sign})\s*([^\s=].*?)\s*", re.DOTALL)
    for sign in ("[!<>]?=", "[<>]")
]
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ORDERED = ("number", "percentage", "date", "time")
_NUMBER = r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_TIME = r"\d\d?:[0-5]\d(?::[0-5]\d)?"
_DATE = rf"\d{{4}}(?:-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12]\d|3[01])(?:[ t](?=\d\d){_TIME})?)?)?"
SYNTAX = {
    "number": {"pattern": _NUMBER, "noun": "a number", "example": "1200 or 0.5"},
    "percentage": {"pattern": f"{_NUMBER} ?%", "noun": "a percentage", "example": "12.5%"},
    "date": {"pattern": _DATE, "noun": "a date", "example": "2024, 2024-01 or 2024-01-31"},
    "time": {"pattern": _TIME, "noun": "a time", "example": "16:30"},
    "boolean": {"pattern": "|".join(BOOLEANS), "noun": "yes or no", "example": "yes or no"},
}
"""How a condition writes a value of each kind: in one way, so that it is never ambiguous."""
ENDS = {"date": ("0000-01-01 00:00:00", "9999-12-31 23:59:59"), "time": ("00:00:00", "23:59:59")}
"""What completes a date or a time to its first and its last second."""
_ACRONYM = re.compile(r" \([A-Z][A-Z0-9-]+s?\)$")

_LazyColumns = dict[str, Callable[[], list[Any]]]


def matching(
    documents: DocumentTable, conditions: str | Iterable[str], standing: Metadata | None = None
) -> BoolArray:
    """The documents that meet every condition. `standing` is as in `derived_columns`.

    One value of a list is enough, and an unknown value meets only `!=`.
    """
    columns: _LazyColumns = {"id": documents.ids.copy, "title": documents.titles.copy}
    columns |= {name: column.copy for name, column in documents.metadata.items()}
    for name, make in derived_columns(documents, standing or {}).items():
        columns[free_name(name, documents.metadata)] = make
    met = np.ones(len(documents), bool)
    for condition in conditions if is_collection(conditions) else [conditions]:
        given, sign, wanted = _parts(condition)
        name, column = _column(columns, given)
        try:
            chosen = _cells_meeting(ColumnType.of(name, column), column, sign, wanted)
        except LinkTopicsError as error:
            raise LinkTopicsError(f'"{condition}" cannot be applied: {error}') from None
        lists = (value if isinstance(value, list) else [value] for value in column)
        met &= np.array([not chosen.isdisjoint(own) for own in lists], bool) != (sign == "!=")
    return met


def derived_columns(documents: DocumentTable, standing: Metadata) -> _LazyColumns:
    """The columns that a condition may name besides the metadata, each made when it is called.

    `standing` has those of a fit. Any documents after the fitted ones have no value there.
    """
    metadata, columns = documents.metadata, _LazyColumns()
    if "folder" in metadata:
        columns["under"] = lambda: list(map(_folders_above, metadata["folder"]))
    if written := [metadata[name] for name in ("keywords", "tags") if name in metadata]:
        columns["keyword"] = partial(_keywords, written)
    for name, column in standing.items():
        columns[name] = partial(operator.add, column, [None] * (len(documents) - len(column)))
    return columns


def free_name(name: str, metadata: Metadata) -> str:
    """A derived column's name, with an underscore added while the metadata has that name."""
    return free_name(f"{name}_", metadata) if name in metadata else name


def keyword_key(keyword: str) -> str:
    """One key for the spellings of a keyword, such as "Thin films" and "thin-film (TF)"."""
    return key_of(_ACRONYM.sub("", keyword))


def _folders_above(folder: Value) -> list[str]:
    """A note in a/b is under both a and a/b."""
    return list(accumulate(str(folder).split("/"), "{}/{}".format)) if folder else []


def _keywords(columns: list[list[Any]]) -> list[list[str]]:
    """Each document's values of all these columns, each in its commonest spelling."""
    written = [[*chain(*filter(None, cells))] for cells in zip(*columns, strict=True)]
    commonest: dict[str, str] = {}
    spellings = {
        text: commonest.setdefault(keyword_key(text), text)
        for text, _ in Counter(chain.from_iterable(written)).most_common()
    }
    return [list(dict.fromkeys(spellings[text] for text in own)) for own in written]


def _parts(condition: Any) -> tuple[str, ...]:
    for pattern in _CONDITIONS if isinstance(condition, str) else ():
        if found := pattern.fullmatch(condition):
            return found.groups()
    raise LinkTopicsError(
        f"{condition!r} is not a condition. Write name=value, or use !=, <, <=, > or >=."
    )


def _column(columns: _LazyColumns, name: str) -> tuple[str, list[Any]]:
    alike = (own for own in columns if _folded(own) == _folded(name))
    if (found := name if name in columns else next(alike, None)) is None:
        raise LinkTopicsError(f'no document has a "{name}". Use one of: {", ".join(columns)}.')
    return found, columns[found]()


def _cells_meeting(type_: ColumnType, column: list[Value], sign: str, wanted: str) -> set[Cell]:
    """The distinct cells that meet a condition; for `!=`, those that are equal.

    Text is compared without letter case or accents.
    """
    text, cells = _folded(wanted), distinct_cells(column)
    target = _target(type_.kind, text)
    if sign not in _OPERATORS:
        glob = re.compile(fnmatch.translate(text.replace("[", "[[]")))
        chosen = {cell for cell in cells if glob.match(_folded(str(cell)))}
        if target is not None:
            return chosen | _compared(type_, operator.eq, target)
        if chosen or type_.kind == "text" or type_.misfit is not None or re.search("[*?]", text):
            return chosen
    elif type_.kind == "text":
        if kind := next((kind for kind in _ORDERED if _target(kind, text) is not None), None):
            _refuse_misfit(kind, type_.misfit)
        return {cell for cell in cells if _OPERATORS[sign](_folded(str(cell)), text)}
    elif target is not None:
        _refuse_misfit(type_.kind, type_.misfit)
        return _compared(type_, _OPERATORS[sign], target)
    raise LinkTopicsError(
        '"{wanted}" is not {noun}, as the values are. Write it as {example}. For a range, give two '
        "conditions, with >= and <=.".format(wanted=wanted, **SYNTAX[type_.kind])
    )


def _target(kind: str, text: str) -> Reading:
    """A condition's value, or None if it is not written as one of this kind."""
    if kind == "text" or not re.fullmatch(SYNTAX[kind]["pattern"], text, re.ASCII):
        return None
    if kind == "date":
        return text.replace("t", " ")
    if kind == "time":
        return "0" * (text[1] == ":") + text
    if kind == "boolean":
        return BOOLEANS[text]
    digits = re.sub("[,% ]", "", text)
    return int(digits) if digits.isdecimal() and len(digits) < 40 else float(digits)


def _compared(type_: ColumnType, holds: Callable[[Any, Any], bool], target: Reading) -> set[Cell]:
    """The cells for which `holds(reading, target)` under every reading.

    A date is compared as precisely as `target` is written, so `date<=2023` includes December.
    """
    chosen, ends = set(), ENDS.get(type_.kind)
    for cell, readings in type_.readings.items():
        values = readings
        if ends:
            values = tuple((r + end[len(r) :])[: len(target)] for r in readings for end in ends)
        answers = {holds(value, target) for value in values}
        if len(answers) > 1 and len(readings) > 1:
            raise LinkTopicsError(
                f'the cell "{cell}" may mean {" or ".join(map(str, readings))}, and no other cell '
                f"settles it. Write such cells as {SYNTAX[type_.kind]['example']}, and read them "
                "again."
            )
        if len(answers) > 1 and holds is not operator.eq:
            raise LinkTopicsError(
                f'the cell "{cell}" is less precise than that, and may lie on either side. Give '
                "a less precise value."
            )
        if all(answers):
            chosen.add(cell)
    return chosen


def _refuse_misfit(kind: str, cell: Cell | None) -> None:
    if cell is not None:
        raise LinkTopicsError(
            f'the cell "{cell!s:.60}" is not {SYNTAX[kind]["noun"]}. Correct or empty such cells, '
            "or compare with = or !=."
        )


def _folded(text: str) -> str:
    return unaccented(text).strip()
