"""Which documents are offered: conditions, years, stubs, and other names for a document."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicsError, LinkTopicsWarning, make_report, read_corpus, to_frame
from linktopics.corpus.conditions import matching
from linktopics.corpus.table import DocumentTable
from linktopics.ranking import retrieval
from tests.linked_texts import estimator, linked_texts
from tests.vaults import fitted_vault, write

TABLE = DocumentTable(
    ["a", "b", "c"],
    ["Bees [draft]", "Wax", "Ants"],
    metadata={
        "tags": [["Insects", "café"], ["craft"], None],
        "year": [2019, 2021, None],
        "Date": ["2020-05-17", "2019-01-01", "n/a"],
    },
)


@pytest.mark.parametrize(
    ("conditions", "ids"),
    [
        ("tags=insects", "a"),
        (" TAGS = Cafe ", "a"),
        ("tags=c*", "ab"),
        ("tags!=craft", "ac"),
        ("year>=2020", "b"),
        ("year<=2019.5", "a"),
        ("year=2021.0", "b"),
        ("date>=2020", "a"),
        ("date<=2019-12-31", "b"),
        ("title=bees [draft]", "a"),
        ("title=w?x", "b"),
        (["tags=c*", "year!=2019"], "b"),
        ("tags=__import__('os')", ""),
    ],
)
def test_a_condition_chooses_documents(conditions, ids):
    assert "".join(np.array(TABLE.ids)[matching(TABLE, conditions)]) == ids


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("year~2020", "is not a condition"),
        ("year==2020", "is not a condition"),
        ("year=", "is not a condition"),
        (7, "is not a condition"),
        ("tag=x", "Use one of: id, title, tags, year"),
    ],
)
def test_a_mistaken_condition_is_refused(condition, message):
    with pytest.raises(LinkTopicsError, match=message):
        matching(TABLE, condition)


@cache
def dated(directed=False, **more):
    """Document d is of the year 2000 + d // 20, and cites only earlier ones."""
    corpus = linked_texts()
    metadata = {"year": [2000 + row // 20 for row in range(200)], "shelf": [0, 1, 1] * 66 + [0, 0]}
    metadata |= {name: [value] * 200 for name, value in more.items()}
    links = sparse.tril(corpus.links, format="csr")
    return estimator(directed=directed, n_sweeps=5).fit(
        replace(corpus, links=links, metadata=metadata)
    )


def year(id_):
    return int(id_[3:]) // 20


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("shelf", [0, 1])
def test_where_gives_the_best_of_the_chosen_documents(monkeypatch, staged, shelf):
    model = dated(path="notes")
    chosen = {
        id_ for id_, own in zip(model.ids_, model.metadata_["shelf"], strict=True) if own == shelf
    }
    expected = [s.target for s in model.suggest("doc50", 200) if s.target in chosen][:5]
    for name in ("EXHAUSTIVE", "CANDIDATES") * staged:
        monkeypatch.setattr(retrieval, name, 40)
    assert [s.target for s in model.suggest("doc50", 5, where=f"shelf={shelf}")] == expected
    pairs = model.suggest(n=30, where=f"shelf={shelf}")
    assert len(pairs) == 30 and {end for pair in pairs for end in pair[:2]} <= chosen
    assert {s.target for s in model.suggest(text="aaword", where=f"shelf={shelf}")} <= chosen


def test_conditions_that_nothing_meets_are_announced(cli, tmp_path):
    with pytest.warns(LinkTopicsWarning, match="No document meets"):
        assert dated().suggest("doc1", where="shelf=7") == dated().suggest(where="shelf=7") == []
    dated().save(path := tmp_path / "m.ltm")
    found = cli("suggest", path, "--where", "shelf=0", "--where", "year>=2005", "--json").json
    assert {(s["target_metadata"]["shelf"], year(s["target"]) >= 5) for s in found} == {(0, True)}


@pytest.mark.parametrize("direction", ["out", "in"])
def test_no_paper_is_told_to_cite_a_later_one(direction):
    model = dated(directed=True)
    found = model.suggest(model.ids_, 3, direction=direction) + model.suggest(
        n=99, direction=direction
    )
    assert len(found) > 600 and all(year(s.source) >= year(s.target) for s in found)


def test_without_directions_a_later_paper_is_marked_and_pairs_read_backwards():
    found = dated().suggest("doc100", 50)
    marked = ["could cite this one" in " ".join(s.reasons) for s in found]
    assert marked == [year(s.target) > 5 for s in found] and 0 < sum(marked) < 50
    assert all(year(s.source) >= year(s.target) for s in dated().suggest(n=200))


def test_an_old_note_may_link_to_a_new_one():
    assert any(year(s.source) < year(s.target) for s in dated(path="notes").suggest(n=200))


@pytest.fixture
def notes(tmp_path):
    text = "Bees gather nectar from clover and carry it home, where workers turn it into honey. "
    files = {
        "insects/Bees.md": f"---\ntitle: Honey bees\naliases: [Apis]\n---\n{text}",
        "insects/Plan.md": f"{text} Plan winter feed.",
        "garden/Plan.md": f"{text} Plan beds.",
        "Nectar.md": "",
        "garden/Nectar clover.md": "",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    return estimator(n_sweeps=2, ranker=False).fit(read_corpus(tmp_path))


def test_empty_notes_stay_out_of_the_best_pairs(notes):
    assert not any("Nectar" in s.source + s.target for s in notes.suggest(scorer="text"))
    assert notes.suggest("Nectar", 1, scorer="text")[0].target == "garden/Nectar clover"


def test_a_document_is_found_by_any_name_that_is_its_alone(notes):
    names = ["honey BEES", "Bees", "Apis", "insects/Bees.md", "./vault/insects/Bees.md", "Bees.md"]
    assert {s.source for s in notes.suggest(names, 1, scorer="text")} == {"insects/Bees"}
    with pytest.raises(LinkTopicsError, match='2 documents are called "Plan"'):
        notes.suggest("Plan", scorer="text")


def best_pairs(folder, more, n):
    """Among twelve notes with a little in common, of which the first two have more."""
    notes = {
        f"n{k}": f"own{k} own{k} ring{k} ring{(k + 1) % 12} " + "twin " * (k < 2) for k in range(12)
    }
    return [s[:2] for s in fitted_vault(write(folder, notes | more)).suggest(n=n, scorer="text")]


@pytest.mark.parametrize(
    ("name", "is_left_out"),
    [("CHANGELOG", True), ("Release notes/1.2", True), ("Version history", False)],
)
def test_changelogs_stay_out_of_the_best_pairs(tmp_path, name, is_left_out):
    pairs = best_pairs(tmp_path, {name: "own5 ring9 ring2"}, 20)
    assert any(name in pair for pair in pairs) != is_left_out


def test_a_list_of_links_is_not_asked_for_more(tmp_path):
    index = " ".join(f"[[n{k}]]" for k in range(11)) + " own11 ring11"
    pairs = best_pairs(tmp_path, {"a list": index}, 20)
    assert ("n11", "a list") in pairs and all(source != "a list" for source, _ in pairs)


@pytest.mark.filterwarnings("ignore:the collection has too few links")
def test_a_list_of_links_is_offered_the_page_that_it_names(tmp_path):
    notes = {f"note {name}": f"own{name}" for name in "abcdefghijkl"}
    index = " ".join(f"[[{name}]]" for name in list(notes)[:11]) + " and note l"
    found = fitted_vault(write(tmp_path, notes | {"Contents": index})).suggest(n=1)
    assert found[0][:2] == ("Contents", "note l")


@pytest.mark.filterwarnings("ignore:the collection has too few links")
def test_an_empty_note_with_backlinks_is_offered_where_it_is_mentioned(tmp_path):
    text = "Bees gather nectar and carry it home, where workers turn it into honey. "
    notes = {"a": f"{text} [[Clover]]", "b": f"{text} Clover, thyme.", "Clover": "", "Thyme": ""}
    found = fitted_vault(write(tmp_path, notes)).suggest()
    assert [s[:2] for s in found if {*s[:2]} - {"a", "b"}] == [("b", "Clover")]


def test_copies_are_not_suggested_to_each_other(tmp_path):
    pairs = best_pairs(tmp_path, {"a": "own3 pears plums", "b": "own3 pears plums"}, 20)
    assert ("a", "n3") in pairs and ("a", "b") not in pairs


def test_one_page_takes_more_than_its_share_only_to_fill_the_list(tmp_path):
    everything = {"all": " ".join(f"own{k}" for k in range(12))}
    assert sum("all" in pair for pair in best_pairs(tmp_path, everything, 6)) == 2
    assert len(best_pairs(tmp_path, everything, 100)) == 24


@pytest.fixture
def with_a_changelog_and_a_list(tmp_path):
    notes = {f"n{k}": f"own{k} own{k} ring{k} ring{(k + 1) % 12}" for k in range(12)}
    index = " ".join(f"[[n{k}]]" for k in range(11)) + " own11 ring11"
    more = {"CHANGELOG": "own5 own5 ring5", "a list": index}
    return fitted_vault(write(tmp_path, notes | more))


@pytest.mark.filterwarnings("ignore:the collection has too few links")
def test_an_export_and_a_report_keep_to_the_rules_of_the_best_pairs(with_a_changelog_and_a_list):
    model = with_a_changelog_and_a_list
    asked = {s[:2] for s in model.suggest(model.ids_, 5)}
    assert {("n5", "CHANGELOG"), ("CHANGELOG", "n5"), ("a list", "n11")} <= asked
    table = to_frame(model, "suggestions")
    exported = set(zip(table.source, table.target, strict=True))
    assert exported == {p for p in asked if "CHANGELOG" not in p and p[0] != "a list"}
    data = json.loads(re.search('id="data"[^>]*>(.*?)</script>', make_report(model).html)[1])
    missing = [(model.ids_[source], model.ids_[target]) for source, target in data["missing"]]
    assert missing[0] == model.suggest()[0][:2]
    assert sorted(missing) == sorted(s[:2] for s in model.suggest(n=100))
