"""Tables as one Excel workbook, in which text is typed as text and so is never run."""

import zipfile
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from linktopics.base.errors import file_error, warn
from linktopics.export.tables import OutputTable, spelled_out
from linktopics.storage.atomic import atomic_write
from linktopics.storage.kinds import WORKBOOK_COMMENT

# Excel's own limits. It counts a cell's length in UTF-16 units, and keeps 15 digits of a number.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_576, 16_384, 32_767
_EXACT_BELOW = 10**15
_NO_DATE = datetime(1980, 1, 1)  # The same model gives the same bytes.

_CONTINUED = "Further sheets, for rows that one cannot hold"
_CUT = f"Cells cut to Excel's {_LONGEST_CELL:,} characters"
_SPELLED = "Cells with characters that Excel cannot hold, spelled out as in \\x1b"


def write_workbook(path: Path, tables: Mapping[str, OutputTable]) -> None:
    """A sheet for each table, whole or not at all. What Excel's limits change is warned of."""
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
    def __init__(self, book: Any) -> None:
        self.book, self.changes = book, Counter[str]()
        self.text = book.add_format({"num_format": "@"})  # It stays text when it is edited, too.
        self.heading = book.add_format({"num_format": "@", "bold": True})

    def add(self, name: str, table: OutputTable) -> None:
        sheet = self._started(name, table)
        for number, cells in enumerate(table.rows):
            page, row = divmod(number, _MOST_ROWS - 1)
            if page and not row:
                sheet = self._started(f"{name} {page + 1}", table)
                self.changes[_CONTINUED] += 1
            for column, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row + 1, column, cell)
                elif isinstance(cell, int | float) and abs(cell) < _EXACT_BELOW:
                    sheet.write_number(row + 1, column, cell)
                elif cell not in (None, ""):
                    self._write_text(sheet, row + 1, column, str(cell), self.text)

    def _started(self, name: str, table: OutputTable) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        for column, heading in enumerate(table.header):
            sheet.set_column(column, column, 16)
            self._write_text(sheet, 0, column, heading, self.heading)
        return sheet

    def _write_text(self, sheet: Any, row: int, column: int, given: str, style: Any) -> None:
        if (text := spelled_out(given)) != given:
            self.changes[_SPELLED] += 1
        if len(units := text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
            text = units[: 2 * _LONGEST_CELL - 2].decode("utf-16-le", "ignore") + "…"
            self.changes[_CUT] += 1
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and copy it into the sheet unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        else:
            sheet.write_string(row, column, text, style)
