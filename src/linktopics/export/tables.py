"""Tables for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from os import PathLike
from typing import Any, NamedTuple

from linktopics.storage.atomic import atomic_write

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_FORMULA_START = re.compile(f"[{re.escape(''.join(_FORMULA_STARTS))}]")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# A spreadsheet that splits on one of these, not on commas, does not see our quotes either. A new
# cell or row then starts in the middle of ours, after any spaces and quotes.
_OTHER_SEPARATOR = re.compile(r'[;؛|\t\r\n][\s";؛|]*')
_REMEMBERED = 2**15  # Ids, titles and names repeat from row to row.


class OutputTable(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]


def write_csv(
    path: str | PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Write UTF-8 CSV, whole or not at all. Pass numbers as numbers: only text is guarded."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            writer = csv.writer(text)
            writer.writerow(map(inert, header))
            guarded = lru_cache(_REMEMBERED)(inert)
            writer.writerows([guarded(c) if isinstance(c, str) else c for c in row] for row in rows)
        finally:
            text.detach()  # Flushes, and leaves the file to `atomic_write`.


def inert(cell: Any) -> Any:
    """An apostrophe stops a formula, and what a terminal would obey is spelled out."""
    if not isinstance(cell, str):
        return cell
    cell = spelled_out(cell)
    if cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r")):
        cell = f"'{cell}"
    return _OTHER_SEPARATOR.sub(_guarded, cell) if _FORMULA_START.search(cell) else cell


def spelled_out(text: str) -> str:
    """With control characters other than tabs and line ends written as in `\\x1b`."""
    return text if text.isprintable() else _CONTROLS.sub(lambda m: ascii(m[0])[1:-1], text)


def _guarded(gap: re.Match[str]) -> str:
    return gap[0] + "'" * gap.string.startswith(_FORMULA_STARTS, gap.end())
