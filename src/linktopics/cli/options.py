"""Arguments that several commands share, and how `--help` groups them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from linktopics.base.atomic import check_unused, check_writable, sole_writer
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.output_kinds import is_foreign

# `--help` with a command's options under headings, the everyday ones first.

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


# Arguments that several commands share.


def _option(
    help: str, metavar: str, *names: str, heading: str | None = None
) -> typer.models.OptionInfo:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=heading)


ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")]
Model = Annotated[str, _option("lbh, lbs, bs, lch, rtm or lda.", "NAME", "--model", heading=PAPER)]
Form = Annotated[
    str,
    _option(
        "tuned; published for the paper's model; literal for its algorithms too.",
        "FORM",
        "--form",
        heading=PAPER,
    ),
]
Topics = Annotated[int | None, _option("By default √documents, up to 100.", "K", "--topics")]
Blocks = Annotated[
    int | None, _option("Communities; by default as many as the data supports.", "L", "--blocks")
]
Sweeps = Annotated[
    int | None, _option("Passes of the sampler; by default until it has settled.", "N", "--sweeps")
]
Seed = Annotated[int, _option("The same seed gives the same result.", "S", "--seed")]
Threads = Annotated[
    int, _option("-1 is every core. The result does not depend on it.", "T", "--threads")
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
Fields = Annotated[
    list[str] | None,
    _option("Also write this field of front matter. May repeat.", "NAME", "--field"),
]


# Refusing an output path before the long work, and taking turns at a model.


def check_outputs(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Each output must be writable, and neither an input nor another output."""
    given = list(filter(None, outputs))
    check_unused(given, inputs)
    for output in given:
        check_writable(output)


def check_ours(path: Path, kind: str) -> None:
    if is_foreign(path, kind):
        raise file_error(
            path, "this file exists, and linktopics did not write it. Give another name with -o."
        )


def hold(context: typer.Context, model: Path) -> None:
    """Wait for other commands that write `model`, then keep them waiting until this one ends."""
    if model.expanduser().parent.is_dir():  # Otherwise, opening or checking it will say so.
        check_writable(model)
        context.with_resource(sole_writer(model))


# Connecting a command to a Dask scheduler.

Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on a Dask cluster that you trust.",
        rich_help_panel=LONG_FITS,
    ),
]
_SECONDS_TO_CONNECT = 5


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client for the scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise LinkTopicsError(
            "a cluster needs Dask. Install linktopics with its `cluster` extra."
        ) from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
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


# The priors of the link models, as options of the commands that fit one.


def _prior_option(flag: str, help: str) -> typer.models.OptionInfo:
    help = f"{help} [default: the form's]"
    return typer.Option(flag, help=help, metavar="X", rich_help_panel=PAPER)


Prior = float | None
Alpha = Annotated[
    Prior, _prior_option("--alpha", "The prior α on a document's topics, for each topic.")
]
Beta = Annotated[Prior, _prior_option("--beta", "The prior β on a topic's words, for each word.")]
AlphaPrime = Annotated[Prior, _prior_option("--alpha-prime", "The prior α′ on a block's topics.")]
Nu = Annotated[Prior, _prior_option("--nu", "The prior standard deviation ν of each link weight.")]
C = Annotated[Prior, _prior_option("--c", "The weight of the hinge loss.")]
A = Annotated[
    Prior, _prior_option("--a", "The shape of the Gamma prior on a link rate between blocks.")
]
B = Annotated[Prior, _prior_option("--b", "The rate of that Gamma prior.")]
Gamma = Annotated[Prior, _prior_option("--gamma", "The prior γ on the sizes of the blocks.")]
