"""`linktopics words`: fit, graph, score, sample and normaliser, the commands of a word model."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.cli.flag_sets import ReadingCommand, Source
from linktopics.cli.options import (
    Docs,
    GroupedCommand,
    IncludePrivate,
    Scheduler,
    Seed,
    Threads,
    check_outputs,
    connected,
    lock_model,
)
from linktopics.cli.terminal import Json, counted, note, print_json, print_table, say

if TYPE_CHECKING:
    from linktopics.model.word_model import FittedWords
    from linktopics.words.word_graph import LinkedWords, WordGraph

_SCORE_FIELDS = ("id", "title", "length", "log_probability", "unusualness")
_GRAPH_TITLES = ("attract", "exclude, given the other words", "forms of one word")

ModelPath = Annotated[Path, typer.Argument(help="A file that `linktopics words fit` wrote.")]
Component = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Only this component or topic, from 0.")
]
Csv = Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Write a CSV file.")]


def _open_model(path: Path, *outputs: Path | None) -> "FittedWords":
    """Load a word model, once it is clear that the `outputs` can be written."""
    check_outputs([path], *outputs)
    from linktopics.model.word_model_file import open_words

    return open_words(path)


def _describe_perplexity(value: float, kind: str = "true") -> str:
    # With thousands of counts a row every perplexity is near 1, and models differ in late digits.
    figure = f"{value:.6g}" if value < 2 else f"{value:.4g}"
    if kind == "local estimate":
        return f"{figure} (a local estimate: the true figure may be far higher)"
    if kind == "bound":
        return f"at most {figure} (a bound, from the splits that were found)"
    return figure


class Method(StrEnum):
    polya = "polya"
    urn = "dirichlet-multinomial"
    capped = "capped"
    published = "published"
    multinomial = "multinomial"


def _count_option(help: str) -> Any:
    return typer.Option(min=1, metavar="K", help=help)


def _setting_option(help: str) -> Any:
    return typer.Option(metavar="X", help=f"{help} By default, chosen on validation documents.")


def fit(
    context: typer.Context,
    docs: Docs,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = Path("words.ltm"),
    components: Annotated[int | None, _count_option("A mixture: one component a document.")] = None,
    topics: Annotated[
        int | None, _count_option("A topic model: several topics a document.")
    ] = None,
    method: Annotated[
        Method,
        typer.Option(
            metavar="NAME",
            help="polya (repeats and pairs), dirichlet-multinomial (repeats), capped or published "
            "(pairs), or multinomial.",
        ),
    ] = Method.polya,
    penalty: Annotated[float | None, _setting_option("Larger gives fewer pairs.")] = None,
    length_factor: Annotated[
        float | None, _setting_option("The length scale, in mean lengths.")
    ] = None,
    cap: Annotated[float | None, _setting_option("A bound on the pairs' weights.")] = None,
    seed: Seed = 0,
    threads: Threads = -1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Fit a graph of words, or several, to documents or to a table of counts."""
    if components and topics:
        raise LinkTopicsError("--components and --topics ask for different models. Give one.")
    from linktopics.base.container import check_replaceable

    source = Source.of(context, docs)
    check_outputs(source.files, output)
    check_replaceable(output)
    lock_model(context, output)
    from linktopics.model.word_model import MAX_ITER, MIXTURE, SIZE_NAMES, TOPICS, fit_words
    from linktopics.model.word_model_file import save_words

    kind = TOPICS if topics else MIXTURE
    parameters = {
        SIZE_NAMES[kind]: topics or components or 1,
        "method": method.value,
        "penalty": penalty,
        "length_factor": length_factor,
        "cap": cap,
        "max_iter": MAX_ITER,
        "random_state": seed,
        "n_jobs": threads,
    }
    with connected(scheduler) as client:
        corpus = source.read(uses_links=False)
        save_words(model := fit_words(kind, parameters, corpus, client=client), output)
    summary = {
        "model": str(output),
        "kind": "topics" if topics else "mixture",
        "method": model.options.method,
        "probabilities": model.probabilities,
        "documents": len(corpus),
        "words": len(corpus.vocabulary),
        "components": [_describe_component(model, number) for number in range(model.size)],
        "validation": model.validation and model.validation._asdict(),
    }
    print_json(summary) if json else _print_fit(summary)


def _describe_component(model: "FittedWords", number: int) -> dict[str, Any]:
    return {
        "component": number,
        "share": model.totals[number].sum() / model.totals.sum(),
        "pairs": model.mixture.distributions[number].phi.nnz // 2,
        **model.settings[number]._asdict(),
        "collapsed_share": model.collapsed_shares[number],
        "top_words": model.top_words(number),
        "fell_back": number in model.fell_back,
    }


