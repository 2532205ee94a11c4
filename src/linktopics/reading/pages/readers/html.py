"""A web page."""

import re

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.pages.markup import Extractor
from linktopics.reading.pages.page import Page

SUFFIXES = (".html", ".htm", ".xhtml")
_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)


def recognises(file: InputFile) -> bool:
    return file.suffix in SUFFIXES or bool(_START.match(file.head))


def parse(file: InputFile, context: Context) -> Page:
    return Extractor(file).extract(file.read_document())
