import io
import subprocess
import sys
from dataclasses import replace

import pytest

from linktopics.cli.flag_sets import Source
from tests.linked_texts import linked_model, linked_texts
from tests.saved_models import contents
from tests.small_models import AWKWARD_IDS, small_model

TEXT = linked_texts(16, seed=1).texts[10]


@pytest.fixture
def path(tmp_path):
    linked_model(directed=True).save(tmp_path / "model.ltm")
    return tmp_path / "model.ltm"


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ([], {}),
        (["--all", "--scorer", "model"], {"scorer": "model"}),
        (["--id", "doc9", "--id", "doc3"], {"ids": ["doc9", "doc3"]}),
        (["--id", "doc3", "--direction", "in"], {"ids": "doc3", "direction": "in"}),
        (["--text", TEXT, "--link", "doc2"], {"text": TEXT, "links": ["doc2"]}),
    ],
)
def test_json_holds_the_librarys_records(cli, path, flags, arguments):
    printed = cli("suggest", path, "--top", 4, "--json", *flags).json
    records = linked_model(directed=True).suggest(n=4, **arguments)
    assert [tuple(entry.values())[:4] for entry in printed] == records
    assert printed[0]["target_title"] == f"Title {records[0].target[3:]}"


def test_text_shows_the_question_the_titles_and_the_reasons(cli, path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    lines = cli("suggest", path, "--text", "-", "--top", 1).out.splitlines()
    best = linked_model(directed=True).suggest(text=TEXT, n=1)[0]
    assert lines[0] == "(new) should link to:" and lines[1].endswith("doc2  Title 2")
    assert [line.strip() for line in lines[2:]] == best.reasons


def test_new_documents_keep_their_ids_and_their_links_are_not_suggested(cli, path, tmp_path):
    new, links = tmp_path / "new.csv", tmp_path / "links.csv"
    new.write_text(f"id,text\n007,{TEXT}\n008,{TEXT}\n")
    links.write_text("source,target\n007,doc2\n007,008\n")
    printed = cli("suggest", path, "--new", new, "--links", links, "--top", 300, "--json").json
    pairs = {(entry["source"], entry["target"]) for entry in printed}
    assert {("008", "doc2"), ("008", "007")} <= pairs and len(pairs) == 2 * 201 - 2
    assert not {("007", "doc2"), ("007", "008")} & pairs


def test_json_carries_the_metadata_of_fitted_and_new_documents(cli, tmp_path, monkeypatch):
    fitted, years = contents(linked_model()), {"year": list(range(1800, 2000))}
    replace(fitted, documents=replace(fitted.documents, metadata=years)).save(tmp_path / "m.ltm")
    new = replace(linked_texts()[:1], ids=["x"], metadata={"tags": [["draft"]]})
    monkeypatch.setattr(Source, "read", lambda *_, **__: new)
    best = cli("suggest", tmp_path / "m.ltm", "--new", "new.csv", "--json").json[0]
    assert best["source_metadata"] == {"tags": ["draft"]}
    assert best["target_metadata"] == {"year": 1800 + int(best["target"][3:])}


@pytest.mark.parametrize("direction", ["out", "in"])
def test_new_versions_are_offered_what_the_old_ones_are(cli, path, tmp_path, direction):
    corpus, new = linked_texts(), tmp_path / "new.csv"
    new.write_text("id,text\n" + "".join(f"doc{row},{corpus.texts[row]}\n" for row in (2, 10)))

    def pairs(*question):
        outcome = cli("suggest", path, *question, "--direction", direction, "--top", 300, "--json")
        return sorted((entry["source"], entry["target"]) for entry in outcome.json)

    assert pairs("--new", new) == pairs("--id", "doc2", "--id", "doc10")


def test_a_new_version_that_lists_its_links_loses_the_old_ones(cli, path, tmp_path):
    assert linked_texts().links[10, 2]
    (new := tmp_path / "new.csv").write_text(f"id,text,links\ndoc10,{TEXT},doc5\n")
    outcome = cli("suggest", path, "--new", new, "--top", 300, "--json")
    assert {*linked_texts().ids} - {entry["target"] for entry in outcome.json} == {"doc10", "doc5"}
    assert "Took 1 for new versions" in outcome.err


def test_documents_without_ids_are_never_taken_for_fitted_ones(cli, tmp_path):
    fitted, new, model = (tmp_path / name for name in ("docs.csv", "new.csv", "model.ltm"))
    fitted.write_text("title,text\nCats,purr kitten\nBread,flour oven\nBuns,flour sugar\n")
    new.write_text("title,text\nDraft,purr kitten\n")
    assert cli("fit", fitted, "--sweeps", 2, "-o", model).code == 0
    (only,) = cli("suggest", model, "--new", new, "--json").json  # The others share no word.
    assert (only["source_title"], only["target_title"]) == ("Draft", "Cats")


def test_escapes_in_ids_and_titles_stay_text(cli, tmp_path):
    small_model("awkward").save(tmp_path / "model.ltm")
    out = cli("suggest", tmp_path / "model.ltm", "--id", AWKWARD_IDS[1], "--top", 200).out
    assert "\x1b" not in out and "\\x1b[31mred" in out


def test_what_ranks_instead_of_the_ranker_is_said(cli, tmp_path):
    linked_model(ranker=False).save(tmp_path / "model.ltm")
    outcome = cli("suggest", tmp_path / "model.ltm", "--direction", "in", "--json")
    assert len(outcome.json) == 10
    assert "its own score" in outcome.err and "undirected" in outcome.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--id", "DOC7"], 'Close matches: "doc7"'),
        (["--id", "doc7", "--all"], "Give one"),
        (["--id", "doc7", "--link", "doc1"], "--link belongs to --text"),
        (["--new", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_a_bad_question_fails_with_one_message(cli, path, flags, message):
    outcome = cli("suggest", path, *flags)
    assert (outcome.code, outcome.out) == (1, "") and message in outcome.err


def test_suggesting_does_not_import_scikit_learn(path):
    command = [sys.executable, "-X", "importtime", "-m", "linktopics", "suggest", path]
    done = subprocess.run([*command, "--text", TEXT], capture_output=True, text=True, check=True)
    assert "doc2" in done.stdout and "sklearn" not in done.stderr
