"""Refusing an output path before the long work."""

from collections.abc import Iterable
from pathlib import Path

from linktopics.base.errors import file_error
from linktopics.storage.atomic import check_writable, is_foreign


def check_outputs(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Each output must be writable, and neither an input nor another output."""
    taken = {path.expanduser().resolve() for path in inputs}
    for output in filter(None, outputs):
        if (place := output.expanduser().resolve()) in taken:
            raise file_error(output, "this command already uses that file. Choose another name.")
        taken.add(place)
        check_writable(output)


def check_ours(path: Path, mark: bytes) -> None:
    if is_foreign(path, mark):
        raise file_error(
            path, "this file exists, and linktopics did not write it. Give another name with -o."
        )
