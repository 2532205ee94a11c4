"""Writing files atomically, one writer at a time, without destroying anyone else's file.

`atomic_write` writes a temporary file beside the target, and then renames it. One rule serves every
output: our own earlier output of the same kind is replaced, and any other file is first copied to
NAME.previous. Writers hold a lock. Readers need none, since a file is only ever replaced whole.

Commands call `check_writable` and `check_unused` before their work, so as to fail early.
"""

import glob
import hashlib
import itertools
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.base.output_kinds import kind_of

_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())
_LONGEST_STEM = 50  # characters. At 4 bytes each, a temporary name still fits in 255.
_SECONDS_OF_SILENCE = 0.2  # A shorter wait for a lock is not worth a message.


@contextmanager
def atomic_write(path: str | PathLike[str], edits: bytes | None = None) -> Iterator[BinaryIO]:
    """Write beside `path`, then rename. Any failure leaves the previous file as it was.

    To edit a file on purpose, give the bytes that it had. It is replaced only if it still has them.
    """
    target, kept = _target(path), None
    partial = _partial_name(target)
    with sole_writer(path), _explained(path):
        try:
            with partial.open("x+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if edits is not None:
                _take_over(target, partial, edits)
            elif target.exists():
                shutil.copymode(target, partial)
                kept = None if _is_replaceable(target, partial) else keep_previous(path)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    if kept:
        warn(f"{path} held another file, which is kept as {kept}.")


def write_text(path: str | PathLike[str], text: str) -> None:
    """Write UTF-8 atomically. A lone surrogate becomes "?"."""
    with atomic_write(path) as file:
        file.write(text.encode("utf-8", "replace"))


def rewrite(path: Path, before: bytes, after: bytes) -> None:
    """Edit a user's file. One that does not exist counts as empty."""
    check_writable(path)
    with atomic_write(path, edits=before) as file:
        file.write(after)


@contextmanager
def sole_writer(path: str | PathLike[str]) -> Iterator[None]:
    """Keep other writers of `path` waiting, as from before a model is read until it is saved."""
    with ExitStack() as stack:
        with _explained(path):
            _target(path).parent.stat()  # filelock would make a missing folder.
            stack.enter_context(_locked(_target(path)))
        yield


def keep_previous(path: str | PathLike[str]) -> Path:
    """Keep the file at `path` as NAME.previous, or .previous-2 and so on, and return that path.

    The ending is one that no reader takes for part of a collection.
    """
    given = Path(path).expanduser()
    source = _target(path) if given.is_symlink() else given
    endings = (f".previous-{n}" if n > 1 else ".previous" for n in itertools.count(1))
    names = (source.with_name(source.name + ending) for ending in endings)
    kept = next(itertools.filterfalse(os.path.lexists, names))
    with _explained(path), source.open("rb") as old, kept.open("xb") as copy:
        try:
            shutil.copymode(source, kept)
            shutil.copyfileobj(old, copy)
            copy.flush()
            os.fsync(copy.fileno())
            shutil.copystat(source, kept)
        except BaseException:
            kept.unlink()
            raise
    return kept


def check_writable(path: str | PathLike[str]) -> None:
    """Refuse now, before the long work, a read-only file or a place that cannot be written."""
    target = _target(path)
    with _explained(path):
        if target.exists() and _is_read_only(target):
            raise file_error(path, "this file is read-only. Make it writable, or choose another.")
        tempfile.TemporaryFile(dir=target.parent).close()


def check_unused(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input or another output, under whatever name."""
    written: dict[object, Path] = {}
    for output in outputs:
        if (identity := _identity(output)) in written:
            raise file_error(output, "this command already uses that file. Choose another name.")
        written[identity] = output
    for used in inputs if written else ():
        if clash := written.get(_identity(used)):
            raise file_error(clash, "this command already uses that file. Choose another name.")


def _identity(path: Path) -> object:
    """A value that is equal for all names of one file, hard links included."""
    place = path.expanduser()
    with suppress(OSError):
        if (status := place.stat()).st_ino:
            return status.st_dev, status.st_ino
    return os.path.realpath(place)


def _take_over(old: Path, new: Path, expected: bytes) -> None:
    """The new file gets the old one's owner, permissions and attributes, but its own time."""
    if old.exists():
        with suppress(OSError, AttributeError):  # Not on Windows, nor for another user's file.
            os.chown(new, old.stat().st_uid, old.stat().st_gid)
        shutil.copystat(old, new)
        os.utime(new)
    if (old.read_bytes() if old.exists() else b"") != expected:
        raise file_error(old, "it has just changed, so it was left as it is.")


def _is_replaceable(old: Path, new: Path) -> bool:
    """Whether `old` is empty, or a writable output of ours of the same kind as `new`."""
    kind = kind_of(old)
    is_ours = kind is not None and kind == kind_of(new) and not _is_read_only(old)
    return is_ours or not old.stat().st_size


def _is_read_only(file: Path) -> bool:
    # The bits come first, since root may write anything.
    return not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK))


def _target(path: str | PathLike[str]) -> Path:
    """The real path to write, following symbolic links."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    with _explained(path):
        # Renaming over a device or a pipe would destroy it.
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a regular file"
            raise file_error(path, f"this is {kind}. Give the name of a file to write.")
    return target


@contextmanager
def _explained(path: str | PathLike[str]) -> Iterator[None]:
    """Turn an OSError into a message that names `path`."""
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: str | PathLike[str], error: OSError) -> LinkTopicsError:
    if isinstance(error, FileNotFoundError):
        return file_error(path, "its folder does not exist. Create it, or choose another path.")
    cause = (error.strerror or str(error)).lower()
    return file_error(
        path,
        f"cannot be written ({cause}), and any earlier file there is unchanged. "
        "Choose a folder that you can write to and that has room.",
    )


@contextmanager
def _locked(target: Path) -> Iterator[None]:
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


def _partial_name(target: Path) -> Path:
    """Where the holder of `target`'s lock writes it."""
    return target.with_name(f".{_stem(target)}.{secrets.token_hex(4)}.partial")


def _stem(target: Path) -> str:
    """The name that lock and temporary files are built on. A long one is hashed."""
    if len(target.name) <= _LONGEST_STEM:
        return target.name
    return hashlib.sha256(os.fsencode(target.name)).hexdigest()


def _remove(litter: Path) -> None:
    with suppress(OSError):  # It may be another user's, or on Windows still open.
        litter.unlink()
