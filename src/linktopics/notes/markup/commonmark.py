"""CommonMark as pyromark parses it, with offsets in characters, and the HTML inside Markdown.

A tag hides nothing unless it is closed, since prose often names tags.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import unescape
from typing import Any, TypeAlias, cast

import numpy as np
import pyromark

from linktopics.notes.markup.masking import (
    FILL,
    MARK,
    Masked,
    Match,
    blank,
    code_if_closed,
    filled,
    hidden_if_closed,
    paired,
)
from linktopics.notes.page import Page

Event: TypeAlias = tuple[str, str, Any, int, int]
"""Its kind, the tag that it starts or ends, its details, and where it starts and ends."""

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_WIKILINKS
)
# Events take a hundred times the memory of their text, so a whole book is parsed in parts.
_PART = 2**21
_CODE_OR_HTML = ("`", "~~~", "    ", "\t", "<")
_LONG_ENTITY = re.compile(r"&#(?:[xX][0-9a-fA-F]{5,6}|[0-9]{6,7});")
_INDENT = re.compile(r"\n([ \t]+)")

_UNSEEN = r"(?P<name>script|style|svg|math|nav|template|iframe|noscript)\b[^<>]*>"
INLINE_TAGS = frozenset(
    {"a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i"}
    | {"ins", "kbd", "mark", "nobr", "q", "s", "samp", "small", "span", "strike", "strong", "sub"}
    | {"time", "tt", "u", "var", "wbr"}
)
MEDIA_TAGS = frozenset({"img", "video", "audio", "source"})
COMMENT = paired("<!--", "-->")
_UNSEEN_BLOCK = paired(f"^[ \t]*<{_UNSEEN}", r"</(?P=name)>", re.IGNORECASE | re.MULTILINE)
_UNSEEN_IN_A_LINE = re.compile(rf"<{_UNSEEN}[^\n`]{{0,5000}}?</(?P=name)>", re.IGNORECASE)
_PREFORMATTED = paired(r"^[ \t]*<pre\b[^<>]*>(?:<code\b[^<>]*>)?", "</pre>", re.I | re.MULTILINE)
_UNSEEN_OR_PREFORMATTED = re.compile(f"<(?:{_UNSEEN}|pre)", re.IGNORECASE)
_CODE = re.compile(r"<(code|kbd|tt|samp)\b[^<>]*>(?P<body>[^<`]*)(?P<end></\1>)", re.IGNORECASE)
_ANCHOR = re.compile(r"<(a|link|h[1-6])\b[^<>]*>(?s:(.{0,2000}?))</\1>", re.IGNORECASE)
# CommonMark's grammar of tags, and the braces of JSX. After `](` comes an address.
_TAG = re.compile(
    r"<(?<!\\<)(?<!\]\(<)(?<!\]: <)/?([a-z][a-z0-9.-]*+)"
    r"""(?:\s++[^\s"'<>=`/]++(?:\s*=\s*(?:"[^"`]*+"|'[^'`]*+'|\{[^<>`]*\}|[^\s"'<>`]++))?)*+\s*/?>""",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"""\s(?:href|to)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'{>]+))""", re.I)
_SOURCE = re.compile(r"""\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_BLOCK_START = re.compile(r"<(?=[?!]|/?[a-z][a-z0-9]*(?:\s|$))(?<!\(<)(?<!: <)", re.IGNORECASE)


def events(text: str) -> Iterator[Event]:
    """The parser's events for a text. `one_item` is inlined, as this loop dominates reading."""
    start = 0
    while start < len(text):
        end = text.find("\n\n", start + _PART) + 1 or len(text)
        part = text[start:end]
        offsets = _character_offsets(part, start)
        for kind, place in cast(Any, _PARSER.events_with_range(part)):
            tag, value = "", None
            if type(kind) is dict:
                kind, value = kind.popitem()
                if kind in ("Start", "End"):
                    tag, value = value.popitem() if type(value) is dict else (value, None)
            yield kind, tag, value, offsets[place["start"]], offsets[place["end"]]
        start = end


def _character_offsets(part: str, start: int) -> Any:
    """For each of the parser's offsets, which are in bytes, the offset in the whole text."""
    if part.isascii():
        return range(start, start + len(part) + 1)
    starts_character = np.frombuffer(f"{part} ".encode(), np.uint8) & 0xC0 != 0x80
    offsets = starts_character.astype(np.int32)
    offsets[0] = start
    return offsets.cumsum(out=offsets).data


def one_item(variant: Any) -> tuple[str, Any]:
    """The name and the value of one of Rust's variants, which come as a string or a dictionary."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


class MaskedMarkdown(Masked):
    """Masked text in which nothing is masked inside code spans and code blocks."""

    def __init__(self, source: str, page: Page) -> None:
        super().__init__(source, page)
        self._code: list[tuple[int, int]] | None = None
        self.html_blocks: list[tuple[int, int]] = []
        """As of the last time that code was looked for."""
        self._events: dict[str, list[Event]] = {}  # One entry at most, which a copy shares.

    def events(self) -> Iterable[Event]:
        """The events of `text`. They are kept, as a search for code often leads to no mask."""
        if len(self.text) > _PART:
            return events(self.text)
        if self.text not in self._events:
            self._events.clear()
            self._events[self.text] = list(events(self.text))
        return self._events[self.text]

    def code_ends(self, offset: int) -> int | None:
        if self._code is None:
            self._code, self.html_blocks = [], []
            may_have_any = any(map(self.text.__contains__, _CODE_OR_HTML))
            for kind, tag, _, start, end in self.events() if may_have_any else ():
                if kind == "Code" or (tag == "CodeBlock" and kind == "Start"):
                    self._code.append((start, end))
                elif tag == "HtmlBlock" and kind == "Start":
                    self.html_blocks.append((start, end))
        before = bisect_right(self._code, offset, key=lambda span: span[0])
        return self._code[before - 1][1] if before and offset < self._code[before - 1][1] else None

    def restructure(self, text: str) -> None:
        """Take a text of the same length, in which other parts may be code."""
        if text != self.text:
            assert len(text) == len(self.text)
            self.text, self._code = text, None

    def unindent(self) -> None:
        """For languages with no indented code. Each indent moves to the end of the line before."""
        self.restructure(_INDENT.sub(r"\1\n", self.text))


def mask_reserved_entities(masked: MaskedMarkdown) -> None:
    """The parser would decode `&#xF0000;` to a character that is taken for a mask."""
    masked.sub(_LONG_ENTITY, lambda m: filled(m[0]) if MARK.match(unescape(m[0])) else m[0])


def mask_html(masked: MaskedMarkdown) -> None:
    """Mask HTML tags but not the Markdown between them, which most site generators render."""
    if "<" not in masked.text:
        return
    masked.sub(COMMENT, hidden_if_closed)
    if _UNSEEN_OR_PREFORMATTED.search(masked.text):  # Unlike theirs, its start is fixed.
        masked.sub(_UNSEEN_BLOCK, hidden_if_closed)
        masked.hide(_UNSEEN_IN_A_LINE)
        masked.sub(_PREFORMATTED, code_if_closed(masked))
    masked.sub(_CODE, code_if_closed(masked))
    labels = {}
    for match in _ANCHOR.finditer(masked.text):
        masked.not_prose.append(match.span())
        labels[match.start()] = masked.words(unescape(_TAG.sub("", match[2]))).strip()
    masked.sub(_TAG, lambda match: _tag(masked, match, labels.get(match.start(), "")))
    masked.sub(_BLOCK_START, lambda _: FILL)
    # Not every renderer would make a link of what is written there.
    masked.not_prose += masked.html_blocks


def _tag(masked: MaskedMarkdown, match: Match, label: str) -> str:
    """The mask of one tag. An anchor gives a link with this label."""
    name, tag = match[1].lower(), match[0]
    if name in ("a", "link") and (found := _ADDRESS.search(tag)):
        address = unescape(found[1] or found[2] or found[3] or "")
        link = masked.address(match.start(), address, "html")
        return masked.stand_in(tag, link=replace(link, label=label))
    if name in MEDIA_TAGS and (found := _SOURCE.search(tag)):
        address = unescape(found[1] or found[2] or "")
        masked.page.other_links.append(masked.address(match.start(), address, "html"))
    if name == "h1" and label and match.string[match.start() - 1 : match.start()] in ("", "\n"):
        return "# " + blank(tag[2:])
    return filled(tag) if name in INLINE_TAGS else f"{FILL} {filled(tag[2:])}"
