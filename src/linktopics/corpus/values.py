"""The type of a column of metadata, and what each of its cells means.

A cell such as 01/02/2024 or 1.200 has a reading under each of several conventions. `ColumnType`
keeps the conventions that fit the whole column. If several are left, the cell keeps several
readings, and whoever uses it must give an answer that holds for them all.

Dates are parsed here, into ISO 8601. dateutil would pick an order for each date on its own, fill in
missing parts from today's date, and take "1.5" or "sat" for a date.
"""

import datetime
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from linktopics.corpus.table import Value
from linktopics.corpus.word_forms import unaccented

ANY = ""
"""The convention of a value that reads the same under every convention."""


_MONTH_NAMES = (  # English, German, French, Spanish, Italian, Portuguese and Dutch
    "jan january januar janvier janv enero ene gennaio gen janeiro januari",
    "feb february februar fevrier fevr febrero febbraio fevereiro fev februari",
    "mar march marz mrz mars marzo marco maart mrt",
    "apr april avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei",
    "jun june juni juin junio giugno giu junho",
    "jul july juli juillet juil julio luglio lug julho",
    "aug august aout agosto ago augustus",
    "sep sept september septembre septiembre settembre set setembro",
    "oct october oktober okt octobre octubre ottobre ott outubro out",
    "nov november novembre noviembre novembro",
    "dec december dezember dez decembre diciembre dic dicembre dezembro",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|the|at|de)\b"
    r"|(?<=\d)(?:st|nd|rd|th|er)\b|[][<>日]"
)
_TIME = re.compile(
    r"(?:(?<=\d)t|(?<![\d:]))(\d\d?)(?::([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?|(?= ?[ap]\.?m\b))"
    r" ?(?:([ap])\.?m\b\.?)? ?(z|utc|gmt|[ecmp][sd]t|ces?t|bst)? ?([-+]\d\d(?::?\d\d)?)?(?![\w:])"
)
_ISO = re.compile(
    r"(\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8]))(?:[ T]((?:[01]\d|2[0-3])(?::[0-5]\d){1,2}))?"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)(?:[-/.月] ?(\d\d?))?[.月]?)?")
# 1.2.24 is more often a version than a date.
_YEAR_LAST = re.compile(
    r"(?!\d?\d\.\d\.\d\d$|\d\.\d\d\.\d\d$)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)"
)
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/](\d{4})")
_COMPACT = re.compile(r"(1[5-9]\d\d|2[01]\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?")
_SPREADSHEET_DAYS = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?")  # 1927 to 2119
_UNIX_TIME = re.compile(r"([1-9]\d{8,9})(?:\d{3}|\.\d+)?")  # seconds or milliseconds, from 1973
_CENTURY_PIVOT = 50  # As in RFC 5322: 49 is 2049, and 50 is 1950.
_LONGEST_DATE = 60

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
# Two shortcuts past parsing: a date whose year is in plain sight, and one in its stored form.
_PLAIN_YEAR = re.compile(r"(?:19|20)\d\d-\d\d-\d\d|\d\d?[/.]\d\d?[/.](?:19|20)\d\d\b")
_STORED_DATE = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d)?)?", re.ASCII)
_YEAR_IN_TEXT = re.compile(r"(?<!\d)(1[5-9]\d\d|2[01]\d\d)(?:[01]\d[0-3]\d\d{0,6})?(?!\d)")
# A telephone number, 007, or too long for a float.
_CODE = re.compile(r"\+|-?0\d|\D*(?:\d\D*){16}")
_SAMPLED_CELLS = 200  # Enough to choose the kind. Every cell is then read as that.


@dataclass(frozen=True)
class ColumnType:
    """A column's kind, with the possible meanings of its cells."""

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


def normalised(name: str, column: list[Value], *, english: bool = True) -> list[Value]:
    """Numbers, booleans or ISO dates, if every cell is one beyond doubt and nothing is lost.

    Any other column stays as it was written, and is read again whenever it is compared.
    """
    types = set(map(type, column)) - {type(None)}
    if list in types or (types in ({int}, {float}) and not _is_named_as_dates(name)):
        return column
    if all(_STORED_DATE.fullmatch(str(value)) for value in column if value is not None):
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
    found = ColumnType.of("date", [cell for cell in cells if not _PLAIN_YEAR.match(str(cell))])

    def year(cell: Cell) -> int | None:
        if found.kind == "date" and cell in found.readings:
            years = {int(date[:4]) for date in found.readings[cell]}
            return years.pop() if len(years) == 1 else None
        named = _YEAR_IN_TEXT.search(str(cell))
        return int(named[1]) if named else None

    years: dict[Any, int | None] = {cell: year(cell) for cell in cells}
    return [years.get(v[0] if isinstance(v, list) and v else v or None) for v in column]


def distinct_cells(column: Iterable[Value]) -> list[Cell]:
    """The different cells in order, without None. Each item of a list is a cell."""
    cells = (cell for value in column for cell in (value if isinstance(value, list) else [value]))
    return [cell for cell in dict.fromkeys(cells) if cell is not None]


