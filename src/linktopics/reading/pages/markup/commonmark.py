"""CommonMark as pyromark parses it, with offsets in characters."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, TypeAlias, cast

import numpy as np
import pyromark

from linktopics.reading.pages.markup.masked import Masked
from linktopics.reading.pages.page import Page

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
