"""`linktopics update`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli import options
from linktopics.cli.outputs import check_outputs, hold
from linktopics.cli.reading import Source, reads_more_documents
from linktopics.cli.terminal import Json, note, print_json, say

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel
    from linktopics.model.update.changes import Changed, Changes

_NOTHING = (
    "nothing to update. Give DOCS, --links, --remove, --remove-links or --sweeps. A model of notes "
    "reads its own folder again with --sync."
)
_FIXED_BY_THE_FIT = ("language", "stop_words", "min_documents", "max_share", "max_words")


@reads_more_documents
def update(
    source: Source,
    model: options.ModelFile,
    context: typer.Context,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A document to remove. May repeat.")
    ] = None,
    remove_links: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An edge list of links to remove.")
    ] = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="DOCS, or the model's folder, is the whole collection.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Leave MODEL as it is.")
    ] = None,
    sweeps: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Passes over the whole collection. By default, 50 once much has changed.",
        ),
    ] = None,
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """Add, change and remove documents and links without starting again.

    A document with a known id replaces the old one. Links are added; they replace a document's old
    ones only with --sync, or where it lists its own, as a note does. Topics keep their numbers, and
    a name lasts as long as its subject. If most documents go, the previous model is kept too.
    """
    from linktopics.model.fitted import FittedModel
    from linktopics.model.update.changes import apply_changes
    from linktopics.model.update.rereading import own_origin
    from linktopics.model.update.updating import updated
    from linktopics.storage.atomic import keep_previous
    from linktopics.storage.container import check_replaceable

    if not (source.docs or source.links or remove or remove_links or sync) and sweeps is None:
        raise LinkTopicsError(_NOTHING)
    for name in _FIXED_BY_THE_FIT:
        if getattr(source, name):
            flag = name.replace("_", "-")
            raise LinkTopicsError(f"--{flag} was settled by the fit. Leave it out, or fit afresh.")
    hold(context, output := output or model)
    fitted = FittedModel.open(model)
    if rereads := sync and not source.docs:
        source = replace(source, docs=[own_origin(fitted).root])
    source = _as_before(source, fitted, sync)
    check_outputs([*source.files, *(remove_links or [])], output)
    check_replaceable(output)
    changes = _read_changes(fitted, source, remove or [], remove_links or [], sync, rereads)
    changed = apply_changes(fitted, changes)
    _warn_of_missing_notes(changed)
    result = updated(fitted, changed, sweeps, threads)
    resampled = result.fit is not fitted.fit and result.backlog is None
    summary = _summarise(fitted, changed) | {"resampled": resampled}
    if 2 * summary["removed"] > len(fitted.ids) and _same_file(model, output):
        note(
            f"Warning: this removes {summary['removed']:,} of the model's {len(fitted.ids):,} "
            f"documents. In case that is a mistake, the previous model is {keep_previous(output)}."
        )
    result.save(output)
    if as_json:
        print_json({"output": str(output), **summary})
        return
    say("Documents: {added:,} added, {changed:,} changed, {removed:,} removed.".format(**summary))
    say("Links: {links_added:,} added, {links_removed:,} removed.".format(**summary))
    say("Now {documents:,} documents, {words:,} words and {links:,} links.".format(**summary))
    if summary["resampled"]:
        say("Sampled the whole collection again.")
    say(f"Wrote {output}.")


def _as_before(source: Source, fitted: "FittedModel", sync: bool) -> Source:
    """Notes are read as the model read them. Its patterns hold only from the top folder."""
    from linktopics.reading.detection import is_page

    origin, docs = fitted.origin, [path.expanduser() for path in source.docs]
    if not (origin and docs and all(path.is_dir() or is_page(path) for path in docs)):
        return source
    if sync or all(_same_file(path, origin.root) for path in docs):
        patterns = [old for old in origin.exclude if old not in (source.exclude or ())]
        patterns += source.exclude or ()
        source = replace(source, exclude=patterns, format=source.format or origin.format)
    dialect, encoding = source.dialect or origin.dialect, source.encoding or origin.encoding
    return replace(source, dialect=dialect, encoding=encoding)


def _same_file(model: Path, output: Path) -> bool:
    return model.expanduser().resolve() == output.expanduser().resolve()


def _read_changes(
    fitted: "FittedModel",
    source: Source,
    remove: list[str],
    remove_links: list[Path],
    sync: bool,
    rereads: bool,
) -> "Changes":
    from linktopics.model.update.changes import Changes
    from linktopics.model.update.rereading import earlier_reading, tell_concerns

    corpus, gone = None, set(remove)
    staying = [] if sync else [id_ for id_ in fitted.ids if id_ not in gone]
    own: dict[str, Any] = {
        "vocabulary": fitted.vocabulary,
        "tokeniser": fitted.tokeniser,
        "known_ids": staying,
        "earlier": earlier_reading(fitted),
    }
    if rereads:
        corpus, findings = source.examine(**own)
        tell_concerns(findings)
    elif source.docs:
        corpus = source.read(**own, grows=True)
    known = [*staying, *(corpus.ids if corpus else [])]
    added = source.read_links(source.links, known) if source.links and not corpus else []
    unwanted = source.read_links(remove_links, known) if remove_links else []
    return Changes(corpus, remove, added, unwanted, sync)


def _warn_of_missing_notes(changed: "Changed") -> None:
    """After the model's whole folder was read without --sync, so that a renamed note is twice."""
    from linktopics.reading.findings import Tally

    origin, given = changed.origin, changed.given and changed.given.origin
    if origin and given and given.whole and _same_file(origin.root, given.root):
        missing = [id_ for id_ in changed.documents.ids if id_ in origin.digests]
        if missing := [id_ for id_ in missing if id_ not in given.digests]:
            kept = Tally("notes that are no longer read from the folder", len(missing), missing)
            note(f"Warning: Kept {kept}. To remove them, add --sync.")


def _summarise(fitted: "FittedModel", changed: "Changed") -> dict[str, int]:
    added = sum(id_ not in fitted.rows for id_ in changed.documents.ids)
    return {
        "added": added,
        "changed": _count_changed(fitted, changed),
        "removed": len(fitted.ids) + added - len(changed.documents.ids),
        "links_added": changed.links.nnz - changed.links_kept,
        "links_removed": fitted.fit.links.nnz - changed.links_kept,
        "documents": len(changed.documents.ids),
        "words": len(changed.lexicon.words),
        "links": changed.links.nnz,
    }


def _count_changed(fitted: "FittedModel", changed: "Changed") -> int:
    """The documents that stay, with other words, another title or other metadata."""
    given, now = changed.given, changed.documents
    read = (now.rows[id_] for id_ in given.ids if id_ not in given.unchanged) if given else ()
    reworded = (changed.old_rows < 0) & (changed.rows >= 0)
    return int(reworded.sum()) + sum(
        now.record(row) != fitted.documents.record(before)
        for row in read
        if (before := changed.old_rows[row]) >= 0
    )
