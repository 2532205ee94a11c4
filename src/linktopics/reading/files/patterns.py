"""Patterns of paths, as in `.gitignore`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def as_gitignore(lines: Iterable[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # Late, since most collections have no pattern.

    return GitIgnoreSpec.from_lines(lines)
