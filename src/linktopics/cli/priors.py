"""The priors of the link models, as options of the commands that fit one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

PRIORS = {
    "alpha": "α, on a document's topics, for each topic.",
    "beta": "β, on a topic's words, for each word.",
    "alpha_prime": "α′, on a block's topics.",
    "nu": "ν, the standard deviation of each link weight.",
    "c": "The weight of the hinge loss.",
    "a": "The shape of the Gamma prior on a link rate between blocks.",
    "b": "The rate of that prior.",
    "gamma": "γ, on the sizes of the blocks.",
}
_PANEL = "Priors (each --form has its own defaults)"


def takes_priors(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `priors`, a dictionary, by one option for each prior."""
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "priors"]

    @functools.wraps(command)
    def expanded(*source: Any, **arguments: Any) -> None:
        priors = {name: arguments.pop(name) for name in PRIORS}
        command(*source, priors=priors, **arguments)

    expanded.__signature__ = inspect.Signature([*own, *map(_option, PRIORS)])  # type: ignore[attr-defined]
    return expanded


def _option(name: str) -> inspect.Parameter:
    flag = "--" + name.replace("_", "-")
    option = typer.Option(flag, help=PRIORS[name], metavar="X", rich_help_panel=_PANEL)
    annotation = Annotated[float | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
