"""A web page."""

import re

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.markup.elements import Extractor
from linktopics.reading.pages.page import Page

SUFFIXES = (".html", ".htm", ".xhtml")
_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)


def recognises(file: InputFile) -> bool:
    return file.suffix in SUFFIXES or bool(_START.match(file.head))


def parse(source: str, page: Page, dialect: Dialect) -> None:
    Extractor(page).extract(source)
