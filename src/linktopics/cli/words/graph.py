"""`linktopics words graph`."""

from difflib import get_close_matches
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.reading import counted
from linktopics.cli.terminal import Json, note, print_json, print_table, say
from linktopics.cli.words.common import Component, Csv, ModelPath, open_model

if TYPE_CHECKING:
    from linktopics.words.distribution.graph import WordPair


def graph(
    model: ModelPath,
    word: Annotated[str | None, typer.Option(help="Only this word's neighbours.")] = None,
    component: Component = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Pairs of each sign.")] = 15,
    every: Annotated[bool, typer.Option("--all", help="Every pair.")] = False,
    csv: Csv = None,
    graphml: Annotated[Path | None, typer.Option(metavar="FILE", help="Write GraphML.")] = None,
    json: Json = False,
) -> None:
    """List the pairs of words that most attract and most exclude each other."""
    fitted = open_model(model, csv, graphml)
    from linktopics.export.word_graph import write_pairs_csv, write_pairs_graphml
    from linktopics.words.distribution.graph import strongest_pairs

    names = fitted.lexicon.words
    column = None if word is None else _find(word, names)
    pairs = {
        number: strongest_pairs(fitted.blend.laws[number].phi, None if every else top, column)
        for number in (range(fitted.size) if component is None else [fitted.component(component)])
    }
    if csv:
        write_pairs_csv(csv, pairs, names)
    if graphml:
        write_pairs_graphml(graphml, pairs, names, fitted.totals)
    for path in filter(None, [csv, graphml]):
        hint = "" if every else " These are the strongest; --all writes every pair."
        note(f"Wrote {counted(sum(map(len, pairs.values())), 'pair')} to {path}.{hint}")
    results = [_describe(number, own, names) for number, own in pairs.items()]
    if json:
        print_json({"components": results})
    elif not csv and not graphml:
        for number, result in zip(pairs, results, strict=True):
            if fitted.size > 1:
                if result is not results[0]:
                    say()
                say(f"Component {number}: {', '.join(fitted.top_words(number))}", bold=True)
            _print(result)


def _find(word: str, names: list[str]) -> int:
    if word in names:
        return names.index(word)
    folded = [name.casefold() for name in names]
    if (wanted := word.strip().casefold()) in folded:
        return folded.index(wanted)
    close = get_close_matches(wanted, folded)
    remedy = f"Did you mean {', '.join(close)}?" if close else "Leave out --word to see its pairs."
    raise LinkTopicsError(f'The model has no word "{word}". {remedy}')


def _describe(number: int, pairs: "list[WordPair]", names: list[str]) -> dict[str, Any]:
    records = [{"first": names[a], "second": names[b], "weight": weight} for a, b, weight in pairs]
    positives = sum(pair.weight > 0 for pair in pairs)
    return {"component": number, "positive": records[:positives], "negative": records[positives:]}


def _print(result: dict[str, Any]) -> None:
    def cells(pair: dict[str, Any] | None) -> list[str]:
        return (
            [f"{pair['first']} + {pair['second']}", f"{pair['weight']:.4g}"] if pair else ["", ""]
        )

    sides = zip_longest(result["positive"], result["negative"])
    rows = [[*cells(positive), "", *cells(negative)] for positive, negative in sides]
    if rows:
        print_table(["attract", "weight", "", "exclude", "weight"], rows)
    else:
        say("No pairs.")
