"""Replacing some words of a file, and no other byte."""

import codecs
import re
from contextlib import suppress

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.pages.page import Span

# Python's codecs for these would write a mark of their own, in this machine's byte order.
_MARKED = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE_END = re.compile(r"\r\n?|\n")


def spliced(content: bytes, codec: str, source: str, span: Span, text: str) -> bytes:
    """`content`, which was read in `codec` as `source`, with `text` in place of a span of that."""
    mark = next(filter(content.startswith, _MARKED), b"")
    codec, body = _MARKED.get(mark, codec), content[len(mark) :]
    whole = body.decode(codec, "replace")
    if _LINE_END.sub("\n", whole).rstrip("\0") != source:
        raise LinkTopicsError("the file has just changed, or is compressed")
    line_starts = (0, *(end.end() for end in _LINE_END.finditer(whole)))
    line_start = line_starts[source.count("\n", 0, span.start)]
    start = line_start + span.start - source.rfind("\n", 0, span.start) - 1
    if line_end := _LINE_END.search(whole):
        text = text.replace("\n", line_end[0])
    with suppress(UnicodeError):
        before = whole[:start].encode(codec)
        after = whole[start + span.end - span.start :].encode(codec)
        # Some encodings have two spellings for a character, and none may change.
        if body.startswith(before) and body.endswith(after):
            return mark + before + text.encode(codec) + after
    raise LinkTopicsError(f"the encoding, {codec}, cannot hold the link")
