"""CommonMark as pyromark parses it: its text, links, prose and inline HTML."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from html import unescape
from typing import Any, TypeAlias, cast

import numpy as np
import pyromark

from linktopics.notes.markup.html_elements import INLINE, MEDIA, check_nesting
from linktopics.notes.markup.masking import (
    FILL,
    RESERVED,
    Builder,
    Masked,
    Match,
    blank,
    code_if_closed,
    filled,
    hidden_if_closed,
    paired,
)
from linktopics.notes.page import By, Page, PageLink

# CommonMark as pyromark parses it, with offsets in characters.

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
_INDENT = re.compile(r"\n([ \t]+)")


def events(text: str) -> Iterator[Event]:
    """`one_item` is written out here, since this loop is much of the time that reading takes."""
    for parsed, offsets in _parts(text):
        for kind, place in parsed:
            tag, value = "", None
            if type(kind) is dict:
                kind, value = kind.popitem()
                if kind in ("Start", "End"):
                    tag, value = value.popitem() if type(value) is dict else (value, None)
            yield kind, tag, value, offsets[place["start"]], offsets[place["end"]]


def _parts(text: str) -> Iterator[tuple[Any, Any]]:
    """The parser's own events, and the offset in `text` for each of its offsets in bytes."""
    start = 0
    while start < len(text):
        end = text.find("\n\n", start + _PART) + 1 or len(text)
        part, offsets = text[start:end], cast(Any, range(start, end + 1))
        if not part.isascii():
            starts_character = np.frombuffer(f"{part} ".encode(), np.uint8) & 0xC0 != 0x80
            offsets = (np.cumsum(starts_character) + (start - 1)).data
        yield _PARSER.events_with_range(part), offsets
        start = end


