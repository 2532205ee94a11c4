"""The table of cited works, and coupling and co-citation for VOSviewer."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from linktopics import LinkTopicModel, LinkTopicsError, export_files, read_corpus, to_frame
from linktopics.output.vosviewer import shared_counts
from tests.small_models import small_model

WORKS = {
    "a": "Ash A, 1960, HIVE CRISIS",
    "A": "Ash A, 1990, HIVE CRISIS",
    "b": "Box B, 1970, STAR ATLAS",
    "c": "Cob C, 1980, =RIVERS",
    "d": "X Y, 2001, DOI 10.5555/0",
}
LISTS = ["ab", "aAb", "Abd", "cd", ""]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "savedrecs.txt"
    cited = ("\n   ".join(map(WORKS.get, own)) for own in LISTS)
    template = "PT J\nAU Roe, A\nTI Bees {0}\nPY 2001\nDI 10.5555/{0}\nCR {1}\nER\n"
    path.write_text("".join(itertools.starmap(template.format, enumerate(cited))))
    corpus = read_corpus(path, language="en")
    return LinkTopicModel(2, n_sweeps=2, ranker=False, random_state=0).fit(corpus)


def network(path):
    return {(int(a), int(b)): weight for a, b, weight in np.loadtxt(path, ndmin=2).tolist()}


def test_the_table_has_every_cited_work_with_its_editions(model, tmp_path):
    (path,) = export_files(model, tmp_path, only="cited")
    export_files(model, tmp_path, only="cited", overwrite=True)
    table, frame = pd.read_csv(path), to_frame(model, "cited")
    assert (
        table.label.tolist() == frame.label.tolist() == [w["label"] for w in model.cited()["works"]]
    )
    assert dict(zip(frame.author, frame.cited_by, strict=True)) == {
        "Ash, A": 3,
        "Box, B": 3,
        "Roe, A": 2,
        "Cob, C": 1,
    }
    assert table.editions.dropna().tolist() == [
        "Ash (1960). HIVE CRISIS [2]; Ash (1990). HIVE CRISIS [2]"
    ]
    assert table.source.iloc[-1] == "'=RIVERS"


def test_documents_without_references_have_no_table_of_works(tmp_path):
    with pytest.raises(LinkTopicsError, match="no references"):
        export_files(small_model(), tmp_path, only="cited")


def test_coupling_and_cocitation_count_a_work_once_whatever_its_edition(model, tmp_path):
    export_files(model, tmp_path, only="vosviewer")
    *_, coupling, items, cocitation = export_files(
        model, tmp_path, only="vosviewer", overwrite=True
    )
    assert network(coupling) == {(1, 2): 2, (1, 3): 2, (2, 3): 2, (3, 4): 1}
    table = pd.read_csv(items, sep="\t", index_col="id")
    assert table["weight<Citations>"].tolist() == [3, 3, 2]
    pairs = {frozenset(table.label[list(pair)]): n for pair, n in network(cocitation).items()}
    ash, box, roe = "Ash (1960)", "Box (1970)", "Roe (2001)"
    assert pairs == {frozenset((ash, box)): 3, frozenset((ash, roe)): 1, frozenset((box, roe)): 1}


def test_a_large_network_keeps_each_items_strongest_links_with_their_true_counts(monkeypatch):
    monkeypatch.setattr("linktopics.output.vosviewer._MOST_PAIRS", 300)
    marks = (np.random.default_rng(0).random((60, 30)) < 0.3).astype(np.int32)
    whole = marks @ marks.T * (1 - np.eye(60, dtype=int))
    kept = shared_counts(sparse.csr_array(marks)).toarray()
    assert np.array_equal(kept[kept > 0], whole[kept > 0])
    assert np.array_equal(np.sort(kept)[:, -11:], np.sort(whole)[:, -11:] * (np.arange(11) > 0))


def test_a_reference_that_all_papers_share_takes_no_quadratic_memory():
    n = 20_000
    rows, columns = np.tile(np.arange(n), 2), np.r_[np.zeros(n, int), 1 + np.arange(n) // 2]
    marks = sparse.csr_array((np.ones(2 * n, np.int32), (rows, columns)))
    tracemalloc.start()
    kept = shared_counts(marks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (kept.nnz, set(kept.data), peak < 500 * n) == (n, {2}, True)
