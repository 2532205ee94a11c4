"""Every kind of citation export, under the name that `--format` gives it."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from linktopics.reading.citations.readers import (
    bibtex,
    catalogues,
    databases,
    managers,
    openalex,
    pubmed,
    ris,
    web_of_science,
)
from linktopics.reading.citations.readers.layout import ExportLayout
from linktopics.reading.citations.work import Work
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.tables.table import Table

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
    ExportReader("wos", web_of_science.recognises, web_of_science.works),
    ExportReader("openalex", openalex.recognises, openalex.works),
    ExportReader("pubmed", pubmed.recognises_medline, pubmed.medline_works, can_cite=False),
    ExportReader("pubmed", pubmed.recognises_xml, pubmed.xml_works),
    ExportReader("endnote", managers.recognises_endnote, managers.endnote_works, can_cite=False),
    ExportReader("refworks", managers.recognises_refworks, managers.refworks_works, can_cite=False),
    ExportReader("ris", ris.recognises, ris.works),
    ExportReader("bibtex", bibtex.recognises, bibtex.works),
]
# Scopus comes last, since others have its headings too.
OF_TABLES: list[ExportReader[Table]] = [
    _laid_out("wos", web_of_science.TABLE),
    ExportReader("openalex", openalex.recognises_table, openalex.table_works),
    _laid_out("lens", databases.LENS),
    _laid_out("dimensions", databases.DIMENSIONS),
    _laid_out("semanticscholar", databases.SEMANTIC_SCHOLAR),
    _laid_out("pubmed", catalogues.PUBMED),
    _laid_out("springer", catalogues.SPRINGER),
    _laid_out("scholar", catalogues.SCHOLAR),
    _laid_out("refworks", catalogues.REFWORKS),
    _laid_out("zotero", catalogues.ZOTERO),
    _laid_out("csl", catalogues.CSL),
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
