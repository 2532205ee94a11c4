"""LINQS: `.content` lines of `id features... label`, and `.cites` lines of `cited citing`."""

import re
from collections.abc import Iterator, Sequence

from linktopics.corpus.table import Value
from linktopics.corpus.text.count_rows import CountRows
from linktopics.reading.counts.count_table import add_dense_row
from linktopics.reading.counts.word_list import read_words, sibling
from linktopics.reading.documents import Documents, Link
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import as_id, is_number
from linktopics.reading.tables.unique_ids import UniqueIds

_START = re.compile(r"\s*\S+(?:[ \t]+[01](?:\.0)?(?=\s)){8,}+[ \t]+[^\W\d]\S*[ \t]*\n")


def recognises(file: InputFile) -> bool:
    return file.suffix == ".content" or bool(_START.match(file.head))


def read(files: Sequence[InputFile], context: Context) -> Documents:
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
            add_dense_row(rows, cells[1:-1], str(file), row)
            if len(rows) == 1 and is_number(cells[-1]):
                context.findings.note(f"{file}: the last field is taken for a label, not a count.")
    words = read_words(files[0], width - 2, context)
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
    for row, line in file.filled_lines():
        ends = line.split("\t") if "\t" in line else line.split()
        if len(ends) != 2:
            raise file.error("it does not have two ids. Write the cited, then the citing.", row)
        yield as_id(ends[1]), as_id(ends[0]), None


def _sibling_links(files: Sequence[InputFile], context: Context) -> Iterator[Link]:
    if context.options.links_given:
        return
    for file in files:
        if path := sibling(file, "cites", context):
            yield from read_cites(InputFile(path, context))
