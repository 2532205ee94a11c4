"""`linktopics suggest`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli import options
from linktopics.cli.reading import Source, counted
from linktopics.cli.suggesting.suggestion_lines import SuggestionLines, from_here
from linktopics.cli.terminal import Json, note, print_json, say

if TYPE_CHECKING:
    from linktopics.model.editing.placing import Proposals
    from linktopics.model.fitted import FittedModel
    from linktopics.model.suggest.suggester import Suggester, Suggestion

_HEADINGS = {"out": "should link to", "in": "should be linked from", "both": "should link with"}


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def suggest(
    model: options.ModelFile,
    ids: options.Ids = None,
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
    where: options.Where = None,
    patch: Annotated[
        bool, typer.Option("--patch", help="Print the links as a diff for `git apply`.")
    ] = False,
    see_also: Annotated[
        bool,
        typer.Option(
            "--see-also", help='With --patch, add a "See also" line where no words name the target.'
        ),
    ] = False,
    collection: options.Collection = None,
    base_url: options.BaseUrl = None,
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """Suggest missing links, with the reasons for each, and in notes the words to link."""
    from linktopics.model.editing.addresses import Addresses
    from linktopics.model.editing.whereabouts import has_files
    from linktopics.model.fitted import FittedModel
    from linktopics.model.suggest.queries import rows_of
    from linktopics.model.suggest.suggester import Suggester
    from linktopics.model.suggest.suggesting import fallback

    _check_selectors(bool(ids), text is not None, bool(new), whole, bool(link), bool(links))
    if patch and (as_json or new or text is not None):
        raise LinkTopicsError("--patch does not go with --json, --text or --new. Leave one out.")
    if see_also and not patch:
        raise LinkTopicsError("--see-also belongs to --patch. Give both, or neither.")
    fitted = FittedModel.open(model, collection)
    addresses = Addresses(fitted, base_url)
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
    proposals = None
    if patch or (documents is None and has_files(fitted)):
        from linktopics.model.editing.placing import Proposals

        proposals = Proposals(suggester, rows, top, addresses.stored)
        if patch:
            _print_patch(proposals, see_also)
            return
        groups = proposals.groups
    else:
        groups = [suggester.best_of_all(top, None)] if rows is None else suggester.best(rows, top)
    if versions := sum(id_ in fitted.rows for id_ in suggester.new_ids):
        note(f"Took {versions:,} for new versions of the model's documents with the same ids.")
    lines = SuggestionLines(suggester, addresses, proposals)
    if as_json:
        print_json([lines.json(record) for group in groups for record in group])
    elif rows is None:
        _print_pairs(groups[0], lines, suggester.direction == "both" and suggester.years is None)
    else:
        for number, (row, group) in enumerate(zip(rows, groups, strict=True)):
            if number:
                say()
            _print_group(suggester, row, group, lines)
    if not as_json:
        lines.explain_strength(record for group in groups for record in group)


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


def _print_patch(proposals: "Proposals", see_also: bool) -> None:
    from linktopics.model.editing.acting import patch
    from linktopics.model.editing.patches import top_of

    editor, wanted = proposals.editor, proposals.suggestions
    on_request = {
        one[:2]
        for one in wanted
        if not (see_also or one.place or isinstance(proposals.of(one), str))
    }
    diff, added = patch(
        editor, [one for one in wanted if one[:2] not in on_request], see_also=see_also
    )
    sys.stdout.buffer.write(diff)  # Each file's lines, in that file's own encoding.
    sys.stdout.buffer.flush()
    if added:
        top = shlex.quote(from_here(top_of(editor.notes.origin.root)))
        n_listed = sum(one.place is None for one in added)
        listed = f', {n_listed:,} of them under "See also"' if n_listed else ""
        note(
            f"The patch adds {counted(len(added), 'link')} to {counted(len(editor.held), 'file')}"
            f"{listed}. Give it to `git -C {top} apply`."
        )
    else:
        note("There is no link to add, so the patch is empty.")
    if on_request:
        note(
            f"Left out {counted(len(on_request), 'suggestion')} with no words that name the "
            'target. Give --see-also to list such links under "See also".'
        )


def _print_group(
    suggester: "Suggester", row: int, records: list["Suggestion"], lines: SuggestionLines
) -> None:
    id_ = suggester.id_of(row)
    heading = f"{lines.named(id_)} {_HEADINGS[suggester.direction]}:"
    say(heading, bold=True, address=lines.addresses.best(id_))
    for rank, record in enumerate(records, 1):
        other = record.source if suggester.direction == "in" else record.target
        lines.print(rank, record, [("", other)])
    if not records:
        say("  Nothing: no other document that it could link with has something in common.")


def _print_pairs(records: list["Suggestion"], lines: SuggestionLines, mutual: bool) -> None:
    say("The best missing links:" if records else "There is no link to suggest.", bold=True)
    for rank, record in enumerate(records, 1):
        lines.print(rank, record, [("", record.source), ("↔ " if mutual else "→ ", record.target)])
