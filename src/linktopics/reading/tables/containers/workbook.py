"""Excel workbooks."""

import functools
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from linktopics.reading.files import limits
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import quoted
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import as_text
from linktopics.reading.tables.containers.grid import from_grid
from linktopics.reading.tables.table import Row, Table

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_LAST_ROW = 2**20
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")


def recognises(file: InputFile) -> bool:
    return file.head_bytes.startswith((_ZIP, _OLD_OFFICE))


def read(file: InputFile, context: Context) -> list[Table]:
    """A table for each visible sheet that has cells, by the sheet's name."""
    import openpyxl

    data = io.BytesIO(file.read_bytes())
    _check(file, data)
    with _damage_reported(file):
        sheets = openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets
    tables = []
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state them wrongly.
        grid = functools.partial(_rows, file, sheet)
        shown = sheet.sheet_state == "visible" or sheet.title == context.options.sheet
        if shown and next(grid(), None):
            name = str(file) if len(sheets) == 1 else f"{file}, sheet {quoted(sheet.title)}"
            tables.append(replace(from_grid(name, grid, context), sheet=sheet.title))
    if not tables:
        raise file.error("its sheets are empty. Check the path, or export it again.")
    return tables


def _check(file: InputFile, data: io.BytesIO) -> None:
    if file.head_bytes.startswith(_OLD_OFFICE):
        raise file.error(
            "this is an old or password-protected Office file. Save it as .xlsx or CSV, with no "
            "password."
        )
    with _damage_reported(file):
        members = zipfile.ZipFile(data).infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise file.error(
            "this is a zip archive or a document, not an Excel workbook. Unpack it, or save it "
            "as .xlsx or CSV."
        )
    # The zip module stops at a member's stated size, so this bounds what is really unpacked.
    limit = min(limits.decompressed_limit(file.size), limits.WHOLE_FILE_BYTES)
    if sum(member.file_size for member in members) > limit:
        raise file.too_large(limit)


def _rows(file: InputFile, sheet: Any) -> Iterator[Row]:
    rows = sheet.iter_rows()
    for row in range(1, _LAST_ROW + 1):
        with _damage_reported(file):
            cells = next(rows, None)
            if cells is None:
                return
            values = [_shown(cell) for cell in cells]
        if any(map(as_text, values)):
            yield row, values


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    # The number 7 in the format 000 is the id 007 to its owner.
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    # Likewise 2101.1 in the format 0.00 is the id 2101.10.
    if type(value) is float and (match := re.fullmatch(r"0\.(0+)", cell.number_format or "")):
        shown = f"{value:.{len(match[1])}f}"
        return shown if float(shown) == value and not value.is_integer() else value
    return value


@contextmanager
def _damage_reported(file: InputFile) -> Iterator[None]:
    try:
        # openpyxl warns of styles and extensions that it drops, and raises anything at all.
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise file.error(
            "this workbook is damaged or cut short. Open it and save it again, or export it as CSV."
        ) from error
