"""Every input format: how it is recognised, and which reader takes it."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.files import cells
from linktopics.files.cells import Table, key
from linktopics.files.context import Context, Documents
from linktopics.files.findings import quoted
from linktopics.files.input_file import InputFile, suffix_of
from linktopics.notes import collection
from linktopics.notes.page_files import FORMAT_OF_SUFFIX, PARSERS
from linktopics.notes.parsers import html, mediawiki, plain_text
from linktopics.reading import counts
from linktopics.reading.citations import exports, records
from linktopics.reading.citations.work import Work
from linktopics.reading.tables import containers, documents, edge_list, json_records
from linktopics.reading.tables.containers import open_tables
from linktopics.reading.tables.delimited import has_header

# Telling a file of one text a line from one in a format that we do not read.

_AS_EXPORT = "Export it as RIS, BibTeX or a table with a title and an abstract column"
_AS_TABLE = "Convert it to a table with a text column, or to a folder of text files"
_WHOLE_FILES = {
    r"<\?xml|<!DOCTYPE|<[\w:.-]+(?:\s[^<>]*)?>\s*<": ("XML", _AS_TABLE),
    r"\{\\rtf": ("rich text (RTF)", "Save it as plain text"),
    r"(?:%[^\n]*\n\s*)*\\documentclass": ("LaTeX", "Convert it to Markdown or plain text"),
    r"From \S+ [^\n]*\n[\w-]+: ": ("a mailbox", _AS_TABLE),
    r"@(?:prefix|base) ": ("RDF", _AS_TABLE),
}
_TAG = re.compile(r"(%\S|[A-Z][A-Z0-9]{1,3} *-(?= |$)|[A-Z][A-Z0-9](?= )|[^\s:][^:]{0,29}:(?= |$))")
_SAMPLED_LINES = 300
_FEWEST_TAGS = 3
_FORCE = "If each line really is a document, give --format lines."


def refuse_markup(file: InputFile) -> None:
    start = file.head.lstrip()
    for sign, (kind, remedy) in _WHOLE_FILES.items():
        # Lines that each start with markup, as scraped posts do, are texts all the same.
        if re.match(sign, start) and not _are_fragments(start):
            raise file.error(f"this looks like {kind}, which is not read. {remedy}. {_FORCE}")


def _are_fragments(start: str) -> bool:
    return bool(re.match(r"<(?:p|b|i|a|div|span|br|s)\b", start))


def check_lines(file: InputFile) -> None:
    """Refuses records of tagged lines and wrapped prose, whose lines are no documents."""
    lines = [line for line in file.head.split("\n")[:_SAMPLED_LINES] if line.strip()]
    tags = [tag[1] for line in lines if (tag := _TAG.match(line))]
    unindented = sum(not line[0].isspace() for line in lines)
    if len(tags) > unindented / 2 and _come_in_order(tags):
        examples = ", ".join(map(quoted, list(dict.fromkeys(tags))[:3]))
        message = f"this looks like records of tagged lines ({examples}), of an unknown kind."
        raise file.error(f"{message} {_AS_EXPORT}. {_FORCE}")
    if _is_wrapped(lines):
        raise file.error(
            "its sentences run on from line to line. Put each text on one line or in a file of its "
            f"own; from PubMed, save in the PubMed format. {_FORCE}"
        )


def _come_in_order(tags: list[str]) -> bool:
    """The fields of records follow one another in a set order. Labels and speakers do not."""
    changes = [(tag, after) for tag, after in itertools.pairwise(tags) if tag != after]
    usual = {tag: count for (tag, _), count in reversed(Counter(changes).most_common())}
    recurring = sum(count > 1 for count in usual.values())
    if all(tag.startswith("%") or tag.endswith("-") for tag in tags):
        recurring = len(set(tags))  # No prose starts so, and one record is enough.
    return recurring >= _FEWEST_TAGS and sum(usual.values()) >= 0.7 * len(changes)


def _is_wrapped(lines: list[str]) -> bool:
    """Most lines stop just short of one width, in mid-sentence."""
    if len(lines) < 10:
        return False
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    run_on = sum(
        len(line) >= width - 12 and after.lstrip()[0].islower()
        for line, after in itertools.pairwise(lines)
    )
    has_sentences = sum(". " in line for line in lines) > len(lines) / 10
    return 50 <= width <= 120 and run_on > len(lines) / 4 and has_sentences


# Which format each input is in.

LINKS = "links"
"""The format of an edge list that turns up among the documents."""

_FILE_FORMATS = {
    "ldac": counts.is_ldac,
    "linqs": counts.is_linqs,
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
    has_counts = counts.is_long_table(table) or counts.is_wide_table(table, context)
    return Input("counts" if has_counts else "table", table)


def is_page(path: Path) -> bool:
    return suffix_of(path) in FORMAT_OF_SUFFIX


def _file_format(file: InputFile, context: Context, alone: bool) -> str | None:
    """None for a table."""
    if containers.is_workbook(file) or containers.is_parquet(file):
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
        refuse_markup(file)
    if not alone or context.options.vocabulary is not None:
        return "text"
    check_lines(file)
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
        return not set(found.content.keys).isdisjoint((*cells.TEXT, *cells.TOKENS, "title"))
    return found.format not in (LINKS, "lines", *PARSERS)


# Reading inputs of known formats as one collection.


def _read_counts(tables: Sequence[Table], context: Context) -> Documents:
    read = counts.read_long_table if counts.is_long_table(tables[0]) else counts.read_wide_table
    return read(tables, context)


# There are three kinds of reader. One of whole collections takes every file or table at once.
_COLLECTIONS: dict[str, Callable[[Any, Context], Documents]] = {
    "table": documents.read,
    "counts": _read_counts,
    "ldac": counts.read_ldac,
    "linqs": counts.read_linqs,
    "mediawiki": collection.read_wiki,
    "lines": plain_text.read_lines,
}
# One of citation exports, in `exports`, gives the works of a file or of a table.
_EXPORTS = exports.FORMATS
# One of pages, in `PARSERS`, parses a file that is one document.
NAMES = (*PARSERS, *_COLLECTIONS, *_EXPORTS)


def read_documents(inputs: Sequence[Input], given: Sequence[Path], context: Context) -> Documents:
    """`given` are the paths that the user named."""
    first = inputs[0]
    alike = next((kind for kind in (PARSERS, _EXPORTS) if first.format in kind), [first.format])
    for other in inputs:
        if other.format not in alike:
            raise LinkTopicsError(
                f"{other}: its format is {other.format}, but that of {first} is {first.format}, "
                "and the two cannot be read together. Name the files of one kind, or give --format."
            )
    context.findings.formats = list(dict.fromkeys(found.format for found in inputs))
    if context.options.vocab and first.format not in ("ldac", "linqs"):
        context.findings.warn(f"{context.options.vocab} is not used: {first} names its own words.")
    contents: list[Any] = [found.content for found in inputs]
    if first.format in PARSERS:
        formats = [found.format for found in inputs]
        return collection.read(list(zip(formats, contents, strict=True)), given, context)
    if first.format in _EXPORTS:
        readers = [exports.reader_of(found.format, found.content) for found in inputs]
        works = itertools.chain.from_iterable(map(_works, readers, contents))
        return records.read(works, context, can_cite=any(r.can_cite for r in readers))
    return _COLLECTIONS[first.format](contents, context)


def _works(reader: exports.ExportReader[Any], content: Any) -> Iterator[Work]:
    work = None
    for work in reader.works(content):
        yield work
    if work is None:
        raise content.error("it holds no records. Check the format, or export it again.")
