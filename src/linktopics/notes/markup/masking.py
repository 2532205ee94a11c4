"""Masking a tool's own syntax, and collecting what a standard parser finds in the rest.

A mask is as long as the text that it replaces. An offset that the parser reports is therefore one
in the source, and the parser alone decides whether a masked link stood in code.

A mask that carries words or a link starts with a *mark*, a private-use character that numbers its
meaning, and is padded with `FILL`. `Masked` makes the masks, and `PageBuilder` turns them back into
words and links.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from linktopics.base.errors import LinkTopicsError
from linktopics.files import limits
from linktopics.notes.page import Block, By, Page, PageLink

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

# Addresses, tags, handles and brackets: a link inside one of these would change its meaning.
_NOT_PROSE = re.compile(
    rf"[{MASKS}\n]+|\[[^\[\]\n]*\]|(?<!\S)(?=\S*?(?:://|www\.|@|\w\\\w))\S+|#(?<!\S#)\S+"
)

WIKILINK = re.compile(r"\[\[(?<!\\\[\[)(?!\[)([^\[\]\n]{1,1000})\]\]")
# `[[1]](address)` is an ordinary link, and `[[1, 2], [3, 4]]` a matrix. In `[[Fen]](wet)`, what
# follows is no address.
_LOOKALIKE = re.compile(
    r"\[\[(?!\[)(?:(?P<label>[^\[\]\n]*+)\]\]\((?=[^\s()]*[/#:]|[^\s()]*\.\w)[^\s()]+\)"
    r"|(?![^\[\]\n|]++(?:\]\]|\|[^\n]{0,999}?\]\])))"
)
_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp)\s*$", re.IGNORECASE)
_BEFORE_PARENTHESIS = re.compile(rf"{WIKILINK.pattern}(?=\()")
_EMPTY_LABEL = re.compile(r"\|\]\]")
_ROW_WITH_A_LABEL = re.compile(r"^[ >]*\|(?=.*\[\[).*", re.MULTILINE)


class Lines:
    """The line and column of each offset of a text."""

    def __init__(self, text: str) -> None:
        self.starts = [0, *accumulate([len(line) + 1 for line in text.split("\n")[:-1]])]

    def number(self, offset: int) -> int:
        """The line of an offset, from 1."""
        return bisect_right(self.starts, offset)

    def column(self, offset: int) -> int:
        """The column of an offset, from 1, in characters."""
        return offset - self.starts[self.number(offset) - 1] + 1


class Masked:
    """A page's `source`, and the same `text` with masks in it.

    `not_prose` lists further ranges of offsets in which no link may be inserted.
    """

    def __init__(self, source: str, page: Page) -> None:
        self.source, self.page = source, page
        self.text = source.replace("\0", FILL) if source.isascii() else RESERVED.sub(FILL, source)
        self.has_reserved = self.text != source or FILL in source
        """Whether the source itself has characters that masks are made of."""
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
        """Mask each match outside code so that it gives no words."""
        self.sub(pattern, hidden)

    def link(self, offset: int, target: str, by: By, label: str = "", **more: object) -> PageLink:
        """A link that stands at this offset. `more` has other fields of `PageLink`."""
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
        """A mask for a match that gives one link, and the words of its label."""
        return self.stand_in(match[0], label, self.link(match.start(), target, by, label, **more))

    def only_links(self, text: str, links: Iterable[PageLink]) -> str:
        """A mask for `text` that gives these links and no words."""
        return "".join(self.stand_in(" ", link=link) for link in links).ljust(len(text), FILL)

    def meaning(self, mark: str) -> tuple[str, PageLink | None]:
        """The words and the link that a mark stands for."""
        return self._meanings[ord(mark) - _FIRST_MARK]

    def words(self, text: str) -> str:
        """Masked text with each mark replaced by its words, and no padding."""
        if text.isascii() or not RESERVED.search(text):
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
    """The text with all but its line ends replaced by `FILL`, which a parser takes for a word."""
    return _LINE.sub(lambda line: FILL * len(line[0]), text)


def blank(text: str) -> str:
    """The text with all but its line ends replaced by spaces."""
    return _LINE.sub(lambda line: " " * len(line[0]), text)


def hidden(match: Match) -> str:
    """A mask with no words. Whole lines become blank, so as not to join the blocks around them."""
    text, start, end = match.string, match.start(), match.end()
    is_whole = text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n")
    return blank(match[0]) if is_whole else filled(match[0])


def paired(start: str, end: str, flags: int = 0) -> re.Pattern[str]:
    """A pattern with the groups `body` and `end`. If never closed, it has no `end`.

    It then takes the rest of the text, so that many unclosed starts are not searched one by one.
    """
    return re.compile(rf"{start}(?P<body>(?s:.*?))(?:(?P<end>{end})|\Z)", flags)


def hidden_if_closed(match: Match) -> str:
    """Hide a match of a `paired` pattern, unless it has no end."""
    return hidden(match) if match["end"] else match[0]


def code_if_closed(masked: Masked) -> Callable[[Match], str]:
    """A mask for a `paired` pattern of code, which gives words but neither links nor prose."""
    return lambda m: masked.stand_in(m[0], f" {m['body']} ") if m["end"] else m[0]


class PageBuilder:
    """Collects a page's blocks, links and prose while a parser goes through its masked text."""

    def __init__(self, masked: Masked) -> None:
        self._masked, self._page = masked, masked.page
        self._words: list[str] = []
        self._links: list[PageLink] = []
        self._bare_names: list[tuple[int, str]] = []
        """The block's bare wikilinks, each with its place in `_words`."""
        self._ranges: list[tuple[int, int, int]] = []
        self.add_words = self._words.append
        """Add text that has no masks."""

    def add_text(self, text: str) -> None:
        """Add masked text, with the words and links that its marks stand for."""
        if text.isascii() or not RESERVED.search(text):
            self._words.append(text)
            return
        for position, part in enumerate(MARK.split(text)):
            words, link = self._masked.meaning(part) if position % 2 else (part, None)
            self._words.append(self._masked.words(words))
            if link:
                self.add_link(link)

    def add_link(self, link: PageLink) -> None:
        """Add a link, after its label. A bare wikilink shows in a heading, but adds no word."""
        self._links.append(link)
        if link.by is By.NAME and not link.label:
            self._bare_names.append((len(self._words), link.target))
            self._words.append(" ")

    def add_prose(self, start: int, end: int) -> None:
        """Note a range of offsets as prose, if the page keeps its source."""
        if self._page.source is None:
            return
        block, ranges = len(self._page.blocks), self._ranges
        if ranges and ranges[-1][1] == start and ranges[-1][2] == block:
            start = ranges.pop()[0]
        ranges.append((start, end, block))

    def end_block(self, is_top_heading: bool = False) -> None:
        """Close the current block. A top-level heading that opens the page is its `heading`."""
        if not (self._words or self._links):
            return
        page, text = self._page, _single_spaced("".join(self._words))
        if is_top_heading and not (page.heading or any(block.text for block in page.blocks[:9])):
            for position, name in self._bare_names:
                self._words[position] = name
            page.heading = _single_spaced("".join(self._words))
            text = text if text == page.heading or page.title else page.heading
        if text or self._links:
            page.blocks.append(Block(text, tuple(self._links)))
        del self._words[:], self._links[:], self._bare_names[:]

    def finish(self) -> None:
        self.end_block()
        if self._ranges:
            self._page.prose_ranges = list(self._prose(self._only_prose()))

    def _only_prose(self) -> str:
        text, pieces, done = self._masked.text, [], 0
        for start, end in sorted(self._masked.not_prose):
            if end > (start := max(start, done)):
                pieces += [text[done:start], FILL * (end - start)]
                done = end
        return "".join([*pieces, text[done:]])

    def _prose(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The ranges of prose, cut around masks, addresses, tags and brackets."""
        for start, end, block in self._ranges:
            words, position = text[start:end], 0
            # Looking for its signs first is many times faster than the pattern.
            if (
                ("[" in words or "#" in words or "@" in words or "\\" in words or "\n" in words)
                or ("://" in words or "www." in words)
                or (not words.isascii() and RESERVED.search(words))
            ):
                for gap in _NOT_PROSE.finditer(words):
                    if words[position : gap.start()].strip():
                        yield start + position, start + gap.start(), block
                    position = gap.end()
            if words[position:].strip():
                yield start + position, end, block


def _single_spaced(text: str) -> str:
    """`" ".join(text.split())`, which is slow. The plain space is the only printable one."""
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def wikilink(masked: Masked, offset: int, inside: str, label_first: bool = False) -> PageLink:
    """The link for what stands between the brackets of `[[folder/note#heading|label]]`."""
    # In a table the bar is written `\|`.
    target, bar, label = masked.words(inside).replace("\\|", "|").partition("|")
    if label_first and bar and _IMAGE.search(target):
        label = ""  # Its options follow.
    elif label_first and bar:
        target, label = label, target
    return masked.link(offset, target, By.NAME, label)


def mask_wikilinks(masked: Masked, label_first: bool = False) -> None:
    """Mask every wikilink, for a parser that does not know them."""
    masked.sub(WIKILINK, lambda match: _stand_in(masked, match, label_first))


def _stand_in(masked: Masked, match: Match, label_first: bool = False) -> str:
    found = wikilink(masked, match.start(), match[1], label_first)
    return masked.stand_in(match[0], found.label, found)


def mask_lookalikes(masked: Masked) -> None:
    """Leave the parser only what is a wikilink, and keep a label's bar from ending a cell."""
    if "[[" not in masked.text:
        return
    masked.sub(_LOOKALIKE, _plain_brackets)
    masked.sub(_BEFORE_PARENTHESIS, lambda match: _stand_in(masked, match))
    masked.sub(_EMPTY_LABEL, lambda _: f"]]{FILL}")

    def row(match: Match) -> str:
        def cell(found: Match) -> str:
            is_embed = match[0][found.start() - 1] == "!"
            inside = found[1].replace("\\|", "|").partition("|")[0] if is_embed else found[1]
            link = wikilink(masked, match.start(), inside)
            return masked.stand_in(found[0], link.label, link)

        return WIKILINK.sub(cell, match[0])

    if "|" in masked.text:
        masked.sub(_ROW_WITH_A_LABEL, row)


def _plain_brackets(match: Match) -> str:
    if (label := match["label"]) is None:
        return f"[{FILL}"
    return f"[{FILL}{label}{FILL}{match[0][len(label) + 3 :]}"


def check_nesting(depth: int) -> None:
    """Refuse markup that is nested beyond the limit."""
    if depth > limits.HTML_NESTING:
        raise LinkTopicsError(
            f"its markup is nested over {limits.HTML_NESTING:,} deep, which is the limit. "
            "Close the open tags, or move the file away."
        )
