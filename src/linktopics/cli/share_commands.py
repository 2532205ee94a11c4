"""`report` and `export`, which write files to be shared, and `serve`: the report's page, live."""

from pathlib import Path
from typing import Annotated

import typer

from linktopics.cli import options
from linktopics.cli.options import check_ours, check_outputs
from linktopics.cli.terminal import Json, note, print_json, say

# An -o that ends like one of these was meant as a file, and `export` writes a folder.
_SUFFIXES = {".csv", ".graphml", ".md", ".npz", ".png", ".svg", ".txt", ".xlsx"}


def report(
    model: options.ModelFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default MODEL's name, as .html."),
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="By default MODEL's name.")
    ] = None,
    suggest_for: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Documents to suggest links for. By default all, or 2,000 of over 10,000.",
        ),
    ] = None,
    fields: options.Fields = None,
    include_private: options.IncludePrivate = False,
    collection: options.Collection = None,
    base_url: options.BaseUrl = None,
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """Write one HTML page, which works offline, to explore a model or a word model."""
    from linktopics.output.report.making import open_reportable, report_of

    fitted = open_reportable(model, collection)
    if output is None:
        output = Path(f"{model.stem}.html")
        check_ours(output, "report")
    elif output.suffix.lower() not in (".html", ".htm"):  # More likely a slip than a wish.
        check_ours(output, "report")
    check_outputs([model], output)
    page = report_of(
        fitted,
        title or model.stem,
        suggest_for,
        base_url,
        output.parent,
        threads,
        fields=fields or (),
        include_private=include_private,
    )
    page.save(output)
    size = output.expanduser().stat().st_size
    if as_json:
        print_json({"output": str(output), "bytes": size, "left_out": page.left_out})
        return
    for line in page.left_out:
        note(line)
    say(f"Wrote {output} ({max(size / 1e6, 0.1):.1f} MB). Open it in a browser.")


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
            help="topics, documents, communities, suggestions, cited, graphml, wikilinks, "
            "pyldavis, xlsx, vosviewer or figures. May repeat. By default all but the last three.",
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
    from linktopics.model.fitted import FittedModel
    from linktopics.output.export import write_exports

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


def serve(
    model: options.ModelFile,
    port: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=65535, help="By default any free one.", show_default=False
        ),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    collection: options.Collection = None,
    threads: options.Threads = -1,
) -> None:
    """Open a live page that follows the note you are writing, with the links that it lacks.

    The model is updated and saved as notes change. The page is served to this machine alone.
    Whoever has its address can read the notes and add links to them.
    """
    from linktopics.output.live import server
    from linktopics.output.live.session import Session

    session = Session(model, collection, threads)

    def ready(address: str) -> None:
        say(address)
        watching = f"Watching {session.root}. " if session.root else ""
        note(f"{watching}Keep this address to yourself. Press Ctrl+C to stop.")

    server.serve(session, port, not no_browser, ready)
