"""Citation exports of `XX value` lines or XML: RIS, PubMed, EndNote, RefWorks, Web of Science.

The shared parsers come first. Each format then has a section with its tags, its recogniser and its
reader.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from linktopics.corpus.references import CitedWork
from linktopics.files.cells import Table
from linktopics.files.input_file import InputFile, elements
from linktopics.reading.citations.databases import ExportLayout
from linktopics.reading.citations.matching import parse
from linktopics.reading.citations.work import (
    ACCESSION,
    Style,
    Work,
    add_abbreviated_or_full,
    add_any_style,
    add_described,
    dois,
    times_cited,
    work_from,
)

Record = dict[str, list[str]]
"""The lines of each tag."""


def _records(
    file: InputFile, tag_line: re.Pattern[str], opening: str, *, closed: bool = True
) -> Iterator[Record]:
    """The records of a file of tagged lines.

    `tag_line` matches a tag and its separator, and other lines continue a value. `opening` is a
    record's first tag. A `closed` record ends with an `ER` line, and any other at the next one.
    """
    record: Record = {}
    lines: list[str] = []
    start = 0
    for row, line in enumerate(file.lines(), 1):
        line = line.replace("\xa0", " ")
        match = None if line.startswith("   ") and record else tag_line.match(line)
        if match is None:
            if line := line.strip():
                lines.append(line)
            continue
        tag, value = match[1], line[match.end() :].strip()
        if tag == opening and tag in record:
            if closed:
                raise _unfinished(file, start)
            yield record
            record = {}
        if tag == "ER":
            if record:
                yield record
            record, lines = {}, []
        elif record or tag not in ("FN", "VR", "EF"):
            start = start if record else row
            lines = record.setdefault(tag, [])
            lines.append(value)
    if record and closed:
        raise _unfinished(file, start)
    if record:
        yield record


def _joined(record: Record, *tags: str) -> str:
    """The value of the first of `tags` that has one."""
    return next(filter(None, (" ".join(record.get(tag, ())).strip() for tag in tags)), "")


def _tagged_fields(record: Record, tags: Mapping[str, str]) -> dict[str, Any]:
    """Each field from the first of its tags with a value. Authors and subjects are lists."""
    found: dict[str, Any] = {name: _joined(record, *usual.split()) for name, usual in tags.items()}
    for name in found.keys() & {"authors", "subjects"}:
        found[name] = next(filter(None, map(record.get, tags[name].split())), [])
    return found


def _unfinished(file: InputFile, row: int) -> Exception:
    return file.error(
        "the record that starts here has no ER line. Add one; if the file was cut short, export "
        "it again.",
        row,
    )


def _texts(element: Any, path: str) -> list[str]:
    """The text of each element at an XPath, with that of the italics and such inside it."""
    return [" ".join("".join(found.itertext()).split()) for found in element.xpath(path)]


def _xml_fields(element: Any, paths: Mapping[str, str]) -> dict[str, Any]:
    """Authors and subjects as lists, the abstract's parts _joined, and else the first value."""
    found: dict[str, Any] = {name: _texts(element, path) for name, path in paths.items()}
    for name in found.keys() - {"authors", "subjects", "keywords"}:
        found[name] = " ".join(found[name] if name == "abstract" else found[name][:1])
    return found


# RIS, with the references that Scopus puts in a note and other databases under CR.

# Some databases put a few lines about the export above the first record.
_RIS_START = re.compile(r"(?:\s*+[^\n]{0,200}\n){0,10}?\s*+TY\s{1,2}[-–]\s")
_RIS_LINE = re.compile(r"\ufeff?([A-Z][A-Z0-9])(?:  [-–]| [-–](?= |$))")
_OTHER_NOTE = re.compile(
    r"(?:Correspondence Address|Funding [\w ]+|Export Date|Cited By|Chemicals/CAS) ?:"
)
_RIS_TAGS = {
    "title": "TI T1 CT BT",
    "abstract": "AB N2",
    "key": "ID",
    "doi": "DO DI M3",
    "authors": "AU A1",
    "year": "PY Y1 DA",
    "source": "JF T2 JO JA J2",
    "volume": "VL",
    "page": "SP C7",
    "type": "TY",
}


def is_ris(file: InputFile) -> bool:
    return file.suffix == ".ris" or bool(_RIS_START.match(file.head[:3000]))