def one_item(variant: Any) -> tuple[str, Any]:
    """The name and the value of one of Rust's variants, which come as a string or a dictionary."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


class MaskedMarkdown(Masked):
    def __init__(self, source: str, page: Page) -> None:
        super().__init__(source, page)
        self._code: list[tuple[int, int]] | None = None
        self.html_blocks: list[tuple[int, int]] = []
        """As of the last time that code was looked for."""

    def code_ends(self, offset: int) -> int | None:
        if self._code is None:
            self._code, self.html_blocks = [], []
            may_have_any = any(map(self.text.__contains__, _CODE_OR_HTML))
            for kind, tag, _, start, end in events(self.text) if may_have_any else ():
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


# The HTML in a Markdown note. A tag hides nothing unless it is closed, since prose names tags.

_UNSEEN = r"(?P<name>script|style|svg|math|nav|template|iframe|noscript)\b[^<>]*>"
COMMENT = paired("<!--", "-->")
_UNSEEN_BLOCK = paired(f"^[ \t]*<{_UNSEEN}", r"</(?P=name)>", re.IGNORECASE | re.MULTILINE)
_UNSEEN_IN_A_LINE = re.compile(rf"<{_UNSEEN}[^\n`]{{0,5000}}?</(?P=name)>", re.IGNORECASE)
_PREFORMATTED = paired(r"^[ \t]*<pre\b[^<>]*>(?:<code\b[^<>]*>)?", "</pre>", re.I | re.MULTILINE)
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


def mask(masked: MaskedMarkdown) -> None:
    """Only the tags go, so Markdown between them is read too, as most site generators allow."""
    if "<" not in masked.text:
        return
    masked.sub(COMMENT, hidden_if_closed)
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
    name, tag = match[1].lower(), match[0]
    if name in ("a", "link") and (found := _ADDRESS.search(tag)):
        address = unescape(found[1] or found[2] or found[3] or "")
        link = masked.address(match.start(), address, "html")
        return masked.stand_in(tag, link=replace(link, label=label))
    if name in MEDIA and (found := _SOURCE.search(tag)):
        address = unescape(found[1] or found[2] or "")
        masked.page.other_links.append(masked.address(match.start(), address, "html"))
    if name == "h1" and label and match.string[match.start() - 1 : match.start()] in ("", "\n"):
        return "# " + blank(tag[2:])
    return filled(tag) if name in INLINE else f"{FILL} {filled(tag[2:])}"


# From the events of a Markdown parser to a page's text, links and prose.

_INLINE = ("Emphasis", "Strong", "Strikethrough")
_NOT_WORDS = frozenset(
    {"mermaid", "dataview", "dataviewjs", "query", "compressed-json", "math", "{math}", "base"}
)


class MarkdownWalk:
    def __init__(self, masked: Masked) -> None:
        self._masked = masked
        self._builder = Builder(masked)
        self._heading = self._code = ""
        self._depth = 0
        self._open_links: list[tuple[PageLink | None, bool, list[str]]] = []
        """Each with whether its label is words, and the label so far."""

    def run(self) -> None:
        masked, builder = self._masked, self._builder
        for kind, tag, value, start, end in events(masked.text):
            if kind == "Text":
                self._text(value, start, end)
            elif kind == "Start":
                self._depth += 1
                check_nesting(self._depth)
                self._start(tag, value, start, end)
            elif kind == "End":
                self._depth -= 1
                self._end(tag)
            elif kind == "Code":
                self._say(RESERVED.sub("", masked.source[start:end].strip("`")))
            elif kind in ("SoftBreak", "HardBreak", "InlineMath", "DisplayMath"):
                self._say(" ")
        builder.finish()

    def _say(self, text: str) -> None:
        if self._open_links:
            self._open_links[-1][2].append(text)
        elif text.isascii():
            self._builder.add_words(text)
        else:
            self._builder.add_text(text)

    def _text(self, text: str, start: int, end: int) -> None:
        if self._code:
            if self._code not in _NOT_WORDS:
                self._builder.add_words(f" {self._masked.source[start:end]}")
            return
        self._say(text)
        is_wanted = self._masked.page.source is not None
        if is_wanted and not (self._open_links or self._heading) and len(text) == end - start:
            self._builder.add_prose(start, end)

    def _start(self, tag: str, value: Any, start: int, end: int) -> None:
        if tag in ("Link", "Image"):
            self._open_links.append((*self._link(value, tag == "Image", start), []))
        elif tag not in _INLINE:
            self._builder.end_block()
            if tag == "Heading":
                self._heading = value["level"]
            elif tag == "CodeBlock":
                self._code = (one_item(value)[1] or "").partition(" ")[0] or "plain"

    def _end(self, tag: str) -> None:
        if tag in ("Link", "Image"):
            self._end_link()
        elif tag not in _INLINE:
            self._builder.end_block(is_top_heading=self._heading == "H1")
            self._heading = self._code = ""

    def _link(self, tag: Any, embeds: bool, start: int) -> tuple[PageLink | None, bool]:
        masked, (kind, details) = self._masked, one_item(tag["link_type"])
        if kind == "WikiLink":
            name, is_template = masked.words(tag["dest_url"]), FILL in tag["dest_url"]
            link = masked.link(start, name.removesuffix("\\"), By.NAME, optional=is_template)
            # After an embed's bar comes its size.
            return link, details["has_pothole"] and not embeds
        link = masked.address(start, tag["dest_url"])
        is_note = link.target.partition("#")[0].lower().endswith(".md")
        if embeds and not is_note:
            masked.page.other_links.append(masked.address(start, tag["dest_url"], "image"))
        if kind == "Email" or (embeds and not is_note):
            return None, False
        return link, not embeds

    def _end_link(self) -> None:
        link, has_words, pieces = self._open_links.pop()
        label = self._masked.words("".join(pieces)).strip() if has_words else ""
        if link and link.by is By.ADDRESS and label == link.target and not label.isalpha():
            label = ""
        self._say(label)
        if link:
            self._builder.add_link(link.completed(label))
