"""Opening a file or an object as tables, before any column has a meaning.

`open_tables` takes files: workbooks and Parquet here, and text through `json_records` and
`delimited`. `documents_table` and `links_table` take data frames, graphs, matrices and lists, which
are recognised by their methods so that none of their libraries is imported.
"""

import functools
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.table import FrameIndex
from linktopics.files import limits
from linktopics.files.cells import Row, Table, as_text, from_records
from linktopics.files.context import Context
from linktopics.files.findings import quoted
from linktopics.files.input_file import InputFile
from linktopics.reading.tables import delimited, json_records
from linktopics.reading.tables.delimited import from_grid

SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".parquet")
"""A file with one of these is opened as a table even if it has no header."""


_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_LAST_ROW = 2**20  # Excel's limit.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")  # How a workbook writes a control character.

_BATCH_ROWS = 1024


def open_tables(file: InputFile, context: Context, *, of_links: bool = False) -> list[Table]:
    """The tables in a file: one, or several from a workbook or a graph.

    `of_links` says that it is an edge list, whose cells may be separated by spaces.
    """
    if is_workbook(file):
        return _read_workbook(file, context)
    if is_parquet(file):
        return [read_parquet(file)]
    if json_records.recognises(file):
        return json_records.read(file, of_links=of_links)
    return [delimited.read(file, context, spaces=of_links)]


def documents_table(docs: Any) -> Table:
    """The table of a data frame, a series, a list, a dictionary or a graph's nodes."""
    if is_graph(docs):
        return _from_list(
            "the graph", [{**data, "id": node} for node, data in docs.nodes(data=True)]
        )
    if isinstance(docs, Mapping) and all(isinstance(text, str) for text in docs.values()):
        return _from_list("docs", [{"id": id_, "text": text} for id_, text in docs.items()])
    if hasattr(docs, "to_frame"):
        docs = docs.to_frame("text")
    return _table("docs", docs, ("id", "text"))


def links_table(links: Any, ids: Sequence[str]) -> Table:
    """The edge list of a frame, a list, a graph, or a sparse matrix in the order of `ids`."""
    if is_graph(links):
        edges = links.edges(data=True)
        return _from_list("the graph", [{**data, "source": s, "target": t} for s, t, data in edges])
    if sparse.issparse(links):
        if links.shape != (len(ids), len(ids)):
            raise LinkTopicsError(
                f"links has the shape {links.shape}, but there are {len(ids):,} documents. Give a "
                "square matrix with a row for each."
            )
        entries = links.tocoo()
        cells = (entries.row, entries.col, entries.data.astype(float).tolist())
        links = [(ids[s], ids[t], weight) for s, t, weight in zip(*cells, strict=True)]
    return _table("links", links, ("source", "target", "weight"))


def frame_index(docs: Any, table: Any, ids: list[str]) -> FrameIndex | None:
    """The frame's index label for each document that was read from it through `table`."""
    if (index := FrameIndex.of(docs)) is None:
        return None
    kept = [row for row in range(len(docs)) if row not in table.skipped]
    # Where a citation export's repeats were merged, a document is no longer one row.
    return index.take(kept) if len(kept) == len(ids) else FrameIndex(["id"], list(ids))


def is_graph(value: Any) -> bool:
    return hasattr(value, "nodes") and hasattr(value, "edges") and hasattr(value, "is_directed")


def is_workbook(file: InputFile) -> bool:
    return file.head_bytes.startswith((_ZIP, _OLD_OFFICE))


def is_parquet(file: InputFile) -> bool:
    # A table's first cell might be "PAR1" too, but no control character would follow it.
    return file.head_bytes.startswith(b"PAR1") and file.head_bytes[4:5] in (b"\x00", b"\x15")


def _read_workbook(file: InputFile, context: Context) -> list[Table]:
    """A table for each visible sheet that has cells."""
    import openpyxl

    data = io.BytesIO(file.read_bytes())
    _check_workbook(file, data)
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


def _check_workbook(file: InputFile, data: io.BytesIO) -> None:
    """Refuse other Office files and archives, and a workbook that unpacks to too much."""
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
    """A cell's value, with the zeros that its number format shows."""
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


def parquet_rows(file: InputFile) -> list[int]:
    """The number of rows in each row group."""
    with _opened(file) as parquet:
        return [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]


