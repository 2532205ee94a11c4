"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from linktopics.cli.help import PAPER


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