def _print_fit(summary: dict[str, Any]) -> None:
    header = ["component", "tokens", "pairs", "penalty", "length factor", "cap", "collapsed"]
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
    print_table([*header, "words"], rows, align=">" * len(header))
    if summary["method"] == "capped" and not any(one["pairs"] for one in summary["components"]):
        say("No pairs made unseen documents likelier, so this model is a multinomial.")
    for one in summary["components"]:
        if one["fell_back"]:
            name = f"Component {one['component']}" if len(rows) > 1 else "This model"
            say(f"{name} is a Dirichlet-multinomial: no pairs were shown to do better.")
    if validation := summary["validation"]:
        figure = _describe_perplexity(validation["perplexity"], summary["probabilities"])
        say(f"Perplexity of {validation['documents']:,} validation documents (lower is better):")
        say(f"  this model             {figure}")
        say(f"  Dirichlet-multinomial  {_describe_perplexity(validation['dirichlet_multinomial'])}")
    else:
        say("With so few documents, none were held out to compare it with a Dirichlet-multinomial.")
    if summary["probabilities"] == "local estimate":
        say("This model's probabilities are local estimates, as published.")
    say(f"Saved {summary['model']}. See its pairs with: linktopics words graph {summary['model']}")


def graph(
    model: ModelPath,
    word: Annotated[str | None, typer.Option(help="Only this word's neighbours.")] = None,
    component: Component = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Pairs of each kind.")] = 15,
    every: Annotated[bool, typer.Option("--all", help="Every pair.")] = False,
    csv: Csv = None,
    graphml: Annotated[Path | None, typer.Option(metavar="FILE", help="Write GraphML.")] = None,
    include_private: IncludePrivate = False,
    json: Json = False,
) -> None:
    """List the pairs of words that most attract and most exclude each other."""
    fitted = _open_model(model, csv, graphml)
    if csv or graphml:
        fitted.check_public(include_private)
    from linktopics.output.word_files import write_pairs_csv, write_pairs_graphml

    graphs = {
        number: fitted.graph(None if every else top, number, word)
        for number in (range(fitted.size) if component is None else [component])
    }
    if csv:
        write_pairs_csv(csv, graphs)
    if graphml:
        write_pairs_graphml(graphml, graphs, fitted.lexicon.columns, fitted.totals)
    pairs = [pair for one in graphs.values() for kind in one for pair in kind]
    for path in filter(None, [csv, graphml]):
        hint = "" if every else " These are the strongest; --all writes every pair."
        note(f"Wrote {counted(len(pairs), 'pair')} to {path}.{hint}")
    if json:
        print_json({"components": [_describe_graph(number, one) for number, one in graphs.items()]})
    elif not csv and not graphml:
        for place, (number, one) in enumerate(graphs.items()):
            if place:
                say()
            if fitted.size > 1:
                say(f"Component {number}: {', '.join(fitted.top_words(number))}", bold=True)
            _print_graph(one)
        if any(pair.evidence is not None for pair in pairs):
            say()
            say("together: documents with both words. expected: what their other words suggest.")
            say("by chance: were the two independent. evidence: together against expected, in σ.")


def _describe_graph(number: int, graph: "WordGraph") -> dict[str, Any]:
    kinds = {kind: [pair._asdict() for pair in pairs] for kind, pairs in graph._asdict().items()}
    return {"component": number, **kinds}


def _print_graph(graph: "WordGraph") -> None:
    tables = [(title, pairs) for title, pairs in zip(_GRAPH_TITLES, graph, strict=True) if pairs]
    for place, (title, pairs) in enumerate(tables):
        if place:
            say()
        header = ["together", "expected", "ratio", "by chance", "evidence"]
        header = ["weight"] if pairs[0].evidence is None else header
        rows = [[f"{pair.first} + {pair.second}", *_figures(pair)] for pair in pairs]
        print_table([title, *header], rows, align="<" + ">" * len(header))
    if not tables:
        say("No pairs.")


def _figures(pair: "LinkedWords") -> list[str]:
    if pair.together is None or pair.expected is None:
        return [f"{pair.weight:.4g}"]
    counts = f"{pair.together:,}", f"{pair.expected:,.2f}", f"×{pair.together / pair.expected:.2f}"
    return [*counts, f"{pair.chance:,.2f}", f"{pair.evidence:.1f}"]


