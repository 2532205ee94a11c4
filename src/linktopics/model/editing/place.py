"""Where a link goes."""

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from linktopics.reading.pages.page import Page, Span

_SENTENCE_END = re.compile(r"""(?<!\b\w\.\w)[.!?]["'”’)*_]*+(?=\s)|[。！？]""")
_LINE_START = re.compile(r"(?:\A|[ \t]*\n)(?:[ \t>]|[-*+] |\d+[.)] )*")
_MOST_AROUND = 200


class Place(NamedTuple):
    """The words of a suggestion's source that would become the link."""

    path: str
    """From the top of the collection."""
    line: int
    column: int
    """Both count from 1, the column in characters."""
    text: str
    sentence: str
    """As it is written, markup included, on one line."""
    names_target: bool = True
    """Always true, since no other words are linked."""


def place_of(page: "Page", span: "Span") -> Place:
    source = page.source or ""
    block = [other for other in page.prose if other.block == span.block]
    first, last = source.rfind("\n", 0, block[0].start) + 1, source.find("\n", block[-1].end)
    last = len(source) if last < 0 else last
    if first < (far := span.start - _MOST_AROUND):
        first = max(far, source.find(" ", far, span.start))
    if last > (far := span.end + _MOST_AROUND):
        last = space if (space := source.rfind(" ", span.end, far)) > 0 else far
    first = max([first, *(end.end() for end in _SENTENCE_END.finditer(source, first, span.start))])
    last = end.end() if (end := _SENTENCE_END.search(source, span.end, last)) else last
    return Place(
        page.path,
        source.count("\n", 0, span.start) + 1,
        span.start - source.rfind("\n", 0, span.start),
        source[span.start : span.end],
        _LINE_START.sub(" ", source[first:last]).strip(),
    )
