"""CSV, TSV and their relatives, as people and programs really save them.

`read` finds the separator and the quoting from the start of the file. `from_grid`, which workbooks
use too, then finds the header among rows that may have a title above them.
"""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.files import cells as names
from linktopics.files import limits
from linktopics.files.cells import Row, Table, as_text, as_title, is_number, key
from linktopics.files.context import Context
from linktopics.files.input_file import InputFile

_SEARCHED_ROWS = 40

_SEPARATORS = "\t,;|"
_SPACES = " "
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_NETWORKX_ATTRIBUTES = re.compile(r"\{(?:'weight': ([^,{}]+))?\}$")
_QUOTED_CELL = re.compile(r'(?:^|(?<=[\t,;|])) *"(?:[^"]++|"")*+(?:"(?= *(?:[\t,;|]|$))|\Z)', re.M)
_SNIFFED_ROWS = 50
_TITLE_LINES = 8


def read(file: InputFile, context: Context, *, spaces: bool = False) -> Table:
    """The table in a text file. `spaces` lets runs of spaces separate cells, as in edge lists."""
    if csv.field_size_limit() < limits.DOCUMENT_CHARACTERS:
        csv.field_size_limit(limits.DOCUMENT_CHARACTERS)
    hint = _EXCEL_HINT.match(file.head)
    separator = hint[1] if hint else _given_separator(context) or _sniff(file, context, spaces)
    if separator == _SPACES:
        grid = functools.partial(_spaced_rows, file)
    elif separator == "\t" and _one_row_a_line(file):
        grid = functools.partial(_tabbed_rows, file)
    else:
        grid = functools.partial(_quoted_rows, file, separator, _escapes(file, separator))
    table = from_grid(str(file), lambda: itertools.islice(grid(), 1 if hint else 0, None), context)
    return replace(table, english=separator != ";")


def has_header(file: InputFile, context: Context) -> bool:
    """Whether a file that might be prose starts as a table does."""
    lines = _outline(file).split("\n", _TITLE_LINES)[:_TITLE_LINES]
    if context.options.separator or key(lines[0]) == "text":
        return True
    rows = [line.split(separator) for line in lines for separator in _SEPARATORS]
    return any(_is_header(cells, context) for cells in rows) or lines[0].count("\t") > 2


def from_grid(name: str, grid: Callable[[], Iterator[Row]], context: Context) -> Table:
    """The table below the header. Each call of `grid` yields the non-empty rows, of any widths."""
    top = list(itertools.islice(grid(), _SEARCHED_ROWS))
    if not top:
        raise LinkTopicsError(f"{name}: it is empty. Check the path, or export it again.")
    if _lacks_corner([cells for _, cells in top]):
        top[0] = top[0][0], ["", *top[0][1]]
    position = _header_position([cells for _, cells in top], context)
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
    """Whether the header has no cell above the row names, as R writes a table of numbers."""
    header, *body = top
    if len(header) < 3 or not body or any(len(cells) != len(header) + 1 for cells in body):
        return False
    return all(map(is_number, body[0][1:])) and not all(map(is_number, header))


def _header_position(top: Sequence[Sequence[Any]], context: Context) -> int:
    """The row with most known names, or else the first that is about as full as the rest."""
    known = [_known_names(cells, context) for cells in top]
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


def _known_names(cells: Sequence[Any], context: Context) -> int:
    """How many of these cells are usual headings, or columns that the options name."""
    options = context.options
    given = (options.id_column, options.title_column, options.links_column, *options.text_columns)
    given += (options.source_column, options.target_column)
    keys = {key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 100}
    return len(keys & (names.ALL | {key(name) for name in given if name}))


def _width(cells: Sequence[Any]) -> int:
    return max(position for position, cell in enumerate(cells, 1) if as_text(cell))


def _is_header(cells: list[str], context: Context) -> bool:
    return _known_names(cells, context) >= 2 and all(len(cell.split()) <= 4 for cell in cells)


def _given_separator(context: Context) -> str | None:
    given = context.options.separator
    separator = {"tab": "\t", "\\t": "\t", "space": _SPACES}.get(given or "", given)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise LinkTopicsError(f"{given!r} cannot separate cells. Use one character, tab or space.")
    return separator


