"""What a cell means as an id, a text, a list or a count, whatever type its file gave it."""

import ast
import datetime
import re
import unicodedata
import warnings
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from linktopics.reading.files import limits

_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([, '’.])\d{3})(?:\1\d{3})*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE = "\ufeff\u200b\x00"


class BadCell(Exception):
    """Completes the sentence "the weight "x" ..."; the reader adds the file and the row."""


def as_text(cell: Any) -> str:
    if type(cell) is str:
        return cell.strip() if cell.isascii() else _SURROGATE.sub("\ufffd", cell).strip()
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace").strip()
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, dict | list | tuple):
        return "\n".join(filter(None, map(as_text, _leaves(cell))))
    return as_text(str(cell))


def _leaves(nested: Any) -> Iterator[Any]:
    waiting = [nested]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list | tuple):
            waiting.extend(reversed(item.values() if isinstance(item, dict) else item))
        else:
            yield item


def as_id(cell: Any) -> str:
    """Text stays as typed, so `007` and `2101.10` survive. The number 12.0 is `12`."""
    if type(cell) is str and cell.isascii():
        return cell.strip(" \t\n\x00")
    if isinstance(cell, dict):
        cell = cell.get("id", cell.get("target", cell))
    return unicodedata.normalize("NFC", as_text(cell).strip(_INVISIBLE).strip())


def as_title(cell: Any) -> str:
    return unicodedata.normalize("NFC", " ".join(as_text(cell).replace("\x00", "").split()))


def as_list(cell: Any) -> list[Any] | None:
    """The items of a list, or of one written out as `["a", "b"]`. None for any other cell."""
    if isinstance(cell, list | tuple):
        return list(cell)
    if not (isinstance(cell, str) and re.match(r"\s*\[\s*['\"\]]", cell)):
        return None
    try:
        # NumPy prints arrays without commas, and Python would join such strings into one.
        items = literal(re.sub(r"(?<=[^,\s\[]')\s+(?=')", ",", cell))
    except ValueError:
        return None
    return items if isinstance(items, list) else None


def literal(text: str) -> Any:
    """A list or a dictionary as Python prints it. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text.strip())
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError(text) from error


def is_number(cell: Any) -> bool:
    try:
        return _decimal(cell).is_finite()
    except InvalidOperation:
        return False


def as_count(cell: Any) -> int | None:
    """A whole number from 0 up, however a spreadsheet wrote it. None for an empty cell."""
    if type(cell) is str and len(cell) < 10 and cell.isdecimal():
        return int(cell)
    text = unicodedata.normalize("NFKC", as_text(cell))
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) and not text.endswith(".000"):
        raise BadCell("is either a fraction or has a point between thousands")
    try:
        number = _decimal(text)
    except InvalidOperation:
        raise BadCell("is not a number") from None
    if not number.is_finite():
        raise BadCell("is not a number")
    if number < 0:
        raise BadCell("is negative")
    if number > limits.COUNT:
        raise BadCell(f"is over the limit of {limits.COUNT:,}")
    if number != number.to_integral_value():
        raise BadCell("is not a whole number")
    return int(number)


def plain_number(text: str) -> str:
    """`12.0`, `1,200` and `1.2E+03` in digits alone. Any other text, `007` too, is unchanged."""
    if len(text) > 20 or not text[:1].isdigit() or (text.isascii() and text.isdigit()):
        return text
    try:
        return str(as_count(text))
    except BadCell:
        return text.replace(".", "") if _THOUSANDS.fullmatch(text) else text


def _decimal(cell: Any) -> Decimal:
    text = unicodedata.normalize("NFKC", as_text(cell))
    grouped = _THOUSANDS.fullmatch(text)
    if grouped and (grouped[1] != "." or text.count(".") > 1):
        return Decimal(text.replace(grouped[1], ""))
    return Decimal(text.replace(",", ".").replace("_", "?"))
