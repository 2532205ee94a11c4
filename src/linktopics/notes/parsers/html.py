"""A web page: its text and links, without scripts, menus and markup.

If it has a `main` element, only that is read. lxml reports each tag as it meets it, so no tree is
built.
"""

import re
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from html import unescape
from typing import NamedTuple

from linktopics.files.input_file import InputFile
from linktopics.notes import front_matter
from linktopics.notes.dialects import jekyll
from linktopics.notes.dialects.dialect import Dialect, text_field
from linktopics.notes.markup.commonmark import INLINE_TAGS, MEDIA_TAGS
from linktopics.notes.markup.masking import TEMPLATE, Lines, Masked, blank, check_nesting
from linktopics.notes.page import Block, By, Page, PageLink

SUFFIXES = (".html", ".htm", ".xhtml")
_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)

_UNSEEN = frozenset(
    {"script", "style", "template", "noscript", "svg", "math", "button", "select", "nav", "iframe"}
    | {"rt", "dialog"}
)
_UNSEEN_ROLES = frozenset({"navigation", "search", "banner", "contentinfo", "menu", "menubar"})
_UNSEEN_CLASSES = frozenset(
    {"headerlink", "math", "breadcrumb", "breadcrumbs", "navbar", "sr-only", "visually-hidden"}
    | {"linenos", "footnote-reference", "footnote-definition-label", "language-mermaid"}
    | {"language-dataview", "language-dataviewjs", "language-query", "language-compressed-json"}
)
_STATEFUL = _UNSEEN | {"header", "footer", "main", "article", "section"}
_PAGING = re.compile(r"\W*(?:next|prev|previous)(?: page| post| chapter)?\W*", re.IGNORECASE)
_HREF = re.compile(
    r"""<(?:a|img)\s[^<>]*?(?:href|src)\s*=\s*("[^"<>]*"|'[^'<>]*'|[^\s<>]+)""", re.IGNORECASE
)
_CHUNK = 2**16
# Dublin Core, Open Graph and Google Scholar. The other meta tags are for browsers and crawlers.
_META_PREFIX = re.compile(r"^(?:dc\.|dcterms\.|og:|article:|citation_)")
_META_FIELDS = {
    **{name: name for name in ("description", "keywords", "doi", "section", "category")},
    **dict.fromkeys(("date", "published_time", "publication_date", "issued", "created"), "date"),
    "creator": "authors",
    "subject": "keywords",
    "journal_title": "source",
}


def recognises(file: InputFile) -> bool:
    return file.suffix in SUFFIXES or bool(_START.match(file.head))


def parse(source: str, page: Page, dialect: Dialect) -> None:
    if source.startswith("---"):
        _parse_template(source, page)
    else:
        _Extractor(page).extract(source)


def _parse_template(source: str, page: Page) -> None:
    """A page with front matter is a site's source, and may hold Liquid."""
    masked = Masked(source, page)
    page.fields, end = front_matter.split(source)
    masked.text = blank(masked.text[:end]) + masked.text[end:]
    jekyll.mask_liquid(masked)
    masked.hide(TEMPLATE)
    _Extractor(page).extract(masked.text)

    def unmasked(link: PageLink) -> PageLink:
        found = masked.address(0, link.target, "html")
        return replace(found, label=masked.words(link.label), line=link.line)

    page.title = text_field(page.fields, "title") or masked.words(page.title)
    page.heading = masked.words(page.heading)
    page.other_links = list(map(unmasked, page.other_links))
    page.blocks = [Block(masked.words(b.text), tuple(map(unmasked, b.links))) for b in page.blocks]


class _ElementState(NamedTuple):
    """Whether an element is hidden, inside `main`, and inside an article or section."""

    unseen: bool = False
    main: bool = False
    article: bool = False


