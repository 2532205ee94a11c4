"""The types that parsers, dialects and the resolver share: a page, its blocks and its links."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple


class By(Enum):
    """How a link names its target. Parsers give the first three, and dialects all of them."""

    NAME = auto()
    """A file's name, a title or an alias, as in a wikilink."""
    ADDRESS = auto()
    """A path or a URL."""
    ANCHOR = auto()
    """An id or a label that some page declares."""
    FILE = auto()
    """An absolute path, matched exactly."""
    FILE_NAME = auto()
    """The end of a file's path, or an alias, but never a title."""
    ID = auto()
    """A page's id or one of its redirects, matched exactly."""
    URL = auto()
    """An address on another site, which a page may declare as its own."""
    ENDING = auto()
    """An address of which only the end may match a page's path."""


# Not frozen, since that is four times slower to make.
@dataclass(slots=True, unsafe_hash=True)
class PageLink:
    """A link as its author wrote it, or one reading of such a link (see `Dialect.readings`).

    Two are equal if they have the same kind, label and resolved page, which is how repeated menu
    items are found.
    """

    target: str = field(compare=False)
    by: By
    label: str = ""
    line: int = field(default=1, compare=False)
    form: str = field(default="", compare=False)
    """A tool's own syntax for links, such as Hugo's "relref"."""
    optional: bool = field(default=False, compare=False)
    """A template, a plugin or a setting may supply its target, so it is never broken."""
    page: str | None = None
    """The id that it leads to, once resolved. None if it is broken."""
    verified: bool = field(default=True, compare=False)
    """False if `page` is a guess, and not where the tool's own rule leads."""

    def completed(self, label: str, page: str | None = None, verified: bool = True) -> "PageLink":
        """A copy with this label and resolved page. It is several times faster than `replace`."""
        return PageLink(
            self.target, self.by, label, self.line, self.form, self.optional, page, verified
        )


class Block(NamedTuple):
    """A paragraph, list item or line: the unit in which navigation repeats."""

    text: str
    links: tuple[PageLink, ...] = ()


class Span(NamedTuple):
    """Characters of `Page.source`, all on one line."""

    start: int
    end: int
    block: int = 0
    """Spans of one paragraph, list item or cell have the same number."""


@dataclass
class Page:
    """One note or page. Its parser fills it in, and `Dialect.describe` completes it."""

    id: str
    path: str = ""
    """From the top of the collection, with forward slashes."""
    format: str = "markdown"
    file: Path = field(default_factory=Path)
    """Absolute."""

    blocks: list[Block] = field(default_factory=list)
    other_links: list[PageLink] = field(default_factory=list)
    """Its images, and once resolved the other local links that lead to no document."""
    fields: dict[str, Any] = field(default_factory=dict)
    """Its front matter, properties or meta tags, by lower-case name."""
    title: str = ""
    heading: str = ""
    """The top-level heading that opens it."""
    aliases: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    """The ids and labels that it declares, by which other pages can link to it."""
    routes: list[str] = field(default_factory=list)
    """Its paths on the built site, the usual one first."""
    url: str = ""
    """Its full address, if it declares one."""
    not_a_document: str = ""
    """What it is instead, such as "a redirect"."""
    is_private: bool = False
    """It is marked private or as a draft, or lies in an ignored or outside place."""
    private_part: "Page | None" = None
    """What its private sections hold, such as Org's COMMENT subtrees."""

    digest: str = ""
    """A hash of its source, which does not depend on the file's line ends or encoding."""
    source: str | None = None
    """The file's text, with no byte-order mark and each line end as \\n. Kept only if asked."""
    prose_ranges: list[tuple[int, int, int]] = field(default_factory=list)
    """`prose` as plain tuples, which are several times faster to make and to pickle."""

    record: str = ""
    """Its entry in the parse cache."""
    recalled: bool = False
    """It came from the parse cache, so it has no text, and its links have no lines."""
    elsewhere: Sequence[int] = ()
    """If it was recalled, the checksums of its links to other sites."""

    def unread(self) -> "Page":
        """A new page for the same file, for a parser to fill in."""
        return Page(self.id, self.path, self.format, self.file)

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @cached_property
    def prose(self) -> list[Span]:
        """Where a link could go: never code, headings, front matter, comments, maths or links."""
        return list(map(Span._make, self.prose_ranges))

    @property
    def links(self) -> list[PageLink]:
        return [link for block in self.blocks for link in block.links]

    @property
    def text(self) -> str:
        return "\n".join([text for text, _ in self.blocks if text])

    @property
    def own_title(self) -> str:
        """Its title or first heading. A note, unlike a web page, falls back on its file name."""
        is_note = self.format in ("markdown", "org")
        return self.title or self.heading or (self.name if is_note else "")
