"""The examples in the source's docstrings run as they are written."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import linktopics

ROOT = Path(linktopics.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Some write files.
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(import_module(name), verbose=False, optionflags=flags)
    assert result.attempted and not result.failed
