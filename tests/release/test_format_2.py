"""Files of format 2 open whole and can be updated. They were fitted on the inputs of format 3."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from linktopics import load, read_corpus
from tests.stored_collections import collection_in, collection_of, put

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

FILES = Path(__file__).parent / "format-2"
ANSWERS = json.loads((FILES / "answers.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(FILES.with_name("format-3"), tmp_path / "format-3")
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "format-2"))


def test_the_files_are_of_format_2():
    for name in ANSWERS:
        with zipfile.ZipFile(f"{name}.ltm") as archive:
            assert json.loads(archive.read("contents.json"))["version"] == 2


@pytest.mark.parametrize("name", ["notes", "table", "export"])
def test_a_link_model_opens_whole_and_again_once_saved(name):
    for _ in range(2):
        model = load(f"{name}.ltm")
        assert ANSWERS[name] == {
            "ids": model.ids_,
            "vocabulary": model.vocabulary_,
            "topics": [topic["name"] for topic in model.topics()],
            "communities": model.block_model_.labels_.tolist(),
        }
        model.save(f"{name}.ltm")


def test_a_word_model_scores_as_it_did():
    texts = read_corpus("../format-3/table.csv", text_column="body").texts[:2]
    scores = load("words.ltm").score_samples(texts)
    assert scores == pytest.approx(ANSWERS["words"]["scores"], abs=1e-3)


def test_a_sync_finds_the_notes_and_gives_a_fresh_reading_of_them(cli):
    put(Path("../format-3"), "notes/n0.md", "The hive has a queen. [[n7]]")
    assert cli("update", "notes.ltm", "--sync").code == 0
    assert collection_in("notes.ltm") == collection_of(read_corpus("../format-3/notes"))
