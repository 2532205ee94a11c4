"""`linktopics review`."""

import shlex
import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli import options
from linktopics.cli.suggesting.suggestion_lines import SuggestionLines, from_here
from linktopics.cli.terminal import Json, note, print_json, say

if TYPE_CHECKING:
    from linktopics.model.editing.placing import Proposals
    from linktopics.model.suggest.suggester import Suggestion

_ANSWERS = {
    **dict.fromkeys(("a", "accept", "y", "yes"), "accepted"),
    **dict.fromkeys(("s", "skip", "n", "no", ""), "skipped"),
    **dict.fromkeys(("d", "dismiss"), "dismissed"),
    **dict.fromkeys(("q", "quit"), "quit"),
}


def review(
    model: options.ModelFile,
    ids: options.Ids = None,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, help="For each --id; without one, in all.")
    ] = 20,
    where: options.Where = None,
    collection: options.Collection = None,
    base_url: options.BaseUrl = None,
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """Accept, skip or dismiss suggestions, one at a time.

    An accepted link is written into its note at once. A dismissed one is never suggested again.
    Answers are lines of standard input: a, s, d, or q to stop.
    """
    from linktopics.model.editing.addresses import Addresses
    from linktopics.model.editing.placing import Proposals
    from linktopics.model.editing.whereabouts import origin_of
    from linktopics.model.fitted import FittedModel
    from linktopics.model.suggest.queries import rows_of
    from linktopics.model.suggest.suggester import Suggester

    fitted = FittedModel.open(model, collection)
    origin, addresses = origin_of(fitted), Addresses(fitted, base_url)
    suggester = Suggester(fitted, where=where, n_jobs=threads)
    proposals = Proposals(suggester, rows_of(fitted, ids) if ids else None, top, addresses.stored)
    records = proposals.suggestions
    lines = SuggestionLines(suggester, addresses, proposals, partial(say, aside=as_json))
    lines.explain_strength(records)
    done: dict[str, list[Any]] = {"accepted": [], "skipped": [], "dismissed": [], "failed": []}
    for rank, record in enumerate(records, 1):
        proposals.refresh(record)
        lines.print(rank, record, [("", record.source), ("→ ", record.target)])
        if (outcome := _settle(record, proposals, lines)) == "quit":
            break
        done[outcome].append(lines.json(record))
        lines.say()
    docs = shlex.quote(from_here(origin.root)) if collection else ""
    update = ["linktopics update", shlex.quote(str(model)), docs, "--sync"]
    _summarise(done, " ".join(filter(None, update)), as_json)


def _settle(record: "Suggestion", proposals: "Proposals", lines: SuggestionLines) -> str:
    from linktopics.model.editing.dismissals import dismiss

    editor, proposal, question = (
        proposals.editor,
        proposals.of(record),
        "[s]kip, [d]ismiss, [q]uit: ",
    )
    if not isinstance(proposal, str):
        where = "" if proposal.place else " under “See also”"
        question = f"Write {proposal.link}{where}? [a]ccept, {question}"
    answer = _ask(question, lines)
    try:
        if answer == "dismissed":
            dismiss(editor.notes.origin.root, [record[:2]])
        elif answer == "accepted" and not isinstance(proposal, str):
            editor.write(editor.edit(proposal))
    except LinkTopicsError as error:
        note(f"Error: {record.source} was not changed: {str(error).removesuffix('.')}.")
        return "failed"
    return "skipped" if answer == "accepted" and isinstance(proposal, str) else answer


def _ask(question: str, lines: SuggestionLines) -> str:
    while True:
        lines.say(question, bold=True, nl=not sys.stdin.isatty())
        try:
            answer = _ANSWERS.get((sys.stdin.readline() or "quit").strip().lower())
        except KeyboardInterrupt:
            return "quit"
        if answer:
            return answer
        # Asking again would give each later answer to the wrong suggestion.
        if not sys.stdin.isatty():
            raise LinkTopicsError("that is no answer. Give a, s, d or q, one to a line.")


def _summarise(done: dict[str, list[Any]], update: str, as_json: bool) -> None:
    if as_json:
        print_json(done)
    else:
        shown = {outcome: own for outcome, own in done.items() if own or outcome != "failed"}
        say(", ".join(f"{len(own):,} {outcome}" for outcome, own in shown.items()) + ".")
    if done["accepted"]:
        note(f"Next: `{update}`, so that the model has the new links.")
    if done["failed"]:
        raise typer.Exit(1)
