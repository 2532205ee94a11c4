"""`linktopics export`."""

from pathlib import Path
from typing import Annotated

import typer

from linktopics.cli import options
from linktopics.cli.terminal import Json, print_json, say

_SUFFIXES = {".csv", ".graphml", ".md", ".npz", ".png", ".svg", ".txt", ".xlsx"}


def export(
    model: options.ModelFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="By default MODEL's name + -export."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND",
            help="topics, documents, communities, suggestions, graphml, wikilinks, pyldavis, "
            "xlsx, vosviewer or figures. May repeat. By default all but the last three.",
        ),
    ] = None,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="Suggestions for each document.")
    ] = 5,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier export.")
    ] = False,
    fields: options.Fields = None,
    include_private: options.IncludePrivate = False,
    collection: options.Collection = None,
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """Write tables as CSV or for Excel, figures, and files for Gephi, VOSviewer and pyLDAvis."""
    from linktopics.base.errors import file_error
    from linktopics.export.files import write_exports
    from linktopics.model.fitted import FittedModel

    fitted = FittedModel.open(model, collection)
    folder = output or Path(f"{model.stem}-export")
    if folder.suffix in _SUFFIXES and not folder.is_dir():
        raise file_error(folder, "-o takes a folder, not a file. Pick files with --only.")
    kinds = only and [kind.strip() for listed in only for kind in listed.split(",")]
    paths = write_exports(
        fitted,
        folder,
        kinds or None,
        top,
        overwrite,
        threads,
        fields=fields or (),
        include_private=include_private,
    )
    if as_json:
        print_json({"files": list(map(str, paths))})
        return
    for path in paths:
        say(f"Wrote {path}.")
