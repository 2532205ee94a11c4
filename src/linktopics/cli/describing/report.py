"""`linktopics report`."""

from pathlib import Path
from typing import Annotated

import typer

from linktopics.cli import options
from linktopics.cli.outputs import check_ours, check_outputs
from linktopics.cli.terminal import Json, note, print_json, say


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
    from linktopics.report.making import open_reportable, report_of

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
