"""Replacing some words of a file, and no other byte."""

import codecs
import re
from itertools import islice

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.files.encoding import STRAY_BYTES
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
    if _LINE_END.sub("\n", body.decode(codec, STRAY_BYTES)).rstrip("\0") != source:
        raise LinkTopicsError("it has just changed, or is compressed")
    try:
        whole = body.decode(codec, "surrogateescape")
        line_starts = (0, *(end.end() for end in _LINE_END.finditer(whole)))
        line_start = next(islice(line_starts, source.count("\n", 0, span.start), None))
        start = line_start + span.start - source.rfind("\n", 0, span.start) - 1
        parts = whole[:start], whole[start + span.end - span.start :]
        before, after = (part.encode(codec, "surrogateescape") for part in parts)
        if body.startswith(before) and body.endswith(after):
            return mark + before + text.encode(codec) + after
    except UnicodeError:
        pass
    raise LinkTopicsError(f"its encoding, {codec}, cannot hold the link")
