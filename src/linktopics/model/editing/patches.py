"""Edits as a diff for `git apply`."""

import difflib
import io
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_NEEDS_QUOTES = re.compile(rb'[^\x20-\x7e]|["\\]')


def top_of(root: Path) -> Path:
    """Where a patch's paths start. Git takes those of its repository in any folder of it."""
    real = root.resolve()
    return next((folder for folder in (real, *real.parents) if (folder / ".git").exists()), real)


def patch_of(files: Mapping[Path, tuple[bytes, bytes]], top: Path) -> bytes:
    """`files` has each one's content before and after."""
    lines: list[bytes] = []
    for file, (before, after) in sorted(files.items()):
        lines += _diff(os.fsencode(file.resolve().relative_to(top).as_posix()), before, after)
    return b"".join(lines)


def _diff(path: bytes, before: bytes, after: bytes) -> Iterator[bytes]:
    old, new = _quoted(b"a/" + path), _quoted(b"b/" + path)
    yield b"diff --git %b %b\n" % (old, new)
    # For Git only \n ends a line, and a tab ends a name that has spaces.
    was, now = (io.BytesIO(content).readlines() for content in (before, after))
    tab = b"\t" * (b" " in path)
    for line in difflib.diff_bytes(difflib.unified_diff, was, now, old + tab, new + tab):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda byte: b"\\%03o" % byte[0][0], name)
    return name if escaped == name else b'"%b"' % escaped
