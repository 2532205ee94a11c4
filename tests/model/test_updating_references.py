"""The cited works follow a model through its file and its updates."""

from dataclasses import replace

import numpy as np
import pytest

from linktopics import LinkTopicModel, LinkTopicsWarning, load, read_corpus
from linktopics.base.fields import from_tree, to_tree
from linktopics.corpus.references import CitedWork, References
from tests.saved_models import contents

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

WEB_OF_SCIENCE = """FN X
VR 1.0
PT J
AU Alpha, A
TI Wax comb in wild hives
CR Late Z, 2003, J BEE RES, V3, P30
   Classic C, 1950, NATURE, V1, P5
SO JOURNAL OF BEE RESEARCH
PY 2004
VL 4
BP 40
UT WOS:1
ER
PT J
AU Beta, B
TI Queens in wild hives
CR Alpha A, 2004, J BEE RES, V4, P40
   Lonely L, 1960, SCIENCE, V2, P6
PY 2005
UT WOS:2
ER
"""
VAGUE = "CR Vague V, 2001\n   Alpha"
SCOPUS = """Authors,Title,Year,Source title,Volume,Page start,References,EID
Late Z.,Winter in wild hives,2003,Journal of Bee Research,3,30,,2-s2.0-3
New N.,Wax in winter,2020,Apidologie,9,90,"Alpha A., Wax comb in wild hives, (2004); \
Classic C., The dance of the bees, Nature, 1, pp. 5-9, (1950)",2-s2.0-4
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "first.txt").write_text(WEB_OF_SCIENCE)
    (tmp_path / "later.csv").write_text(SCOPUS)
    corpus = read_corpus(tmp_path / "first.txt")
    fitted = LinkTopicModel(2, n_blocks=1, n_sweeps=2, directed=True, ranker=False, random_state=0)
    fitted.fit(corpus).save(tmp_path / "model.ltm")
    return load(tmp_path / "model.ltm")


def links(model):
    ids, entries = model.ids_, contents(model).fit.links.tocoo()
    assert (entries.data == 1).all()
    return {(ids[row], ids[column]) for row, column in zip(entries.row, entries.col, strict=True)}


def outside(model):
    references = contents(model).references
    works = zip(references.works, references.cited_by, references.documents, strict=True)
    return {work: count for work, count, row in works if row < 0}


def test_a_later_export_cites_and_is_cited_by_the_stored_records(model, tmp_path):
    model.update(read_corpus(tmp_path / "later.csv"), n_sweeps=1)
    assert links(model) == {("WOS:2", "WOS:1"), ("WOS:1", "2-s2.0-3"), ("2-s2.0-4", "WOS:1")}
    assert outside(model) == {
        CitedWork((), "Classic, C", 1950, "The dance of the bees", "Nature", "1", "5"): 2,
        CitedWork((), "Lonely, L", 1960, "", "SCIENCE", "2", "6"): 1,
    }


def test_the_same_export_again_changes_nothing(model, tmp_path):
    before = outside(model), links(model)
    model.update(read_corpus(tmp_path / "first.txt"), n_sweeps=1)
    assert (outside(model), links(model)) == before
    assert sorted(contents(model).references.documents) == [-1, -1, -1, 0, 1]


def test_a_vague_reference_is_kept_once_however_often_its_record_comes(model, tmp_path):
    (again := tmp_path / "again.txt").write_text(WEB_OF_SCIENCE.replace("CR Alpha", VAGUE))
    for _ in range(2):
        references = contents(model.update(read_corpus(again), n_sweeps=1)).references
        assert references.cites.sum(axis=1).tolist() == [2, 3]


def test_a_removed_link_does_not_come_back_with_other_records(model, tmp_path):
    model.update(remove_links=[("WOS:2", "WOS:1")], n_sweeps=1)
    model.update(read_corpus(tmp_path / "later.csv"), n_sweeps=1)
    assert links(model) == {("WOS:1", "2-s2.0-3"), ("2-s2.0-4", "WOS:1")}


def test_a_removed_document_becomes_an_outside_work_and_its_references_go(model):
    model.update(remove=["WOS:1"], n_sweeps=1)
    assert {work.author for work in outside(model)} == {"Alpha, A", "Lonely, L"}


def test_a_corpus_cut_by_hand_leaves_its_references_behind(model, tmp_path):
    corpus = read_corpus(tmp_path / "later.csv")
    with pytest.warns(LinkTopicsWarning, match="Left out the references"):
        model.update(replace(corpus[[0]], references=corpus.references), n_sweeps=1)
    assert links(model) == {("WOS:2", "WOS:1")}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("documents", lambda rows: rows + 2),
        ("documents", lambda rows: rows[1:]),
        ("works", lambda text: text[:-1]),
        ("works", lambda text: np.where(text == ord("\t"), ord(" "), text).astype(np.uint8)),
        ("cites", lambda cites: cites[:, 1:]),
        ("cites", lambda cites: cites * 2),
    ],
)
def test_stored_references_that_do_not_fit_are_refused(model, name, damage):
    tree = to_tree(contents(model).references)
    with pytest.raises(ValueError, match="it is not so that"):
        from_tree(References, tree | {name: damage(tree[name])}, D=2)
