"""Collecting a page's blocks, links and prose while a parser goes through its masked text."""

import re
from collections.abc import Iterator

from linktopics.reading.pages.markup.masked import FILL, MARK, MASKS, RESERVED, Masked
from linktopics.reading.pages.page import Block, By, PageLink, Span

# Addresses, tags, handles and brackets: a link inside one of these would change its meaning.
_NOT_PROSE = re.compile(
    rf"[{MASKS}\n]+|\[[^\[\]\n]*\]|(?<!\S)(?=\S*?(?:://|www\.|@|\w\\\w))\S+|#(?<!\S#)\S+"
)
# Looking for these first is many times faster than the pattern.
_ITS_SIGNS = ("\n", "[", "://", "www.", "@", "\\", "#")


class Builder:
    def __init__(self, masked: Masked) -> None:
        self._masked, self._page = masked, masked.page
        self._words: list[str] = []
        self._shown: list[str] = []
        self._links: list[PageLink] = []
        self._spans: list[Span] = []

    def add_text(self, text: str) -> None:
        """Masked text, with the words and links that its marks stand for."""
        if text.isascii() or not RESERVED.search(text):
            self.add_words(text)
            return
        for position, part in enumerate(MARK.split(text)):
            words, link = self._masked.meaning(part) if position % 2 else (part, None)
            self.add_words(self._masked.words(words))
            if link:
                self.add_link(link)

    def add_words(self, words: str) -> None:
        self._words.append(words)
        self._shown.append(words)

    def add_link(self, link: PageLink) -> None:
        """After its label. With none, it shows its target in a heading, but adds no word."""
        self._links.append(link)
        if link.by is By.NAME and not link.label:
            self._words.append(" ")
            self._shown.append(link.target)

    def add_prose(self, start: int, end: int, in_table: bool = False) -> None:
        if self._page.source is None:
            return
        block = len(self._page.blocks)
        if self._spans and self._spans[-1].end == start and self._spans[-1].block == block:
            start = self._spans.pop().start
        self._spans.append(Span(start, end, block, in_table))

    def end_block(self, is_top_heading: bool = False) -> None:
        if not (self._words or self._links):
            return
        page, text = self._page, " ".join("".join(self._words).split())
        if is_top_heading and not (page.heading or any(block.text for block in page.blocks[:9])):
            page.heading = " ".join("".join(self._shown).split())
            text = text if text == page.heading or page.title else page.heading
        if text or self._links:
            page.blocks.append(Block(text, tuple(self._links)))
        self._words, self._shown, self._links = [], [], []

    def finish(self) -> None:
        self.end_block()
        if self._spans:
            self._page.prose = list(self._prose(self._only_prose()))

    def _only_prose(self) -> str:
        text, pieces, done = self._masked.text, [], 0
        for start, end in sorted(self._masked.not_prose):
            if end > (start := max(start, done)):
                pieces += [text[done:start], FILL * (end - start)]
                done = end
        return "".join([*pieces, text[done:]])

    def _prose(self, text: str) -> Iterator[Span]:
        for start, end, block, in_table in self._spans:
            words = text[start:end]
            is_plain = not any(map(words.__contains__, _ITS_SIGNS)) and (
                words.isascii() or not RESERVED.search(words)
            )
            gaps = [] if is_plain else [gap.span() for gap in _NOT_PROSE.finditer(words)]
            position = start
            for gap_start, gap_end in (*gaps, (end - start, 0)):
                if text[position : start + gap_start].strip():
                    yield Span(position, start + gap_start, block, in_table)
                position = start + gap_end
