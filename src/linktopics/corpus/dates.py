"""Dates and times as people and spreadsheets write them, rewritten in ISO 8601.

dateutil is not used: it picks an order for each date on its own, fills in missing parts from
today's date, and takes "1.5" or "sat" for a date. Here every possible reading is returned, so that
the whole column can decide.
"""

import datetime
import re
from contextlib import suppress

from linktopics.corpus.text.accents import unaccented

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
_LONGEST = 60


def date_readings(text: str) -> dict[str, str]:
    """Order of the fields ("dmy", "mdy", "ymd" or `ANY`) → the date, as precise as it was given.

    A time stays on the clock that it was written in, and its zone is dropped.
    """
    if plain := _ISO.fullmatch(text):
        return {ANY: f"{plain[1]} {plain[2]}" if plain[2] else plain[1]}
    if len(text) > _LONGEST:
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
