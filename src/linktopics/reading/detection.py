"""Which format each input is in."""

from dataclasses import dataclass, replace
from pathlib import Path

from linktopics.reading import unknown
from linktopics.reading.citations import exports
from linktopics.reading.counts import count_list, count_table, ldac, linqs
from linktopics.reading.files.input_file import InputFile, suffix_of
from linktopics.reading.findings import quoted
from linktopics.reading.options import Context
from linktopics.reading.pages.files import FORMAT_OF_SUFFIX, PARSERS
from linktopics.reading.pages.readers import html, mediawiki
from linktopics.reading.tables import edge_list, names
from linktopics.reading.tables.containers import json_records, parquet, workbook
from linktopics.reading.tables.containers.delimited import has_header
from linktopics.reading.tables.containers.opening import open_tables
from linktopics.reading.tables.table import Table, key

LINKS = "links"
"""The format of an edge list that turns up among the documents."""

_FILE_FORMATS = {
    "ldac": ldac.recognises,
    "linqs": linqs.recognises,
    "mediawiki": mediawiki.recognises,
    "html": html.recognises,
}
_IN_TABLES = ("table", "counts")
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".tab",
    ".xlsx",
    ".xlsm",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
)
_EXPORT_SUFFIXES = (".ris", ".bib", ".ciw", ".isi", ".nbib", ".enw", ".xml")
DATA_SUFFIXES = (*_TABLE_SUFFIXES, *_EXPORT_SUFFIXES, ".ldac", ".dat", ".content", "")


@dataclass(frozen=True)
class Input:
    format: str
    content: InputFile | Table
    table_file: Path = Path()

    @property
    def path(self) -> Path:
        return self.content.path if isinstance(self.content, InputFile) else self.table_file

    def __str__(self) -> str:
        return self.content.name if isinstance(self.content, Table) else str(self.content)


def detect(file: InputFile, context: Context, *, alone: bool = True) -> list[Input]:
    """What a file holds. Plain text that is `alone` is a whole collection, not one document."""
    format_ = context.options.format
    if format_ is None:
        format_ = _file_format(file, context, alone)
    if format_ is None or format_ in _IN_TABLES or exports.is_table(format_, file):
        inputs = _from_tables(open_tables(file, context), context)
        return [replace(found, table_file=file.path) for found in inputs]
    return [Input(format_, file)]


def detect_table(table: Table, context: Context) -> Input:
    options = context.options
    has_named_text = any(key(name) in table.keys for name in options.text_columns)
    if edge_list.recognises(table) and not has_named_text:
        return Input(LINKS, table)
    if options.format:
        return Input(options.format, table)
    # Someone who names the columns wants them read as a plain table.
    is_plain = options.id_column or options.text_columns or options.links_column
    if not is_plain and (export := exports.format_of(table)):
        return Input(export, table)
    has_counts = count_list.recognises(table) or count_table.recognises(table, context)
    return Input("counts" if has_counts else "table", table)


def is_page(path: Path) -> bool:
    return suffix_of(path) in FORMAT_OF_SUFFIX


def _file_format(file: InputFile, context: Context, alone: bool) -> str | None:
    """None for a table."""
    if workbook.recognises(file) or parquet.recognises(file):
        return None
    by_suffix = FORMAT_OF_SUFFIX.get(file.suffix)
    if by_suffix not in (None, "text"):
        return by_suffix
    if export := exports.format_of(file):
        return export
    for format_, recognises in _FILE_FORMATS.items():
        if recognises(file) and not (format_ == "linqs" and file.suffix in _TABLE_SUFFIXES):
            return format_
    if file.suffix in _TABLE_SUFFIXES or json_records.recognises(file) or has_header(file, context):
        return None
    if alone:
        unknown.refuse_markup(file)
    if not alone or context.options.vocabulary is not None:
        return "text"
    unknown.check_lines(file)
    return "lines"


def _from_tables(tables: list[Table], context: Context) -> list[Input]:
    """Of a workbook's sheets: one of documents, and any of links."""
    inputs = [detect_table(table, context) for table in tables]
    links = [found for found in inputs if found.format == LINKS]
    others = [
        (table, found) for table, found in zip(tables, inputs, strict=True) if found not in links
    ]
    if (wanted := context.options.sheet) is not None and tables[0].sheet is not None:
        chosen = [
            found for table, found in others if (table.sheet or "").casefold() == wanted.casefold()
        ]
        if not chosen:
            sheets = ", ".join(quoted(table.sheet) for table, _ in others)
            raise tables[0].error(
                f"the workbook has no sheet {quoted(wanted)}. Use one of {sheets}."
            )
        return [chosen[0], *links]
    others.sort(key=lambda pair: not holds_documents(pair[1]))
    for table, _ in others[1:]:
        context.findings.leave_out("sheets", table.name)
    return [*(found for _, found in others[:1]), *links]


def holds_documents(found: Input) -> bool:
    """Whether an input is evidently documents, rather than so for want of another reading."""
    if found.format == "table" and isinstance(found.content, Table):
        return not set(found.content.keys).isdisjoint((*names.TEXT, *names.TOKENS, "title"))
    return found.format not in (LINKS, "lines", *PARSERS)
