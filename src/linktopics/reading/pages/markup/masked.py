"""A page's text with a tool's own syntax masked, so that a standard parser can read the rest.

Masking never moves a word. An offset that the parser reports is therefore one in the source, and
the parser alone decides whether a masked link stood in code.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.pages.page import By, Page, PageLink

# Unicode reserves these for a program's own use.
FILL = "\ufdd0"
JOINED_SPACE = "\ufdd1"
_FIRST_MARK, _LAST_MARK = 0xF0000, 0x10FFFF
MASKS = f"{FILL}{JOINED_SPACE}{chr(_FIRST_MARK)}-{chr(_LAST_MARK)}"
MARK = re.compile(f"([{chr(_FIRST_MARK)}-{chr(_LAST_MARK)}])")
RESERVED = re.compile(f"[\0{MASKS}]")
TEMPLATE = re.compile(r"\{(?:\{[^{}`]{0,2000}\}|%[^{}`]{0,2000}%)\}")
_LINE = re.compile(r"[^\n]+")

Match = re.Match[str]


class Lines:
    """Where each offset of a text lies."""

    def __init__(self, text: str) -> None:
        self.starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def number(self, offset: int) -> int:
        """From 1."""
        return bisect_right(self.starts, offset)

    def column(self, offset: int) -> int:
        """From 1, in characters."""
        return offset - self.starts[self.number(offset) - 1] + 1


class Masked:
    def __init__(self, source: str, page: Page) -> None:
        self.source, self.page = source, page
        self.text = source.replace("\0", FILL) if source.isascii() else RESERVED.sub(FILL, source)
        self.not_prose: list[tuple[int, int]] = []
        self._meanings: list[tuple[str, PageLink | None]] = []

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.source)

    def code_ends(self, offset: int) -> int | None:
        """Where the code that holds this offset ends, in a language whose parser can tell."""
        return None

    def sub(self, pattern: re.Pattern[str], mask: Callable[[Match], str]) -> None:
        """Replace each match that starts outside code by a text of the same length."""
        pieces, copied, position = [], 0, 0
        while match := pattern.search(self.text, position):
            if (end := self.code_ends(match.start())) is None:
                pieces += [self.text[copied : match.start()], mask(match)]
                assert len(pieces[-1]) == len(match[0])
                copied = end = match.end()
            position = end
        if pieces:
            self.text = "".join([*pieces, self.text[copied:]])

    def hide(self, pattern: re.Pattern[str]) -> None:
        self.sub(pattern, hidden)

    def link(self, offset: int, target: str, by: By, label: str = "", **more: object) -> PageLink:
        line = self.lines.number(offset)
        target, label = self.words(target).strip(), self.words(label).strip()
        return PageLink(target, by, label, line, **more)  # type: ignore[arg-type]

    def stand_in(self, text: str, words: str = "", link: PageLink | None = None) -> str:
        """A mask for `text` that the page takes for these words, and for this link."""
        if _FIRST_MARK + len(self._meanings) > _LAST_MARK:
            raise LinkTopicsError(f"it has over {len(self._meanings):,} links and tags. Split it.")
        self._meanings.append((self.words(words), link))
        return chr(_FIRST_MARK + len(self._meanings) - 1) + filled(text[1:])

    def as_link(self, match: Match, target: str, by: By, label: str = "", **more: object) -> str:
        return self.stand_in(match[0], label, self.link(match.start(), target, by, label, **more))

    def meaning(self, mark: str) -> tuple[str, PageLink | None]:
        return self._meanings[ord(mark) - _FIRST_MARK]

    def words(self, text: str) -> str:
        if text.isascii():
            return text
        text = MARK.sub(lambda mark: self.meaning(mark[0])[0], text)
        return text.replace(FILL, "").replace(JOINED_SPACE, " ")

    def address(self, offset: int, address: str, form: str = "") -> PageLink:
        """The link to an address, which a template may have given in whole or in part."""
        for mark in MARK.finditer(address):
            if link := self.meaning(mark[0])[1]:
                rest = address[mark.end() :].lstrip(FILL)
                target, is_open = link.target + self.words(rest), bool(RESERVED.search(rest))
                line = self.lines.number(offset)
                return replace(link, target=target, line=line, optional=link.optional or is_open)
        return self.link(offset, address, By.ADDRESS, form=form, optional=FILL in address)


def filled(text: str) -> str:
    return _LINE.sub(lambda line: FILL * len(line[0]), text)


def blank(text: str) -> str:
    return _LINE.sub(lambda line: " " * len(line[0]), text)


def hidden(match: Match) -> str:
    """Whole lines become blank, and so do not join the blocks around them."""
    text, start, end = match.string, match.start(), match.end()
    is_whole = text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n")
    return blank(match[0]) if is_whole else filled(match[0])


def paired(start: str, end: str, flags: int = 0) -> re.Pattern[str]:
    """A pattern with the groups `body` and `end`. If never closed, it has no `end`.

    It then takes the rest of the text, so that many unclosed starts are not searched one by one.
    """
    return re.compile(rf"{start}(?P<body>(?s:.*?))(?:(?P<end>{end})|\Z)", flags)


def hidden_if_closed(match: Match) -> str:
    return hidden(match) if match["end"] else match[0]


def code_if_closed(masked: Masked) -> Callable[[Match], str]:
    """Code gives words, but neither links nor prose."""
    return lambda m: masked.stand_in(m[0], f" {m['body']} ") if m["end"] else m[0]
