"""Every input format: how it is recognised, and which reader takes it.

To add a format, write a recogniser and a reader, and give them a row in `FORMATS`. `--format`,
detection and the search of folders all work from that table. A markup for pages needs only its
parser and suffix in `notes.page_files`, from which its row is made.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from linktopics.base.errors import LinkTopicsError
from linktopics.base.processes import workers
from linktopics.files import cells
from linktopics.files.cells import Table, key
from linktopics.files.context import Context, Documents
from linktopics.files.findings import quoted
from linktopics.files.input_file import InputFile, suffix_of
from linktopics.notes import collection
from linktopics.notes.page_files import FORMAT_OF_SUFFIX, PARSERS, root_of
from linktopics.notes.parsers import html, mediawiki, plain_text
from linktopics.reading import counts
from linktopics.reading.citations import bibtex, databases, records, tagged
from linktopics.reading.citations.work import Work, cleaned
from linktopics.reading.papers import works as papers
from linktopics.reading.tables import containers, documents, edge_list, json_records
from linktopics.reading.tables.containers import open_tables
from linktopics.reading.tables.delimited import has_header

_BYTES_FOR_WORKERS = 2**23  # Of exports. Less is read before a worker has started.


class Kind(Enum):
    """What a format's reader takes and returns."""

    PAGE = auto()
    """One file is one document. The reader is a parser, which `notes.collection` calls."""
    COLLECTION = auto()
    """`read(contents, context)` makes `Documents` of all the files or tables at once."""
    EXPORT = auto()
    """`read(content)` yields the `Work` of each record in one citation export."""
    PAPER = auto()
    """`read(files, roots, findings)` yields a `Work` for each file, and they join the exports'."""


class Format(NamedTuple):
    """A row of `FORMATS`. Rows share a name where one database exports in several layouts."""

    name: str
    """As `--format` takes it."""
    kind: Kind
    content: type[InputFile] | type[Table]
    """What `recognises` and `read` are given: the file, or the table that was opened from it."""
    recognises: Callable[[Any], bool] | None
    """None where `detect` decides by the suffix, or for lack of any other format."""
    read: Callable[..., Any]
    suffixes: tuple[str, ...] = ()
    """Of the files in a folder that are tried as this format, besides those of tables."""
    can_cite: bool = False
    """Whether an export has a place for references."""


def _page(name: str, recognises: Callable[[InputFile], bool] | None) -> Format:
    return Format(name, Kind.PAGE, InputFile, recognises, PARSERS[name])


def _collection(name: str, recognises: Any, read: Any, *suffixes: str) -> Format:
    return Format(name, Kind.COLLECTION, InputFile, recognises, read, suffixes)


def _export(name: str, recognises: Any, read: Any, *suffixes: str, cites: bool = True) -> Format:
    return Format(name, Kind.EXPORT, InputFile, recognises, read, suffixes, cites)


def _exported_table(name: str, layout: databases.ExportLayout) -> Format:
    can_cite = bool(layout.add_references)
    return Format(name, Kind.EXPORT, Table, layout.recognises, layout.works, (), can_cite)


FORMATS = (
    Format(papers.FORMAT, Kind.PAPER, InputFile, papers.recognises, papers.read, can_cite=True),
    # Files. RIS and BibTeX are also recognised by their suffixes, so they follow other exports.
    _export("wos", tagged.is_wos, tagged.wos_works, ".ciw", ".isi"),
    _export("openalex", databases.is_openalex, databases.openalex_works),
    _export("pubmed", tagged.is_medline, tagged.medline_works, ".nbib", cites=False),
    _export("pubmed", tagged.is_pubmed_xml, tagged.pubmed_xml_works, ".xml"),
    _export("endnote", tagged.is_endnote, tagged.endnote_works, ".enw", cites=False),
    _export("refworks", tagged.is_refworks, tagged.refworks_works, cites=False),
    _export("ris", tagged.is_ris, tagged.ris_works, ".ris"),
    _export("bibtex", bibtex.recognises, bibtex.works, ".bib"),
    _collection("ldac", counts.is_ldac, counts.read_ldac, ".ldac", ".dat"),
    _collection("linqs", counts.is_linqs, counts.read_linqs, ".content"),
    _collection("mediawiki", mediawiki.recognises, collection.read_wiki, ".xml"),
    *(_page(name, html.recognises if name == "html" else None) for name in PARSERS),
    _collection("lines", None, plain_text.read_lines),
    # Tables, from any container. Scopus follows other exports, which have its headings too.
    _exported_table("wos", tagged.WOS_TABLE),
    Format(
        "openalex",
        Kind.EXPORT,
        Table,
        databases.is_openalex_table,
        databases.openalex_table_works,
        can_cite=True,
    ),
    _exported_table("lens", databases.LENS),
    _exported_table("dimensions", databases.DIMENSIONS),
    _exported_table("semanticscholar", databases.SEMANTIC_SCHOLAR),
    _exported_table("pubmed", databases.PUBMED),
    _exported_table("springer", databases.SPRINGER),
    _exported_table("scholar", databases.SCHOLAR),
    _exported_table("refworks", databases.REFWORKS),
    _exported_table("zotero", databases.ZOTERO),
    _exported_table("csl", databases.CSL),
    _exported_table("scopus", databases.SCOPUS),
    Format("table", Kind.COLLECTION, Table, None, documents.read),
    Format("counts", Kind.COLLECTION, Table, None, counts.read_tables),
)
"""Detection takes the first row that recognises a file or a table."""

