"""`suggest` and `review`: missing links, shown, patched or written."""

import os
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli import options
from linktopics.cli.terminal import Json, counted, note, print_json, say

if TYPE_CHECKING:
    from linktopics.editing.addresses import Addresses
    from linktopics.editing.placing import Proposals
    from linktopics.model.fitted import FittedModel
    from linktopics.suggestions.recommender import Recommender
    from linktopics.suggestions.suggestion import Suggestion


_HEADINGS = {"out": "should link to", "in": "should be linked from", "both": "should link with"}
_ANSWERS = {
    **dict.fromkeys(("a", "accept", "y", "yes"), "accepted"),
    **dict.fromkeys(("s", "skip", "n", "no", ""), "skipped"),
    **dict.fromkeys(("d", "dismiss"), "dismissed"),
    **dict.fromkeys(("q", "quit"), "quit"),
}
_PLACE_KEYS = ("column", "text", "sentence")


@dataclass
class _Printer:
    """Shows a suggestion as text or JSON, with its documents' titles and addresses."""

    recommender: "Recommender"
    addresses: "Addresses"
    proposals: "Proposals | None" = None
    """For a model of notes, what could be written for each suggestion."""
    say: Callable[..., None] = say

    def named(self, id_: str) -> str:
        from linktopics.describing.cited_works import heading

        return heading(self._document(id_))

    def print(self, rank: int, record: "Suggestion", ends: list[tuple[str, str]]) -> None:
        """`ends` are the ids to name, each after its arrow."""
        lead = f"{rank:3}. {record.score if record.strength is None else record.strength:6.2f}  "
        indent = " " * (len(lead) + 2)
        for arrow, id_ in ends:
            self.say(lead + arrow + self.named(id_), address=self.addresses.best(id_))
            if on_site := self.addresses.on_site(id_):
                self.say(indent + on_site)
            lead = " " * len(lead)
        for reason in record.reasons:
            self.say(indent + reason)
        if not self.proposals:
            return
        if isinstance(proposal := self.proposals.of(record), str):
            self.say(f"{indent}no edit, since {proposal}")
            return
        where, address = _from_here(proposal.page.file), self.addresses.best(record.source)
        if place := proposal.place:
            where = f"{where}:{place.line}:{place.column}"
            self.say(f"{indent}{where}: link “{place.text}” in", address=address)
            self.say(f"{indent}  {place.sentence}")
        else:
            self.say(f"{indent}{where}:{proposal.line}: list it under “See also”", address=address)

    def explain_strength(self, records: Iterable["Suggestion"]) -> None:
        from linktopics.ranking.network import STRENGTH

        if any(record.strength is not None for record in records):
            note(f"The number is a link's strength: {STRENGTH}.")

    def json(self, record: "Suggestion") -> dict[str, Any]:
        source, target = map(self._document, record[:2])
        return {
            **record._asdict(),
            "strength": record.strength,
            "source_title": source["title"],
            "target_title": target["title"],
            "source_metadata": source["metadata"],
            "target_metadata": target["metadata"],
            **self._edit_as_json(record),
            "source_address": self.addresses.best(record.source),
            "target_address": self.addresses.best(record.target),
        }

    def _edit_as_json(self, record: "Suggestion") -> dict[str, Any]:
        """For a model of notes, exactly one of `place`, `see_also` and `no_edit` is not null."""
        keys: dict[str, Any] = {"place": None, "see_also": None, "no_edit": None}
        proposal = self.proposals.of(record) if self.proposals else None
        if proposal is None or isinstance(proposal, str):
            return keys | {"no_edit": proposal}
        page, place = proposal.page, proposal.place
        where = {"id": page.id, "path": page.path, "line": proposal.line, "link": proposal.link}
        if place:
            return keys | {"place": where | {key: getattr(place, key) for key in _PLACE_KEYS}}
        return keys | {"see_also": where}

    @cached_property
    def _rows(self) -> dict[str, int]:
        new = zip(self.recommender.new_ids, self.recommender.new_rows.tolist(), strict=True)
        return self.recommender.fitted.rows | dict(new)

    def _document(self, id_: str) -> dict[str, Any]:
        row = self._rows[id_]
        title = self.recommender.id_and_title(row)[1]
        return {"id": id_, "title": title, "metadata": self.recommender.metadata_of(row)}


