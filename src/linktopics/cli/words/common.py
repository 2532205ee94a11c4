"""Arguments and steps that the word commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.cli.outputs import check_outputs

if TYPE_CHECKING:
    from linktopics.estimators.lpmrf_base import WordModel

ModelPath = Annotated[Path, typer.Argument(help="A file that `linktopics words fit` wrote.")]
Component = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Only this component or topic, from 0.")
]
Csv = Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Write a CSV file.")]


def open_model(path: Path, *outputs: Path | None) -> "WordModel":
    """Load a word model, once it is clear that the `outputs` can be written."""
    check_outputs([path], *outputs)
    from linktopics.estimators.loading import load
    from linktopics.estimators.lpmrf_base import WordModel

    model = load(path)
    if not isinstance(model, WordModel):
        raise file_error(path, "this is not a word model. Make one with `linktopics words fit`.")
    return model


def names_of(model: "WordModel") -> list[str]:
    """The words, or the column numbers of a model that has none."""
    return model.vocabulary_ or [str(column) for column in range(model.n_features_in_)]


def chosen_components(model: "WordModel", component: int | None) -> list[int]:
    size = len(model.distributions_)
    if component is not None and component >= size:
        raise LinkTopicsError(f"There is no component {component}. Choose from 0 to {size - 1}.")
    return list(range(size)) if component is None else [component]


def top_words(model: "WordModel", component: int, count: int = 6) -> list[str]:
    names, totals = names_of(model), model.components_[component]
    return [names[word] for word in (-totals).argsort(kind="stable")[:count] if totals[word]]


def probability_kind(model: "WordModel") -> str:
    """How far `score_samples` is the true log probability."""
    if any(distribution.is_local for distribution in model.distributions_):
        return "local estimate"
    return "bound" if hasattr(model, "split") and len(model.distributions_) > 1 else "true"


def describe_perplexity(value: float, kind: str) -> str:
    figure = f"{value:.4g}"
    if kind == "local estimate":
        return f"{figure} (a local estimate: the true figure may be far higher)"
    return f"at most {figure} (a bound, from the best split)" if kind == "bound" else figure


def finite_or_none(value: float) -> float | None:
    """JSON has no infinity."""
    return value if abs(value) < float("inf") else None
