"""What goes into a report, without a browser."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from linktopics import LinkTopicModel, LinkTopicsError, LPMRFMixture, make_report, read_corpus
from linktopics.output.report import document_data, group_data, html_page, making
from linktopics.output.report.group_data import convergence_data
from linktopics.output.report.html_page import web_address
from tests.planted_links import plant
from tests.small_models import small_model


def data_text(report):
    return re.search('<script id="data" type="application/json">(.*?)</script>', report.html)[1]


def test_the_same_model_gives_the_same_complete_page():
    report = make_report(small_model())
    assert report == make_report(small_model())
    assert report.left_out == ()


def test_documents_are_left_out_until_the_data_fits(monkeypatch):
    most = len(data_text(make_report(small_model()))) // 2
    monkeypatch.setattr(making, "MOST_BYTES", most)
    report = make_report(small_model())
    listed = json.loads(data_text(report))["documents"]["ids"]
    assert len(data_text(report)) <= most
    assert f"lists {len(listed)} of the 120 documents" in report.left_out[0]
    assert {d["id"] for topic in small_model().topics() for d in topic["documents"]} <= set(listed)


def test_links_and_communities_past_their_limits_are_counted(monkeypatch):
    monkeypatch.setattr(document_data, "MOST_LINKS", 300)
    monkeypatch.setattr(group_data, "MOST_COMMUNITIES", 10)
    monkeypatch.setattr(group_data, "MOST_IN_MATRIX", 8)
    report = make_report(small_model("components"))
    data = json.loads(data_text(report))
    n_links = sum(map(len, data["documents"]["links"]))
    assert 150 < n_links <= 300
    assert (len(data["levels"][0]), len(data["matrix"]["omega"])) == (10, 8)
    assert [re.search(r"\d+", note)[0] for note in report.left_out] == [str(n_links), "10", "8"]


def test_prominent_documents_are_the_most_linked_of_each_community_in_proportion():
    labels, degrees = np.array([0, 0, 0, 0, 1, 1]), np.array([7, 9, 6, 8, 1, 2])
    assert set(document_data.by_prominence(labels, degrees)[:3]) == {1, 3, 5}


@pytest.mark.parametrize(
    "url", ["javascript:x", " java\nscript:x", "//host", "file:///a", "http://"]
)
def test_only_a_web_address_is_kept(url):
    assert web_address(url) == ""
    assert web_address(" HTTPS://a.org/b c") == "HTTPS://a.org/b%20c"


@pytest.mark.parametrize(
    ("sweeps", "scale", "verdict"), [(300, 20, "level"), (300, 300, "moving"), (20, 1, "unknown")]
)
def test_a_chain_is_level_once_its_last_quarter_hardly_moves(sweeps, scale, verdict):
    steps = np.arange(0, sweeps + 1, 10)
    trace = np.column_stack([steps, -6 - 2 * np.exp(-steps / scale)])
    assert convergence_data(trace)["verdict"] == verdict


def test_a_negative_number_of_documents_is_refused():
    with pytest.raises(LinkTopicsError, match="suggest_for"):
        make_report(small_model(), suggest_for=-1)


def with_documents(**columns):
    corpus = replace(plant().corpus, **columns)
    return LinkTopicModel(2, n_blocks=2, n_sweeps=1, ranker=False, random_state=0).fit(corpus)


def test_the_writers_home_folder_is_nowhere_in_the_page(monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: Path("/srv/people/ann"))
    html_page._own_home.cache_clear()
    paths = [f"/srv/people/ann/notes/{row}.md" for row in range(120)]
    html = make_report(with_documents(ids=paths, titles=paths, metadata={"path": paths})).html
    html_page._own_home.cache_clear()
    assert "people/ann" not in html and "~/notes/119.md" in html


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("/Users/Ann Lee/Zotero/a.pdf; /home/bo/b.pdf", "~/Zotero/a.pdf; ~/b.pdf"),
        (r"C:\Users\ann\notes", r"~\notes"),
        (r"PDF:C\:\\Users\\ann\\a.pdf:application/pdf", r"PDF:~\\a.pdf:application/pdf"),
        ("file:///mnt/c/Users/ann/a.pdf", "file:~/a.pdf"),
        ("https://example.org/home/ann/a", "https://example.org/home/ann/a"),
        ("projects/home/garden.md", "projects/home/garden.md"),
    ],
)
def test_anybodys_home_folder_is_taken_out_of_metadata(value, shown):
    assert html_page.shown_value(value) == shown


def test_metadata_past_the_limit_is_named_and_costs_no_document(monkeypatch):
    monkeypatch.setattr(document_data, "MOST_CHARACTERS", 5_000)
    metadata = {"remarks": [f"{row:0100}" for row in range(120)], "kind": ["x" * 100] * 120}
    report = make_report(with_documents(metadata=metadata))
    assert report.left_out == ("The report has no room for this metadata: remarks.",)
    assert report.html.count("x" * 100) == 1


def test_a_word_model_of_private_notes_has_a_report_only_on_request(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.md").write_text("bees honey wax hive " * (number + 1))
    (tmp_path / "diary.md").write_text("---\nprivate: true\n---\nbees honey wax hive")
    model = LPMRFMixture(1, random_state=0).fit(read_corpus(tmp_path, include_private=True))
    with pytest.raises(LinkTopicsError, match="fitted on private notes"):
        make_report(model)
    assert "honey" in json.loads(data_text(make_report(model, include_private=True)))["words"]
