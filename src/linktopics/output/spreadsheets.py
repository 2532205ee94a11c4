"""Writing tables as CSV files or an Excel workbook, in which text is never run as a formula.

CSV has no types, so text that a spreadsheet would evaluate gets a leading apostrophe. A workbook
marks text cells as text, and keeps them as they are.
"""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from linktopics.base.atomic import atomic_write
from linktopics.base.errors import file_error, warn
from linktopics.base.output_kinds import WORKBOOK_COMMENT

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_FORMULA_START = re.compile(f"[{re.escape(''.join(_FORMULA_STARTS))}]")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# A spreadsheet that splits on one of these, not on commas, does not see our quotes either. A new
# cell or row then starts in the middle of ours, after any spaces and quotes.
_OTHER_SEPARATOR = re.compile(r'[;؛|\t\r\n][\s";؛|]*')
_CACHED_CELLS = 2**15  # Ids, titles and names repeat from row to row.

# Excel's own limits. It counts a cell's length in UTF-16 units, and keeps 15 digits of a number.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_576, 16_384, 32_767
_EXACT_BELOW = 10**15
_NO_DATE = datetime(1980, 1, 1)  # The same model gives the same bytes.

# The changes that a workbook may need, as the warnings name them.
_CONTINUED = "Further sheets, for rows that one cannot hold"
_CUT = f"Cells cut to Excel's {_LONGEST_CELL:,} characters"
_SPELLED = "Cells with characters that Excel cannot hold, spelled out as in \\x1b"


class OutputTable(NamedTuple):
    """Column names, and rows that may be read only once."""

    header: Sequence[str]
    rows: Iterable[Sequence[Any]]


def write_csv(
    path: str | PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Write UTF-8 CSV atomically. Pass numbers as numbers, or "-1" will be defused as text."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            writer = csv.writer(text)
            writer.writerow(map(defuse_formula, header))
            guarded = lru_cache(_CACHED_CELLS)(defuse_formula)
            writer.writerows([guarded(c) if isinstance(c, str) else c for c in row] for row in rows)
        finally:
            text.detach()  # Flushes, and leaves the file to `atomic_write`.


def defuse_formula(cell: Any) -> Any:
    """Put an apostrophe before whatever could start a formula, and escape control characters."""
    if not isinstance(cell, str):
        return cell
    cell = escape_controls(cell)
    if cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r")):
        cell = f"'{cell}"
    return _OTHER_SEPARATOR.sub(_guarded, cell) if _FORMULA_START.search(cell) else cell


def escape_controls(text: str) -> str:
    """With control characters other than tabs and line ends written as in `\\x1b`."""
    return text if text.isprintable() else _CONTROLS.sub(lambda m: ascii(m[0])[1:-1], text)


def _guarded(gap: re.Match[str]) -> str:
    return gap[0] + "'" * gap.string.startswith(_FORMULA_STARTS, gap.end())


def write_workbook(path: Path, tables: Mapping[str, OutputTable]) -> None:
    """Write a sheet for each table, atomically, and warn of what Excel's limits changed."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    for name, (header, _) in tables.items():
        if len(header) > _MOST_COLUMNS:
            limit = f"{len(header):,} columns, and Excel holds {_MOST_COLUMNS:,}"
            raise file_error(path, f"the {name} have {limit}. Export them as CSV.")
    with atomic_write(path) as file, TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch})
        book.set_properties({"created": _NO_DATE})
        sheets = _Sheets(book)
        for name, table in tables.items():
            sheets.add(name, table)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error  # The OSError, such as a full disk.
        with zipfile.ZipFile(file, "a") as archive:
            archive.comment = WORKBOOK_COMMENT
    for change, count in sheets.changes.items():
        warn(f"{path}: {change}: {count:,}.")


class _Sheets:
    """Adds tables to an XlsxWriter workbook, and counts the changes that Excel's limits force."""

    def __init__(self, book: Any) -> None:
        self.book, self.changes = book, Counter[str]()
        self.text = book.add_format({"num_format": "@"})  # It stays text when it is edited, too.
        self.heading = book.add_format({"num_format": "@", "bold": True})

    def add(self, name: str, table: OutputTable) -> None:
        sheet = self._new_sheet(name, table)
        for number, cells in enumerate(table.rows):
            page, row = divmod(number, _MOST_ROWS - 1)
            if page and not row:
                sheet = self._new_sheet(f"{name} {page + 1}", table)
                self.changes[_CONTINUED] += 1
            for column, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row + 1, column, cell)
                elif isinstance(cell, int | float) and abs(cell) < _EXACT_BELOW:
                    sheet.write_number(row + 1, column, cell)
                elif cell not in (None, ""):
                    self._write_text(sheet, row + 1, column, str(cell), self.text)

    def _new_sheet(self, name: str, table: OutputTable) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        for column, heading in enumerate(table.header):
            sheet.set_column(column, column, 16)
            self._write_text(sheet, 0, column, heading, self.heading)
        return sheet

    def _write_text(self, sheet: Any, row: int, column: int, given: str, style: Any) -> None:
        if (text := escape_controls(given)) != given:
            self.changes[_SPELLED] += 1
        if len(units := text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
            text = units[: 2 * _LONGEST_CELL - 2].decode("utf-16-le", "ignore") + "…"
            self.changes[_CUT] += 1
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and copy it into the sheet unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        else:
            sheet.write_string(row, column, text, style)
