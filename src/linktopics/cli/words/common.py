"""Arguments and steps that the word commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linktopics.cli.outputs import check_outputs

if TYPE_CHECKING:
    from linktopics.model.word_model import FittedWords

ModelPath = Annotated[Path, typer.Argument(help="A file that `linktopics words fit` wrote.")]
Component = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Only this component or topic, from 0.")
]
Csv = Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Write a CSV file.")]


def open_model(path: Path, *outputs: Path | None) -> "FittedWords":
    """Load a word model, once it is clear that the `outputs` can be written."""
    check_outputs([path], *outputs)
    from linktopics.model.word_model_file import open_words

    return open_words(path)


def describe_perplexity(value: float, kind: str = "true") -> str:
    # With thousands of counts a row every perplexity is near 1, and models differ in late digits.
    figure = f"{value:.6g}" if value < 2 else f"{value:.4g}"
    if kind == "local estimate":
        return f"{figure} (a local estimate: the true figure may be far higher)"
    return (
        f"at most {figure} (a bound, from the splits that were found)"
        if kind == "bound"
        else figure
    )


def finite_or_none(value: float) -> float | None:
    """JSON has no infinity."""
    return value if abs(value) < float("inf") else None
