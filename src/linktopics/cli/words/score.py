"""`linktopics words score`."""

import inspect
from typing import Annotated, Any

import typer

from linktopics.base.errors import warn
from linktopics.cli.options import Threads
from linktopics.cli.outputs import check_outputs
from linktopics.cli.reading import Source, counted, reads_corpus
from linktopics.cli.terminal import Json, note, print_json, print_table, say
from linktopics.cli.words.common import (
    Csv,
    ModelPath,
    describe_perplexity,
    finite_or_none,
    open_model,
)

_FIELDS = ("id", "title", "length", "log_probability", "unusualness")


@reads_corpus
def score(
    source: Source,
    model: ModelPath,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Documents to list.")] = 20,
    every: Annotated[bool, typer.Option("--all", help="List every document.")] = False,
    csv: Csv = None,
    threads: Threads = -1,
    json: Json = False,
) -> None:
    """List the most unusual documents, each against others of its length."""
    check_outputs(source.files, csv)
    fitted = open_model(model, csv)
    from linktopics.export.tables import write_csv
    from linktopics.model.word_model import perplexity_of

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
        write_csv(csv, _FIELDS, rows)
        hint = f" --all writes all {len(ranked):,}." if len(rows) < len(ranked) else ""
        note(f"Wrote {counted(len(rows), 'document')} to {csv}.{hint}")
    if json:
        documents = [dict(zip(_FIELDS, row, strict=True)) for row in rows]
        summary = {"perplexity": finite_or_none(perplexity), "probabilities": kind}
        print_json({**summary, "documents": documents, "unscored": unscored})
        return
    if not csv:
        _print(rows)
    say(f"Perplexity: {describe_perplexity(perplexity, kind)}")


def _print(rows: list[Any]) -> None:
    cells = [
        [f"{score:.1f}", f"{length:,}", f"{log:.1f}", id if title == id else f"{id}  {title}"]
        for id, title, length, log, score in rows
    ]
    print_table(["unusualness", "length", "log probability", "document"], cells, align=">>>")


# MODEL comes before DOCS, as it does in every other command that takes a model.
_parameters = sorted(inspect.signature(score).parameters.values(), key=lambda p: p.name != "model")
score.__signature__ = inspect.Signature(_parameters)  # type: ignore[attr-defined]