class _Extractor:
    """The target of lxml's parser, which calls `start`, `data`, `end` and `close`."""

    def __init__(self, page: Page) -> None:
        self._states = [_ElementState()]
        self._page = page
        self._main_blocks: list[Block] = []
        self._pieces: list[str] = []
        self._links: list[PageLink] = []
        self._anchor: tuple[str, int, int] | None = None
        self._lines: dict[str, deque[int]] = defaultdict(deque)
        self._base = ""

    def extract(self, html: str) -> None:
        from lxml import etree  # Slow to import, and most collections have no HTML.

        # lxml reports no positions, so the lines of links are found apart.
        lines = Lines(html)
        for match in _HREF.finditer(html):
            self._lines[unescape(match[1].strip("\"' \n"))].append(lines.number(match.start()))
        parser = etree.HTMLParser(target=self, huge_tree=True, encoding="utf-8")
        data = html.replace("\x00", "").encode("utf-8", "replace") + b"\n"
        for start in range(0, len(data), _CHUNK):
            parser.feed(data[start : start + _CHUNK])
        parser.close()

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        state = self._states[-1]
        check_nesting(len(self._states))
        if tag not in INLINE_TAGS:
            self._end_block()
        if attributes or tag in _STATEFUL:
            state = _enter(state, tag, attributes)
            self._read_attributes(tag, attributes)
        self._states.append(state)

    def data(self, text: str) -> None:
        if not self._states[-1].unseen:
            self._pieces.append(text)

    def end(self, tag: str) -> None:
        if tag == "a":
            self._end_anchor()
        elif tag == "title":
            self._page.title = self._page.title or " ".join("".join(self._pieces).split())
            self._pieces.clear()
        elif tag not in INLINE_TAGS:
            text = self._end_block()
            if tag == "h1":
                self._page.heading = self._page.heading or text
        if len(self._states) > 1:
            self._states.pop()

    def close(self) -> None:
        self._end_block()
        self._page.blocks = self._main_blocks or self._page.blocks

    def _read_attributes(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "meta" and attributes.get("http-equiv", "").lower() == "refresh":
            if re.match(r"(?i)\s*0\s*;\s*url", attributes.get("content", "")):
                self._page.not_a_document = "a redirect"
        elif tag == "meta":
            self._read_meta(attributes)
        elif tag in MEDIA_TAGS and (source := attributes.get("src", "").strip()):
            address, line = self._located(source)
            self._page.other_links.append(PageLink(address, By.ADDRESS, "", line, "html"))
        if not (address := attributes.get("href", "").strip()):
            return
        if tag == "link" and attributes.get("rel") == "canonical":
            self._page.url = address
        elif tag == "base":
            self._base = address[: address.rfind("/") + 1]
        elif tag == "a" and attributes.get("rel") not in ("next", "prev"):
            address, line = self._located(address)
            self._anchor = address, len(self._pieces), line

    def _located(self, address: str) -> tuple[str, int]:
        """The address from the page's base, and its line."""
        line = self._lines[address].popleft() if self._lines.get(address) else 1
        return address if re.match(r"[/#]|\w+:", address) else self._base + address, line

    def _read_meta(self, attributes: Mapping[str, str]) -> None:
        name = attributes.get("name", attributes.get("property", "")).lower()
        name, content = _META_PREFIX.sub("", name), attributes.get("content", "")
        if name in ("author", "tag"):  # These repeat, once for each.
            self._page.fields.setdefault(name, []).append(content)
        elif name in _META_FIELDS:
            self._page.fields.setdefault(_META_FIELDS[name], content)

    def _end_anchor(self) -> None:
        if self._anchor is None:
            return
        (address, first, line), self._anchor = self._anchor, None
        label = "".join(self._pieces[first:]).strip()
        paging = _PAGING.fullmatch(label[:100])
        if paging or (label == address and not label.isalpha()):
            del self._pieces[first:]
        if not (paging or self._states[-1].unseen):
            self._links.append(PageLink(address, By.ADDRESS, label, line))

    def _end_block(self) -> str:
        if not (self._pieces or self._links):
            return ""
        text = " ".join("".join(self._pieces).split())
        if text or self._links:
            block = Block(text, tuple(self._links))
            self._page.blocks.append(block)
            if self._states[-1].main:
                self._main_blocks.append(block)
        self._pieces.clear()
        self._links.clear()
        return text


def _enter(state: _ElementState, tag: str, attributes: Mapping[str, str]) -> _ElementState:
    """The state inside an element, given that of its parent."""
    role = attributes.get("role")
    unseen = (
        tag in _UNSEEN
        or role in _UNSEEN_ROLES
        or (tag in ("header", "footer") and not (state.main or state.article))
        or (
            tag not in ("html", "body")
            and not _UNSEEN_CLASSES.isdisjoint(attributes.get("class", "").split())
        )
    )
    return _ElementState(
        unseen=state.unseen or unseen,
        main=state.main or tag == "main" or role == "main",
        article=state.article or tag in ("article", "section"),
    )
