"""Where a collection of notes or pages lies, and how it was read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from linktopics.base.errors import file_error
from linktopics.storage import fields

_OPTIONS = ("format", "dialect", "encoding")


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

    def followed_by(self, later: "Origin") -> "Origin":
        """After some of the documents were read again, or more were added."""
        if later.root.resolve() == self.root.resolve():
            return replace(self, digests=self.digests | later.digests)
        if not self.root.is_dir():
            return replace(self, root=later.root, digests=self.digests | later.digests)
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
        digests = [self.digests.get(id_, "") for id_ in ids]
        root, exclude = self.root.as_posix(), list(self.exclude)
        return {**vars(self), "root": root, "digests": digests, "exclude": exclude}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], ids: Sequence[str]) -> Self:
        digests = zip(ids, fields.texts(tree["digests"]), strict=True)
        fields.require("\0" not in fields.text(tree["root"]), "the folder is a path")
        return cls(
            Path(tree["root"]),
            {id_: digest for id_, digest in digests if digest},
            fields.flag(tree["whole"]),
            exclude=fields.texts(tree["exclude"]),
            **{name: fields.optional(fields.text, tree[name]) for name in _OPTIONS},
        )


def _folder(model: str | PathLike[str]) -> Path:
    return Path(model).expanduser().resolve().parent
