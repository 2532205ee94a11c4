"""`serve`: the report's page, live."""

from typing import Annotated

import typer

from linktopics.cli import options
from linktopics.cli.terminal import note, say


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
