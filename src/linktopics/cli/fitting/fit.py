"""`linktopics fit`: read a collection, fit a model with checkpoints, and write it."""

import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import file_error
from linktopics.cli import options
from linktopics.cli.cluster import Scheduler, connected
from linktopics.cli.fitting import priors
from linktopics.cli.fitting.warming import compiling_ahead
from linktopics.cli.help import LONG_FITS
from linktopics.cli.outputs import check_outputs, hold
from linktopics.cli.reading import Source, counted, reads_corpus
from linktopics.cli.terminal import Json, note, print_json, say
from linktopics.topics.parameters import Parameters

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel


@reads_corpus
def fit(
    source: Source,
    context: typer.Context,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")
    ] = Path("model.ltm"),
    model: options.Model = Parameters.model,
    form: options.Form = Parameters.form,
    topics: options.Topics = Parameters.n_topics,
    blocks: options.Blocks = Parameters.n_blocks,
    sweeps: options.Sweeps = Parameters.n_sweeps,
    seed: options.Seed = 0,
    threads: options.Threads = -1,
    directed: options.Directed = Parameters.directed,
    exact: Annotated[
        bool,
        typer.Option(
            "--exact",
            help="Sweep a large corpus in one piece, on one thread.",
            rich_help_panel=LONG_FITS,
        ),
    ] = Parameters.exact,
    ranker: Annotated[
        bool, typer.Option(help="Train the ranker behind `suggest`.")
    ] = Parameters.ranker,
    embeddings: Annotated[
        bool, typer.Option("--embeddings", help="Give the ranker sentence embeddings too.")
    ] = Parameters.embeddings,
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
    alpha: priors.Alpha = Parameters.alpha,
    beta: priors.Beta = Parameters.beta,
    alpha_prime: priors.AlphaPrime = Parameters.alpha_prime,
    nu: priors.Nu = Parameters.nu,
    c: priors.C = Parameters.c,
    a: priors.A = Parameters.a,
    b: priors.B = Parameters.b,
    gamma: priors.Gamma = Parameters.gamma,
) -> None:
    """Find the topics and communities of a collection, and learn to suggest links."""
    context.with_resource(compiling_ahead(threads))
    from linktopics.corpus.gate.training import training_corpus
    from linktopics.model.fitting import fit_model
    from linktopics.storage.container import check_replaceable
    from linktopics.topics.checkpoints import Checkpoint
    from linktopics.topics.settings import settings_of

    started = time.monotonic()
    check_outputs(source.files, output)
    check_replaceable(output)
    checkpoint = output.expanduser().with_name(f"{output.name}.checkpoint")
    hold(context, output)
    hold(context, checkpoint)
    if checkpoint.exists() and not resume:
        raise file_error(
            checkpoint, "this holds an unfinished fit. Add --resume to finish it, or delete it."
        )
    parameters = Parameters(
        n_topics=topics,
        n_blocks=blocks,
        model=model,
        form=form,
        directed=directed,
        n_sweeps=sweeps,
        exact=exact,
        ranker=ranker,
        embeddings=embeddings,
        random_state=seed,
        n_jobs=threads,
        alpha=alpha,
        beta=beta,
        alpha_prime=alpha_prime,
        nu=nu,
        c=c,
        a=a,
        b=b,
        gamma=gamma,
    ).as_dict()
    # A mistyped option is refused before a long read.
    settings_of(parameters, 1)
    try:
        with connected(scheduler) as client:
            corpus, lexicon = training_corpus(source.read())
            saved = Checkpoint(checkpoint, resume=resume, every=checkpoint_every)
            fitted = fit_model(corpus, lexicon, parameters, None, saved, client)
        del corpus  # Its memory is needed for writing.
        fitted.save(output)
    except KeyboardInterrupt:
        kept = f"The work so far is in {checkpoint}. Run the same command with --resume to go on."
        note(f"Stopped. {kept}" if checkpoint.exists() else "Stopped before the first sweep.")
        raise typer.Exit(130) from None
    checkpoint.unlink(missing_ok=True)
    summary = _summary(fitted, output, time.monotonic() - started)
    if as_json:
        print_json(summary)
        return
    found = counted(summary["topics"], "topic")
    if communities := summary["communities"]:
        found += f" and {communities:,} communit{'y' if communities == 1 else 'ies'}"
    say(f"Found {found} in {summary['seconds']:.1f} s, and wrote {output}.")
    note(f"Next: `linktopics report {shlex.quote(str(output))}`, or topics, communities, suggest.")


def _summary(fitted: "FittedModel", output: Path, seconds: float) -> dict[str, Any]:
    """What `fit --json` prints."""
    fit = fitted.fit
    return {
        "output": str(output),
        "model": fit.settings.model,
        "documents": fit.n_documents,
        "words": len(fitted.vocabulary),
        "links": fit.links.nnz,
        "topics": fit.settings.n_topics,
        "communities": int((fit.partition.size > 0).sum()) if fit.partition else 0,
        "sweeps": int(fit.trace[-1, 0]),
        "seconds": round(seconds, 2),
    }