def _sniff(file: InputFile, context: Context, spaces: bool) -> str:
    """The separator that gives the first header of known names over rows like it.

    Failing that, the one that gives a header at all, or else the most regular rows.
    """
    lines = _outline(file).splitlines(True)

    def merit(separator: str) -> tuple[int, int, float]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [cells for cells in itertools.islice(reader, _SNIFFED_ROWS) if any(cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        regularity = max(widths.values(), default=0) / max(1, len(rows))
        known = [_known_names(cells, context) for cells in rows]
        header = next((row for row, count in enumerate(known) if count > 1), None)
        if header is None:
            return 0, 0, regularity
        below = [len(cells) == len(rows[header]) for cells in rows[header + 1 :]]
        earliness = _SNIFFED_ROWS - header if 2 * sum(below) > len(below) else 0
        return earliness, max(known), regularity

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    _, known, regularity = merits[best]
    if not known and _known_names(file.head.split("\n", 1)[:1], context):
        return "\t"  # One column, whose commas are part of its text.
    if not known and lines and lines[0].count("\t") > 2:
        return "\t"  # Whatever stray quotes make of the rows below.
    return _SPACES if spaces and not known and regularity <= 0.5 else best


def _outline(file: InputFile) -> str:
    """The file's start, without the separators and line ends that are inside quoted cells."""
    return _QUOTED_CELL.sub(lambda cell: re.sub(r"[\t,;|\n]", " ", cell[0]), file.head)


def _spaced_rows(file: InputFile) -> Iterator[Row]:
    for row, line in file.filled_lines():
        if not line.startswith(("#", "%")):
            yield row, (_NETWORKX_ATTRIBUTES.sub(r"\1", line) if line[-1] == "}" else line).split()


def _one_row_a_line(file: InputFile) -> bool:
    """Whether all lines have equally many tabs, so that no quoted cell spans lines."""
    lines = filter(str.strip, file.lines())
    tabs = next(lines, "").count("\t")
    shapes = {(line.count("\t"), line.rstrip("\n").endswith("\t")) for line in lines}
    # Web of Science ends each row, but not the header, with a tab.
    return all(count == tabs for count, _ in shapes) or shapes == {(tabs + 1, True)}


def _tabbed_rows(file: InputFile) -> Iterator[Row]:
    for row, line in enumerate(file.lines(), 1):
        if line.strip():
            cells = line.rstrip("\n").split("\t")
            yield row, [_unquoted(cell) for cell in cells] if '"' in line else cells


def _unquoted(cell: str) -> str:
    inner = cell.strip()[1:-1]
    is_quoted = cell.strip() == f'"{inner}"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if is_quoted else cell


def _escapes(file: InputFile, separator: str) -> bool:
    """Whether quotes inside cells follow a backslash, as R writes them."""
    escaped = re.compile(rf'\\"[^\s"{re.escape(separator)}]')
    return file.head.startswith('"') and any(map(escaped.search, file.lines()))


def _quoted_rows(file: InputFile, separator: str, escapes: bool) -> Iterator[Row]:
    """Rows are numbered as in a spreadsheet, where a cell of several lines is in one row."""
    record: list[str] = []

    def lines() -> Iterator[str]:
        for line in file.lines():
            record.append(line.replace('\\"', '""') if escapes else line)
            yield record[-1]

    reader = _reader(lines(), separator, strict=True)
    for row in itertools.count(1):
        record.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cells = _with_stray_quote(file, record, separator, row, error)
        if cells and (cells[0].strip() or "".join(cells).strip()):
            yield row, cells


def _with_stray_quote(
    file: InputFile, record: list[str], separator: str, row: int, error: csv.Error
) -> list[str]:
    """The cells of a row that strict CSV rejects, if it is one line with balanced quotes.

    Over several lines, an unclosed quote has swallowed rows, which is an error.
    """
    if "field limit" in str(error):
        limit = limits.DOCUMENT_CHARACTERS
        raise file.error(f"a cell is over the limit of {limit:,} characters. Split it.", row)
    if len(record) == 1 and record[0].count('"') % 2 == 0:
        return next(_reader(record, separator, strict=False))
    raise file.error(
        "a quote opens a cell and is not closed properly. Close it, and write a quote inside "
        'a cell as "". If the file was cut short, export it again.',
        row,
    )


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
