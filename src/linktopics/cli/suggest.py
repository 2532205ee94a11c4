"""`linktopics suggest`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli import options
from linktopics.cli.reading import Source
from linktopics.cli.terminal import Json, note, print_json, say

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel
    from linktopics.model.suggest.suggester import Suggester, Suggestion

_HEADINGS = {"out": "should link to", "in": "should be linked from", "both": "should link with"}


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def suggest(
    model: options.ModelFile,
    ids: Annotated[
        list[str] | None,
        _option("ID", "An id, or a unique title, name or path. May repeat.", "--id"),
    ] = None,
    text: Annotated[
        str | None, _option("TEXT", "A new document, or - for standard input.", "--text")
    ] = None,
    new: Annotated[
        list[Path] | None, _option("FILE", "New documents, in any format that `fit` reads.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--all", help="The best missing links of the collection. The default.")
    ] = False,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, help="For each document; with --all, in all.")
    ] = 10,
    link: Annotated[
        list[str] | None, _option("ID", "A document that --text links to already. May repeat.")
    ] = None,
    links: Annotated[
        list[Path] | None, _option("FILE", "An edge list of the links that --new has already.")
    ] = None,
    direction: Annotated[
        str | None,
        _option("WAY", "On a directed model: out (should link to; the default), in, or both."),
    ] = None,
    scorer: Annotated[
        str, typer.Option(metavar="NAME", help="ranker, model (its own score) or text (TF-IDF).")
    ] = "ranker",
    where: Annotated[
        list[str] | None,
        _option("CONDITION", "Offer only such documents: tags=bees, year>=2020. May repeat."),
    ] = None,
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """Suggest missing links, with the reasons for each."""
    from linktopics.model.fitted import FittedModel
    from linktopics.model.literature.labels import heading
    from linktopics.model.suggest.queries import rows_of
    from linktopics.model.suggest.suggester import Suggester
    from linktopics.model.suggest.suggesting import fallback

    _check_selectors(bool(ids), text is not None, bool(new), whole, bool(link), bool(links))
    fitted = FittedModel.open(model)
    rows = rows_of(fitted, ids) if ids else None
    documents = _read_new(fitted, new, links) if new else _read_text(text)
    suggester = Suggester(
        fitted,
        new=documents,
        links=link,
        direction=direction,
        scorer=scorer,
        where=where,
        n_jobs=threads,
    )
    if message := fallback(fitted, scorer):
        note(f"Warning: {message}")
    if direction in ("out", "in") and not fitted.fit.settings.directed:
        note("Warning: this model is undirected. Fit with --directed to tell out from in.")
    rows = rows if documents is None else suggester.new_rows
    groups = [suggester.best_of_all(top, None)] if rows is None else suggester.best(rows, top)
    row_of = fitted.rows | dict(zip(suggester.new_ids, suggester.new_rows.tolist(), strict=True))
    ends = {id_: row_of[id_] for group in groups for record in group for id_ in record[:2]}
    shown = {}
    for row in [*ends.values(), *(() if rows is None else rows)]:
        id_, title = suggester.id_and_title(row)
        shown[id_] = {"id": id_, "title": title, "metadata": suggester.metadata_of(row)}
    headings = {id_: heading(document) for id_, document in shown.items()}
    if versions := sum(id_ in fitted.rows for id_ in suggester.new_ids):
        note(f"Took {versions:,} for new versions of the model's documents with the same ids.")
    if as_json:
        print_json([_as_json(record, shown) for group in groups for record in group])
    elif rows is None:
        _print_pairs(groups[0], headings, suggester.direction == "both" and suggester.years is None)
    else:
        for number, (row, group) in enumerate(zip(rows, groups, strict=True)):
            if number:
                say()
            _print_group(suggester, row, group, headings)


def _check_selectors(
    ids: bool, text: bool, new: bool, whole: bool, link: bool, links: bool
) -> None:
    if ids + text + new + whole > 1:
        raise LinkTopicsError("--id, --text, --new and --all ask different things. Give one.")
    if link and not text:
        raise LinkTopicsError("--link belongs to --text. For --new, give an edge list as --links.")
    if links and not new:
        raise LinkTopicsError("--links belongs to --new. For --text, name each one with --link.")


def _read_text(text: str | None) -> Any:
    return sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text == "-" else text


def _read_new(fitted: "FittedModel", docs: list[Path], links: list[Path] | None) -> Any:
    return Source(docs, links).read(
        vocabulary=fitted.vocabulary, tokeniser=fitted.tokeniser, known_ids=fitted.ids
    )


def _as_json(record: "Suggestion", documents: dict[str, Any]) -> dict[str, Any]:
    return {
        **record._asdict(),
        "source_title": documents[record.source]["title"],
        "target_title": documents[record.target]["title"],
        "source_metadata": documents[record.source]["metadata"],
        "target_metadata": documents[record.target]["metadata"],
    }


def _print_group(
    suggester: "Suggester", row: int, records: list["Suggestion"], headings: dict[str, str]
) -> None:
    say(f"{headings[suggester.id_of(row)]} {_HEADINGS[suggester.direction]}:", bold=True)
    for rank, record in enumerate(records, 1):
        other = record.source if suggester.direction == "in" else record.target
        _print_entry(rank, record, [headings[other]])
    if not records:
        say("  Nothing: no other document that it could link with has something in common.")


def _print_pairs(records: list["Suggestion"], headings: dict[str, str], mutual: bool) -> None:
    say("The best missing links:" if records else "There is no link to suggest.", bold=True)
    arrow = "↔" if mutual else "→"
    for rank, record in enumerate(records, 1):
        source, target = headings[record.source], headings[record.target]
        _print_entry(rank, record, [source, f"{arrow} {target}"])


def _print_entry(rank: int, record: "Suggestion", lines: list[str]) -> None:
    lead = f"{rank:3}. {record.score:6.2f}  "
    say(lead + lines[0])
    for line in (*lines[1:], *(f"  {reason}" for reason in record.reasons)):
        say(" " * len(lead) + line)
