"""Formats 2 and 3 open whole, give up their secrets when saved, and lose no link in a sync.

Those of format 2 were fitted on the inputs of format 3.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from linktopics import LinkTopicModel, load, read_corpus
from tests.stored_collections import collection_in, collection_of, links_in, put, readable_in

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

FILES = Path(__file__).parent / "format-3"
COLUMNS = {"text_column": "body", "links_column": "cites"}
RARE = ["zq7key", "zq7target"]


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "format-3"))


@pytest.fixture(params=[2, 3])
def version(request, tmp_path, monkeypatch):
    """Work in a copy of each format's files."""
    name = f"format-{request.param}"
    monkeypatch.chdir(shutil.copytree(FILES.with_name(name), tmp_path / name, dirs_exist_ok=True))
    return request.param


def answers():
    return json.loads(Path("answers.json").read_text())


def test_the_files_are_of_their_format(version):
    for file in (*(f"{name}.ltm" for name in answers()), *Path().glob("*.checkpoint")):
        with zipfile.ZipFile(file) as archive:
            assert json.loads(archive.read("contents.json"))["version"] == version


@pytest.mark.parametrize("name", ["notes", "table", "export"])
def test_a_link_model_opens_whole_and_again_once_saved(version, name):
    for _ in range(2):
        model = load(f"{name}.ltm")
        assert answers()[name] == {
            "ids": model.ids_,
            "vocabulary": model.vocabulary_,
            "topics": [topic["name"] for topic in model.topics()],
            "communities": model.block_model_.labels_.tolist(),
        }
        model.save(f"{name}.ltm")


def test_a_word_model_scores_as_it_did(version):
    model, texts = load("words.ltm"), read_corpus(FILES / "table.csv", **COLUMNS).texts[:2]
    assert model.vocabulary_ == answers()["words"]["vocabulary"]
    assert model.score_samples(texts) == pytest.approx(answers()["words"]["scores"], abs=1e-3)


@pytest.mark.parametrize("version", [2], indirect=True)
def test_a_sync_finds_the_notes_and_gives_a_fresh_reading_of_them(version, cli):
    put(Path("../format-3"), "notes/n0.md", "The hive has a queen. [[n7]]")
    assert cli("update", "notes.ltm", "--sync").code == 0
    assert collection_in("notes.ltm") == collection_of(read_corpus("../format-3/notes"))


def test_a_checkpoint_is_resumed():
    corpus = read_corpus("table.csv", links="table-links.csv", **COLUMNS)
    model = LinkTopicModel(2, n_blocks=2, n_sweeps=10, ranker=False, random_state=0)
    model.fit(corpus, checkpoint="table.checkpoint", resume=True)
    assert model.block_model_.labels_.tolist() == answers()["table"]["communities"]


def test_rare_words_become_digests_that_still_count():
    assert readable_in("notes.ltm", RARE) == set(RARE)
    load("notes.ltm").save("notes.ltm")
    assert not readable_in("notes.ltm", RARE)
    load("notes.ltm").update(read_corpus({"second": "zq7key"})).save("notes.ltm")
    assert collection_in("notes.ltm")["words"]["keys"]["zq7key"] == 3


def test_the_copy_that_a_drastic_sync_keeps_holds_no_rare_word(cli):
    assert cli("update", "notes.ltm", "notes/n0.md", "notes/n2.md", "--sync").code == 0
    assert load("notes.ltm.previous").ids_ == answers()["notes"]["ids"]
    assert not readable_in("notes.ltm.previous", RARE)


@pytest.mark.parametrize("first", [[], ["notes/n0.md"], ["notes"]])
def test_a_sync_keeps_the_links_of_a_forgotten_edge_list_and_follows_the_notes(cli, first):
    put(Path(), "notes/n0.md", "The hive has a queen. [[n7]]")
    assert not first or cli("update", "notes.ltm", *first).code == 0
    assert "links that the files do not give: 2" in cli("update", "notes.ltm", "--sync").err
    options = {"exclude": "drafts/", "stop_words": "stops.txt", "min_documents": 2}
    fresh = collection_of(read_corpus("notes", links="extra.csv", **options))
    assert collection_in("notes.ltm") == fresh and "diary" not in fresh["words"]
    synced = Path("notes.ltm").read_bytes()
    assert "Warning: Kept" not in cli("update", "notes.ltm", "--sync").err
    assert Path("notes.ltm").read_bytes() == synced


def test_an_edge_list_given_to_the_sync_replaces_the_forgotten_one(cli):
    put(Path(), "extra.csv", "source,target\nn0,n5")
    assert cli("update", "notes.ltm", "notes", "--links", "extra.csv", "--sync").code == 0
    assert {("n0", "n5"), ("n3", "n8")} & links_in("notes.ltm").keys() == {("n0", "n5")}


def test_a_table_is_remembered_from_the_first_sync_that_names_it(cli):
    before, columns = (
        collection_in("table.ltm"),
        ["--text-column", "body", "--links-column", "cites"],
    )
    assert "Give its documents" in cli("update", "table.ltm", "--sync").err
    assert cli("update", "table.ltm", "table.csv", *columns, "--sync").code == 0
    assert cli("update", "table.ltm", "--sync").code == 0
    assert collection_in("table.ltm") == before and ("0", "5") in before["links"]


def test_an_export_syncs_to_its_own_citations(cli):
    text = (
        Path("export.txt").read_text().replace("Smith A, 2003, NATURE, V3", "Jones B, 1960, X, V3")
    )
    put(Path(), "export.txt", text)
    assert cli("update", "export.ltm", "export.txt", "--sync", "--json").json["links_removed"] == 1
    assert collection_in("export.ltm") == collection_of(read_corpus("export.txt"))
