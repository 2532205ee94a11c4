"""Refusing an output path before the long work, and taking turns at a model."""

from collections.abc import Iterable
from pathlib import Path

import typer

from linktopics.base.errors import file_error
from linktopics.storage.atomic import check_unused, check_writable, sole_writer
from linktopics.storage.kinds import is_foreign


def check_outputs(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Each output must be writable, and neither an input nor another output."""
    given = list(filter(None, outputs))
    check_unused(given, inputs)
    for output in given:
        check_writable(output)


def check_ours(path: Path, kind: str) -> None:
    if is_foreign(path, kind):
        raise file_error(
            path, "this file exists, and linktopics did not write it. Give another name with -o."
        )


def hold(context: typer.Context, model: Path) -> None:
    """Wait for other commands that write `model`, then keep them waiting until this one ends."""
    if model.expanduser().parent.is_dir():  # Otherwise, opening or checking it will say so.
        check_writable(model)
        context.with_resource(sole_writer(model))
