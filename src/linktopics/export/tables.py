"""Tables for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

from linktopics.storage.atomic import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@")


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
    """Text that a spreadsheet would run as a formula, behind the apostrophe that stops it."""
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    ):
        return f"'{cell}"
    return cell
