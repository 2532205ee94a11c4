"""RIS, with the references that Scopus puts in a note and other databases under CR."""

import re
from collections.abc import Iterator

from linktopics.reading.citations import tagged
from linktopics.reading.citations.reference_lists import add_any_style
from linktopics.reading.citations.tagged import joined
from linktopics.reading.citations.work import Work, first_doi, first_page, first_surname, first_year
from linktopics.reading.files.input_file import InputFile

# Some databases put a few lines about the export above the first record.
_START = re.compile(r"(?:\s*+[^\n]{0,200}\n){0,10}?\s*+TY\s{1,2}[-–]\s")
_TAG_LINE = re.compile(r"\ufeff?([A-Z][A-Z0-9])(?:  [-–]| [-–](?= |$))")
_OTHER_NOTE = re.compile(
    r"(?:Correspondence Address|Funding [\w ]+|Export Date|Cited By|Chemicals/CAS) ?:"
)
_ACCESSION = re.compile(r"WOS:\w+|2-s2\.0-\d+")


def recognises(file: InputFile) -> bool:
    return file.suffix == ".ris" or bool(_START.match(file.head[:3000]))


def works(file: InputFile) -> Iterator[Work]:
    for record in tagged.records(file, _TAG_LINE, "TY"):
        accession = _ACCESSION.search(f"{joined(record, 'AN')} {joined(record, 'UR')}")
        work = Work(
            title=joined(record, "TI", "T1", "CT", "BT"),
            abstract=joined(record, "AB", "N2"),
            keywords="; ".join(record.get("KW", ())),
            accession=accession[0] if accession else "",
            key=joined(record, "ID"),
            doi=first_doi(joined(record, "DO", "DI", "M3")),
            url=record.get("UR", [""])[0],
            author=first_surname((record.get("AU") or record.get("A1") or [""])[0]),
            year=first_year(joined(record, "PY", "Y1", "DA")),
            volume=joined(record, "VL"),
            page=first_page(joined(record, "SP", "C7")),
        )
        add_any_style(work, "\n".join(record.get("CR") or _references(record.get("N1", []))))
        yield work


def _references(notes: list[str]) -> Iterator[str]:
    inside = False
    for line in notes:
        inside = line.startswith("References:") or (inside and not _OTHER_NOTE.match(line))
        if inside:
            yield line.removeprefix("References:")