def _from_here(path: Path) -> str:
    """The path from the working folder, if it lies inside that."""
    return os.fspath(path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path)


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
    from linktopics.editing.addresses import Addresses
    from linktopics.model.fitted import FittedModel
    from linktopics.suggestions.dismissals import has_files
    from linktopics.suggestions.questions import rows_of
    from linktopics.suggestions.recommender import Recommender, fallback

    _check_selectors(bool(ids), text is not None, bool(new), whole, bool(link), bool(links))
    if patch and (as_json or new or text is not None):
        raise LinkTopicsError("--patch does not go with --json, --text or --new. Leave one out.")
    if see_also and not patch:
        raise LinkTopicsError("--see-also belongs to --patch. Give both, or neither.")
    fitted = FittedModel.open(model, collection)
    addresses = Addresses(fitted, base_url)
    rows = rows_of(fitted, ids) if ids else None
    documents = read_new(fitted, new, links) if new else read_text(text)
    recommender = Recommender(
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
    rows = rows if documents is None else recommender.new_rows
    proposals = None
    if patch or (documents is None and has_files(fitted)):
        from linktopics.editing.placing import Proposals

        proposals = Proposals(recommender, rows, top, addresses.stored)
        if patch:
            _print_patch(proposals, see_also)
            return
        groups = proposals.groups
    else:
        groups = recommender.suggest(rows, top)
    if versions := sum(id_ in fitted.rows for id_ in recommender.new_ids):
        note(f"Took {versions:,} for new versions of the model's documents with the same ids.")
    printer = _Printer(recommender, addresses, proposals)
    if as_json:
        print_json([printer.json(record) for group in groups for record in group])
    elif rows is None:
        _print_pairs(
            groups[0], printer, recommender.direction == "both" and recommender.years is None
        )
    else:
        for number, (row, group) in enumerate(zip(rows, groups, strict=True)):
            if number:
                say()
            _print_group(recommender, row, group, printer)
    if not as_json:
        printer.explain_strength(record for group in groups for record in group)


def _check_selectors(
    ids: bool, text: bool, new: bool, whole: bool, link: bool, links: bool
) -> None:
    if ids + text + new + whole > 1:
        raise LinkTopicsError("--id, --text, --new and --all ask different things. Give one.")
    if link and not text:
        raise LinkTopicsError("--link belongs to --text. For --new, give an edge list as --links.")
    if links and not new:
        raise LinkTopicsError("--links belongs to --new. For --text, name each one with --link.")


def read_text(text: str | None) -> Any:
    return sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text == "-" else text


def read_new(fitted: "FittedModel", docs: list[Path], links: list[Path] | None) -> Any:
    from linktopics.cli.flag_sets import Source

    return Source(docs, links).read(
        vocabulary=fitted.vocabulary, tokeniser=fitted.tokeniser, known_ids=fitted.ids
    )


def _print_patch(proposals: "Proposals", see_also: bool) -> None:
    from linktopics.editing.editor import patch_of, top_of

    editor, wanted = proposals.editor, proposals.suggestions
    on_request = {
        one[:2]
        for one in wanted
        if not (see_also or one.place or isinstance(proposals.of(one), str))
    }
    chosen = [one for one in wanted if one[:2] not in on_request]
    added = [proposal for _, proposal in editor.add_all(chosen, editor.hold, see_also=see_also)]
    top = top_of(editor.notes.origin.root)
    # Bytes, since each file's lines are in that file's own encoding.
    sys.stdout.buffer.write(patch_of(editor.held, top))
    sys.stdout.buffer.flush()
    if added:
        n_listed = sum(one.place is None for one in added)
        listed = f', {n_listed:,} of them under "See also"' if n_listed else ""
        note(
            f"The patch adds {counted(len(added), 'link')} to {counted(len(editor.held), 'file')}"
            f"{listed}. Give it to `git -C {shlex.quote(_from_here(top))} apply`."
        )
    else:
        note("There is no link to add, so the patch is empty.")
    if on_request:
        note(
            f"Left out {counted(len(on_request), 'suggestion')} with no words that name the "
            'target. Give --see-also to list such links under "See also".'
        )


def _print_group(
    recommender: "Recommender", row: int, records: list["Suggestion"], printer: _Printer
) -> None:
    id_ = recommender.id_of(row)
    heading = f"{printer.named(id_)} {_HEADINGS[recommender.direction]}:"
    say(heading, bold=True, address=printer.addresses.best(id_))
    for rank, record in enumerate(records, 1):
        other = record.source if recommender.direction == "in" else record.target
        printer.print(rank, record, [("", other)])
    if not records:
        say("  Nothing: no other document that it could link with has something in common.")


def _print_pairs(records: list["Suggestion"], printer: _Printer, mutual: bool) -> None:
    say("The best missing links:" if records else "There is no link to suggest.", bold=True)
    for rank, record in enumerate(records, 1):
        printer.print(
            rank, record, [("", record.source), ("↔ " if mutual else "→ ", record.target)]
        )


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
    from linktopics.editing.addresses import Addresses
    from linktopics.editing.placing import Proposals
    from linktopics.model.fitted import FittedModel
    from linktopics.suggestions.dismissals import origin_of
    from linktopics.suggestions.questions import rows_of
    from linktopics.suggestions.recommender import Recommender

    fitted = FittedModel.open(model, collection)
    origin, addresses = origin_of(fitted), Addresses(fitted, base_url)
    recommender = Recommender(fitted, where=where, n_jobs=threads)
    proposals = Proposals(recommender, rows_of(fitted, ids) if ids else None, top, addresses.stored)
    records = proposals.suggestions
    printer = _Printer(recommender, addresses, proposals, partial(say, aside=as_json))
    printer.explain_strength(records)
    done: dict[str, list[Any]] = {"accepted": [], "skipped": [], "dismissed": [], "failed": []}
    for rank, record in enumerate(records, 1):
        proposals.refresh(record)
        printer.print(rank, record, [("", record.source), ("→ ", record.target)])
        if (outcome := _decide(record, proposals, printer)) == "quit":
            break
        done[outcome].append(printer.json(record))
        printer.say()
    docs = shlex.quote(_from_here(origin.root)) if collection else ""
    update = ["linktopics update", shlex.quote(str(model)), docs, "--sync"]
    _summarise(done, " ".join(filter(None, update)), as_json)


def _decide(record: "Suggestion", proposals: "Proposals", printer: _Printer) -> str:
    """Ask about one suggestion, act on the answer, and return the outcome."""
    from linktopics.suggestions.dismissals import dismiss

    editor, proposal = proposals.editor, proposals.of(record)
    question = "[s]kip, [d]ismiss, [q]uit: "
    if not isinstance(proposal, str):
        where = "" if proposal.place else " under “See also”"
        question = f"Write {proposal.link}{where}? [a]ccept, {question}"
    answer = _ask(question, printer)
    try:
        if answer == "dismissed":
            dismiss(editor.notes.origin.root, [record[:2]])
        elif answer == "accepted" and not isinstance(proposal, str):
            editor.write(editor.edit(proposal))
    except LinkTopicsError as error:
        note(f"Error: {record.source} was not changed: {str(error).removesuffix('.')}.")
        return "failed"
    return "skipped" if answer == "accepted" and isinstance(proposal, str) else answer


def _ask(question: str, printer: _Printer) -> str:
    while True:
        printer.say(question, bold=True, nl=not sys.stdin.isatty())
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