def ris_works(file: InputFile) -> Iterator[Work]:
    for record in _records(file, _RIS_LINE, "TY"):
        accession = ACCESSION.search(f"{_joined(record, 'AN')} {_joined(record, 'UR')}")
        work = work_from(
            _tagged_fields(record, _RIS_TAGS)
            | {
                "keywords": "; ".join(record.get("KW", ())),
                "accession": accession and accession[0],
                "url": record.get("UR", [""])[0],
                "cited_by": times_cited(_joined(record, "N1")),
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


# PubMed: the MEDLINE format that its website saves, and the XML of its API.

_MEDLINE_START = re.compile(r"\s*PMID- ?\d")
_PUBMED_XML_START = re.compile(r"\s*<(?:[^<]*<){0,5}?Pubmed(?:Book)?Article(?:Set)?[\s>]")
_MEDLINE_LINE = re.compile(r"\ufeff?(?=[A-Z ]{4}-)([A-Z]{2,4}) *-")
_MEDLINE_TAGS = {
    "title": "TI BTI TT",
    "abstract": "AB OAB",
    "subjects": "MH",
    "pmid": "PMID",
    "authors": "FAU AU CN",
    "year": "DP",
    "source": "JT TA",
    "volume": "VI",
    "page": "PG",
}
_ARTICLE = "(MedlineCitation/Article|BookDocument)"
_PUBMED_PATHS = {
    "title": f"({_ARTICLE}/ArticleTitle|*[not(ArticleTitle)]/Book/BookTitle)",
    "abstract": f"{_ARTICLE}/Abstract/AbstractText",
    "keywords": "*/KeywordList/Keyword",
    "subjects": "*/MeshHeadingList/MeshHeading/DescriptorName",
    "pmid": "*/PMID",
    "doi": f"*/ArticleIdList/ArticleId[@IdType='doi']|{_ARTICLE}/ELocationID[@EIdType='doi']",
    "year": f"{_ARTICLE}//PubDate/*",
    "source": f"{_ARTICLE}/Journal/Title",
    "volume": f"{_ARTICLE}/Journal/JournalIssue/Volume",
    "page": f"{_ARTICLE}/Pagination/*",
}


def is_medline(file: InputFile) -> bool:
    return bool(_MEDLINE_START.match(file.head))


def medline_works(file: InputFile) -> Iterator[Work]:
    for record in _records(file, _MEDLINE_LINE, "PMID", closed=False):
        fields = _tagged_fields(record, _MEDLINE_TAGS)
        fields["subjects"] = [heading.partition("/")[0] for heading in fields["subjects"]]
        fields["keywords"], fields["type"] = record.get("OT"), record.get("PT")
        ids = (*record.get("LID", ()), *record.get("AID", ()))
        fields["doi"] = next((id_ for id_ in ids if id_.endswith("[doi]")), " ".join(ids))
        yield _pubmed_work(fields)


def is_pubmed_xml(file: InputFile) -> bool:
    return bool(_PUBMED_XML_START.match(file.head))


def pubmed_xml_works(file: InputFile) -> Iterator[Work]:
    for record in elements(file, "PubmedArticle", "PubmedBookArticle"):
        authors = [
            ", ".join(_texts(author, "LastName|ForeName|CollectiveName"))
            for author in record.xpath(f"{_ARTICLE}/AuthorList/Author")
        ]
        work = _pubmed_work(_xml_fields(record, _PUBMED_PATHS) | {"authors": authors})
        add_described(work, map(_cited, record.iter("Reference")))
        yield work


def _pubmed_work(fields: dict[str, Any]) -> Work:
    # PubMed ends every title with a full stop, and brackets those that it translated.
    title = re.sub(r"^\[([^\[\]]*)\]$", r"\1", fields["title"].removesuffix("."))
    url = f"https://pubmed.ncbi.nlm.nih.gov/{fields['pmid']}/"
    return work_from(fields | {"title": title, "accession": fields["pmid"], "url": url})


def _cited(reference: Any) -> CitedWork:
    citation = next(reference.iter("Citation"), None)
    cited = parse(
        Style.FULL, "" if citation is None else " ".join("".join(citation.itertext()).split())
    )
    ids = list(cited.ids)
    for id_ in reference.iter("ArticleId"):
        text = (id_.text or "").strip()
        ids += [f"pmid:{text}"] if id_.get("IdType") == "pubmed" and text else dois(text)
    return cited._replace(ids=tuple(dict.fromkeys(ids)))


# EndNote and RefWorks.

_ENDNOTE_START = re.compile(r"\s*%0 [^\n]*\n\s*%\S ")
_ENDNOTE_LINE = re.compile(r"\ufeff?%(\S)(?: |$)")
_ENDNOTE_TAGS = {
    "title": "T",
    "abstract": "X",
    "doi": "R",
    "authors": "A",
    "year": "D 8",
    "source": "J B",
    "volume": "V",
    "page": "P",
    "type": "0",
}
_ENDNOTE_XML_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<xml>\s*<records>")
_ENDNOTE_PATHS = {
    "title": "titles/title",
    "abstract": "abstract",
    "keywords": "keywords/keyword",
    "doi": "electronic-resource-num",
    "url": "urls/related-urls/url|urls/web-urls/url",
    "authors": "contributors/authors/author",
    "year": "dates/year",
    "source": "titles/secondary-title|periodical/full-title",
    "volume": "volume",
    "page": "pages",
}
_REFWORKS_START = re.compile(r"\s*RT [^\n]*\n(?:[A-Z][A-Z0-9] [^\n]*\n)*?(?:A1|T1) ")
_REFWORKS_LINE = re.compile(r"\ufeff?([A-Z][A-Z0-9])(?: |$)")
_REFWORKS_TAGS = {
    "title": "T1",
    "abstract": "AB",
    "doi": "DO",
    "authors": "A1",
    "year": "YR FD",
    "source": "JF T2 JO",
    "volume": "VO",
    "page": "SP",
    "type": "RT",
}


def is_endnote(file: InputFile) -> bool:
    return bool(_ENDNOTE_START.match(file.head) or _ENDNOTE_XML_START.match(file.head))


def endnote_works(file: InputFile) -> Iterator[Work]:
    if _ENDNOTE_XML_START.match(file.head):
        for element in elements(file, "record"):
            yield work_from(_xml_fields(element, _ENDNOTE_PATHS))
        return
    for record in _records(file, _ENDNOTE_LINE, "0", closed=False):
        more = {"keywords": record.get("K"), "url": record.get("U", [""])[0]}
        yield work_from(_tagged_fields(record, _ENDNOTE_TAGS) | more)


def is_refworks(file: InputFile) -> bool:
    return bool(_REFWORKS_START.match(file.head))


def refworks_works(file: InputFile) -> Iterator[Work]:
    for record in _records(file, _REFWORKS_LINE, "RT", closed=False):
        more = {"keywords": record.get("K1"), "url": record.get("UL", [""])[0]}
        yield work_from(_tagged_fields(record, _REFWORKS_TAGS) | more)


# Web of Science exports: plain text, tab-separated and Excel, and bibliometrix's tables.

_WOS_START = re.compile(r"\s*(?:FN [^\n]*\n\s*VR |PT \w+ *\n\s*[A-Z][A-Z0-9] )")
# Files joined with `cat` have a byte-order mark before each FN.
_WOS_LINE = re.compile(r"(?:EF)?\ufeff?([A-Z][A-Z0-9])(?: |$)")
# Each field's tags, and its headings in the Excel export.
_WOS_FIELDS = {
    "title": ("TI", "Article Title"),
    "abstract": ("AB", "Abstract"),
    "keywords": ("DE", "Author Keywords"),
    "accession": ("UT", "UT (Unique WOS ID)"),
    "doi": ("DI", "DOI"),
    "pmid": ("PM", "Pubmed Id"),
    "authors": ("AF AU", "Author Full Names|Authors"),
    "year": ("PY EY EA", "Publication Year|Early Access Date"),
    "source": ("SO", "Source Title"),
    "abbreviation": ("J9", "Journal Abbreviation"),
    "volume": ("VL", "Volume"),
    "page": ("BP AR", "Start Page|Article Number"),
    "cited_by": ("TC", "Times Cited, WoS Core"),
    "type": ("DT", "Document Type"),
}
_WOS_TAGS = {name: tags for name, (tags, _) in _WOS_FIELDS.items()}


def is_wos(file: InputFile) -> bool:
    return bool(_WOS_START.match(file.head))


def wos_works(file: InputFile) -> Iterator[Work]:
    for record in _records(file, _WOS_LINE, "PT"):
        work = work_from(_tagged_fields(record, _WOS_TAGS))
        work.cites(Style.ABBREVIATED, record.get("CR", []))
        yield work


def _is_wos_table(table: Table) -> bool:
    keys = set(table.keys)
    return "utuniquewosid" in keys or ("ti" in keys and len(keys & {"pt", "au", "ut", "cr"}) > 1)


WOS_TABLE = ExportLayout(
    _is_wos_table,
    {name: "|".join([*tags.split(), headings]) for name, (tags, headings) in _WOS_FIELDS.items()}
    | {"references": "CR|Cited References"},
    add_abbreviated_or_full,
)
