"""Where a collection of notes or pages lies, and how it was read."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from linktopics.storage import fields

_OPTIONS = ("format", "dialect", "encoding")
_BY_ID = ("digests", "records", "languages")


@dataclass(frozen=True)
class Origin:
    """A model holds no text, so this is its way back to the files."""

    root: Path
    """The folder that the documents' paths start from."""
    digests: dict[str, str]
    """Of each document's text as it was read, by id."""
    format: str | None = None
    dialect: str | None = None
    encoding: str | None = None
    """How to parse one of the pages alone, as the whole collection settled it."""
    records: dict[str, str] = field(default_factory=dict)
    """What each note's file was parsed into, by id. It vouches for that note's counts."""
    languages: dict[str, str] = field(default_factory=dict)
    """The language of each note that helped to choose the stop words; "-" if it had none."""

    def without(self, ids: Container[str]) -> Self:
        """For when these documents are no longer what their files gave."""
        by_id: dict[str, Any] = {
            name: {id_: text for id_, text in vars(self)[name].items() if id_ not in ids}
            for name in _BY_ID
        }
        return replace(self, **by_id)

    def followed_by(self, later: "Origin") -> "Origin":
        """After some of the documents were read again, or more were added."""
        by_id: dict[str, Any] = {name: vars(self)[name] | vars(later)[name] for name in _BY_ID}
        if later.root.resolve() == self.root.resolve():
            return replace(self, **by_id)
        if not self.root.is_dir():
            return replace(self, root=later.root, **by_id)
        return self.without(later.digests)

    def to_tree(self, ids: Sequence[str]) -> dict[str, Any]:
        by_row = {name: [vars(self)[name].get(id_, "") for id_ in ids] for name in _BY_ID}
        options = {name: vars(self)[name] for name in _OPTIONS}
        return {"root": self.root.as_posix(), **options, **by_row}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], ids: Sequence[str]) -> Self:
        parts: dict[str, Any] = {
            name: {i: text for i, text in zip(ids, fields.texts(tree[name]), strict=True) if text}
            for name in _BY_ID
        }
        parts |= {name: fields.optional(fields.text, tree[name]) for name in _OPTIONS}
        return cls(fields.path(tree["root"]), **parts)