NAMES = tuple(dict.fromkeys(row.name for kind in Kind for row in FORMATS if row.kind is kind))
EXPORTS = frozenset(row.name for row in FORMATS if row.kind in (Kind.EXPORT, Kind.PAPER))
IN_TABLES = frozenset(row.name for row in FORMATS if row.content is Table)
DATA_SUFFIXES = frozenset({"", *containers.SUFFIXES}.union(*(row.suffixes for row in FORMATS)))
LINKS = "links"
"""The format of an edge list that turns up among the documents."""

# Formats that are not read, which would otherwise pass for one text a line.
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
_LONE_DOI = re.compile(r"(?i)\W*+(?:doi:? ?|https?://(?:dx\.)?doi\.org/)?10\.\d{4,9}/[^\s,]++\W*")
_SAMPLED_LINES = 300
_FEWEST_TAGS = 3  # Two alternating labels may be a dialogue.
_FORCE = "If each line really is a document, give --format lines."


@dataclass(frozen=True)
class Input:
    """A file, or a table from a file or an object, with the name of its format."""

    format: str
    content: InputFile | Table
    table_file: Path = Path()
    root: Path = Path()
    """The folder that a paper's id starts from."""

    @property
    def path(self) -> Path:
        return self.content.path if isinstance(self.content, InputFile) else self.table_file

    def __str__(self) -> str:
        return self.content.name if isinstance(self.content, Table) else str(self.content)


def detect(file: InputFile, context: Context, *, alone: bool = True) -> list[Input]:
    """The inputs in a file: one, or documents and links from a workbook or a graph.

    Plain text that is given `alone` is a collection of one text a line, not one document.
    """
    format_ = context.options.format
    if format_ is None:
        format_ = _file_format(file, context, alone)
    if format_ is None or (format_ in IN_TABLES and not any(_recognising(file, format_))):
        inputs = _from_tables(open_tables(file, context), context)
        return [replace(found, table_file=file.path) for found in inputs]
    if format_ == papers.FORMAT:
        return [Input(format_, file, root=root_of([file.path], context.options.known_ids))]
    return [Input(format_, file)]


def detect_table(table: Table, context: Context) -> Input:
    """Whether a table holds links, a citation export, word counts or documents."""
    options = context.options
    has_named_text = any(key(name) in table.keys for name in options.text_columns)
    if edge_list.recognises(table) and not has_named_text:
        return Input(LINKS, table)
    if options.format:
        return Input(options.format, table)
    # Someone who names the columns wants them read as a plain table.
    is_plain = options.id_column or options.text_columns or options.links_column
    if not is_plain and (row := next(_recognising(table), None)):
        return Input(row.name, table)
    has_counts = counts.is_long_table(table) or counts.is_wide_table(table, context)
    return Input("counts" if has_counts else "table", table)


def read_documents(inputs: Sequence[Input], given: Sequence[Path], context: Context) -> Documents:
    """Read inputs of one kind as one collection. `given` are the paths that the user named."""
    first = inputs[0]
    alike = next((kind for kind in (PARSERS, EXPORTS) if first.format in kind), [first.format])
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
    if first.format in EXPORTS:
        can_cite = any(row_of(found).can_cite for found in inputs)
        with workers():
            return records.read(works_of(inputs, context), context, can_cite=can_cite)
    return row_of(first).read(contents, context)


def works_of(inputs: Sequence[Input], context: Context) -> Iterator[Work]:
    """The records of citation exports and papers. Papers in a row are extracted together."""
    for row, alike in itertools.groupby(inputs, row_of):
        files, roots = zip(*((found.content, found.root) for found in alike), strict=True)
        if row.kind is Kind.PAPER:
            yield from map(cleaned, row.read(files, roots, context.findings))
        elif row.content is Table or len(files) == 1:
            for content in files:
                yield from _works(row.read, content)
        else:
            yield from _works_of_files(row.read, files)


def _works_of_files(read: Callable[..., Any], files: Sequence[InputFile]) -> Iterator[Work]:
    """The records of several exports, some of which workers read."""
    is_long = sum(file.size for file in files) > _BYTES_FOR_WORKERS
    with workers() as pool:
        outcomes = pool.map(partial(_whole_file, read), files, is_long)
        for file in files:
            file.guess = ""
            works, guess = next(outcomes)
            if guess != file.guess:  # A worker read a copy, whose findings are lost.
                file.guess = guess
                file.tell_guess()
            yield from works


