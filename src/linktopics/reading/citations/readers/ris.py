"""RIS, with the references that Scopus puts in a note and other databases under CR."""

import re
from collections.abc import Iterator

from linktopics.reading.citations.fields import ACCESSION, times_cited, work_from
from linktopics.reading.citations.readers import tagged
from linktopics.reading.citations.readers.tagged import joined
from linktopics.reading.citations.references.lists import add_any_style
from linktopics.reading.citations.work import Work
from linktopics.reading.files.input_file import InputFile

# Some databases put a few lines about the export above the first record.
_START = re.compile(r"(?:\s*+[^\n]{0,200}\n){0,10}?\s*+TY\s{1,2}[-–]\s")
_TAG_LINE = re.compile(r"\ufeff?([A-Z][A-Z0-9])(?:  [-–]| [-–](?= |$))")
_OTHER_NOTE = re.compile(
    r"(?:Correspondence Address|Funding [\w ]+|Export Date|Cited By|Chemicals/CAS) ?:"
)
_TAGS = {
    "title": "TI T1 CT BT",
    "abstract": "AB N2",
    "key": "ID",
    "doi": "DO DI M3",
    "authors": "AU A1",
    "year": "PY Y1 DA",
    "source": "JF T2 JO JA J2",
    "volume": "VL",
    "page": "SP C7",
}


def recognises(file: InputFile) -> bool:
    return file.suffix == ".ris" or bool(_START.match(file.head[:3000]))


def works(file: InputFile) -> Iterator[Work]:
    for record in tagged.records(file, _TAG_LINE, "TY"):
        accession = ACCESSION.search(f"{joined(record, 'AN')} {joined(record, 'UR')}")
        work = work_from(
            tagged.fields(record, _TAGS)
            | {
                "keywords": "; ".join(record.get("KW", ())),
                "accession": accession and accession[0],
                "url": record.get("UR", [""])[0],
                "cited_by": times_cited(joined(record, "N1")),
            }
        )
        add_any_style(work, "\n".join(record.get("CR") or _references(record.get("N1", []))))
        yield work


def _references(notes: list[str]) -> Iterator[str]:
    inside = False
    for line in notes:
        inside = line.startswith("References:") or (inside and not _OTHER_NOTE.match(line))
        if inside:
            yield line.removeprefix("References:")