def read_parquet(file: InputFile, groups: range | None = None) -> Table:
    """The table of all the file's row groups, or of some. Rows are numbered in the whole file."""
    with _opened(file) as parquet:
        names = parquet.schema_arrow.names
        index = _range_index(parquet.schema_arrow.pandas_metadata)
        described = list(map(parquet.metadata.row_group, range(parquet.num_row_groups)))
    groups = range(len(described)) if groups is None else groups
    first = sum(group.num_rows for group in described[: groups.start])
    size = sum(group.total_byte_size for group in described)
    if size > (limit := limits.decompressed_limit(file.size)):
        raise file.too_large(limit)

    def rows() -> Iterator[Row]:
        with _opened(file) as parquet:
            batches = parquet.iter_batches(_BATCH_ROWS, list(groups), use_threads=False)
            columns = ([column.to_pylist() for column in batch.columns] for batch in batches)
            cells = (row for batch in columns for row in zip(*batch, strict=True))
            for number, row in enumerate(cells, first):
                yield number + 1, (*row, index["start"] + number * index["step"]) if index else row

    if index:
        names = [*names, str(index["name"])]

    # pandas stores an unnamed index under this name.
    return Table(str(file), ["index" if n == "__index_level_0__" else n for n in names], rows)


def _range_index(metadata: Any) -> dict[str, Any] | None:
    """pandas' named range index, which it stores in the file's metadata and not as a column."""
    match metadata:
        case {"index_columns": [{"name": str(), "start": int(), "step": int()} as index]}:
            return index
    return None


@contextmanager
def _opened(file: InputFile) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise file.error(
            "reading Parquet needs pyarrow. Install it with: pip install pyarrow"
        ) from None
    with file.open_bytes() as stream:
        try:
            yield pyarrow.parquet.ParquetFile(stream)
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise file.error(
                "this Parquet file is damaged or cut short. Export it again."
            ) from error


def _table(name: str, value: Any, positional: Sequence[str]) -> Table:
    """Any tabular object as a table. `positional` names the items of rows that are tuples."""
    if hasattr(value, "itertuples"):
        return _from_pandas(name, value)
    for method in ("to_dicts", "to_pylist"):  # Polars, Arrow
        if hasattr(value, method):
            return _from_list(name, getattr(value, method)())
    if isinstance(value, Mapping) and all(isinstance(v, list | tuple) for v in value.values()):
        if positional[0] == "source" and "source" not in value:
            value = [(source, target) for source, targets in value.items() for target in targets]
        elif len({len(column) for column in value.values()}) == 1:
            value = [
                dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)
            ]
    rows: list[Any] = list(value) if isinstance(value, Iterable) else [None]
    if not all(_is_row(row, len(positional)) for row in rows):
        raise LinkTopicsError(
            f"{name} cannot be read from this {type(value).__name__}. Give a path, a data frame, a "
            f"NetworkX graph, or a list of dictionaries or of ({', '.join(positional)}) tuples."
        )
    records = [
        r if isinstance(r, Mapping) else dict(zip(positional, r, strict=False)) for r in rows
    ]
    return _from_list(name, records)


def _is_row(row: Any, widest: int) -> bool:
    is_sequence = isinstance(row, tuple | list | np.ndarray)
    return isinstance(row, Mapping) or (is_sequence and 2 <= len(row) <= widest)


def _from_list(name: str, records: Sequence[Mapping[Any, Any]]) -> Table:
    plain = [{key: _plain(cell) for key, cell in record.items()} for record in records]
    return from_records(name, lambda: enumerate(plain))


def _from_pandas(name: str, frame: Any) -> Table:
    # An index of the user's own holds the ids, unless a column does.
    index = frame.index
    is_own = index.name is not None or index.tolist() != list(range(len(index)))
    indexed = is_own and name == "docs" and index.nlevels == 1 and index.name not in frame.columns
    columns = [str(index.name or "")] * indexed + [str(column) for column in frame.columns]

    def rows() -> Iterator[Row]:
        for row, cells in enumerate(frame.itertuples(index=indexed, name=None)):
            yield row, [_plain(cell) for cell in cells]

    return Table(name, columns, rows)


def _plain(cell: Any) -> Any:
    """A cell in Python's own types."""
    if type(cell) is str:
        return cell
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return None if type(cell).__name__ in ("NAType", "NaTType") else cell
