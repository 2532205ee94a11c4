"""Writing a file whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from linktopics.base.errors import LinkTopicsError, file_error


@contextmanager
def atomic_write(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside `path`, then rename. Any failure leaves the previous file as it was."""
    target = _target(path)
    partial = _partial_name(target)
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def write_text(path: str | PathLike[str], text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode("utf-8", "replace"))


def check_writable(path: str | PathLike[str]) -> None:
    """Refuse now, before the long work, a path that `atomic_write` would fail on."""
    probe = _partial_name(_target(path))
    try:
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise _unwritable(path, error) from error


def is_foreign(path: str | PathLike[str], mark: bytes) -> bool:
    """Whether a file is there that is neither empty nor marked near its start, as ours are."""
    if not (file := Path(path).expanduser()).is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(500)
    return bool(start) and mark not in start


def remove_partials(path: str | PathLike[str]) -> None:
    """Delete what a killed writer left. Only for a path that nobody else is writing now."""
    target = _target(path)
    for partial in target.parent.glob(f".{glob.escape(target.name[:50])}.{'[0-9a-f]' * 8}.partial"):
        partial.unlink(missing_ok=True)


def _target(path: str | PathLike[str]) -> Path:
    target = Path(os.path.realpath(Path(path).expanduser()))
    try:
        # Renaming over a device or a pipe would destroy it.
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a regular file"
            raise file_error(path, f"this is {kind}. Give the name of a file to write.")
    except OSError as error:
        raise _unwritable(path, error) from error
    return target


def _partial_name(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")


def _unwritable(path: str | PathLike[str], error: OSError) -> LinkTopicsError:
    if isinstance(error, FileNotFoundError):
        return file_error(path, "its folder does not exist. Create it, or choose another path.")
    cause = (error.strerror or str(error)).lower()
    return file_error(
        path,
        f"cannot be written ({cause}), and any earlier file there is unchanged. "
        "Choose a folder that you can write to and that has room.",
    )
