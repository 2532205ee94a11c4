"""`linktopics report`."""

from pathlib import Path
from typing import Annotated

import typer

from linktopics.cli import options
from linktopics.cli.outputs import check_outputs
from linktopics.cli.terminal import Json, note, print_json, say
from linktopics.errors import file_error

_GENERATOR = b'<meta name="generator" content="linktopics">'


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
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """Write one HTML page, which works offline, to explore a model or a word model."""
    from linktopics.estimators.loading import load
    from linktopics.report.making import make_report

    estimator = load(model)
    if output is None:
        output = Path(f"{model.stem}.html")
        check_ours(output, _GENERATOR)
    check_outputs([model], output)
    estimator.set_params(n_jobs=threads)
    page = make_report(estimator, title=title or model.stem, suggest_for=suggest_for)
    page.save(output)
    size = output.expanduser().stat().st_size
    if as_json:
        print_json({"output": str(output), "bytes": size, "left_out": page.left_out})
        return
    for line in page.left_out:
        note(line)
    say(f"Wrote {output} ({max(size / 1e6, 0.1):.1f} MB). Open it in a browser.")


def check_ours(path: Path, mark: bytes) -> None:
    """A name that the user did not choose may replace only a file that we wrote."""
    try:
        with path.open("rb") as file:
            ours = mark in file.read(500)
    except OSError:
        return
    if not ours:
        raise file_error(
            path, "this file exists, and linktopics did not write it. Give a name with -o."
        )
