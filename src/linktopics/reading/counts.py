"""Documents that come as word counts, in four layouts.

- A wide table has a row for each document and a column for each word.
- A long table has rows of document, word and count, as in tidytext, or of basket and item.
- LDA-C has a line `length word:count ...` for each document, with words numbered from 0.
- LINQS has `.content` lines of `id features... label`, and `.cites` lines of `cited citing`.

The last two take their words and titles from files beside them, with one entry a line.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.table import Value
from linktopics.corpus.word_counts import CountRows
from linktopics.files import cells as names
from linktopics.files import limits
from linktopics.files.cells import (
    BadCell,
    Table,
    UniqueIds,
    as_count,
    as_id,
    as_text,
    as_title,
    is_number,
    key,
)
from linktopics.files.context import Context, Documents, Link, numbered_ids
from linktopics.files.findings import quoted
from linktopics.files.input_file import InputFile
from linktopics.reading.tables import containers
from linktopics.reading.tables.metadata import MetadataCollector

_SAMPLED_ROWS = 20

_LDAC_START = re.compile(r"(?:\s*+0[ \t]*+\n)*+\s*+\d++[ \t]++\d++:\d")
_WELL_FORMED = re.compile(
    r"\d{1,10}(?=\s|$)(?:\s++\d{1,10}:\d{1,10}(?:\.0++)?(?=\s|$))*+", re.ASCII
)

_LINQS_START = re.compile(r"\s*\S+(?:[ \t]+[01](?:\.0)?(?=\s)){8,}+[ \t]+[^\W\d]\S*[ \t]*\n")


def is_wide_table(table: Table, context: Context) -> bool:
    """Whether nearly all columns hold numbers, apart from an id and a title."""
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


def is_long_table(table: Table) -> bool:
    """Whether the columns are a document, a word and perhaps a count."""
    return len(table.columns) <= 4 and _is_complete(table)


def read_tables(tables: Sequence[Table], context: Context) -> Documents:
    """Read long or wide tables of counts, as the first one is."""
    read = _read_long_table if is_long_table(tables[0]) else _read_wide_table
    return read(tables, context)


def is_ldac(file: InputFile) -> bool:
    return file.suffix in (".ldac", ".lda-c") or bool(_LDAC_START.match(file.head))


def read_ldac(files: Sequence[InputFile], context: Context) -> Documents:
    rows, titles = CountRows(), []
    for file in files:
        before = len(rows)
        for row, line in file.filled_lines():
            _add_line(rows, line, file, row)
        count = len(rows) - before
        titles += _read_titles(file, count, context) or [""] * count
    counts = rows.matrix()
    words = _read_words(files[0], counts.shape[1], context)
    if words is not None:
        counts.resize((len(rows), len(words)))
    ids = numbered_ids(len(rows), context.options.first_id)
    return Documents(ids, titles, counts=counts, words=words, numbered=True)


def is_linqs(file: InputFile) -> bool:
    if file.suffix in containers.SUFFIXES:  # A table of zeros and ones looks the same.
        return False
    return file.suffix == ".content" or bool(_LINQS_START.match(file.head))


def read_linqs(files: Sequence[InputFile], context: Context) -> Documents:
    ids, rows, width = UniqueIds(), CountRows(), 0
    labels: list[Value] = []
    for file in files:
        for row, line in file.filled_lines():
            cells = line.split("\t") if "\t" in line else line.split()
            width = width or len(cells)
            if len(cells) != width or width < 3:
                raise file.error(
                    f"it has {len(cells):,} fields, not {max(width, 3):,}. Write each line as an "
                    "id, the same number of features, and a label.",
                    row,
                )
            ids.add(as_id(cells[0]), str(file), row)
            labels.append(cells[-1].strip())
            _add_dense_row(rows, cells[1:-1], str(file), row)
            if len(rows) == 1 and is_number(cells[-1]):
                context.findings.note(f"{file}: the last field is taken for a label, not a count.")
    words = _read_words(files[0], width - 2, context)
    counts = rows.matrix(len(words) if words else max(0, width - 2))
    links = _sibling_links(files, context)
    return Documents(
        ids.in_order(),
        [""] * len(rows),
        counts=counts,
        words=words,
        links=links,
        metadata={"label": labels},
    )


def read_cites(file: InputFile) -> Iterator[Link]:
    """The links of a LINQS `.cites` file, which lists the cited paper first."""
    for row, line in file.filled_lines():
        ends = line.split("\t") if "\t" in line else line.split()
        if len(ends) != 2:
            raise file.error("it does not have two ids. Write the cited, then the citing.", row)
        yield as_id(ends[1]), as_id(ends[0]), None


def _read_words(counts_file: InputFile, at_least: int, context: Context) -> list[str] | None:
    """The words of `--vocab`, or of a vocabulary file that lies beside the counts."""
    path = context.options.vocab or _sibling(counts_file, "vocab", context)
    if path is None:
        return None
    file = InputFile(path, context)
    lines = [as_id(line) for line in file.lines()]
    words = list(filter(None, lines))
    if len(words) < at_least and len(words) < len(lines):
        # The blank lines must be words too, or those after them would be misnumbered.
        words = [line or f"word{column}" for column, line in enumerate(lines)]
    if len(words) < at_least:
        raise file.error(
            f"it has {len(words):,} words, but {counts_file} needs {at_least:,}. Give the "
            "vocabulary that these counts were made with, one word a line, numbered from 0."
        )
    return words


def _read_titles(counts_file: InputFile, count: int, context: Context) -> list[str] | None:
    """The titles in a file beside the counts, if it has `count` of them."""
    path = _sibling(counts_file, "titles", context)
    if path is None:
        return None
    lines = [as_title(line) for line in InputFile(path, context).lines()]
    for titles in (lines, list(filter(None, lines))):
        if len(titles) == count:
            return titles
    context.findings.leave_out("files", f"{path}: {len(lines):,} titles for {count:,} documents")
    return None


def _sibling(file: InputFile, role: str, context: Context) -> Path | None:
    """For `a.ldac` and the role "vocab": `a.ldac.vocab`, `a.vocab` or `vocab.txt`, if it exists."""
    name = file.path.name
    stem = name[: name.lower().rfind(file.suffix)] if file.suffix else name
    for candidate in (f"{name}.{role}", f"{stem}.{role}", f"{role}.txt"):
        for path in (file.path.parent / candidate, file.path.parent / f"{candidate}.gz"):
            if path.is_file():
                context.findings.note(f"Found {path}.")
                return path
    return None


class _CountColumns(NamedTuple):
    id: int | None
    title: int | None
    words: list[int]
    metadata: list[int]


def _read_wide_table(tables: Sequence[Table], context: Context) -> Documents:
    ids, rows, titles = UniqueIds(), CountRows(), []
    metadata = MetadataCollector(context.findings)
    layouts = [_wide_columns(table, context) for table in tables]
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
            _add_dense_row(rows, [cells[column] for column in layout.words], table.name, row)
    context.findings.note(f"Took {len(words):,} columns for the counts of words.")
    numbered = layouts[0].id is None
    found = numbered_ids(len(rows), context.options.first_id) if numbered else ids.in_order()
    counts = rows.matrix(len(words))
    return Documents(
        found, titles, counts=counts, words=words, numbered=numbered, metadata=metadata.finish()
    )


def _add_dense_row(rows: CountRows, cells: Sequence[Any], file: str, row: int) -> None:
    columns = [column for column, cell in enumerate(cells) if cell != "0" and cell != 0]
    counts = [_read_count(cells[column], file, row) for column in columns]
    rows.add_counts(np.array(columns), np.array(counts))


def _read_count(cell: Any, file: str, row: int) -> int:
    try:
        return as_count(cell) or 0
    except BadCell as cause:
        raise LinkTopicsError(
            f"{file}, row {row}: the count {quoted(cell)} {cause}. Use whole numbers, not shares "
            "or TF-IDF weights, and 0 or an empty cell for none."
        ) from None


def _holds_numbers(table: Table, column: int) -> bool:
    """Whether most cells are numbers. A stray word among counts then gets its own error."""
    cells = list(filter(None, (as_text(row[column]) for row in table.sample[:_SAMPLED_ROWS])))
    return 2 * sum(cell.isdecimal() or is_number(cell) for cell in cells) >= len(cells)


def _wide_columns(table: Table, context: Context) -> _CountColumns:
    """The role of each column of a wide table."""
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


def _read_long_table(tables: Sequence[Table], context: Context) -> Documents:
    ids: dict[str, int] = {}
    words: dict[str, int] = {}
    rows, columns, counts = array("i"), array("i"), array("q")
    for table in tables:
        id_column, word_column, count_column = _long_columns(table)
        if id_column is None or word_column is None or not _is_complete(table):
            raise table.error("it lacks one of the columns document, word and count. Rename them.")
        for row, cells in table.rows():
            id_, word = as_id(cells[id_column]), as_id(cells[word_column])
            if not (id_ and word):
                raise table.error("it has no document or no word. Fill it in, or remove it.", row)
            rows.append(ids.setdefault(id_, len(ids)))
            columns.append(words.setdefault(word, len(words)))
            counts.append(
                1 if count_column is None else _read_count(cells[count_column], table.name, row)
            )
    matrix = sparse.csr_array((counts, (rows, columns)), (len(ids), len(words)), np.int64)
    if matrix.data.max(initial=0) > limits.COUNT:
        raise tables[0].error(f"a word's counts add up to over {limits.COUNT:,}. Scale them down.")
    matrix.eliminate_zeros()
    return Documents(list(ids), [""] * len(ids), counts=matrix.astype(np.int32), words=list(words))


def _long_columns(table: Table) -> tuple[int | None, int | None, int | None]:
    """The columns of the document, the word and the count."""
    return (
        table.find(names.BASKET + names.ID),
        table.find(names.WORD + names.ITEM),
        table.find(names.COUNT + names.QUANTITY),
    )


def _is_complete(table: Table) -> bool:
    """Whether a long table has its columns. A table of baskets and items needs no count."""
    id_column, word_column, count_column = _long_columns(table)
    if id_column is None or word_column in (None, id_column):
        return False
    return count_column is not None or (
        len(table.columns) == 2 and table.find(names.BASKET) is not None
    )


def _add_line(rows: CountRows, line: str, file: InputFile, row: int) -> None:
    match = _WELL_FORMED.match(line)
    if match is None or match.end() < len(line):
        entry = (line[match.end() if match else 0 :].split() or [line])[0]
        raise file.error(
            f"{quoted(entry)} is not LDA-C. Write a line as its number of words, then "
            "word:count pairs of whole numbers, such as 2 0:3 17:1.",
            row,
        )
    line = re.sub(r"\.0+", "", line) if "." in line else line
    numbers = np.fromstring(line.replace(":", " "), np.int64, sep=" ")
    stated, words, counts = numbers[0], numbers[1::2], numbers[2::2]
    # Blei's files state the number of distinct words, and those of Yang et al. the tokens.
    if stated != len(words) and stated != counts.sum():
        raise file.error(
            f"it starts with {stated}, but has {len(words)} words and {counts.sum()} tokens. "
            "Correct the number; if the file was cut short, export it again.",
            row,
        )
    if numbers.max() >= limits.WORDS and (
        words.max() >= limits.WORDS or counts.max() > limits.COUNT
    ):
        raise file.error(
            f"a word number is over {limits.WORDS:,} or a count over {limits.COUNT:,}, which are "
            "the limits. Number the words from 0 without gaps.",
            row,
        )
    rows.add_counts(words, counts)


def _sibling_links(files: Sequence[InputFile], context: Context) -> Iterator[Link]:
    if context.options.links_given:
        return
    for file in files:
        if path := _sibling(file, "cites", context):
            yield from read_cites(InputFile(path, context))
