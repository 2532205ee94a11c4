"""The words with which one page links to another."""

from typing import NamedTuple


class LinkLabel(NamedTuple):
    source: str
    target: str
    words: str
    counted: bool
    """The words are in the source's text. Those of a bare `[[name]]` are not."""
