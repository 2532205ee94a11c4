"""A note in Markdown, as Obsidian, Foam, MkDocs and Hugo keep them."""

import re

import pyromark

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context
from linktopics.reading.pages import dialects, front_matter, metadata
from linktopics.reading.pages.markup import Extractor
from linktopics.reading.pages.page import Block, Page
from linktopics.reading.pages.wikilinks import WIKILINK, mention

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")

_EXTENSIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_MATH
)
# A wikilink passes through the Markdown parser as its number between two of these, which Unicode
# reserves for a program's own use. The parser then says whether it was in code.
_MARK = "\ufdd0"
# In prose, "the <title> tag" would make the rest of the note that tag's content.
_RAW_TEXT_TAG = re.compile(r"<(title|textarea|xmp|plaintext|script|style|iframe|select)\b", re.I)


def parse(file: InputFile, context: Context) -> Page:
    header, fields, body = front_matter.split(file.read_document().replace(_MARK, ""))
    page = _NoteExtractor(file).extract_markdown(body)
    page.fields = fields
    title, url, slug = (fields.get(name) for name in ("title", "url", "slug"))
    page.title = " ".join(title.split()) if isinstance(title, str) else ""
    if not (page.blocks and page.blocks[0].text == page.heading):
        page.heading = ""
    for value in (fields.get("aliases"), fields.get("alias"), [url, slug, fields.get("permalink")]):
        page.aliases += metadata.strings(value)
    if isinstance(url, str) and url.startswith(("http://", "https://")):
        page.url = url
    if properties := tuple(map(mention, WIKILINK.finditer(header))):
        page.blocks.append(Block("", properties))
    return page


class _NoteExtractor(Extractor):
    def __init__(self, file: InputFile) -> None:
        super().__init__(file)
        self._wikilinks: list[re.Match[str]] = []
        self._pending = ""

    def extract_markdown(self, markdown: str) -> Page:
        markdown = dialects.to_commonmark(WIKILINK.sub(self._set_aside, markdown))
        html = pyromark.html(markdown, options=_EXTENSIONS)
        for tag in {tag.lower() for tag in _RAW_TEXT_TAG.findall(html)}:
            if f"</{tag}" not in html.lower():
                html = re.sub(f"(?i)<{tag}", "<span", html)
        return self.extract(f"<article>{html}</article>")

    def data(self, text: str) -> None:
        if not self._pending and _MARK not in text:
            super().data(text)
            return
        parts = (self._pending + text).split(_MARK)
        # The parser may deliver a number in two pieces.
        self._pending = _MARK + parts.pop() if len(parts) % 2 == 0 else ""
        for position, part in enumerate(parts):
            is_number = position % 2 and part.isdecimal() and len(part) < 10
            super().data(self._bring_back(int(part)) if is_number else part)

    def _set_aside(self, match: re.Match[str]) -> str:
        self._wikilinks.append(match)
        return f"{_MARK}{len(self._wikilinks) - 1}{_MARK}"

    def _bring_back(self, number: int) -> str:
        state = self._states[-1]
        if state.unseen or number >= len(self._wikilinks):
            return ""
        if state.code:
            return self._wikilinks[number][0]
        self._mentions.append(mention(self._wikilinks[number]))
        return self._mentions[-1].label or " "
