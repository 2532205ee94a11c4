"""`report` and `export`."""

from pathlib import Path

import pytest

from linktopics import BlockModel
from tests.planted_links import plant
from tests.small_models import small_model


@pytest.fixture(autouse=True)
def model_file(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    small_model().save("notes.ltm")


def test_the_report_is_named_after_the_model_and_can_be_written_again(cli):
    assert "Wrote notes.html" in cli("report", "notes.ltm").out
    result = cli("report", "notes.ltm", "--title", "A & B", "--suggest-for", 7, "--json").json
    assert result["bytes"] == Path("notes.html").stat().st_size
    assert "for 7 of the 120 documents" in result["left_out"][0]
    assert "<title>A &amp; B</title>" in Path("notes.html").read_text("utf-8")


@pytest.mark.parametrize(
    "options", [[], ["-o", "notes.ltm"], ["-o", "docs.csv"], ["-o", "."], ["-o", "no/page.html"]]
)
def test_the_report_replaces_neither_the_model_nor_a_page_of_the_user_s(cli, options):
    Path("notes.html").write_text("mine")
    Path("docs.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli("report", "notes.ltm", *options)
    assert (outcome.code, outcome.err[:6]) == (1, "Error:")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_block_model_has_no_report(cli):
    BlockModel(2, n_sweeps=1).fit(plant().corpus).save("blocks.ltm")
    assert "no report of a BlockModel" in cli("report", "blocks.ltm").err


def test_export_writes_the_chosen_files_once(cli):
    arguments = ("export", "notes.ltm", "--only", "topics,graphml")
    written = cli(*arguments, "--json").json["files"]
    assert list(map(Path, written)) == [
        Path("notes-export", n) for n in ("topics.csv", "graph.graphml")
    ]
    assert "--overwrite" in cli(*arguments).err
    assert cli(*arguments, "--overwrite").code == 0


@pytest.mark.parametrize("options", [["--only", "pdf"], ["-o", "topics.csv"], ["-o", "notes.ltm"]])
def test_a_mistaken_export_writes_nothing(cli, options):
    outcome = cli("export", "notes.ltm", *options)
    assert (outcome.code, list(Path().iterdir())) == (1, [Path("notes.ltm")])
