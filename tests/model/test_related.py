import numpy as np
import pytest

from linktopics.ranking import retrieval
from tests.linked_texts import GROUPS, linked_model
from tests.saved_models import contents
from tests.vaults import fitted_vault, write

NOTES = {
    "insects/Bees": "Nectar, pollen and honey. [[Hive]]",
    "insects/Wasps": "They steal honey and nectar.",
    "Hive": "A cedar box with frames.",
    "Shed": "Holds the mower.",
    "Honey": "",
}


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_the_score_is_the_mean_of_three_cosines():
    index = contents(linked_model()).index
    words, links = index.words.toarray(), index.links.both.toarray()
    degrees = links.sum(axis=1)
    around = words + links @ words / degrees.clip(1)[:, None]
    circle = (links + np.eye(200)) / np.sqrt(1 + degrees)
    expected = np.mean([unit(rows) @ unit(rows).T for rows in (words, around, circle)], axis=0)
    np.fill_diagonal(expected, 0)
    found = linked_model().related("doc9", n=30)
    rows = [int(one.target[3:]) for one in found]
    assert rows == np.argsort(-expected[9])[:30].tolist()
    np.testing.assert_allclose([one.score for one in found], expected[9, rows], 1e-4)
    assert [one.linked for one in found] == (links[9, rows] > 0).tolist() and links[9, rows].any()


def test_a_hub_that_nearly_all_link_to_is_seldom_the_nearest():
    nearest = [int(one.target[3:]) for one in linked_model().related(n=1)]
    assert len(nearest) == 200 and np.mean(np.less(nearest, GROUPS)) < 0.3


def test_linked_documents_are_left_out_before_the_list_is_cut():
    unlinked = [one for one in linked_model().related("doc9", n=30) if not one.linked]
    assert linked_model().related("doc9", n=5, linked=False) == unlinked[:5]
    assert linked_model().related("doc9", n=5) != unlinked[:5]


def test_candidates_hold_the_linked_documents_too(monkeypatch):
    expected = [one[:2] for one in linked_model().related(n=3)]
    monkeypatch.setattr(retrieval, "EXHAUSTIVE", 100)
    monkeypatch.setattr(retrieval, "CANDIDATES", 40)
    assert [one[:2] for one in linked_model().related(n=3)] == expected


@pytest.fixture
def path(tmp_path):
    fitted_vault(write(tmp_path / "notes", NOTES), ranker=False).save(tmp_path / "notes.ltm")
    return str(tmp_path / "notes.ltm")


def test_the_json_has_every_page_and_leads_to_no_empty_or_unrelated_one(path, cli):
    lists = cli("related", path, "--all", "--json").json
    assert lists.keys() == NOTES.keys() and lists["Shed"] == []
    found = [(one["path"], one["linked"]) for one in lists["insects/Bees"]]
    assert found == [("Hive.md", True), ("insects/Wasps.md", False)]


def test_the_terminal_marks_links_and_takes_conditions(path, cli):
    printed = cli("related", path, "--id", "Bees", "--where", "folder!=insects").out
    assert "Hive  (linked)" in printed and "Wasps" not in printed
