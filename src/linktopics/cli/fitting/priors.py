"""The priors of the link models, as options of the commands that fit one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

_HELP = {
    "alpha": "The prior α on a document's topics, for each topic.",
    "beta": "The prior β on a topic's words, for each word.",
    "alpha_prime": "The prior α′ on a block's topics.",
    "nu": "The prior standard deviation ν of each link weight.",
    "c": "The weight of the hinge loss.",
    "a": "The shape of the Gamma prior on a link rate between blocks.",
    "b": "The rate of that Gamma prior.",
    "gamma": "The prior γ on the sizes of the blocks.",
}
PRIOR_FLAGS = {name.replace("_", "-"): name for name in _HELP}


def takes_priors(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `priors`, a dictionary, by one option for each prior."""
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "priors"]

    @functools.wraps(command)
    def expanded(*source: Any, **arguments: Any) -> None:
        priors = {name: arguments.pop(name) for name in _HELP}
        command(*source, priors=priors, **arguments)

    parameters = [*own, *(_option(flag, name) for flag, name in PRIOR_FLAGS.items())]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return expanded


def _option(flag: str, name: str) -> inspect.Parameter:
    option = typer.Option(f"--{flag}", help=f"{_HELP[name]} [default: the form's]", metavar="X")
    annotation = Annotated[float | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
