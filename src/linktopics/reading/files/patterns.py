"""Patterns of paths, as in `.gitignore`, and the ignore files that ripgrep obeys."""

import os
import re
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import rignore

from linktopics.base.errors import file_error

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
# These are never read, and can hold more files than all the rest.
_NOT_LISTED = ["!node_modules", "!site-packages"]
_NOT_UNICODE = re.compile("[\udc80-\udcff]")


def as_gitignore(lines: Iterable[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # Late, since most collections have no pattern.

    return GitIgnoreSpec.from_lines(lines)


def ignore_rules(root: Path) -> Callable[[str], bool]:
    """Tells whether ripgrep would ignore a path, given from the absolute `root`.

    To name a folder is to want it, so the rules above it lapse if they would leave it empty, as
    `notes/*` does.
    """
    listed = _listed(root, with_parents=True)
    if not any((root / path).is_file() for path in listed):
        listed = _listed(root, with_parents=False)
    # rignore cannot return a path that is not Unicode, so such a path is never found in the list.
    return lambda path: path not in listed and not _NOT_UNICODE.search(f"{root}{path}")


def check_ignore_files(folder: Path, names: Container[str]) -> None:
    """ripgrep stops at a line that is not UTF-8, which would expose what the later lines name."""
    for path in (folder / name for name in _IGNORE_FILES if name in names):
        try:
            path.read_bytes().decode("utf-8")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise file_error(
                path, f"line {line} is not UTF-8, so its rules cannot be obeyed. Save it as UTF-8."
            ) from None
        except OSError:
            continue


def _listed(root: Path, with_parents: bool) -> set[str]:
    walker = rignore.walk(
        root,
        read_parents_ignores=with_parents,
        additional_ignore_paths=[".rgignore"],
        overrides=_NOT_LISTED,
    )
    listed, start = set[str](), len(os.path.join(root, ""))  # noqa: PTH118
    while True:
        try:
            listed.add(str(next(walker))[start:])
        except StopIteration:
            return listed
        except (OSError, ValueError):  # One bad pattern, name or folder does not end the walk.
            continue
