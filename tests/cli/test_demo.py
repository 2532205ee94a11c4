from pathlib import Path

import pytest

from linktopics import load
from linktopics.cli import demo
from tests.planted_links import plant

pytestmark = pytest.mark.usefixtures("few_starts")


@pytest.fixture(autouse=True)
def small_library(monkeypatch, tmp_path):
    monkeypatch.setattr(demo, "standard_library_corpus", lambda: plant().corpus)
    monkeypatch.chdir(tmp_path)


def test_the_demo_prints_results_and_says_where_its_files_are(cli):
    printed = cli("demo").out
    assert all(part in printed for part in ("topics", "communities", "↔"))
    assert Path("linktopics-demo/report.html").resolve().as_uri() in printed
    assert Path("linktopics-demo/report.html").read_text("utf-8").startswith("<!doctype html>")
    assert len(load("linktopics-demo/stdlib.ltm").ids_) == 120


def test_the_demo_never_replaces_a_file(cli, monkeypatch):
    monkeypatch.setattr(demo, "standard_library_corpus", lambda: plant(16).corpus)
    Path("linktopics-demo").mkdir()
    for own in (taken := [Path("linktopics-demo/report.html"), Path("linktopics-demo-2")]):
        own.write_text("mine")
    assert Path(cli("demo", "--json").json["report"]) == Path("linktopics-demo-3/report.html")
    assert [own.read_text() for own in taken] == ["mine", "mine"]
