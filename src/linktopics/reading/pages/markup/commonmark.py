"""CommonMark as pyromark parses it, with offsets in characters."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pyromark

from linktopics.reading.pages.markup.masked import Masked
from linktopics.reading.pages.page import Page

Event: TypeAlias = tuple[str, Any, int, int]
"""Its kind, its value, and where it starts and ends."""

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
_INDENT = re.compile(r"\n([ \t]+)")


def events(text: str) -> Iterator[Event]:
    start = 0
    while start < len(text):
        end = text.find("\n\n", start + _PART) + 1 or len(text)
        yield from _events(text[start:end], start)
        start = end


def _events(text: str, first: int) -> Iterator[Event]:
    offsets: Any = range(first, first + len(text) + 1)
    if not text.isascii():
        starts_character = np.frombuffer(f"{text} ".encode(), np.uint8) & 0xC0 != 0x80
        offsets = (np.cumsum(starts_character) + (first - 1)).data
    for event, place in _PARSER.events_with_range(text):
        kind, value = one_item(event)
        yield kind, value, offsets[place["start"]], offsets[place["end"]]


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
            for kind, value, start, end in events(self.text):
                tag = one_item(value)[0] if kind == "Start" else kind
                if tag in ("Code", "CodeBlock"):
                    self._code.append((start, end))
                elif tag == "HtmlBlock":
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
