"""What programs written against release 0.1.0 rely on is still there."""

import json

import pytest

from linktopics import read_corpus
from linktopics.cli.fitting import demo_corpus
from tests.release import surface
from tests.release.answers import FILES

pytestmark = pytest.mark.usefixtures("few_chains", "few_starts")
RELEASED = json.loads((FILES / "surface.json").read_text())


def test_every_released_function_argument_and_attribute_is_there():
    assert surface.broken(RELEASED["library"], surface.library()) == []


def test_every_released_command_and_flag_is_there():
    assert surface.broken(RELEASED["flags"], surface.flags()) == []


def test_every_released_json_key_and_column_is_there(tmp_path):
    assert surface.broken(RELEASED["outputs"], surface.outputs(tmp_path)) == []


def test_the_demos_json_keys_are_there(tmp_path, monkeypatch):
    small = read_corpus(FILES / "notes.csv", links=FILES / "links.csv")
    monkeypatch.setattr(demo_corpus, "standard_library_corpus", lambda: small)
    found = {"demo": surface.keys(surface.run("demo", "-o", tmp_path))}
    assert surface.broken(RELEASED["demo"], found) == []


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda a, b=2, d=0, *, c=1, e=0: None, False),
        (lambda a=0, b=1, c=1: None, False),
        (lambda a, d=0, b=1, *, c=1: None, True),
        (lambda a, *, b=1, c=1: None, True),
        (lambda a, /, b=1, *, c=1: None, True),
        (lambda a, b, *, c=1: None, True),
        (lambda a, b=1, *, c=1, d: None, True),
        (lambda a, b=1: None, True),
    ],
)
def test_a_signature_breaks_only_when_a_released_call_would(later, breaks):
    promised = {"f": surface.ways_to_call(lambda a, b=1, *, c=1: None)}
    assert bool(surface.broken(promised, {"f": surface.ways_to_call(later)})) == breaks
