"""The public surface explains itself, and no name in the code means two things."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

import linktopics

PACKAGE = Path(linktopics.__file__).parent
MANUAL = "".join(
    page.read_text("utf-8") for page in (Path(__file__).parents[1] / "docs").glob("*.md")
)


def callables(name):
    """A public function; or a public class, and those of its public methods that we wrote."""
    value = getattr(linktopics, name)
    yield name, value
    for member, method in inspect.getmembers(value, inspect.isfunction):
        if not member.startswith("_") and method.__module__.startswith("linktopics"):
            yield f"{name}.{member}", method


def arguments(value):
    if inspect.isclass(value) and issubclass(value, Exception):
        return []
    return [name for name in inspect.signature(value).parameters if name not in ("self", "_")]


@pytest.mark.parametrize("name", linktopics.__all__)
def test_every_public_name_has_an_example_and_documents_its_arguments(name):
    assert ">>>" in inspect.getdoc(getattr(linktopics, name))
    missing = [
        f"{label}({argument})"
        for label, value in callables(name)
        for argument in arguments(value)
        if not re.search(rf"\b{argument}\b", inspect.getdoc(value) or "")
    ]
    assert not missing


@pytest.mark.parametrize("name", linktopics.__all__)
def test_the_manual_names_every_public_name_and_method(name):
    names = [label.rpartition(".")[2] for label, _ in callables(name)]
    assert not [own for own in names if not re.search(rf"`(\w+\.)?{own}[`(]", MANUAL)]


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py"))
    names = Counter(
        node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert not [name for name, count in names.items() if count > 1]
