"""Every kind of citation export, under the name that `--format` gives it."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from linktopics.files.cells import Table
from linktopics.files.input_file import InputFile
from linktopics.reading.citations import bibtex, databases, tagged
from linktopics.reading.citations.databases import ExportLayout
from linktopics.reading.citations.work import Work

Content = TypeVar("Content", InputFile, Table)


class ExportReader(NamedTuple, Generic[Content]):
    format: str
    recognises: Callable[[Content], bool]
    works: Callable[[Content], Iterator[Work]]
    can_cite: bool = True
    """Whether this kind of export has a place for references."""


def _laid_out(format_: str, layout: ExportLayout) -> ExportReader[Table]:
    return ExportReader(format_, layout.recognises, layout.works, bool(layout.add_references))


# Content comes before a name's ending, by which RIS and BibTeX are also known.
OF_FILES: list[ExportReader[InputFile]] = [
    ExportReader("wos", tagged.is_wos, tagged.wos_works),
    ExportReader("openalex", databases.recognises, databases.works),
    ExportReader("pubmed", tagged.recognises_medline, tagged.medline_works, can_cite=False),
    ExportReader("pubmed", tagged.recognises_xml, tagged.xml_works),
    ExportReader("endnote", tagged.recognises_endnote, tagged.endnote_works, can_cite=False),
    ExportReader("refworks", tagged.recognises_refworks, tagged.refworks_works, can_cite=False),
    ExportReader("ris", tagged.is_ris, tagged.ris_works),
    ExportReader("bibtex", bibtex.recognises, bibtex.works),
]
# Scopus comes last, since others have its headings too.
OF_TABLES: list[ExportReader[Table]] = [
    _laid_out("wos", tagged.TABLE),
    ExportReader("openalex", databases.recognises_table, databases.table_works),
    _laid_out("lens", databases.LENS),
    _laid_out("dimensions", databases.DIMENSIONS),
    _laid_out("semanticscholar", databases.SEMANTIC_SCHOLAR),
    _laid_out("pubmed", databases.PUBMED),
    _laid_out("springer", databases.SPRINGER),
    _laid_out("scholar", databases.SCHOLAR),
    _laid_out("refworks", databases.REFWORKS),
    _laid_out("zotero", databases.ZOTERO),
    _laid_out("csl", databases.CSL),
    _laid_out("scopus", databases.SCOPUS),
]
TABLE_FORMATS = tuple(reader.format for reader in OF_TABLES)
FORMATS = tuple(dict.fromkeys([*(reader.format for reader in OF_FILES), *TABLE_FORMATS]))


def format_of(content: InputFile | Table) -> str | None:
    return next((r.format for r in _readers(content) if r.recognises(content)), None)


def reader_of(format_: str, content: InputFile | Table) -> ExportReader[Any]:
    named = [reader for reader in _readers(content) if reader.format == format_]
    return next((reader for reader in named if reader.recognises(content)), named[0])


def is_table(format_: str, file: InputFile) -> bool:
    """Whether a file that is said to be of this format should be opened as a table."""
    return format_ in TABLE_FORMATS and not any(
        reader.recognises(file) for reader in OF_FILES if reader.format == format_
    )


def _readers(content: InputFile | Table) -> list[ExportReader[Any]]:
    return list(OF_TABLES if isinstance(content, Table) else OF_FILES)
