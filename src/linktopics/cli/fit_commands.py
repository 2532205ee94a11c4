"""`fit` and `update`, which write a link model."""

import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.cli import options
from linktopics.cli.flag_sets import ModelFlags, Source, note_findings, note_reading
from linktopics.cli.options import LONG_FITS, Scheduler, check_outputs, connected, lock_model
from linktopics.cli.terminal import Json, counted, note, print_json, say
from linktopics.cli.warming import compiling_ahead
from linktopics.topics.parameters import Parameters

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel

_SHORT_TEXT = 50  # counted words. Embeddings add much to titles and notes, and little to abstracts.
_READ_HERE = (
    "Warning: this machine reads every document, and writes no tables. Workers read only plain "
    "tables in Parquet or in several JSON Lines files, with no other or private files among them."
)
_NOTHING = (
    "nothing to update. Give DOCS, --links, --remove, --remove-links or --sweeps. A model reads "
    "its own files again with --sync."
)


def fit(
    context: typer.Context,
    docs: options.Docs,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")
    ] = Path("model.ltm"),
    exact: Annotated[
        bool,
        typer.Option(
            "--exact",
            help="Sweep a large corpus in one piece, on one thread.",
            rich_help_panel=LONG_FITS,
        ),
    ] = Parameters.exact,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume",
            help="Go on from MODEL.checkpoint after an interruption.",
            rich_help_panel=LONG_FITS,
        ),
    ] = False,
    checkpoint_every: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="The least time between checkpoints.",
            rich_help_panel=LONG_FITS,
        ),
    ] = 10.0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Find the topics and communities of a collection, and learn to suggest links."""
    source, flags = Source.of(context, docs), ModelFlags.of(context)
    context.with_resource(compiling_ahead(flags.n_jobs))
    from linktopics.base.container import check_replaceable
    from linktopics.corpus.training_data import training_corpus
    from linktopics.model.fitting import fit_model
    from linktopics.topics.checkpoints import Checkpoint
    from linktopics.topics.settings import resolve_settings

    started = time.monotonic()
    check_outputs(source.files, output)
    check_replaceable(output)
    checkpoint = output.expanduser().with_name(f"{output.name}.checkpoint")
    lock_model(context, output)
    lock_model(context, checkpoint)
    if checkpoint.exists() and not resume:
        raise file_error(
            checkpoint, "this holds an unfinished fit. Add --resume to finish it, or delete it."
        )
    parameters = Parameters(**flags.parameters, exact=exact).as_dict()
    # A mistyped option is refused before a long read.
    resolve_settings(parameters, 1)
    saved = Checkpoint(checkpoint, resume=resume, every=checkpoint_every)
    has_short_texts, tables = False, None
    try:
        with connected(scheduler) as client:
            if client and (partitions := source.partitions()):
                from linktopics.partitioned.partitioned_fit import fit_partitions

                tables = output.with_name(f"{output.name}.tables")
                fitted = fit_partitions(partitions, parameters, client, saved, tables, note_reading)
            else:
                if client:
                    note(_READ_HERE)
                corpus, lexicon = training_corpus(source.read())
                fitted = fit_model(corpus, lexicon, parameters, None, saved, client)
                has_short_texts = corpus.texts is not None and _are_short(fitted)
                del corpus  # Its memory is needed for writing.
        fitted.save(output)
    except KeyboardInterrupt:
        kept = f"The work so far is in {checkpoint}. Run the same command with --resume to go on."
        note(f"Stopped. {kept}" if checkpoint.exists() else "Stopped before the first sweep.")
        raise typer.Exit(130) from None
    saved.remove()
    summary = _summary(fitted, output, time.monotonic() - started)
    summary |= {"tables": str(tables)} if tables else {}
    if as_json:
        print_json(summary)
        return
    found = counted(summary["topics"], "topic")
    if communities := summary["communities"]:
        found += f" and {communities:,} communit{'y' if communities == 1 else 'ies'}"
    say(f"Found {found} in {summary['seconds']:.1f} s, and wrote {output}.")
    if tables:
        say(f"Each document's topics, community and missing links are in {tables}.")
    if has_short_texts and not fitted.embedded:
        note(
            "These texts are short. With --embeddings, their meaning counts as well as their words."
        )
    others = "topics or communities" if fitted.fit.census else "topics, communities, suggest"
    note(f"Next: `linktopics report {shlex.quote(str(output))}`, or {others}.")


def _are_short(fitted: "FittedModel") -> bool:
    lengths = fitted.fit.counts.sum(axis=1)
    return bool(2 * (lengths < _SHORT_TEXT).sum() > len(lengths))


def _summary(fitted: "FittedModel", output: Path, seconds: float) -> dict[str, Any]:
    """What `fit --json` prints."""
    fit = fitted.fit
    return {
        "output": str(output),
        "model": fit.settings.model,
        "documents": (fit.census or fit).n_documents,
        "words": len(fitted.vocabulary),
        "links": fit.census.n_links if fit.census else fit.links.nnz,
        "topics": fit.settings.n_topics,
        "communities": int((fit.partition.size > 0).sum()) if fit.partition else 0,
        "sweeps": int(fit.trace[-1, 0]),
        "seconds": round(seconds, 2),
    }


def update(
    context: typer.Context,
    model: options.ModelFile,
    docs: options.OptionalDocs = None,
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
    from linktopics.base.atomic import keep_previous
    from linktopics.base.container import check_replaceable
    from linktopics.files.findings import Findings
    from linktopics.model.fitted import FittedModel
    from linktopics.model.update.changes import Changes, apply_changes, summary_of
    from linktopics.model.update.sync import read_changes
    from linktopics.model.update.updating import updated

    source = Source.of(context, docs)
    if not (source.docs or source.links or remove or remove_links or sync) and sweeps is None:
        raise LinkTopicsError(_NOTHING)
    lock_model(context, output := output or model)
    fitted, findings = FittedModel.open(model), Findings()
    check_outputs([*source.files, *(remove_links or [])], output)
    check_replaceable(output)
    changes = Changes(remove=remove or [], sync=sync)
    changes = read_changes(fitted, source.as_given(), changes, findings, remove_links or [])
    # The routine remarks on the model's own files were made when they were first read.
    note_findings(
        changes.corpus if source.docs else None, findings, remarks=bool(source.docs) or not sync
    )
    changed = apply_changes(fitted, changes)
    result = updated(fitted, changed, sweeps, threads)
    resampled = result.fit is not fitted.fit and result.backlog is None
    summary = summary_of(fitted, changed) | {"resampled": resampled}
    # A sync of the wrong folder would otherwise lose most of the model.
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
