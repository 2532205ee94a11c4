"""The demo's corpus: the standard library, with docstrings as text and imports as links."""

import ast
import os
import sysconfig
import warnings
from collections.abc import Container, Iterator
from pathlib import Path

from linktopics.base import progress
from linktopics.base.errors import file_error
from linktopics.corpus.corpus import Corpus
from linktopics.files.context import Context, Documents
from linktopics.files.findings import shorten
from linktopics.reading.assembly import assemble

# Tests and other people's packages, and the tables of codecs and help that repeat one docstring.
_SKIPPED = frozenset(
    {"test", "tests", "idle_test", "site-packages", "dist-packages", "encodings", "pydoc_data"}
)
_FEWEST_WORDS = 20
_DEFINITIONS = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def standard_library_corpus(*, root: Path | None = None) -> Corpus:
    """A document for each module that has a few sentences of docstrings. Nothing is imported."""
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
    assert isinstance(module, ast.Module)
    summary = " ".join((ast.get_docstring(module) or "").split("\n\n")[0].split())
    return shorten(summary.split(". ")[0].rstrip("."), 80) or name
