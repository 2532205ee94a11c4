"""Finding the table in a grid of cells that may have a title above it and a total below."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.options import Context
from linktopics.reading.tables import names
from linktopics.reading.tables.cells import as_text, as_title, is_number
from linktopics.reading.tables.table import Row, Table, key

_SEARCHED_ROWS = 40


def from_grid(name: str, grid: Callable[[], Iterator[Row]], context: Context) -> Table:
    """`grid` yields the rows that are not empty, of any widths."""
    top = list(itertools.islice(grid(), _SEARCHED_ROWS))
    if not top:
        raise LinkTopicsError(f"{name}: it is empty. Check the path, or export it again.")
    if _lacks_corner([cells for _, cells in top]):
        top[0] = top[0][0], ["", *top[0][1]]
    position = header_position([cells for _, cells in top], context)
    if position:
        context.findings.note(f"{name}: the table starts at row {top[position][0]}.")
    header = top[position]
    columns = [as_title(cell) for cell in header[1]]

    # Scopus gives each of a record's funding texts a cell, and may not name them all.
    spills = [c for c, name in enumerate(columns, 1) if key(name).startswith("fundingtext")]

    def rows() -> Iterator[Row]:
        width = len(columns)
        for row, cells in itertools.islice(grid(), position + 1, None):
            if spills and (surplus := _width(cells) - _width(columns)) > 0:
                cells = [*cells[: spills[-1]], *cells[spills[-1] + surplus :]]
            if len(cells) != width:
                if any(map(as_text, cells[width:])):
                    raise table.error(
                        f"it has {_width(cells)} cells, but row {header[0]} has {width}. Put "
                        "quotes around a cell that holds the separator, or name every column.",
                        row,
                    )
                cells = [*cells[:width], *[""] * (width - len(cells))]
            yield row, cells

    table = Table(name, columns, rows, header)
    return table


def _lacks_corner(top: Sequence[Sequence[Any]]) -> bool:
    """R writes a table of numbers with no cell above its row names."""
    header, *body = top
    if len(header) < 3 or not body or any(len(cells) != len(header) + 1 for cells in body):
        return False
    return all(map(is_number, body[0][1:])) and not all(map(is_number, header))


def header_position(top: Sequence[Sequence[Any]], context: Context) -> int:
    """The row with most known names, or else the first that is about as full as the rest."""
    known = [known_names(cells, context) for cells in top]
    if max(known) >= 2:
        return known.index(max(known))
    filled = [sum(1 for cell in cells if as_text(cell)) for cells in top]
    usual = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    for position, cells in enumerate(top):
        # The corner above a column of row names is often blank.
        corner = usual > 2 and not as_text(cells[0])
        if filled[position] + corner >= usual:
            return position
    return 0


def known_names(cells: Sequence[Any], context: Context) -> int:
    options = context.options
    given = (options.id_column, options.title_column, options.links_column, *options.text_columns)
    given += (options.source_column, options.target_column)
    keys = {key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 100}
    return len(keys & (names.ALL | {key(name) for name in given if name}))


def _width(cells: Sequence[Any]) -> int:
    return max(position for position, cell in enumerate(cells, 1) if as_text(cell))
