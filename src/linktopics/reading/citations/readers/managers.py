"""The files of reference managers that are not tables: EndNote's and RefWorks's."""

import re
from collections.abc import Iterator

from linktopics.reading.citations.fields import work_from
from linktopics.reading.citations.readers import tagged, xml_fields
from linktopics.reading.citations.work import Work
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.files.xml_elements import elements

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


def recognises_endnote(file: InputFile) -> bool:
    return bool(_ENDNOTE_START.match(file.head) or _ENDNOTE_XML_START.match(file.head))


def endnote_works(file: InputFile) -> Iterator[Work]:
    if _ENDNOTE_XML_START.match(file.head):
        for element in elements(file, "record"):
            yield work_from(xml_fields.fields(element, _ENDNOTE_PATHS))
        return
    for record in tagged.records(file, _ENDNOTE_LINE, "0", closed=False):
        more = {"keywords": record.get("K"), "url": record.get("U", [""])[0]}
        yield work_from(tagged.fields(record, _ENDNOTE_TAGS) | more)


def recognises_refworks(file: InputFile) -> bool:
    return bool(_REFWORKS_START.match(file.head))


def refworks_works(file: InputFile) -> Iterator[Work]:
    for record in tagged.records(file, _REFWORKS_LINE, "RT", closed=False):
        more = {"keywords": record.get("K1"), "url": record.get("UL", [""])[0]}
        yield work_from(tagged.fields(record, _REFWORKS_TAGS) | more)
