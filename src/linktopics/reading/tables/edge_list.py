"""A table of links: source, target and perhaps a weight.

The columns are found by the options, else by usual headings, else by position and by which cells
are ids of documents.
"""

import itertools
import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from linktopics.files import cells as names
from linktopics.files.cells import BadCell, Table, as_count, as_id, as_text, is_number, key
from linktopics.files.context import Context, Link
from linktopics.files.findings import quoted

# In headings such as cited_paper and citing_paper, which may come in either order.
_SOURCE_WORDS = re.compile("source|citing|citer|origin|^from|from$|^src|src$")
_TARGET_WORDS = re.compile("target|cited|dest|^to|to$|^dst|dst$")


class _EdgeColumns(NamedTuple):
    source: int
    target: int
    weight: int | None
    headed: bool = True


def recognises(table: Table) -> bool:
    """Whether the headings name both ends of a link, and no text."""
    return _named_ends(table) is not None and set(table.keys).isdisjoint(names.TEXT)


def choose(tables: Sequence[Table]) -> Table:
    """The sheet of a workbook that holds the links."""
    by_name = [table for table in tables if key(table.sheet) in ("links", "edges")]
    return next(filter(recognises, tables), (by_name or tables)[0])


def read(table: Table, ids: Container[str], context: Context) -> Iterator[Link]:
    """Each (source, target, weight). `ids` tell a first link from a header of unknown names."""
    layout = _layout(table, ids, context)
    first = [] if layout.headed or table.header is None else [table.header]
    for row, cells in itertools.chain(first, table.rows()):
        source, target = as_id(cells[layout.source]), as_id(cells[layout.target])
        if not (source and target):
            context.findings.leave_out("incomplete_links", f"{table.name}, row {row}")
            continue
        try:
            yield source, target, None if layout.weight is None else _weight(cells[layout.weight])
        except BadCell as cause:
            raise table.error(
                f"the weight {quoted(cells[layout.weight or 0])} {cause}. Use a whole number, or "
                "leave the cell empty for 1. To ignore all weights, give --weight-column none.",
                row,
            ) from None


def _weight(cell: object) -> int:
    weight = as_count(cell)
    return 1 if weight is None else weight


def _layout(table: Table, ids: Container[str], context: Context) -> _EdgeColumns:
    options = context.options
    if (options.source_column is None) != (options.target_column is None):
        raise table.error(
            "only one end of a link is named. Give --source-column and --target-column."
        )
    if options.source_column is None:
        source, target = _named_ends(table) or (None, None)
    else:
        source, target = (
            table.find((), end) for end in (options.source_column, options.target_column)
        )
    ignored = options.weight_column == "none"
    weight = None if ignored else table.find(names.WEIGHT, options.weight_column)
    if source is not None and target is not None:
        return _EdgeColumns(source, target, weight)
    layout = _by_position(table, ids, weight, context)
    return layout._replace(weight=None) if ignored else layout


def _named_ends(table: Table) -> tuple[int | None, int | None] | None:
    for source, target in names.ENDS:
        if source in table.keys and target in table.keys:
            return table.find([source]), table.find([target])
    return None


def _by_position(
    table: Table, ids: Container[str], weight: int | None, context: Context
) -> _EdgeColumns:
    """The columns of a table whose headings, if it has any, are not known."""
    rows = [table.columns, *table.sample]
    used = [c for c in range(len(table.columns)) if any(as_text(cells[c]) for cells in rows)]
    ends = [column for column in used if column != weight]
    if len(ends) == 3 and weight is None and any(is_number(cells[ends[2]]) for cells in rows):
        weight = ends.pop()
    if len(ends) > 2:
        ends = [c for c in ends if 2 * sum(as_id(cells[c]) in ids for cells in rows) >= len(rows)]
    if len(ends) != 2:
        raise table.error(
            f"cannot tell which columns hold the two ends of a link among {table.listing()}. "
            "Name them source and target, or give --source-column and --target-column."
        )
    for column in sorted(set(used) - {*ends, weight}):
        context.findings.leave_out("columns", f"{table.name}: column {column + 1}")
    first = [table.columns[column] for column in ends]
    headed = table.header is None or not any(name in ids or is_number(name) for name in first)
    if headed and _TARGET_WORDS.search(key(first[0])) and _SOURCE_WORDS.search(key(first[1])):
        ends, first = ends[::-1], first[::-1]
    if headed:
        context.findings.warn(
            f"{table.name}: took the links to run from {quoted(first[0])} to {quoted(first[1])}. "
            "To choose, give --source-column and --target-column."
        )
    return _EdgeColumns(ends[0], ends[1], weight, headed)