def row_of(found: Input) -> Format:
    """The row of `FORMATS` that reads an input."""
    rows = [r for r in FORMATS if r.name == found.format and isinstance(found.content, r.content)]
    if len(rows) == 1:
        return rows[0]
    return next(_recognising(found.content, found.format), rows[0])


def is_page(path: Path) -> bool:
    """Whether the suffix is that of a note or a page."""
    return suffix_of(path) in FORMAT_OF_SUFFIX


def holds_documents(found: Input) -> bool:
    """Whether an input was recognised as documents, and is not merely read so by default."""
    if found.format == "table" and isinstance(found.content, Table):
        return not set(found.content.keys).isdisjoint((*cells.TEXT, *cells.TOKENS, "title"))
    return found.format not in (LINKS, "lines", *PARSERS)


def _recognising(content: InputFile | Table, name: str | None = None) -> Iterator[Format]:
    """The rows that recognise a file or a table, among all or among those of one name."""
    rows = (r for r in FORMATS if isinstance(content, r.content) and name in (None, r.name))
    return (row for row in rows if row.recognises and row.recognises(content))


def _file_format(file: InputFile, context: Context, alone: bool) -> str | None:
    """The name of a file's format, or None if it is to be opened as a table."""
    if papers.recognises(file):  # A Word file is an archive, as a workbook is.
        file.release()
        return papers.FORMAT
    if containers.is_workbook(file) or containers.is_parquet(file):
        return None
    by_suffix = FORMAT_OF_SUFFIX.get(file.suffix)
    if by_suffix not in (None, "text"):
        return by_suffix
    if row := next(_recognising(file), None):
        return row.name
    if alone:
        refuse_dois(file)
    if (
        file.suffix in containers.SUFFIXES
        or json_records.recognises(file)
        or has_header(file, context)
    ):
        return None
    if alone:
        _refuse_markup(file)
    if not alone or context.options.vocabulary is not None:
        return "text"
    _check_lines(file)
    return "lines"


def _from_tables(tables: list[Table], context: Context) -> list[Input]:
    """The inputs among a workbook's sheets: one sheet of documents, and any of links."""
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


def _works(read: Callable[[Any], Iterator[Work]], content: Any) -> Iterator[Work]:
    """An export's records. It is an error to have none."""
    work = None
    for work in read(content):
        yield cleaned(work)
    if work is None:
        raise content.error("it holds no records. Check the format, or export it again.")


def _whole_file(read: Callable[[Any], Iterator[Work]], file: InputFile) -> tuple[list[Work], str]:
    """A file's records and the doubt about its encoding, which a worker has to send back."""
    return list(_works(read, file)), file.guess


def _refuse_markup(file: InputFile) -> None:
    """Refuse a file in a known markup that is not read, such as LaTeX or RTF."""
    start = file.head.lstrip()
    for sign, (kind, remedy) in _WHOLE_FILES.items():
        # Lines that each start with markup, as scraped posts do, are texts all the same.
        if re.match(sign, start) and not _are_fragments(start):
            raise file.error(f"this looks like {kind}, which is not read. {remedy}. {_FORCE}")


def refuse_dois(file: InputFile) -> None:
    """Refuse a list of DOIs, which would pass for text."""
    lines = [line for line in file.head.split("\n")[:_SAMPLED_LINES] if line.strip()]
    if 2 * sum(map(bool, map(_LONE_DOI.fullmatch, lines))) > len(lines):
        raise file.error(
            "this is a list of DOIs, which has no text to fit. Download their records first: "
            "`linktopics openalex --dois FILE -o works.jsonl`."
        )


def _are_fragments(start: str) -> bool:
    return bool(re.match(r"<(?:p|b|i|a|div|span|br|s)\b", start))


def _check_lines(file: InputFile) -> None:
    """Refuse tagged records and wrapped prose, whose lines are not documents."""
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
    """Whether tags recur in a set order, as the fields of records do and speakers do not."""
    changes = [(tag, after) for tag, after in itertools.pairwise(tags) if tag != after]
    usual = {tag: count for (tag, _), count in reversed(Counter(changes).most_common())}
    recurring = sum(count > 1 for count in usual.values())
    if all(tag.startswith("%") or tag.endswith("-") for tag in tags):
        recurring = len(set(tags))  # No prose starts so, and one record is enough.
    return recurring >= _FEWEST_TAGS and sum(usual.values()) >= 0.7 * len(changes)


def _is_wrapped(lines: list[str]) -> bool:
    """Whether many lines stop just short of one width, in mid-sentence."""
    if len(lines) < 10:
        return False
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    run_on = sum(
        len(line) >= width - 12 and after.lstrip()[0].islower()
        for line, after in itertools.pairwise(lines)
    )
    has_sentences = sum(". " in line for line in lines) > len(lines) / 10
    return 50 <= width <= 120 and run_on > len(lines) / 4 and has_sentences
