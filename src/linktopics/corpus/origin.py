"""Where a collection of notes or pages lies, and how it was read."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from linktopics.base.errors import file_error
from linktopics.storage import fields

_OPTIONS = ("format", "dialect", "encoding")
_BY_ID = ("digests", "records")


@dataclass(frozen=True)
class Origin:
    """A model holds no text, so this is its way back to the files."""

    root: Path
    """The folder that the documents' paths start from. In a model file, from that file's own."""
    digests: dict[str, str]
    """Of each document's text as it was read, by id."""
    whole: bool = False
    """The folder itself was read, and not some files in it."""
    format: str | None = None
    dialect: str | None = None
    encoding: str | None = None
    exclude: Sequence[str] = ()
    records: dict[str, str] = field(default_factory=dict)
    """What each note's file was parsed into, by id. It vouches for that note's counts."""

    def forgetting(self, ids: Container[str]) -> Self:
        """For when the counts of these documents are no longer those of their files."""
        return replace(self, records={i: r for i, r in self.records.items() if i not in ids})

    def followed_by(self, later: "Origin") -> "Origin":
        """After some of the documents were read again, or more were added."""
        digests, records = self.digests | later.digests, self.records | later.records
        if later.root.resolve() == self.root.resolve():
            return replace(self, digests=digests, records=records)
        if not self.root.is_dir():
            return replace(self, root=later.root, digests=digests, records=records)
        here = {id_: digest for id_, digest in self.digests.items() if id_ not in later.digests}
        return replace(self, digests=here, whole=False)

    def seen_from(self, model: str | PathLike[str]) -> Self:
        """As a model file keeps it, so that the two can move together."""
        try:
            return replace(self, root=Path(os.path.relpath(self.root.resolve(), _folder(model))))
        except ValueError:  # On another drive.
            return self

    def found_from(self, model: str | PathLike[str], moved: str | PathLike[str] | None) -> Self:
        """The reverse of `seen_from`, unless the caller knows that the folder has `moved`."""
        if moved is None:
            return replace(self, root=Path(os.path.normpath(_folder(model) / self.root)))
        if not (root := Path(moved).expanduser().resolve()).is_dir():
            raise file_error(moved, "there is no such folder. Give the one that holds the notes.")
        return replace(self, root=root)

    def to_tree(self, ids: Sequence[str]) -> dict[str, Any]:
        by_row = {name: [vars(self)[name].get(id_, "") for id_ in ids] for name in _BY_ID}
        return {**vars(self), "root": self.root.as_posix(), "exclude": [*self.exclude], **by_row}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], ids: Sequence[str]) -> Self:
        digests, records = (
            {id_: text for id_, text in zip(ids, fields.texts(tree[name]), strict=True) if text}
            for name in _BY_ID
        )
        fields.require("\0" not in fields.text(tree["root"]), "the folder is a path")
        return cls(
            Path(tree["root"]),
            digests,
            fields.flag(tree["whole"]),
            exclude=fields.texts(tree["exclude"]),
            records=records,
            **{name: fields.optional(fields.text, tree[name]) for name in _OPTIONS},
        )


def _folder(model: str | PathLike[str]) -> Path:
    return Path(model).expanduser().resolve().parent
