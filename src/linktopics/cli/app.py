"""The `linktopics` command: its subcommands, and how errors and warnings reach the user."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from linktopics.base import progress
from linktopics.base.errors import LinkTopicsError, LinkTopicsWarning
from linktopics.cli import terminal
from linktopics.cli.options import GroupedCommand
from linktopics.cli.terminal import note

# Each command's module, in the order of the help. It has a function, or a group, of that name.
_COMMANDS = {
    "demo": "demo",
    "openalex": "read_commands",
    "fit": "fit_commands",
    **dict.fromkeys(("topics", "communities", "cited", "trends"), "describe_commands"),
    **dict.fromkeys(("suggest", "review"), "suggest_commands"),
    **dict.fromkeys(("search", "related", "draft"), "related_commands"),
    **dict.fromkeys(("report", "export", "serve"), "share_commands"),
    "rename": "describe_commands",
    "update": "fit_commands",
    **dict.fromkeys(("evaluate", "choose"), "measure_commands"),
    **dict.fromkeys(("inspect", "check"), "read_commands"),
    "words": "words",
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"linktopics {version('linktopics')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Topics, communities and link suggestions for documents that link to one another."""


def application(arguments: Sequence[str] = ()) -> typer.Typer:
    """The Typer application. If `arguments` name a command, only that one is loaded, for speed."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in _COMMANDS.keys() & arguments[:1] or _COMMANDS:
        command = getattr(import_module(f"linktopics.cli.{_COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command(cls=_command_class(name))(command)
    return app


def _command_class(name: str) -> type[GroupedCommand]:
    """The class decides which sets of flags a command takes besides its own."""
    if name in ("fit", "evaluate"):
        from linktopics.cli.flag_sets import FittingCommand

        return FittingCommand
    if name in ("update", "choose", "inspect"):
        from linktopics.cli.flag_sets import ReadingCommand

        return ReadingCommand
    return GroupedCommand


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(f"Warning: {message}")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A failure that the user can mend prints one line and exits with 1."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), progress.reporting(terminal.reporter()):
            warnings.simplefilter("default", LinkTopicsWarning)
            warnings.showwarning = _show_warning
            app = application(sys.argv[1:] if arguments is None else arguments)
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
