"""Web of Science exports: plain text, tab-separated and Excel, and bibliometrix's tables."""

import re
from collections.abc import Iterator

from linktopics.reading.citations.fields import work_from
from linktopics.reading.citations.readers import tagged
from linktopics.reading.citations.readers.layout import ExportLayout
from linktopics.reading.citations.references.lists import add_abbreviated_or_full
from linktopics.reading.citations.work import Style, Work
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.tables.table import Table

_START = re.compile(r"\s*(?:FN [^\n]*\n\s*VR |PT \w+ *\n\s*[A-Z][A-Z0-9] )")
# Files joined with `cat` have a byte-order mark before each FN.
_TAG_LINE = re.compile(r"(?:EF)?\ufeff?([A-Z][A-Z0-9])(?: |$)")
# Each field's tags, and its headings in the Excel export.
_FIELDS = {
    "title": ("TI", "Article Title"),
    "abstract": ("AB", "Abstract"),
    "keywords": ("DE", "Author Keywords"),
    "accession": ("UT", "UT (Unique WOS ID)"),
    "doi": ("DI", "DOI"),
    "pmid": ("PM", "Pubmed Id"),
    "authors": ("AU", "Authors"),
    "year": ("PY EA", "Publication Year|Early Access Date"),
    "source": ("SO", "Source Title"),
    "abbreviation": ("J9", "Journal Abbreviation"),
    "volume": ("VL", "Volume"),
    "page": ("BP AR", "Start Page|Article Number"),
    "cited_by": ("TC", "Times Cited, WoS Core"),
    "type": ("DT", "Document Type"),
}
_TAGS = {name: tags for name, (tags, _) in _FIELDS.items()}


def recognises(file: InputFile) -> bool:
    return bool(_START.match(file.head))


def works(file: InputFile) -> Iterator[Work]:
    for record in tagged.records(file, _TAG_LINE, "PT"):
        work = work_from(tagged.fields(record, _TAGS))
        work.cites(Style.ABBREVIATED, record.get("CR", []))
        yield work


def _recognises_table(table: Table) -> bool:
    keys = set(table.keys)
    return "utuniquewosid" in keys or ("ti" in keys and len(keys & {"pt", "au", "ut", "cr"}) > 1)


TABLE = ExportLayout(
    _recognises_table,
    {name: "|".join([*tags.split(), headings]) for name, (tags, headings) in _FIELDS.items()}
    | {"references": "CR|Cited References"},
    add_abbreviated_or_full,
)
