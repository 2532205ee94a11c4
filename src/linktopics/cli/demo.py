"""`demo`: a fit, a report and some suggestions, on a collection that every user has."""

import itertools
import shlex
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.cli.describe_commands import word_list
from linktopics.cli.terminal import Json, counted, note, print_json, print_table, say
from linktopics.cli.warming import compiling_ahead

if TYPE_CHECKING:
    from linktopics.suggestions.suggestion import Suggestion

_TOPICS, _BLOCKS = 20, 12  # Few enough to take in at a glance.
_LISTED, _SUGGESTED = 8, 4  # What fits on one screen.
_POOL = 500  # Enough suggestions to span several packages.


def demo(
    context: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Make the demo's folder in here."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Try it on Python's standard library: modules are documents, and imports are links."""
    context.with_resource(compiling_ahead(-1))
    from linktopics.cli.demo_corpus import standard_library_corpus
    from linktopics.corpus.training_data import training_corpus
    from linktopics.describing.summaries import community_records, topic_records
    from linktopics.model.fitting import fit_model
    from linktopics.output.report.making import report_of
    from linktopics.suggestions.recommender import Recommender
    from linktopics.topics.parameters import Parameters

    corpus = standard_library_corpus()
    note(
        f"Read {counted(len(corpus), 'module')} of the standard library, with "
        f"{counted(corpus.links.nnz, 'import')} between them. A first run also compiles."
    )
    parameters = Parameters(n_topics=_TOPICS, n_blocks=_BLOCKS, random_state=0, n_jobs=-1)
    model = fit_model(*training_corpus(corpus), parameters.as_dict())
    page = report_of(model, "Python's standard library", None, None, None, -1)
    folder = _new_folder(output or Path())
    model.save(folder / "stdlib.ltm")
    page.save(folder / "report.html")
    best = Recommender(model, n_jobs=-1).best_of_all(_POOL, each=2)
    results = {
        "model": str(folder / "stdlib.ltm"),
        "report": str(folder / "report.html"),
        "topics": topic_records(model, 10, 3, 1.0),
        "communities": community_records(model, 10, 3, 3),
        "suggestions": [one._asdict() for one in _varied(best)],
    }
    if as_json:
        print_json(results)
    else:
        _print(results)


def _varied(suggestions: "list[Suggestion]") -> "list[Suggestion]":
    """The best of each of a few packages. One package of look-alikes would fill the list."""
    by_package: dict[str, Suggestion] = {}
    for suggestion in suggestions:
        by_package.setdefault(suggestion.source.partition(".")[0], suggestion)
    return [*by_package.values()][:_SUGGESTED]


def _new_folder(parent: Path) -> Path:
    """A folder that did not exist, so that nothing of the user's is replaced."""
    for number in itertools.count(1):
        folder = parent.expanduser() / f"linktopics-demo{f'-{number}' if number > 1 else ''}"
        try:
            folder.mkdir(parents=True)
        except OSError:
            if folder.exists() or folder.is_symlink():
                continue
            note(f"Warning: {parent} cannot be written to, so the files go to a temporary folder.")
            return Path(tempfile.mkdtemp(prefix="linktopics-demo-"))
        break
    return folder


def _print(results: dict[str, Any]) -> None:
    topics, communities = results["topics"], results["communities"]
    say(f"The largest of {counted(len(topics), 'topic')}", bold=True)
    print_table(
        ["topic", "share", "words"],
        ([one["topic"], f"{one['share']:.0%}", word_list(one)] for one in topics[:_LISTED]),
        ">>",
    )
    say()
    say(f"The largest of {len(communities)} communities", bold=True)
    print_table(
        ["community", "modules", "name", "central modules"],
        (
            [
                one["community"],
                one["size"],
                one["name"],
                " ".join(d["id"] for d in one["documents"]),
            ]
            for one in communities[:_LISTED]
        ),
        ">>",
    )
    say()
    say("Imports that the model expected, and did not find", bold=True)
    for one in results["suggestions"]:
        say(f"  {one['source']} ↔ {one['target']}")
        for reason in one["reasons"][:2]:
            say(f"      {reason}")
    say()
    say(f"Wrote the model to {results['model']}, and the report to {results['report']}.")
    say(f"Open it in a browser: {Path(results['report']).resolve().as_uri()}", bold=True)
    note(f"Next: linktopics suggest {shlex.quote(results['model'])} --id json")
