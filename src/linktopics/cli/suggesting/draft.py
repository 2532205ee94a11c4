"""`linktopics draft`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.options import ModelFile
from linktopics.cli.outputs import check_outputs
from linktopics.cli.terminal import Json, note, print_json, say


def draft(
    model: ModelFile,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DRAFT]", help="LaTeX, Markdown or plain text.", show_default=False
        ),
    ] = None,
    text: Annotated[
        str | None,
        typer.Option("--text", metavar="TEXT", help="The text itself, in place of DRAFT."),
    ] = None,
    bib: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="What it cites already, as BibTeX or RIS. May repeat."),
    ] = None,
    outside: Annotated[
        bool, typer.Option("--outside", help="Also offer works that the collection only cites.")
    ] = False,
    year: Annotated[
        int | None, typer.Option("--year", metavar="YEAR", help="Offer no later work.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Works to list.")] = 20,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Also write them, as .ris or .bib."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the works that a draft should cite, with reasons."""
    from linktopics.export.bibliography import check_name, export_bibliography
    from linktopics.model.fitted import FittedModel
    from linktopics.model.literature.drafts.advice import draft_records

    if (file is None) == (text is None):
        raise LinkTopicsError("give the draft once: as a file after MODEL, or with --text.")
    if output:
        check_name(output)
        check_outputs(filter(None, [model, file, *(bib or ())]), output)
    result = draft_records(FittedModel.open(model), file or text, bib, top, outside, year)
    if output:
        export_bibliography(result["works"], output)
    if as_json:
        print_json(result)
    else:
        _print(result)
    if output:
        note(f"Wrote {output}.")


def _print(result: dict[str, Any]) -> None:
    if n := result["bibliography"]["works"]:
        known = n - len(result["bibliography"]["unknown"])
        note(f"The collection holds or cites {known:,} of the {n:,} in your bibliography.")
    if not result["works"]:
        note("The collection has nothing to add.")
    for rank, work in enumerate(result["works"], 1):
        say(f"{rank:>3}. {work['label']}{'  [outside]' * (work['id'] is None)}", bold=True)
        for reason in work["reasons"]:
            say(f"       {reason}")
