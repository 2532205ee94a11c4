"""`linktopics words graph`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.cli.reading import counted
from linktopics.cli.terminal import Json, note, print_json, print_table, say
from linktopics.cli.words.common import Component, Csv, ModelPath, open_model

if TYPE_CHECKING:
    from linktopics.words.word_graph import LinkedWords, WordGraph

_TITLES = ("attract", "exclude, given the other words", "forms of one word")


def graph(
    model: ModelPath,
    word: Annotated[str | None, typer.Option(help="Only this word's neighbours.")] = None,
    component: Component = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Pairs of each kind.")] = 15,
    every: Annotated[bool, typer.Option("--all", help="Every pair.")] = False,
    csv: Csv = None,
    graphml: Annotated[Path | None, typer.Option(metavar="FILE", help="Write GraphML.")] = None,
    json: Json = False,
) -> None:
    """List the pairs of words that most attract and most exclude each other."""
    fitted = open_model(model, csv, graphml)
    from linktopics.export.word_graph import write_pairs_csv, write_pairs_graphml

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
        print_json({"components": [_describe(number, one) for number, one in graphs.items()]})
    elif not csv and not graphml:
        for place, (number, one) in enumerate(graphs.items()):
            if place:
                say()
            if fitted.size > 1:
                say(f"Component {number}: {', '.join(fitted.top_words(number))}", bold=True)
            _print(one)
        if any(pair.evidence is not None for pair in pairs):
            say()
            say("together: documents with both words. expected: what their other words suggest.")
            say("by chance: were the two independent. evidence: together against expected, in σ.")


def _describe(number: int, graph: "WordGraph") -> dict[str, Any]:
    kinds = {kind: [pair._asdict() for pair in pairs] for kind, pairs in graph._asdict().items()}
    return {"component": number, **kinds}


def _print(graph: "WordGraph") -> None:
    tables = [(title, pairs) for title, pairs in zip(_TITLES, graph, strict=True) if pairs]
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
