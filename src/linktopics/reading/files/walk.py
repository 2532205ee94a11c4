"""The files under a folder, in an order that does not depend on the machine."""

import os
import re
import stat
import unicodedata
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Protocol, Self

from linktopics.base.errors import file_error
from linktopics.reading.files import limits
from linktopics.reading.findings import Findings

_NUMBER = re.compile(r"([0-9]{1,18})")


class FolderRules(Protocol):
    """What to leave out of one folder."""

    def entering(self, folder: Path, names: Collection[str]) -> Self: ...
    def below(self, name: str) -> Self: ...
    def skips(self, name: str) -> bool: ...
    def excludes(self, name: str) -> bool: ...


def files_under(root: Path, rules: FolderRules, findings: Findings) -> list[Path]:
    """Each file once, under its real name rather than that of a symbolic link where it can be."""
    files: list[Path] = []
    seen: set[object] = set()
    # Symbolic links wait until all else is done.
    waiting = deque([(root, False, 0, rules)])
    while waiting:
        path, is_link, depth, rules = waiting.popleft()
        try:
            status = path.stat()
            identity = (status.st_dev, status.st_ino or path.resolve())
            is_repeat = identity in seen and (is_link or stat.S_ISDIR(status.st_mode))
            seen.add(identity)
            if is_repeat or (is_link and _leads_above(path, root)):
                findings.leave_out("files", f"{path}: a link to what is read already")
            elif stat.S_ISREG(status.st_mode):
                files.append(path)
            elif stat.S_ISDIR(status.st_mode):
                for entry, inner in _entries(path, depth, rules, findings):
                    add = waiting.append if entry.is_symlink() else waiting.appendleft
                    add((path / entry.name, entry.is_symlink(), depth + 1, inner))
        except OSError as error:
            if path == root:
                raise file_error(
                    root, f"it cannot be read ({error.strerror}). Check its permissions."
                ) from error
            findings.leave_out("files", f"{path}: {error.strerror}")
    return sorted(files, key=natural_order)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """`part 2` comes before `part 10`."""
    parts: list[Any] = _NUMBER.split(unicodedata.normalize("NFC", name := path.as_posix()))
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def _leads_above(link: Path, root: Path) -> bool:
    return root.resolve().is_relative_to(link.resolve())


def _entries(
    folder: Path, depth: int, rules: FolderRules, findings: Findings
) -> Iterator[tuple[os.DirEntry[str], FolderRules]]:
    if depth > limits.FOLDER_NESTING:
        raise file_error(
            folder, f"it is over {limits.FOLDER_NESTING} folders deep. Move its files higher up."
        )
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
    rules = rules.entering(folder, entries)
    for name, entry in sorted(entries.items()):
        # `is_dir` raises for a link to itself.
        is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
        if rules.skips(name):
            findings.leave_out("folders", entry.path, count=is_folder)
        elif is_folder:
            yield entry, rules.below(name)
        elif rules.excludes(name):
            findings.exclude(Path(entry))
        else:
            yield entry, rules
