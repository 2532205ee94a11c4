"""The marks that make a note private, in its front matter and in a model's metadata.

A missed mark would publish a note. So a header is tested twice: as parsed fields (`is_marked`), and
as raw text (`has_private_header`), in case a typing mistake keeps it from being parsed.
"""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from linktopics.corpus.table import DocumentTable, Metadata

IS_PRIVATE = "is_private"
"""The metadata column that is True for a document that holds anything private."""

_TRUE = frozenset({"true", "yes", "y", "on", "1", "t"})
_FALSE = frozenset({"false", "no", "n", "off", "0", "nil"})
# Each field, with the values that keep a note from being published.
_MARKS = {
    **dict.fromkeys(("private", "draft", "hugo_draft", IS_PRIVATE), _TRUE),
    **dict.fromkeys(("publish", "published", "public", "dg-publish"), _FALSE),
}
_NAME = re.compile("|".join(_MARKS), re.IGNORECASE)
_HEADER = re.compile(
    r"""\s*+(?:
        (?P<fence>---|\+\+\+|;;;)[^\n]*+\n.*?^(?:(?P=fence)|\.\.\.)
      | \{.*?(?:^\}|\}[ \t]*$(?=\n\n|\n[^\s}]|\n?\Z))
      # With no fence, or one that is never closed, the header is the first paragraph.
      | (?:(?:---|\+\+\+|;;;)[^\n]*+\s*+|\#[ ][^\n]*+\s*+(?=[\w-]+::))?
        (?:-[ ])?[\w-]+[ \t]*[:=].*?(?:\n[ \t]*\n|\n[ \t]*-[ ]|\Z)
    )""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# Fields inside another describe that one, as in `comments: {public: false}`. The exceptions are
# where Hugo and Zola keep a page's own custom fields.
_NESTED = re.compile(
    r"""^(?!params\b|extra\b)[\w"'-]+:[ \t]*(?:[|>][-+]?)?[ \t]*\n(?:[ \t-].*\n|\n)*
      | ^\[(?!params\]|extra\]).*\n(?:(?!\[).*\n)*
      | (?<!params)(?<!extra)(?<![" ])"?[ \t]*[:=][ \t]*\{[^{}]*\}""",
    re.MULTILINE | re.VERBOSE,
)
_ONE_ITEM_LIST = re.compile(r":[ \t]*\n[ \t]*(?:- )?(?=[\w\"']+[ \t]*$)", re.MULTILINE)
_FIELD = re.compile(
    r"""(?:^(?:-[ ](?=[\w-]+::))?|\{|,(?=[ \t]*["']))[ \t]*["']?([\w-]+)["']?[ \t]*(?:::?|=)
        [ \t\["']*(\w+)[\]"']*[ \t]*(?=[#,;}]|$)""",
    re.MULTILINE | re.VERBOSE,
)


def is_marked(fields: Mapping[str, Any]) -> bool:
    """Whether a note's fields, by lower-case name, keep it from being published."""
    return any(_is_mark(name, fields[name]) for name in _MARKS if name in fields)


def has_private_header(source: str) -> bool:
    """Whether the header of a file has a mark, even if no parser would accept that header."""
    header = _HEADER.match(source)
    if not (header and _NAME.search(header[0])):
        return False
    text = _NESTED.sub("", _ONE_ITEM_LIST.sub(": ", header[0]))
    return any(_is_mark(name.lower(), value) for name, value in _FIELD.findall(text))


def private_rows(documents: DocumentTable) -> list[int]:
    """The rows of the documents that hold anything private.

    A model from an earlier release has no `is_private` column, so its notes' marks count too.
    """
    columns = {name: documents.metadata[name] for name in _MARKS if name in documents.metadata}
    if not columns:
        return []
    is_note = note_flags(documents)
    return [
        row
        for row in range(len(documents))
        if any(
            _is_mark(name, column[row]) and (is_note[row] or name == IS_PRIVATE)
            for name, column in columns.items()
        )
    ]


def note_flags(documents: DocumentTable) -> list[bool]:
    """For each document, whether its metadata is front matter, and not a table's columns."""
    paths, folders = (
        documents.metadata.get(name, [None] * len(documents)) for name in ("path", "folder")
    )
    return [
        isinstance(path, str) and folder == (posixpath.dirname(path) or ".")
        for path, folder in zip(paths, folders, strict=True)
    ]


def with_private_column(metadata: Metadata, flags: list[bool]) -> Metadata:
    """The metadata, with the column `is_private` if any document is flagged."""
    return {**metadata, IS_PRIVATE: [flag or None for flag in flags]} if any(flags) else metadata


def _is_mark(name: str, value: Any) -> bool:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str | int):
        return False
    return str(value).partition("#")[0].strip("\"'[],; \t").lower() in _MARKS.get(name, ())
