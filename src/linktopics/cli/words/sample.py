"""`linktopics words sample`."""

from typing import Annotated

import typer

from linktopics.cli.options import Seed
from linktopics.cli.reading import counted
from linktopics.cli.terminal import Json, note, print_json, say
from linktopics.cli.words.common import Csv, ModelPath, open_model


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
    json: Json = False,
) -> None:
    """Draw documents from a model, to see what it has learnt."""
    fitted = open_model(model, csv)
    from linktopics.export.tables import write_csv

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
