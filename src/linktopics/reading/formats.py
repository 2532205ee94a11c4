"""Reading inputs of known formats as one collection."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.citations import collection as citations
from linktopics.reading.citations import exports
from linktopics.reading.citations.work import Work
from linktopics.reading.counts import count_list, count_table, ldac, linqs
from linktopics.reading.detection import Input
from linktopics.reading.documents import Documents
from linktopics.reading.options import Context
from linktopics.reading.pages import collection as pages
from linktopics.reading.pages.files import PARSERS
from linktopics.reading.pages.readers import plain_text
from linktopics.reading.tables import document_table
from linktopics.reading.tables.table import Table


def _read_counts(tables: Sequence[Table], context: Context) -> Documents:
    return (count_list if count_list.recognises(tables[0]) else count_table).read(tables, context)


# There are three kinds of reader. One of whole collections takes every file or table at once.
_COLLECTIONS: dict[str, Callable[[Any, Context], Documents]] = {
    "table": document_table.read,
    "counts": _read_counts,
    "ldac": ldac.read,
    "linqs": linqs.read,
    "mediawiki": pages.read_wiki,
    "lines": plain_text.read_lines,
}
# One of citation exports, in `exports`, gives the works of a file or of a table.
_EXPORTS = exports.FORMATS
# One of pages, in `PARSERS`, parses a file that is one document.
NAMES = (*PARSERS, *_COLLECTIONS, *_EXPORTS)


def read_documents(inputs: Sequence[Input], given: Sequence[Path], context: Context) -> Documents:
    """`given` are the paths that the user named."""
    first = inputs[0]
    alike = next((kind for kind in (PARSERS, _EXPORTS) if first.format in kind), [first.format])
    for other in inputs:
        if other.format not in alike:
            raise LinkTopicsError(
                f"{other}: its format is {other.format}, but that of {first} is {first.format}, "
                "and the two cannot be read together. Name the files of one kind, or give --format."
            )
    context.findings.formats = list(dict.fromkeys(found.format for found in inputs))
    if context.options.vocab and first.format not in ("ldac", "linqs"):
        context.findings.warn(f"{context.options.vocab} is not used: {first} names its own words.")
    contents: list[Any] = [found.content for found in inputs]
    if first.format in PARSERS:
        formats = [found.format for found in inputs]
        return pages.read(list(zip(formats, contents, strict=True)), given, context)
    if first.format in _EXPORTS:
        readers = [exports.reader_of(found.format, found.content) for found in inputs]
        works = itertools.chain.from_iterable(map(_works, readers, contents))
        return citations.read(works, context, can_cite=any(r.can_cite for r in readers))
    return _COLLECTIONS[first.format](contents, context)


def _works(reader: exports.ExportReader[Any], content: Any) -> Iterator[Work]:
    work = None
    for work in reader.works(content):
        yield work
    if work is None:
        raise content.error("it holds no records. Check the format, or export it again.")
