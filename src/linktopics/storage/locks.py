"""One writer of a file at a time. Readers need no lock, since files are replaced whole."""

import glob
import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from linktopics.base.errors import warn

_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())
_LONGEST_STEM = 50
_SECONDS_OF_SILENCE = 0.2


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Wait to be the only writer of `target`, a real path. The holder may take it again.

    The lock is the operating system's, so it ends with a killed process. The next writer removes
    the files that such a process left.
    """
    from filelock import FileLock, Timeout

    if target in _held.get():
        yield
        return
    lock = FileLock(target.with_name(f".{_stem(target)}.lock"))
    try:
        lock.acquire(_SECONDS_OF_SILENCE)
    except Timeout:
        warn(f"{target}: another command is changing this file. Waiting for it to finish.")
        lock.acquire()
    _held.set(_held.get() | {target})
    try:
        for dead in target.parent.glob(f".{glob.escape(_stem(target))}.{'[0-9a-f]' * 8}.partial"):
            _remove(dead)
        yield
    finally:
        _held.set(_held.get() - {target})
        # Removed while still held: filelock starts again if the file that it locked has gone.
        _remove(Path(lock.lock_file))
        lock.release()


def partial_name(target: Path) -> Path:
    """Where the holder of `target`'s lock writes it."""
    return target.with_name(f".{_stem(target)}.{secrets.token_hex(4)}.partial")


def _stem(target: Path) -> str:
    """Short enough to add to, and no other file's."""
    if len(target.name) <= _LONGEST_STEM:
        return target.name
    return hashlib.sha256(os.fsencode(target.name)).hexdigest()


def _remove(litter: Path) -> None:
    with suppress(OSError):  # It may be another user's, or on Windows still open.
        litter.unlink()
