"""A wide table of counts: a row for each document and a column for each word."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.text.count_rows import CountRows
from linktopics.reading.documents import Documents, numbered_ids
from linktopics.reading.findings import quoted
from linktopics.reading.options import Context
from linktopics.reading.tables import names
from linktopics.reading.tables.cells import BadCell, as_count, as_id, as_text, as_title, is_number
from linktopics.reading.tables.metadata import MetadataCollector
from linktopics.reading.tables.table import Table, key
from linktopics.reading.tables.unique_ids import UniqueIds

_SAMPLED_ROWS = 20


class _CountColumns(NamedTuple):
    id: int | None
    title: int | None
    words: list[int]
    metadata: list[int]


def recognises(table: Table, context: Context) -> bool:
    """All columns hold numbers, but for an id and a title."""
    if context.options.text_columns:
        return False
    columns = range(len(table.columns))
    labels = [column for column in columns if not _holds_numbers(table, column)]
    if any(table.keys[column] in names.TEXT + names.TOKENS for column in labels):
        return False
    words = [
        c for c in columns if c not in labels and table.keys[c] != "id" and not _is_blank(table, c)
    ]
    # Titles or remarks beside a few numbers, such as years and ratings, are documents.
    only_ids = all(
        table.keys[c] in names.ID or (c == 0 and table.keys[c] != "title") for c in labels
    )
    return len(words) >= (2 if only_ids else max(10, 5 * len(labels)))


def read(tables: Sequence[Table], context: Context) -> Documents:
    ids, rows, titles = UniqueIds(), CountRows(), []
    metadata = MetadataCollector(context.findings)
    layouts = [_layout(table, context) for table in tables]
    words = [tables[0].columns[column] for column in layouts[0].words]
    for table, layout in zip(tables, layouts, strict=True):
        named = [table.columns[column] for column in layout.words]
        if named != words or (layout.id is None) != (layouts[0].id is None):
            raise table.error(
                f"its columns differ from those of {tables[0].name}. Make them agree."
            )
        metadata.start(table, layout.metadata, layout.id)
        for row, cells in table.rows():
            id_ = "" if layout.id is None else as_id(cells[layout.id])
            if key(id_) in ("total", "totals", "sum", "grandtotal"):
                context.findings.leave_out("rows", f"{table.name}, row {row}: {id_}")
                table.skipped.add(row)
                continue
            if layout.id is not None:
                if not id_:
                    raise table.error("it has no id. Give it one, or remove the row.", row)
                ids.add(id_, table.name, row)
            titles.append("" if layout.title is None else as_title(cells[layout.title]))
            metadata.add(cells)
            add_dense_row(rows, [cells[column] for column in layout.words], table.name, row)
    context.findings.note(f"Took {len(words):,} columns for the counts of words.")
    numbered = layouts[0].id is None
    found = numbered_ids(len(rows), context.options.first_id) if numbered else ids.in_order()
    counts = rows.matrix(len(words))
    return Documents(
        found, titles, counts=counts, words=words, numbered=numbered, metadata=metadata.finish()
    )


def add_dense_row(rows: CountRows, cells: Sequence[Any], file: str, row: int) -> None:
    columns = [column for column, cell in enumerate(cells) if cell != "0" and cell != 0]
    counts = [read_count(cells[column], file, row) for column in columns]
    rows.add_counts(np.array(columns), np.array(counts))


def read_count(cell: Any, file: str, row: int) -> int:
    try:
        return as_count(cell) or 0
    except BadCell as cause:
        raise LinkTopicsError(
            f"{file}, row {row}: the count {quoted(cell)} {cause}. Use whole numbers, not shares "
            "or TF-IDF weights, and 0 or an empty cell for none."
        ) from None


def _holds_numbers(table: Table, column: int) -> bool:
    """Most cells are enough: a stray word among counts deserves a message about its row."""
    cells = list(filter(None, (as_text(row[column]) for row in table.sample[:_SAMPLED_ROWS])))
    return 2 * sum(cell.isdecimal() or is_number(cell) for cell in cells) >= len(cells)


def _layout(table: Table, context: Context) -> _CountColumns:
    options, everything = context.options, range(len(table.columns))
    labels = [column for column in everything if not _holds_numbers(table, column)]
    title = next((column for column in labels if table.keys[column] in names.TITLE), None)
    title = table.find((), options.title_column) if options.title_column else title
    if options.id_column:
        id_ = table.find((), options.id_column)
    elif table.keys[0] in names.ROW_NAMES + names.ID and not _is_blank(table, 0):
        id_ = 0
    else:
        named = [column for column in everything if table.keys[column] in names.CERTAIN_ID]
        id_ = next((column for column in (*labels, *named) if column != title), title)
    words = [
        c
        for c in everything
        if c not in (id_, title) and (table.columns[c] or not _is_blank(table, c))
    ]
    others = sorted(set(labels).intersection(words))
    metadata = [c for c in others if not any(is_number(cells[c]) for cells in table.sample)]
    for column in metadata:
        heading = quoted(table.columns[column])
        context.findings.note(f"{table.name}: {heading} holds no counts, so it is metadata.")
        words.remove(column)
    if all(is_number(table.columns[column]) for column in words):
        if table.header and len(table.columns) <= 3:
            raise table.error(
                "this looks like a list of links. Give it with --links, after the documents."
            )
        context.findings.warn(f"{table.name}: took the numbers in its first row for word names.")
    return _CountColumns(id_, title, words, metadata)


def _is_blank(table: Table, column: int) -> bool:
    return not any(as_text(cells[column]) for cells in table.sample)
