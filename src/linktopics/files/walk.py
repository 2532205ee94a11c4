"""The files under a folder, in an order that does not depend on the machine.

`files_under` is the entry point. It leaves out what ripgrep would ignore, symbolic links that lead
out of the folder, our own outputs, and whatever the caller's `FolderRules` exclude.
"""

import os
import re
import stat
import unicodedata
from collections import deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import rignore

from linktopics.base.errors import file_error
from linktopics.base.output_kinds import is_output
from linktopics.files import limits
from linktopics.files.findings import Findings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
# These are never read, and can hold more files than all the rest.
_NOT_LISTED = ["!node_modules", "!site-packages"]
_NOT_UNICODE = re.compile("[\udc80-\udcff]")


_NUMBER = re.compile(r"([0-9]{1,18})")


class FolderRules(Protocol):
    """What to leave out of one folder. `notes.exclusions.Exclusions` documents each method."""

    @property
    def include_private(self) -> bool: ...
    def entering(self, folder: Path, names: Collection[str]) -> Self: ...
    def below(self, name: str) -> Self: ...
    def skips(self, name: str) -> bool: ...
    def is_built(self, names: Collection[str]) -> bool: ...
    def excludes(self, name: str) -> bool: ...


class _Entry(NamedTuple):
    """A file or folder that is waiting to be visited."""

    path: Path
    rules: FolderRules
    is_link: bool = False
    depth: int = 0
    inside: str | None = ""
    """Its path from the root. None below a link or an ignored folder, where no rule applies."""


def files_under(root: Path, rules: FolderRules, findings: Findings) -> list[Path]:
    """Each file once, under its real name rather than that of a symbolic link where it can be.

    What is ignored or lies outside `root` is noted in `findings`, and read only if the rules say.
    """
    return sorted(_Walk(root, findings).files(rules), key=_natural_order)


class _Walk:
    """One depth-first walk, which follows symbolic links last."""

    def __init__(self, root: Path, findings: Findings) -> None:
        self._root, self._findings = root, findings
        self._real_root = root.resolve()
        self._is_ignored = _ignore_rules(self._real_root)
        self._ignored: set[Path] = set()

    def files(self, rules: FolderRules) -> Iterator[Path]:
        seen: set[object] = set()
        # Symbolic links wait until all else is done.
        waiting = deque([_Entry(self._root, rules)])
        while waiting:
            entry = waiting.popleft()
            path = entry.path
            try:
                status = path.stat()
                identity = (status.st_dev, status.st_ino or path.resolve())
                is_repeat = identity in seen and (entry.is_link or stat.S_ISDIR(status.st_mode))
                seen.add(identity)
                if is_repeat or (entry.is_link and self._real_root.is_relative_to(path.resolve())):
                    self._findings.leave_out("files", f"{path}: a link to what is read already")
                elif entry.is_link and not self._follows(entry):
                    continue
                elif stat.S_ISDIR(status.st_mode):
                    for inner in self._entries(entry):
                        (waiting.append if inner.is_link else waiting.appendleft)(inner)
                elif stat.S_ISREG(status.st_mode) and is_output(path):
                    self._findings.leave_out("outputs", str(path))
                elif stat.S_ISREG(status.st_mode):
                    yield path
            except OSError as error:
                if path == self._root:
                    raise file_error(
                        path, f"it cannot be read ({error.strerror}). Check its permissions."
                    ) from error
                self._findings.leave_out("files", f"{path}: {error.strerror}")

    def _follows(self, link: _Entry) -> bool:
        target = link.path.resolve()
        if not target.is_relative_to(self._real_root):
            return self._admits_private(link.path, "outside", link.rules)
        if not self._ignored.isdisjoint((target, *target.parents)):
            return self._admits_private(link.path, "ignored", link.rules)
        return True

    def _admits_private(self, path: Path, kind: str, rules: FolderRules) -> bool:
        """Record a private place, and tell whether to read it. Its name is never reported."""
        self._findings.private_places.append(path)
        self._findings.leave_out(kind, count=not rules.include_private)
        return rules.include_private

    def _entries(self, parent: _Entry) -> Iterator[_Entry]:
        """The entries of a folder that the rules keep."""
        folder, findings = parent.path, self._findings
        if parent.depth > limits.FOLDER_NESTING:
            raise file_error(
                folder,
                f"it is over {limits.FOLDER_NESTING} folders deep. Move its files higher up.",
            )
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
        if parent.depth and parent.rules.is_built(entries):
            findings.leave_out("folders", str(folder))
            return
        rules = parent.rules.entering(folder, entries)
        for name, entry in sorted(entries.items()):
            path, is_link = folder / name, entry.is_symlink()
            # `is_dir` raises for a link to itself.
            is_folder = os.path.isdir(entry) if is_link else entry.is_dir()  # noqa: PTH112
            if rules.skips(name):
                findings.leave_out("folders", entry.path, count=is_folder)
                continue
            inside = None if parent.inside is None else os.path.join(parent.inside, name)  # noqa: PTH118
            if inside and self._is_ignored(inside):
                self._ignored.add(self._real_root / inside)
                inside = None
                if not self._admits_private(path, "ignored", rules):
                    continue
            if not is_folder and rules.excludes(name):
                findings.exclude(path)
            else:
                inner = rules.below(name) if is_folder else rules
                yield _Entry(path, inner, is_link, parent.depth + 1, None if is_link else inside)


def as_gitignore(lines: Iterable[str]) -> "GitIgnoreSpec":
    """A matcher for patterns as in `.gitignore`."""
    from pathspec import GitIgnoreSpec  # Late, since most collections have no pattern.

    return GitIgnoreSpec.from_lines(lines)


def check_ignore_files(folder: Path, names: Container[str]) -> None:
    """Refuse an ignore file that is not UTF-8, whose later rules ripgrep would drop."""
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


def _ignore_rules(root: Path) -> Callable[[str], bool]:
    """A test of whether ripgrep would ignore a path, given from the absolute `root`.

    The user named `root`, so the rules above it are dropped if they would leave it empty, as
    `notes/*` does.
    """
    listed = _listed(root, with_parents=True)
    if not any((root / path).is_file() for path in listed):
        listed = _listed(root, with_parents=False)
    # rignore cannot return a path that is not Unicode, so such a path is never found in the list.
    return lambda path: path not in listed and not _NOT_UNICODE.search(f"{root}{path}")


def _listed(root: Path, with_parents: bool) -> set[str]:
    """The paths from `root` that ripgrep would list, with or without the rules above it."""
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


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key by which `part 2` comes before `part 10`."""
    parts: list[Any] = _NUMBER.split(unicodedata.normalize("NFC", name := path.as_posix()))
    parts[1::2] = map(int, parts[1::2])
    return parts, name