def is_missing(cell: Cell) -> bool:
    """Whether a cell is a mark for an unknown value, such as "n/a"."""
    return isinstance(cell, str) and cell.strip().casefold() in MISSING


def date_readings(text: str) -> dict[str, str]:
    """Order of the fields ("dmy", "mdy", "ymd" or `ANY`) → the date, as precise as it was given.

    A time stays on the clock that it was written in, and its zone is dropped.
    """
    if plain := _ISO.fullmatch(text):
        return {ANY: f"{plain[1]} {plain[2]}" if plain[2] else plain[1]}
    if len(text) > _LONGEST_DATE:
        return {}
    text, time = " ".join(unaccented(text).split()), ""
    if found := _TIME.search(text):
        text, time = text.replace(found[0], " ", 1), f" {_clock(found)}"
    readings = {}
    for order, fields in _fields(_FILLER.sub("", text).strip(" ,.")).items():
        with suppress(ValueError):
            readings[order] = _iso(*fields) + time * (len(fields) == 3)
    return readings


def numeric_date_readings(text: str) -> dict[str, str]:
    """For a column that is named as dates: also 20240131, spreadsheet days and Unix time."""
    if compact := _COMPACT.fullmatch(text):
        clock = ":".join(filter(None, compact.groups()[3:]))
        if readings := date_readings(f"{'-'.join(compact.groups()[:3])} {clock}"):
            return readings
    if _SPREADSHEET_DAYS.fullmatch(text):
        epoch, seconds = datetime.datetime(1899, 12, 30), 86_400 * float(text.replace(",", "."))
    elif unix := _UNIX_TIME.fullmatch(text):
        epoch, seconds = datetime.datetime(1970, 1, 1), int(unix[1])
    else:
        return date_readings(text)
    return {ANY: str(epoch + datetime.timedelta(seconds=round(seconds))).removesuffix(" 00:00:00")}


def time_readings(text: str) -> dict[str, str]:
    """A time of day, on the 24-hour clock."""
    found = _TIME.fullmatch(unaccented(text))
    return {ANY: _clock(found)} if found else {}


def has_zone(text: str) -> bool:
    found = ":" in text and _TIME.search(text.lower())
    return bool(found and (found[5] or found[6]))


def _clock(time: re.Match[str]) -> str:
    hour = int(time[1]) % 12 + 12 * (time[4] == "p") if time[4] else int(time[1])
    return ":".join(filter(None, (f"{hour:02}", time[2] or "00", time[3])))


def _fields(text: str) -> dict[str, tuple[str | int, ...]]:
    """The year, and the month and day where they are given, under each order that may apply."""
    if found := _YEAR_FIRST.fullmatch(text):
        return {ANY: tuple(filter(None, found.groups()))}
    if found := _MONTH_AND_YEAR.fullmatch(text):
        return {ANY: (found[2], found[1])}
    if found := _YEAR_LAST.fullmatch(text):
        first, mark, second, last = found.groups()
        orders: dict[str, tuple[str | int, ...]] = {"dmy": (last, second, first)}
        if mark != ".":  # Where dates are written with points, the day comes first.
            orders["mdy"] = (last, first, second)
        if mark == "-" and len(first) == len(second) == len(last):
            orders["ymd"] = (first, second, last)
        return orders
    words, numbers = re.findall(r"[^\d\s,./'-]+", text), re.findall(r"\d+", text)
    if len(words) != 1 or not (month := _MONTHS.get(words[0])):
        return {}
    if len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return {ANY: (year, month, day)}
    # "Jan-24" is how Excel shows a month, but "Jan 24" is a day of no year.
    is_month = len(numbers) == 1 and (len(numbers[0]) == 4 or f"-{numbers[0]}" in text)
    return {ANY: (numbers[0], month)} if is_month else {}


def _iso(year: str | int, *rest: str | int) -> str:
    """Raises ValueError if there is no such date."""
    if len(str(year)) not in (2, 4) or any(len(str(field)) > 2 for field in rest):
        raise ValueError(year)
    century = 0 if len(str(year)) == 4 else 2000 if int(year) < _CENTURY_PIVOT else 1900
    month, day = (*map(int, rest), 1, 1)[:2]
    return datetime.date(century + int(year), month, day).isoformat()[: 4 + 3 * len(rest)]


def _parsers(name: str) -> dict[str, _Parser]:
    """Kind → parser, for a column of this name. Of two that fit equally well, the first wins."""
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
    """The conventions that fit every cell: none if the column mixes 31/01 and 01/31."""
    fitting = {frozenset(own) for own in found if own and ANY not in own}
    return set(frozenset.intersection(*fitting)) if fitting else set()


def _decimal_marks(found: Mapping[Cell, Mapping[str, Reading]], english: bool) -> set[str]:
    """The possible decimal marks, where every mark has three digits after it, as in 1,200."""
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
    """A cell's distinct readings under these conventions, or all of them if none applies."""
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
