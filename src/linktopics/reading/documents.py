"""What a reader returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from linktopics.base.arrays import Sparse
from linktopics.corpus.link_labels import LinkLabel
from linktopics.corpus.origin import Origin
from linktopics.corpus.references import References
from linktopics.corpus.table import Metadata, numbers

Link: TypeAlias = tuple[str, str, int | None]
"""Source id, target id, and the weight if one was given."""


@dataclass
class Documents:
    """Documents as a file holds them: text or counts, and links that still name ids."""

    ids: list[str]
    titles: list[str]
    texts: Sequence[str] | None = None
    pretokenised: bool = False
    counts: Sparse | None = None
    words: list[str] | None = None
    """The names of the columns of `counts`, where the files give them."""
    urls: Sequence[str] = ()
    links: Iterable[Link] = ()
    numbered: bool = False
    """The files have no ids, so these are positions."""
    own_links: bool = False
    """Each document lists all its outgoing links itself."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Other names by which a link may refer to a document, each with that document's id."""
    metadata: Metadata = field(default_factory=dict)
    """Whatever else the files say of each document. `metadata_of` makes it from records."""
    references: References | None = None
    origin: Origin | None = None
    link_labels: list[LinkLabel] = field(default_factory=list)
    unchecked_links: list[tuple[str, str]] = field(default_factory=list)
    unchanged: frozenset[str] = frozenset()
    """The ids of those whose text is the one that `Options.earlier` counted."""


def numbered_ids(count: int, first: int | None) -> list[str]:
    return numbers(count, first or 0)


def with_title(title: str, text: str) -> str:
    """The text to count: a title's words count once."""
    if not title or text.lstrip().startswith(title):
        return text
    return f"{title}\n\n{text}" if text else title
