"""`linktopics update`."""

from pathlib import Path
from typing import Annotated

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli import options
from linktopics.cli.outputs import check_outputs, hold
from linktopics.cli.reading import Source, reads_more_documents, tell
from linktopics.cli.terminal import Json, note, print_json, say

_NOTHING = (
    "nothing to update. Give DOCS, --links, --remove, --remove-links or --sweeps. A model reads "
    "its own files again with --sync."
)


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
        bool, typer.Option("--sync", help="Read the model's files again, or take DOCS as all.")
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

    Files are read as the fit read its own, and join the model's record of its sources. A document
    with a known id replaces the old one. Links are added; they replace a document's old ones only
    with --sync, or where it lists its own, as a note does. Topics keep their numbers, and a name
    lasts as long as its subject. If a sync removes most documents, the previous model is kept too.
    """
    from linktopics.model.fitted import FittedModel
    from linktopics.model.update.changes import Changes, apply_changes, summary_of
    from linktopics.model.update.sync import read_changes
    from linktopics.model.update.updating import updated
    from linktopics.reading.findings import Findings
    from linktopics.storage.atomic import keep_previous
    from linktopics.storage.container import check_replaceable

    if not (source.docs or source.links or remove or remove_links or sync) and sweeps is None:
        raise LinkTopicsError(_NOTHING)
    hold(context, output := output or model)
    fitted, findings = FittedModel.open(model), Findings()
    check_outputs([*source.files, *(remove_links or [])], output)
    check_replaceable(output)
    changes = Changes(remove=remove or [], sync=sync)
    changes = read_changes(fitted, source.as_given(), changes, findings, remove_links or [])
    # The routine remarks on the model's own files were made when they were first read.
    tell(changes.corpus if source.docs else None, findings, remarks=bool(source.docs) or not sync)
    changed = apply_changes(fitted, changes)
    result = updated(fitted, changed, sweeps, threads)
    resampled = result.fit is not fitted.fit and result.backlog is None
    summary = summary_of(fitted, changed) | {"resampled": resampled}
    unasked = summary["removed"] - len(set(remove or ()))
    if (
        2 * unasked > len(fitted.ids)
        and model.expanduser().resolve() == output.expanduser().resolve()
    ):
        # Saved anew, since a file of an earlier format holds its rare words in the clear.
        fitted.save(previous := keep_previous(output))
        note(
            f"Warning: this removes {summary['removed']:,} of the model's {len(fitted.ids):,} "
            f"documents. In case that is a mistake, the previous model is {previous}. Delete it "
            "if they are to be forgotten."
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
