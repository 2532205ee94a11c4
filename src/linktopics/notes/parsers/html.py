"""A web page."""

import re
from dataclasses import replace

from linktopics.files.input_file import InputFile
from linktopics.notes import front_matter
from linktopics.notes.dialects import jekyll
from linktopics.notes.dialects.dialect import Dialect, text_field
from linktopics.notes.markup.html_elements import Extractor
from linktopics.notes.markup.masking import TEMPLATE, Masked, blank
from linktopics.notes.page import Block, Page, PageLink

SUFFIXES = (".html", ".htm", ".xhtml")
_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)


def recognises(file: InputFile) -> bool:
    return file.suffix in SUFFIXES or bool(_START.match(file.head))


def parse(source: str, page: Page, dialect: Dialect) -> None:
    if source.startswith("---"):
        _parse_template(source, page)
    else:
        Extractor(page).extract(source)


def _parse_template(source: str, page: Page) -> None:
    """A page with front matter is a site's source, and may hold Liquid."""
    masked = Masked(source, page)
    page.fields, end = front_matter.split(source)
    masked.text = blank(masked.text[:end]) + masked.text[end:]
    jekyll.mask_liquid(masked)
    masked.hide(TEMPLATE)
    Extractor(page).extract(masked.text)

    def unmasked(link: PageLink) -> PageLink:
        found = masked.address(0, link.target, "html")
        return replace(found, label=masked.words(link.label), line=link.line)

    page.title = text_field(page.fields, "title") or masked.words(page.title)
    page.heading = masked.words(page.heading)
    page.other_links = list(map(unmasked, page.other_links))
    page.blocks = [Block(masked.words(b.text), tuple(map(unmasked, b.links))) for b in page.blocks]
