"""What the reader of one note or page returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Mention(NamedTuple):
    """A link as its author wrote it."""

    target: str
    by_name: bool
    """A wikilink, which names a note, as against an address, which gives a path."""
    label: str = ""


class Block(NamedTuple):
    """A paragraph, list item or line: the unit in which navigation repeats."""

    text: str
    mentions: tuple[Mention, ...] = ()


@dataclass
class Page:
    blocks: list[Block]
    title: str = ""
    heading: str = ""
    """The first top-level heading."""
    aliases: list[str] = field(default_factory=list)
    url: str = ""
    path: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    redirects: bool = False
    """The page only sends the browser on to another."""
