"""Which format each input is in, and reading them all as one collection."""

from collections.abc import Sequence
from pathlib import Path

from linktopics.corpus.documents import Documents
from linktopics.corpus.files import InputFile
from linktopics.corpus.options import Context
from linktopics.corpus.readers import count_table, document_table, ldac, linqs
from linktopics.corpus.tables.opening import open_table


def read_documents(inputs: Sequence[Path], context: Context) -> Documents:
    paths = [p for i in inputs for p in (sorted(i.glob("*.content")) if i.is_dir() else [i])]
    files = [InputFile(path, context) for path in paths]
    for name, reader in (("linqs", linqs), ("ldac", ldac)):
        if reader.recognises(files[0]):
            context.findings.formats.append(name)
            return reader.read(files, context)
    tables = [open_table(file, context) for file in files]
    if count_table.recognises(tables[0], context):
        context.findings.formats.append("counts")
        return count_table.read(tables, context)
    context.findings.formats.append("table")
    return document_table.read(tables, context)
