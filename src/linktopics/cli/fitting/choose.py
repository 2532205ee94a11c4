"""`linktopics choose`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.base.plot import format_of
from linktopics.cli import options
from linktopics.cli.outputs import check_ours, check_outputs
from linktopics.cli.reading import Source, reads_corpus
from linktopics.cli.terminal import Json, note, print_json, print_table, say

_DEFAULT_PLOT = Path("choice.svg")
_FORMATS = {"likelihood": ".3f", "coherence": ".3f", "link_rank": ".1f", "stability": ".2f"}


def _listed(noun: str) -> Any:
    return typer.Option(metavar="N,N,...", help=f"Numbers of {noun} to try. By default a search.")


@reads_corpus
def choose(
    source: Source,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The plot, as SVG, PNG or PDF. [default: choice.svg]",
        ),
    ] = None,
    topics: Annotated[str | None, _listed("topics")] = None,
    blocks: Annotated[str | None, _listed("blocks")] = None,
    coherence: Annotated[str, typer.Option(metavar="NAME", help="npmi, fisher or llr.")] = "npmi",
    seeds: Annotated[int, typer.Option(min=2, metavar="N", help="Fits of each number.")] = 3,
    model: options.Model = "lbh",
    sweeps: options.Sweeps = None,
    seed: options.Seed = 0,
    threads: options.Threads = -1,
    directed: options.Directed = False,
    as_json: Json = False,
) -> None:
    """Compare numbers of topics and blocks, plot them, and recommend one of each."""
    from linktopics.evaluation.choosing.choice import choose_numbers
    from linktopics.evaluation.coherence import measure_named

    if output is None:
        check_ours(output := _DEFAULT_PLOT, "choice plot")
    format_of(output)
    check_outputs(source.files, output)
    label = measure_named(coherence).label
    tried = _numbers(topics, "--topics"), _numbers(blocks, "--blocks")
    choice = choose_numbers(
        source.read(output=output),
        topics=tried[0],
        blocks=tried[1],
        model=model,
        directed=directed,
        coherence=coherence,
        n_seeds=seeds,
        n_sweeps=sweeps,
        random_state=seed,
        n_jobs=threads,
    )
    choice.save_plot(output)
    axes = [("topics", choice.n_topics, choice.topics), ("blocks", choice.n_blocks, choice.blocks)]
    axes = [axis for axis in axes if axis[2]]
    if as_json:
        print_json({**asdict(choice), "plot": str(output)})
    else:
        for axis in axes:
            _print(*axis, label)
        say("Likelihood is the held-out gain over one topic or block. A low link rank is good.")
        say("Recommended: " + " ".join(f"--{noun} {n}" for noun, n, _ in axes), bold=True)
    for noun, chosen, records in axes:
        if len(records) > 1 and chosen == records[-1]["number"]:
            note(f"Warning: {chosen} was the most {noun} tried, so more may be better still.")
    note(f"Wrote the plot to {output}.")


def _numbers(text: str | None, option: str) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise LinkTopicsError(
            f'{option} is "{text}". List whole numbers, as in 10,20,40.'
        ) from None


def _print(noun: str, chosen: int | None, records: list[dict[str, Any]], coherence: str) -> None:
    def cells(record: dict[str, Any]) -> list[Any]:
        figures = (
            "{mean:{0}} ± {standard_error:{0}}".format(form, **record[key]) if record[key] else "-"
            for key, form in _FORMATS.items()
        )
        listed = "shortlisted" if record["shortlisted"] else ""
        return [record["number"], *figures, "recommended" if record["number"] == chosen else listed]

    header = [noun, "likelihood", coherence, "link rank", "stability", ""]
    print_table(header, map(cells, records), ">>>>>")
    say()
