"""Refusing an output path before the long work."""

from collections.abc import Iterable
from pathlib import Path

from linktopics.errors import file_error
from linktopics.storage.atomic import check_writable


def check_outputs(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Each output must be writable, and neither an input nor another output."""
    taken = {path.expanduser().resolve() for path in inputs}
    for output in filter(None, outputs):
        if (place := output.expanduser().resolve()) in taken:
            raise file_error(output, "this command already uses that file. Choose another name.")
        taken.add(place)
        check_writable(output)
