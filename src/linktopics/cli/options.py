"""Single arguments that several commands share, and how `--help` groups them.

With them are the steps that come before a command's work: checking its output paths, locking its
model, and connecting to a cluster. `flag_sets` has the flags that come in whole sets.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from linktopics.base.atomic import check_unused, check_writable, sole_writer
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.output_kinds import is_foreign

_SECONDS_TO_CONNECT = 5  # A scheduler that is running answers at once.

# The headings of `--help` that follow the everyday options.
READING = "Reading options"
LONG_FITS = "Long fits"
PAPER = "The paper's models, forms and priors"


class GroupedCommand(TyperCommand):
    """Lists an option under its `rich_help_panel`, which Typer's plain help ignores."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        headings = ("Arguments", "Options", READING, LONG_FITS, PAPER)
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in headings}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                heading = getattr(parameter, "rich_help_panel", None) or usual
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _option(
    help: str, metavar: str, *names: str, heading: str | None = None
) -> typer.models.OptionInfo:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=heading)


def _allow_threads(context: typer.Context, threads: int) -> int:
    """Hold the reading of files to `--threads` too, until the command ends."""
    from linktopics.base.threads import allowed_jobs

    context.call_on_close(partial(allowed_jobs.reset, allowed_jobs.set(threads)))
    return threads


_DOCS = typer.Argument(
    help="A folder of notes, pages or PDFs, tables, or citation exports.", show_default=False
)
Docs = Annotated[list[Path], _DOCS]
OptionalDocs = Annotated[list[Path] | None, _DOCS]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")]
Model = Annotated[str, _option("lbh, lbs, bs, lch, rtm or lda.", "NAME", "--model", heading=PAPER)]
Sweeps = Annotated[
    int | None, _option("Passes of the sampler; by default until it converges.", "N", "--sweeps")
]
Seed = Annotated[int, _option("The same seed gives the same result.", "S", "--seed")]
Threads = Annotated[
    int,
    typer.Option(
        "--threads",
        help="-1 is every core. The result does not depend on it.",
        metavar="T",
        callback=_allow_threads,
    ),
]
Directed = Annotated[bool, typer.Option("--directed", help="Tell a link from the link back.")]
Ids = Annotated[
    list[str] | None, _option("An id, or a unique title, name or path. May repeat.", "ID", "--id")
]
Where = Annotated[
    list[str] | None,
    _option(
        "Offer only such documents: tags=bees, year>=2020. May repeat.", "CONDITION", "--where"
    ),
]
Collection = Annotated[
    Path | None, _option("The model's notes, if they have moved.", "FOLDER", "--collection")
]
BaseUrl = Annotated[
    str | None, _option("Open pages on the site at this address.", "URL", "--base-url")
]
IncludePrivate = Annotated[
    bool, typer.Option("--include-private", help="Also write the model's private documents.")
]
Scheduler = Annotated[
    str | None,
    _option("Run on a Dask cluster that you trust.", "ADDRESS", "--scheduler", heading=LONG_FITS),
]
Fields = Annotated[
    list[str] | None,
    _option("Also write this field of front matter. May repeat.", "NAME", "--field"),
]


def check_outputs(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Each output must be writable, and neither an input nor another output."""
    given = list(filter(None, outputs))
    check_unused(given, inputs)
    for output in given:
        check_writable(output)


def check_ours(path: Path, kind: str) -> None:
    """Refuse to replace a file unless it is an earlier output of this `kind`."""
    if is_foreign(path, kind):
        raise file_error(
            path, "this file exists, and linktopics did not write it. Give another name with -o."
        )


def lock_model(context: typer.Context, model: Path) -> None:
    """Wait for other commands that write `model`, then keep them waiting until this one ends."""
    if model.expanduser().parent.is_dir():  # Otherwise, opening or checking it will say so.
        check_writable(model)
        context.with_resource(sole_writer(model))


def _check_handshake(address: str) -> None:
    """Dask's own handshake waits for ever on an open but silent port, such as the dashboard's."""
    import asyncio

    from distributed import Security
    from distributed.comm import connect

    async def open_and_close() -> None:
        comm = connect(address, _SECONDS_TO_CONNECT, **Security().get_connection_args("client"))
        await (await asyncio.wait_for(comm, _SECONDS_TO_CONNECT)).close()

    asyncio.run(open_and_close())


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client for the scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    try:
        import dask.dataframe  # noqa: F401 (It needs pandas and pyarrow.)
        from distributed import Client
    except ImportError as error:
        raise LinkTopicsError(
            "a cluster needs Dask. Install linktopics with its `cluster` extra."
        ) from error
    try:
        _check_handshake(address)
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except TypeError as error:  # A tls:// address without certificates.
        raise LinkTopicsError(f"{address}: {error}") from error
    except (OSError, ValueError) as error:
        raise LinkTopicsError(
            f"no Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error
    # The client logs tracebacks of a lost scheduler, which the fit reports in one message.
    log = logging.getLogger("distributed.client")
    was_disabled, log.disabled = log.disabled, True
    try:
        with client:
            yield client
    finally:
        log.disabled = was_disabled
