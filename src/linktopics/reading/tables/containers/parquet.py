"""Parquet, through the optional pyarrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from linktopics.reading.files import limits
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.tables.table import Row, Table

_BATCH_ROWS = 1024


def recognises(file: InputFile) -> bool:
    # A table's first cell might be "PAR1" too, but no control character would follow it.
    return file.head_bytes.startswith(b"PAR1") and file.head_bytes[4:5] in (b"\x00", b"\x15")


def read(file: InputFile) -> Table:
    with _opened(file) as parquet:
        names = parquet.schema_arrow.names
        index = _range_index(parquet.schema_arrow.pandas_metadata)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
    if size > (limit := limits.decompressed_limit(file.size)):
        raise file.too_large(limit)

    def rows() -> Iterator[Row]:
        with _opened(file) as parquet:
            batches = parquet.iter_batches(_BATCH_ROWS, use_threads=False)
            columns = ([column.to_pylist() for column in batch.columns] for batch in batches)
            for number, row in enumerate(
                row for batch in columns for row in zip(*batch, strict=True)
            ):
                yield number + 1, (*row, index["start"] + number * index["step"]) if index else row

    if index:
        names = [*names, str(index["name"])]

    # pandas stores an unnamed index under this name.
    return Table(str(file), ["index" if n == "__index_level_0__" else n for n in names], rows)


def _range_index(metadata: Any) -> dict[str, Any] | None:
    """pandas stores an index of evenly spaced numbers in its metadata, not as a column."""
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
