"""The type of a column of metadata, and what each of its cells means.

A cell such as 01/02/2024 or 1.200 has a reading under each of several conventions. The column keeps
the conventions that fit all its cells. If more than one is left, the cell keeps more than one
reading, and whoever uses it must give an answer that holds for them all.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from linktopics.corpus.dates import (
    ANY,
    date_readings,
    has_zone,
    numeric_date_readings,
    time_readings,
)
from linktopics.corpus.table import Value

Cell: TypeAlias = str | int | float | bool
Reading: TypeAlias = Any
"""A number, a bool, or a date or time in ISO 8601, which sorts as text."""
_Parser: TypeAlias = Callable[[str], Mapping[str, Reading]]

MISSING = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "n.d.", "none", "null"})
BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "no", "n", "falsch", "faux", "falso"), False),
}
_CURRENCY = re.compile("[$€£¥₹]")
_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
# The second pattern of digits is the Indian grouping, as in 12,34,567.
_GROUPED = r"[-+]?(?:[1-9]\d{{0,2}}(?:[{0} '’]\d{{3}})+|[1-9]\d?(?:[{0}]\d\d)+[{0}]\d{{3}}|\d+)"
_DECIMAL_MARKS = {
    mark: re.compile(rf"({_GROUPED.format(other)}|[-+]?(?=.\d))(?:[{mark}](\d*))?([eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
_SIGNS_AND_SPACES = str.maketrans("−\u00a0\u202f\u2009", "-   ")
_DATE_NAME = re.compile(
    r"\b(?:date|datum|fecha|timestamp|pubdate|publishdate|lastmod)\b"
    r"|^(?:last )?(?:created|modified|updated|published|edited)(?: at| on| time| utc)?$"
)
_ISO_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d")  # Its year needs no parsing.
_YEAR_IN_TEXT = re.compile(r"(?<!\d)(1[5-9]\d\d|2[01]\d\d)(?:[01]\d[0-3]\d\d{0,6})?(?!\d)")
_CODE = re.compile(
    r"\+|-?0\d|\D*(?:\d\D*){16}"
)  # A telephone number, 007, or too long for a float.
_SAMPLED_CELLS = 200


@dataclass(frozen=True)
class ColumnType:
    kind: str
    """ "number", "percentage", "date", "time", "boolean" or "text"."""
    readings: dict[Cell, tuple[Reading, ...]]
    """For each distinct cell of that kind: one reading, or several if it is ambiguous."""
    misfit: Cell | None = None
    """The first cell that is neither of that kind nor a mark for a missing value."""

    @classmethod
    def of(cls, name: str, column: Iterable[Value], *, english: bool = False) -> "ColumnType":
        """The kind that fits the most cells, or text if none fits half of them.

        `english` says that the source writes a decimal point unless the cells show otherwise.
        """
        cells = [cell for cell in distinct_cells(column) if not is_missing(cell)]
        sample, parsers = cells[:_SAMPLED_CELLS], _parsers(name)
        fits = Counter({k: sum(bool(_read(k, p, c)) for c in sample) for k, p in parsers.items()})
        ((kind, fitting),) = fits.most_common(1)
        if 2 * fitting < max(1, len(sample)):
            return cls(
                "text", {}, next((c for c in cells if not _read(kind, parsers[kind], c)), None)
            )
        found = {cell: _read(kind, parsers[kind], cell) for cell in cells}
        if kind == "number":
            _drop_other_currencies(found)
        misfit = next((cell for cell, own in found.items() if not own), None)
        shared = _shared_conventions(found.values())
        if kind in ("number", "percentage") and len(shared) > 1:
            shared = _decimal_marks(found, english)
        return cls(kind, {c: _under(shared, own) for c, own in found.items() if own}, misfit)

    @property
    def ambiguous(self) -> Cell | None:
        """The first cell with more than one reading."""
        return next((cell for cell, own in self.readings.items() if len(own) > 1), None)


def distinct_cells(column: Iterable[Value]) -> list[Cell]:
    """Each item of a list is a cell."""
    cells = (cell for value in column for cell in (value if isinstance(value, list) else [value]))
    return [cell for cell in dict.fromkeys(cells) if cell is not None]


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in MISSING


def normalised(name: str, column: list[Value], *, english: bool = True) -> list[Value]:
    """Numbers, booleans or ISO dates, if every cell is one beyond doubt and nothing is lost.

    Any other column stays as it was written, and is read again whenever it is compared.
    """
    types = set(map(type, column)) - {type(None)}
    if list in types or (types in ({int}, {float}) and not _is_named_as_dates(name)):
        return column
    # The first cells are enough to show that most columns stay as they are.
    first = [value for value in column if value is not None][:_SAMPLED_CELLS]
    start = ColumnType.of(name, [*first])
    if start.kind not in ("number", "date", "boolean") or any(has_zone(str(v)) for v in first):
        return column
    found = ColumnType.of(name, column, english=english)
    if found.misfit is not None or found.ambiguous is not None or not _is_lossless(found):
        return column
    values = {cell: own[0] for cell, own in found.readings.items()}
    if found.kind == "date":
        values = {c: c if len(date) < len("2024-01-31") else date for c, date in values.items()}
    elif found.kind == "number" and any(isinstance(number, float) for number in values.values()):
        values = {cell: float(number) for cell, number in values.items()}
    return [values.get(value) for value in column]  # type: ignore[arg-type]


def years_of(column: list[Value]) -> list[int | None]:
    """The year of each date, where all its readings agree, or else a year that its text names."""
    cells = distinct_cells(column)
    found = ColumnType.of("date", [cell for cell in cells if not _ISO_DATE.match(str(cell))])

    def year(cell: Cell) -> int | None:
        if found.kind == "date" and cell in found.readings:
            years = {int(date[:4]) for date in found.readings[cell]}
            return years.pop() if len(years) == 1 else None
        named = _YEAR_IN_TEXT.search(str(cell))
        return int(named[1]) if named else None

    years: dict[Any, int | None] = {cell: year(cell) for cell in cells}
    return [years.get(v[0] if isinstance(v, list) and v else v or None) for v in column]


def _parsers(name: str) -> dict[str, _Parser]:
    """Of two kinds that fit equally well, the first is taken."""
    parsers: dict[str, _Parser] = {
        "number": lambda text: _number_readings(_CURRENCY.sub("", text, count=1)),
        "date": date_readings,
        "percentage": lambda text: _number_readings(text[:-1]) if text.endswith("%") else {},
        "time": time_readings,
        "boolean": lambda text: {ANY: BOOLEANS[text.lower()]} if text.lower() in BOOLEANS else {},
    }
    if _is_named_as_dates(name):
        del parsers["date"]
        return {"date": numeric_date_readings, **parsers}
    return parsers


def _is_named_as_dates(name: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(_DATE_NAME.search(words.lower().strip()))


def _read(kind: str, parser: _Parser, cell: Cell) -> Mapping[str, Reading]:
    if kind == "number" and not isinstance(cell, str | bool):
        return {ANY: cell}
    return parser(cell.strip() if isinstance(cell, str) else str(cell).removesuffix(".0"))


def _number_readings(text: str) -> dict[str, int | float]:
    """Decimal mark → the number."""
    if len(text) > 40:
        return {}
    if text.isdecimal():
        return {ANY: int(text)}
    text, readings = text.translate(_SIGNS_AND_SPACES).strip(), {}
    for mark, pattern in _DECIMAL_MARKS.items():
        if found := pattern.fullmatch(text):
            whole, fraction, exponent = re.sub(r"[., '’]", "", found[1]), found[2], found[3]
            if fraction is None and exponent is None:
                readings[mark] = int(whole)
            elif math.isfinite(number := float(f"{whole}.{fraction or 0}{exponent or ''}")):
                readings[mark] = number  # type: ignore[assignment]
    return dict(readings)


def _drop_other_currencies(found: dict[Cell, Mapping[str, Reading]]) -> None:
    signs = {c: sign[0] for c in found if isinstance(c, str) and (sign := _CURRENCY.search(c))}
    first = next(iter(signs.values()), None)
    found.update({cell: {} for cell, sign in signs.items() if sign != first})


def _shared_conventions(found: Iterable[Mapping[str, Reading]]) -> set[str]:
    """Those that fit every cell. None do if the column mixes them, as with 31/01 and 01/31."""
    fitting = {frozenset(own) for own in found if own and ANY not in own}
    return set(frozenset.intersection(*fitting)) if fitting else set()


def _decimal_marks(found: Mapping[Cell, Mapping[str, Reading]], english: bool) -> set[str]:
    """For a column in which every mark is followed by three digits, as in 1,200 or 1.200."""
    doubtful = [str(cell) for cell, own in found.items() if len(set(own.values())) > 1]
    marks = {mark for cell in doubtful for mark in ".," if mark in cell}
    has_whole = any(ANY in own for own in found.values())
    if marks == {","} and (has_whole or english):
        return {"."}
    # A program that writes 5 and not 5.000 would write 1.2 and not 1.200.
    looks_grouped = has_whole and any(cell.endswith("0") for cell in doubtful)
    if marks == {"."} and english != looks_grouped:
        return {"."} if english else {","}
    return {".", ","}


def _under(conventions: set[str], readings: Mapping[str, Reading]) -> tuple[Reading, ...]:
    kept = [reading for convention, reading in readings.items() if convention in conventions]
    return tuple(dict.fromkeys(kept or readings.values()))


def _is_lossless(found: ColumnType) -> bool:
    """Whether the cells say nothing that their readings do not."""
    texts = [cell for cell in found.readings if isinstance(cell, str)]
    if found.kind == "date":
        return not any(map(has_zone, texts))
    if found.kind == "boolean":  # By itself, "no" may be Norwegian, and "y" a chromosome.
        return len(set(found.readings.values())) == 2 or {"no", "n", "y"}.isdisjoint(
            text.lower() for text in texts
        )
    if found.kind != "number" or any(_CODE.match(t) or _CURRENCY.search(t) for t in texts):
        return False
    # Among plain numbers, 1.10 may be a version and 12e3 a code. 1.200 is neither.
    changed = [text for text in texts if text != str(found.readings[text][0])]
    return not changed or any(
        not _PLAIN_NUMBER.fullmatch(text) or text[-4:-3] == "." for text in changed
    )
