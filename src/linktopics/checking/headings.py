"""Whether a page has the heading, block or id that a link's fragment names."""

import re
import string
import unicodedata
from collections import Counter
from html import unescape

from linktopics.reading.pages.dialects import mkdocs
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.markup import front_matter
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown, events, one_item
from linktopics.reading.pages.page import Page

# These patterns err towards finding too much, which can only make a broken link pass.
_HEADING = re.compile(
    r"^[ \t>*+\d.-]*#{1,6}[ \t]*(.*?)[ \t]*(?: #+)?$|^(.+)\n[ \t]*(?:=+|-+)[ \t]*$", re.MULTILINE
)
_ID = re.compile(
    r"""\b(?:id|name)\s*=\s*["']?([^"'\s>}]+)|\{[^{}\n#]*#([^\s{}]+?)(?=[\s}\\]|\*/)"""
    r"|^\((.+)\)= *$|(\^[\w-]+)[ \t]*$",
    re.MULTILINE | re.IGNORECASE,
)
_OWN_ID = re.compile(r"\{[^{}]*#[^{}]*\}\s*$")
# Some tools or settings give an id to these too: HTML headings, defined terms and tabs.
_MAY_HAVE_ID = re.compile(
    r'<h[1-6]\b[^<>]*>(.*?)</h|^(.+)\n\n?: |^[ \t]*===\+? "(.*)"', re.MULTILINE | re.IGNORECASE
)
# Templates, includes and components, which may bring headings of their own.
_GENERATES = re.compile(
    r"\{\{|\{%|\{!|--8<--|^ *::: \S|^import .*\.mdx?\b|<[A-Z]\w*[^<>]*/>|[`:~]{3} ?\{[a-z-]+\}"
    r"|<!-- *(?:md:|@include)|<script\b|^template:|!INCLUDE",
    re.MULTILINE,
)
# Footnotes, lines of code, text fragments, routes of a script, and a theme's own.
_NOT_A_HEADING = re.compile(r"fn(?:ref)?[:\d-]|footnote|user-content-|L\d+|:~:|[/!]|__|.*=")
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*(?: [A-Za-z0-9]+)*[?!.:]?")
_MARKUP = re.compile(r":[\w+-]+:|[<{$\[&]")
_REPEAT = re.compile(r"(.*)[-_](\d{1,3})")


class Headings:
    """The places in one page that a fragment may name."""

    def __init__(self, page: Page, dialect: Dialect) -> None:
        source = page.source or ""
        is_markdown = page.format == "markdown"
        self._is_open = (
            page.source is None
            or (dialect.builds_site and not dialect.renders(page))
            or not (dialect.checks_headings and (is_markdown or page.format == "html"))
            or "excalidraw-plugin" in page.fields
        )
        text = _without_fenced_code(source) if is_markdown else source
        if dialect.name != "obsidian":
            self._is_open |= bool(_GENERATES.search(text))
        self._ids = {unescape("".join(found)) for found in _ID.findall(text)} | {"top"}
        self._slugs: Counter[str] = Counter()
        self._loose: set[str] = set()
        self._spellings: set[str] = set()
        self._unsure = {_letters("".join(found)) for found in _MAY_HAVE_ID.findall(text)}
        self._unsure.add(_letters(page.title) if dialect.builds_site else "")
        self._with_markup: list[str] = []
        body = text[front_matter.split(text)[1] :] if is_markdown else ""
        for heading in map("".join, _HEADING.findall(body)):
            if not (dialect.builds_site and _OWN_ID.search(heading)):
                self._add(heading, dialect)

    def _add(self, heading: str, dialect: Dialect) -> None:
        parts = events(f"# {heading}")
        shown = "".join(value for kind, _, value, *_ in parts if kind in ("Text", "Code"))
        spellings = {_letters(shown), _letters(heading), _letters(shown, only_ascii=True)}
        spellings.add(_letters(shown).lstrip(string.digits))  # Some rules drop a leading number.
        self._spellings |= spellings
        if (slug := dialect.heading_id(shown)) is None:
            self._loose |= spellings
        else:
            self._slugs[slug] += 1
            # Tools and their versions differ on signs and other scripts, but not on plain words.
            self._unsure |= set() if _PLAIN.fullmatch(heading) else spellings
        if _MARKUP.search(heading):
            self._with_markup.append(_letters(heading))

    def has(self, fragment: str, in_words: bool) -> bool | None:
        """None if that cannot be known. A wikilink gives a heading `in_words`, not as a slug."""
        fragment = fragment.rpartition("#")[2].strip()  # Obsidian names the headings above it too.
        repeat = _REPEAT.fullmatch(fragment)
        first, earlier = (repeat[1], int(repeat[2])) if repeat else (fragment, 0)
        spellings = {_letters(fragment), _letters(first)}
        if fragment in self._ids or fragment in self._slugs or self._slugs[first] > earlier:
            return True
        if fragment.startswith("^"):
            return None if self._is_open else False
        if not (self._spellings if in_words else self._loose).isdisjoint(spellings):
            return True
        is_possible = (
            self._is_open
            or _NOT_A_HEADING.match(fragment)
            or not (self._unsure - {""}).isdisjoint(spellings)
            or "" in spellings
            or any(_letters(first) in heading for heading in self._with_markup)
        )
        return None if is_possible else False


def _without_fenced_code(source: str) -> str:
    """What is indented stays, since not every tool takes it for code, and so do directives."""
    masked = MaskedMarkdown(source, Page(""))
    mkdocs.mask_blocks(masked)
    pieces, done = [], 0
    for kind, tag, value, start, end in events(masked.text):
        info = one_item(value)[1] if (kind, tag) == ("Start", "CodeBlock") else None
        if info is not None and not re.match(r"\{[a-z]", info):
            pieces.append(source[done:start])
            done = end
    return "".join([*pieces, source[done:]])


def _letters(text: str, only_ascii: bool = False) -> str:
    """What every rule for slugs keeps: the letters and digits."""
    letters = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())
    return letters.encode("ascii", "ignore").decode() if only_ascii else letters
