"""The priors of the link models, as options of the commands that fit one."""

from typing import Annotated

import typer

from linktopics.cli.help import PAPER


def _option(flag: str, help: str) -> typer.models.OptionInfo:
    help = f"{help} [default: the form's]"
    return typer.Option(flag, help=help, metavar="X", rich_help_panel=PAPER)


Prior = float | None
Alpha = Annotated[Prior, _option("--alpha", "The prior α on a document's topics, for each topic.")]
Beta = Annotated[Prior, _option("--beta", "The prior β on a topic's words, for each word.")]
AlphaPrime = Annotated[Prior, _option("--alpha-prime", "The prior α′ on a block's topics.")]
Nu = Annotated[Prior, _option("--nu", "The prior standard deviation ν of each link weight.")]
C = Annotated[Prior, _option("--c", "The weight of the hinge loss.")]
A = Annotated[Prior, _option("--a", "The shape of the Gamma prior on a link rate between blocks.")]
B = Annotated[Prior, _option("--b", "The rate of that Gamma prior.")]
Gamma = Annotated[Prior, _option("--gamma", "The prior γ on the sizes of the blocks.")]
