"""`linktopics words fit`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.cluster import Scheduler, connected
from linktopics.cli.options import Seed, Threads
from linktopics.cli.outputs import check_outputs, hold
from linktopics.cli.reading import Source, reads_corpus
from linktopics.cli.terminal import Json, print_json, print_table, say
from linktopics.cli.words.common import describe_perplexity

if TYPE_CHECKING:
    from linktopics.model.word_model import FittedWords


class Method(StrEnum):
    auto = "auto"
    polya = "polya"
    urn = "dirichlet-multinomial"
    capped = "capped"
    published = "published"
    multinomial = "multinomial"


def _count(help: str) -> Any:
    return typer.Option(min=1, metavar="K", help=help)


def _setting(help: str) -> Any:
    return typer.Option(metavar="X", help=f"{help} By default, chosen on validation documents.")


@reads_corpus
def fit(
    source: Source,
    context: typer.Context,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = Path("words.ltm"),
    components: Annotated[int | None, _count("A mixture: one component a document.")] = None,
    topics: Annotated[int | None, _count("A topic model: several topics a document.")] = None,
    method: Annotated[
        Method,
        typer.Option(
            metavar="NAME",
            help="polya (repeats and pairs), dirichlet-multinomial (repeats), capped or published "
            "(pairs), or multinomial. auto is polya, or capped if a setting below is given.",
        ),
    ] = Method.auto,
    penalty: Annotated[float | None, _setting("Larger gives fewer pairs.")] = None,
    length_factor: Annotated[float | None, _setting("The length scale, in mean lengths.")] = None,
    cap: Annotated[float | None, _setting("A bound on the pairs' weights.")] = None,
    seed: Seed = 0,
    threads: Threads = -1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Fit a graph of words, or several, to documents or to a table of counts."""
    if components and topics:
        raise LinkTopicsError("--components and --topics ask for different models. Give one.")
    from linktopics.storage.container import check_replaceable

    check_outputs(source.files, output)
    check_replaceable(output)
    hold(context, output)
    from linktopics import LPMRFMixture, LPMRFTopicModel

    estimator = (LPMRFTopicModel if topics else LPMRFMixture)(
        topics or components or 1,
        method=method.value,
        penalty=penalty,
        length_factor=length_factor,
        cap=cap,
        random_state=seed,
        n_jobs=threads,
    )
    with connected(scheduler) as client:
        corpus = source.read(uses_links=False)
        estimator.fit(corpus, client=client).save(output)
    model = estimator._fitted
    summary = {
        "model": str(output),
        "kind": "topics" if topics else "mixture",
        "method": model.options.method,
        "probabilities": model.probabilities,
        "documents": len(corpus),
        "words": len(corpus.vocabulary),
        "components": [_describe(model, number) for number in range(model.size)],
        "validation": estimator.validation_,
    }
    print_json(summary) if json else _print(summary)


def _describe(model: "FittedWords", number: int) -> dict[str, Any]:
    return {
        "component": number,
        "share": model.totals[number].sum() / model.totals.sum(),
        "pairs": model.blend.laws[number].phi.nnz // 2,
        **model.settings[number]._asdict(),
        "collapsed_share": model.collapsed_shares[number],
        "top_words": model.top_words(number),
        "fell_back": number in model.fell_back,
    }


def _print(summary: dict[str, Any]) -> None:
    header = [
        "component",
        "tokens",
        "pairs",
        "penalty",
        "length factor",
        "cap",
        "collapsed",
        "words",
    ]
    rows = [
        [
            one["component"],
            f"{one['share']:.0%}",
            f"{one['pairs']:,}",
            *(
                f"{one[name]:.3g}" if one[name] else "-"
                for name in ("penalty", "length_factor", "cap")
            ),
            f"{one['collapsed_share']:.0%}",
            ", ".join(one["top_words"]),
        ]
        for one in summary["components"]
    ]
    print_table(header, rows, align=">" * 7)
    if summary["method"] == "capped" and not any(one["pairs"] for one in summary["components"]):
        say("No pairs made unseen documents likelier, so this model is a multinomial.")
    for one in summary["components"]:
        if one["fell_back"]:
            name = f"Component {one['component']}" if len(rows) > 1 else "This model"
            say(f"{name} is a Dirichlet-multinomial: no pairs were shown to do better.")
    if validation := summary["validation"]:
        figure = describe_perplexity(validation["perplexity"], summary["probabilities"])
        say(f"Perplexity of {validation['documents']:,} validation documents (lower is better):")
        say(f"  this model             {figure}")
        say(f"  Dirichlet-multinomial  {describe_perplexity(validation['dirichlet_multinomial'])}")
    else:
        say("With so few documents, none were held out to compare it with a Dirichlet-multinomial.")
    if summary["probabilities"] == "local estimate":
        say("This model's probabilities are local estimates, as published.")
    say(f"Saved {summary['model']}. See its pairs with: linktopics words graph {summary['model']}")
