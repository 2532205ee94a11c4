"""`demo`: a fit, a report and some suggestions, on a collection that every user has.

That is the standard library, with docstrings as text and imports as links.
"""

import ast
import itertools
import os
import shlex
import sysconfig
import tempfile
import warnings
from collections.abc import Container, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base import progress
from linktopics.base.errors import file_error
from linktopics.cli.describe_commands import word_list
from linktopics.cli.terminal import Json, counted, note, print_json, print_table, say
from linktopics.cli.warming import compiling_ahead

if TYPE_CHECKING:
    from linktopics.corpus.corpus import Corpus
    from linktopics.suggestions.suggestion import Suggestion

_TOPICS, _BLOCKS = 20, 12  # Few enough to take in at a glance.
_LISTED, _SUGGESTED = 8, 4  # What fits on one screen.
_POOL = 500  # Enough suggestions to span several packages.

# Tests and other people's packages, and the tables of codecs and help that repeat one docstring.
_SKIPPED = frozenset(
    {"test", "tests", "idle_test", "site-packages", "dist-packages", "encodings", "pydoc_data"}
)
_FEWEST_WORDS = 20
_DEFINITIONS = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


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


def standard_library_corpus(*, root: Path | None = None) -> "Corpus":
    """A document for each module that has a few sentences of docstrings. Nothing is imported."""
    from linktopics.files.context import Context, Documents
    from linktopics.reading.assembly import assemble

    root = root or Path(sysconfig.get_path("stdlib"))
    paths = dict(_modules(root))
    texts, titles, imports = {}, [], {}
    with progress.task("Reading the standard library", len(paths)) as advance:
        for name, path in paths.items():
            advance(1)
            nodes = list(_statements(path))
            docstrings = (ast.get_docstring(n) for n in nodes if isinstance(n, _DEFINITIONS))
            text = "\n\n".join(filter(None, docstrings))
            if len(text.split()) >= _FEWEST_WORDS:
                package = name if path.stem == "__init__" else name.rpartition(".")[0]
                texts[name], imports[name] = text, list(_imported(nodes, package))
                titles.append(_title(name, nodes[0]))
    if not texts:
        raise file_error(root, "this Python has no source files. Run `linktopics fit` on your own.")
    links = [
        (name, target, None)
        for name in texts
        for imported in imports[name]
        if (target := _module_of(imported, paths)) in texts
    ]
    return assemble(
        str(root), Documents(list(texts), titles, list(texts.values()), links=links), Context()
    )


def _modules(root: Path) -> Iterator[tuple[str, Path]]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = sorted(s for s in subfolders if s.isidentifier() and s not in _SKIPPED)
        for path in (Path(folder, file) for file in sorted(files) if file.endswith(".py")):
            parts = path.relative_to(root).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__"), path


def _statements(path: Path) -> Iterator[ast.AST]:
    """The module, then every statement in it. Skipping expressions saves most of the walk."""
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting: list[ast.AST] = [ast.parse(path.read_bytes())]
    except (SyntaxError, ValueError, OSError):
        return
    while waiting:
        yield (node := waiting.pop())
        for part in ("finalbody", "orelse", "handlers", "cases", "body"):
            waiting.extend(reversed(getattr(node, part, ())))


def _imported(nodes: list[ast.AST], package: str) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            yield from (".".join(filter(None, (base, node.module, a.name))) for a in node.names)


def _module_of(name: str, modules: Container[str]) -> str:
    """`from a import b` names the module a.b if there is one, and else a."""
    while name and name not in modules:
        name = name.rpartition(".")[0]
    return name


def _title(name: str, module: ast.AST) -> str:
    from linktopics.files.findings import shorten

    assert isinstance(module, ast.Module)
    summary = " ".join((ast.get_docstring(module) or "").split("\n\n")[0].split())
    return shorten(summary.split(". ")[0].rstrip("."), 80) or name