def score(
    context: typer.Context,
    model: ModelPath,
    docs: Docs,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Documents to list.")] = 20,
    every: Annotated[bool, typer.Option("--all", help="List every document.")] = False,
    csv: Csv = None,
    threads: Threads = -1,
    json: Json = False,
) -> None:
    """List the most unusual documents, each against others of its length."""
    source = Source.of(context, docs)
    check_outputs(source.files, csv)
    fitted = _open_model(model, csv)
    from linktopics.model.word_model import perplexity_of
    from linktopics.output.spreadsheets import write_csv

    words = fitted.lexicon.words if fitted.lexicon.named else None
    tokeniser = fitted.lexicon.tokeniser
    corpus = source.read(vocabulary=words, tokeniser=tokeniser, output=csv, uses_links=False)
    lengths, logs, scores = fitted.scores(corpus, threads)
    perplexity, kind = perplexity_of(logs, lengths), fitted.probabilities
    if unscored := [corpus.ids[row] for row in (lengths == 0).nonzero()[0]]:
        warn(
            f"{counted(len(unscored), 'document')} with none of the model's words cannot be "
            f'ranked, such as "{unscored[0]}".'
        )
    ranked = [row for row in (-scores).argsort(kind="stable") if lengths[row]]
    rows = [
        (corpus.ids[row], corpus.titles[row], lengths[row], logs[row], scores[row])
        for row in ranked[: None if every else top]
    ]
    if csv:
        write_csv(csv, _SCORE_FIELDS, rows)
        hint = f" --all writes all {len(ranked):,}." if len(rows) < len(ranked) else ""
        note(f"Wrote {counted(len(rows), 'document')} to {csv}.{hint}")
    if json:
        documents = [dict(zip(_SCORE_FIELDS, row, strict=True)) for row in rows]
        finite = perplexity if math.isfinite(perplexity) else None  # JSON has no infinity.
        summary = {"perplexity": finite, "probabilities": kind}
        print_json({**summary, "documents": documents, "unscored": unscored})
        return
    if not csv:
        _print_scores(rows)
    say(f"Perplexity: {_describe_perplexity(perplexity, kind)}")


def _print_scores(rows: list[Any]) -> None:
    cells = [
        [f"{score:.1f}", f"{length:,}", f"{log:.1f}", id if title == id else f"{id}  {title}"]
        for id, title, length, log, score in rows
    ]
    print_table(["unusualness", "length", "log probability", "document"], cells, align=">>>")


def sample(
    model: ModelPath,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=10**6, metavar="N", help="Documents to draw.")
    ] = 5,
    length: Annotated[
        int | None,
        typer.Option(min=1, metavar="L", help="Tokens in each. By default, the median length."),
    ] = None,
    seed: Seed = 0,
    csv: Csv = None,
    include_private: IncludePrivate = False,
    json: Json = False,
) -> None:
    """Draw documents from a model, to see what it has learnt."""
    fitted = _open_model(model, csv)
    if csv:
        fitted.check_public(include_private)
    from linktopics.output.spreadsheets import write_csv

    names, counts = fitted.lexicon.words, fitted.sample(count, length, seed)
    if csv:
        rows = ([f"sample-{row + 1}", *counts[[row]].toarray()[0].tolist()] for row in range(count))
        write_csv(csv, ["id", *names], rows)
        note(f"Wrote {counted(count, 'document')} to {csv}.")
    table = counts.tolil()
    documents = [
        {names[word]: times for word, times in sorted(zip(*row, strict=True), key=lambda c: -c[1])}
        for row in zip(table.rows, table.data, strict=True)
    ]
    if json:
        print_json({"documents": documents})
    elif not csv:
        separator = ", " if any(" " in name for name in names) else " "
        for number, document in enumerate(documents, 1):
            words = (word if times == 1 else f"{word}×{times}" for word, times in document.items())
            say(f"{number}. {separator.join(words)}")


def normaliser(
    model: ModelPath,
    component: Annotated[int, typer.Option(min=0, metavar="N", help="Component or topic.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw it, as SVG, PNG or PDF.")
    ] = None,
    threads: Threads = -1,
    json: Json = False,
) -> None:
    """Check the log partition function against its bounds and the published estimate."""
    fitted = _open_model(model, plot)
    from linktopics.output.word_files import write_normaliser_plot

    table = fitted.normaliser_table(component, threads)
    if plot:
        write_normaliser_plot(plot, table)
        note(f"Wrote {plot}.")
    rows = list(zip(*table, strict=True))
    if json:
        records = [dict(zip(table._fields, row, strict=True)) for row in rows]
        print_json({"component": component, "lengths": records})
        return
    say("The log partition function, less that without pairs:")
    header = ["length", "lower", "estimate", "error", "upper", "eq 13", "local", "local curve"]
    cells = [[length, *(f"{value:.2f}" for value in values)] for length, *values in rows]
    print_table(header, cells, align=">" * len(header))


words = typer.Typer(
    name="words", help="Model which words attract or exclude each other.", no_args_is_help=True
)
for command in (fit, graph, score, sample, normaliser):
    words.command(cls=ReadingCommand if command in (fit, score) else GroupedCommand)(command)
