"""The text and links of HTML, without its scripts, menus and markup."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping
from html import unescape
from typing import NamedTuple

from lxml import etree

from linktopics.base.errors import LinkTopicsError
from linktopics.files import limits
from linktopics.notes.markup.masking import Lines
from linktopics.notes.page import Block, By, Page, PageLink


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


INLINE = _names(
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span "
    "strike strong sub time tt u var wbr"
)
MEDIA = _names("img video audio source")
_UNSEEN = _names("script style template noscript svg math button select nav iframe rt dialog")
_UNSEEN_ROLES = _names("navigation search banner contentinfo menu menubar")
_UNSEEN_CLASSES = _names(
    "headerlink math breadcrumb breadcrumbs navbar sr-only visually-hidden linenos "
    "footnote-reference footnote-definition-label language-mermaid language-dataview "
    "language-dataviewjs language-query language-compressed-json"
)
_STATEFUL = _UNSEEN | _names("header footer main article section")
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


class _ElementState(NamedTuple):
    unseen: bool = False
    main: bool = False
    article: bool = False


class Extractor:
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
        # The parser tells its target no positions.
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
        if tag not in INLINE:
            self._end_block()
        if attributes or tag in _STATEFUL:
            state = _enter(state, tag, attributes)
            self._note(tag, attributes)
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
        elif tag not in INLINE:
            text = self._end_block()
            if tag == "h1":
                self._page.heading = self._page.heading or text
        if len(self._states) > 1:
            self._states.pop()

    def close(self) -> None:
        self._end_block()
        self._page.blocks = self._main_blocks or self._page.blocks

    def _note(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "meta" and attributes.get("http-equiv", "").lower() == "refresh":
            if re.match(r"(?i)\s*0\s*;\s*url", attributes.get("content", "")):
                self._page.not_a_document = "a redirect"
        elif tag == "meta":
            self._note_field(attributes)
        elif tag in MEDIA and (source := attributes.get("src", "").strip()):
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

    def _note_field(self, attributes: Mapping[str, str]) -> None:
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


def check_nesting(depth: int) -> None:
    if depth > limits.HTML_NESTING:
        raise LinkTopicsError(
            f"its markup is nested over {limits.HTML_NESTING:,} deep, which is the limit. "
            "Close the open tags, or move the file away."
        )
