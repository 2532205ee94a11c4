"""The `linktopics` command: its subcommands, and how errors and warnings reach the user."""

import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from linktopics.base import progress
from linktopics.base.errors import LinkTopicsError, LinkTopicsWarning
from linktopics.cli import progress_display
from linktopics.cli.check import check
from linktopics.cli.describing.cited import cited
from linktopics.cli.describing.communities import communities
from linktopics.cli.describing.export import export
from linktopics.cli.describing.rename import rename
from linktopics.cli.describing.report import report
from linktopics.cli.describing.topics import topics
from linktopics.cli.describing.trends import trends
from linktopics.cli.fitting.choose import choose
from linktopics.cli.fitting.demo import demo
from linktopics.cli.fitting.evaluate import evaluate
from linktopics.cli.fitting.fit import fit
from linktopics.cli.fitting.update import update
from linktopics.cli.inspect import inspect
from linktopics.cli.suggesting.draft import draft
from linktopics.cli.suggesting.related import related
from linktopics.cli.suggesting.review import review
from linktopics.cli.suggesting.suggest import suggest
from linktopics.cli.terminal import note
from linktopics.cli.words import words

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"linktopics {version('linktopics')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Topics, communities and link suggestions for documents that link to one another."""


app.command()(demo)
app.command()(fit)
app.command()(topics)
app.command()(communities)
app.command()(cited)
app.command()(trends)
app.command()(suggest)
app.command()(review)
app.command()(related)
app.command()(draft)
app.command()(evaluate)
app.command()(report)
app.command()(export)
app.command()(rename)
app.command()(choose)
app.command()(update)
app.command()(inspect)
app.command()(check)
app.add_typer(words)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(f"Warning: {message}")


def main(arguments: Sequence[str] | None = None) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), progress.reporting(progress_display.reporter()):
            warnings.simplefilter("default", LinkTopicsWarning)
            warnings.showwarning = _show_warning
            app(args=arguments, prog_name="linktopics")
    except LinkTopicsError as error:
        note(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        note(f"Error: {place}{error.strerror or error}. Check the disk's space and permissions.")
        sys.exit(1)
    except MemoryError:
        note("Error: this machine ran out of memory. Use fewer documents, words or topics.")
        sys.exit(1)
