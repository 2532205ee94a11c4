"""A file that gives documents their classes."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import quoted
from linktopics.reading.options import Context
from linktopics.reading.tables.cells import as_id
from linktopics.reading.tables.containers.opening import open_tables


def read_classes(path: str | PathLike[str], ids: Sequence[str]) -> list[str]:
    """From a .txt file with a class a line, or a table of ids and classes. Unknown ones are ""."""
    file = InputFile(Path(path).expanduser(), context := Context())
    if Path(path).suffix.lower() == ".txt":
        classes = [line.strip() for line in file.lines()]
        while len(classes) > len(ids) and not classes[-1]:
            classes.pop()
        if len(classes) != len(ids):
            raise file.error(
                f"this has {len(classes):,} lines for {len(ids):,} documents. "
                "Give one class a line, in the order of the documents."
            )
        return classes
    table = open_tables(file, context)[0]
    if len(table.columns) != 2:
        raise table.error(
            "this is not a table of two columns, the ids and their classes. "
            "If it has one class a line, give it a name that ends in .txt."
        )
    known, found = set(ids), dict[str, str]()
    first = [table.header] if table.header and as_id(table.header[1][0]) in known else []
    for row, cells in [*first, *table.rows()]:
        id_, label = map(as_id, cells)
        if id_ not in known:
            raise table.error(f"no document has the id {quoted(id_)}. Correct or remove it.", row)
        if found.setdefault(id_, label) != label:
            raise table.error(f"{quoted(id_)} already has another class. Keep one of them.", row)
    return [found.get(id_, "") for id_ in ids]
