"""`openalex`, the one command that sends what a user gives it over the network."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.options import check_outputs
from linktopics.cli.terminal import Json, counted, note, print_json, say


def openalex(
    search: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='Words to find. May have "phrases", AND, OR and NOT.'),
    ] = None,
    dois: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A text file that has DOIs.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the works.")
    ] = Path("works.jsonl"),
    most: Annotated[
        int | None,
        typer.Option(
            "--max", min=1, metavar="N", help="The N most relevant. Needed for over 10,000."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download works with their abstracts and references from OpenAlex, for `fit`.

    Your search or DOIs are sent to that service. Set OPENALEX_API_KEY to a free key from
    openalex.org/settings/api. A download that stops goes on when you run the same command.
    """
    from linktopics.reading.openalex import download_dois, download_search, journal_of

    if (search is None) == (dois is None) or (dois and most):
        raise LinkTopicsError("give either --search TEXT, with any --max, or --dois FILE.")
    check_outputs(filter(None, [dois]), output)
    kept = f"Run the same command to go on from {journal_of(output)}, or delete that to start anew."
    try:
        if dois:
            result = download_dois(dois.expanduser(), output, note)
        else:
            result = download_search(search or "", output, most, note)
    except KeyboardInterrupt:
        note(f"Stopped. {kept}" if journal_of(output).exists() else "Stopped.")
        raise typer.Exit(130) from None
    except LinkTopicsError as error:
        if journal_of(output).exists() and str(error).startswith("OpenAlex"):
            raise LinkTopicsError(f"{error} {kept}") from None
        raise
    if as_json:
        print_json({"output": str(output) if result.works else None, **result._asdict()})
    else:
        for doi in result.not_found:
            say(f"Not found: {doi}")
    if not result.works:
        raise LinkTopicsError("OpenAlex has none of these works, so nothing was written.")
    if not as_json:
        say(f"Wrote {counted(result.works, 'work')} to {output}.")
        note(f"Next: `linktopics fit {shlex.quote(str(output))}`.")
