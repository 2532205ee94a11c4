"""Web of Science exports: plain text, tab-separated and Excel."""

import re
from collections.abc import Iterator

from linktopics.reading.citations import tagged
from linktopics.reading.citations.reference_lists import split_abbreviated
from linktopics.reading.citations.work import Style, Work, first_doi, first_surname, first_year
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.tables.table import Table

_START = re.compile(r"\s*(?:FN [^\n]*\n\s*VR |PT \w+ *\n\s*[A-Z][A-Z0-9] )")
# Files joined with `cat` have a byte-order mark before each FN.
_TAG_LINE = re.compile(r"(?:EF)?\ufeff?([A-Z][A-Z0-9])(?: |$)")
# Each tag that is used, and its heading in the Excel export.
_HEADINGS = {
    "TI": "Article Title",
    "AB": "Abstract",
    "DE": "Author Keywords",
    "UT": "UT (Unique WOS ID)",
    "DI": "DOI",
    "AU": "Authors",
    "PY": "Publication Year",
    "EA": "Early Access Date",
    "J9": "Journal Abbreviation",
    "VL": "Volume",
    "BP": "Start Page",
    "AR": "Article Number",
    "CR": "Cited References",
}


def recognises(file: InputFile) -> bool:
    return bool(_START.match(file.head))


def recognises_table(table: Table) -> bool:
    keys = set(table.keys)
    return "utuniquewosid" in keys or ("ti" in keys and len(keys & {"pt", "au", "ut", "cr"}) > 1)


def works(file: InputFile) -> Iterator[Work]:
    for record in tagged.records(file, _TAG_LINE, "PT"):
        fields = {tag: tagged.joined(record, tag) for tag in _HEADINGS}
        fields["AU"] = record.get("AU", [""])[0]
        yield _work(fields, record.get("CR", []))


def table_works(table: Table) -> Iterator[Work]:
    for fields in table.fields({tag: (tag, heading) for tag, heading in _HEADINGS.items()}):
        yield _work(fields, split_abbreviated(fields["CR"]))


def _work(fields: dict[str, str], references: list[str]) -> Work:
    work = Work(
        title=fields["TI"],
        abstract=fields["AB"],
        keywords=fields["DE"],
        accession=fields["UT"].replace("ISI:", "WOS:"),
        doi=first_doi(fields["DI"]),
        author=first_surname(fields["AU"]),
        year=first_year(fields["PY"] or fields["EA"]),
        source=fields["J9"],
        volume=fields["VL"],
        page=fields["BP"] or fields["AR"],
    )
    work.cites(Style.ABBREVIATED, references)
    return work
