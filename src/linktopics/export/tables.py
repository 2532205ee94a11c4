"""Tables for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

from linktopics.storage.atomic import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def write_csv(
    path: str | PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Write UTF-8 CSV, whole or not at all. Pass numbers as numbers: only text is guarded."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
        try:
            writer = csv.writer(text)
            writer.writerow(map(inert, header))
            writer.writerows(map(inert, row) for row in rows)
        finally:
            text.detach()  # Flushes, and leaves the file to `atomic_write`.


def inert(cell: Any) -> Any:
    """An apostrophe stops a formula, and what a terminal would obey is spelled out."""
    if not isinstance(cell, str):
        return cell
    cell = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], cell)
    if cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r")):
        return f"'{cell}"
    return cell
