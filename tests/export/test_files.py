import csv

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from linktopics import LinkTopicsError, export_files, to_frame
from tests.planted_links import plant
from tests.small_models import KINDS, small_model

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_gives_files_that_other_tools_read(kind, tmp_path):
    model = small_model(kind)
    assert sorted(export_files(model, tmp_path)) == sorted(tmp_path.iterdir())
    assert len(pd.read_csv(tmp_path / "documents.csv")) == len(model.ids_)
    assert len(nx.read_graphml(tmp_path / "graph.graphml")) == len(model.ids_)
    with np.load(tmp_path / "pyldavis.npz", allow_pickle=False) as arrays:
        assert arrays["vocab"].tolist() == model.vocabulary_


@pytest.mark.parametrize("table", ["topics", "documents", "communities", "suggestions"])
def test_a_csv_file_equals_its_frame(table, tmp_path):
    (path,) = export_files(model := small_model(), tmp_path, only=table)
    read = pd.read_csv(path, keep_default_na=False)
    blanked = to_frame(model, table).fillna("")  # What is unknown is an empty cell.
    pd.testing.assert_frame_equal(read, blanked, check_dtype=False)


def test_no_cell_is_a_formula(tmp_path):
    export_files(small_model("awkward").rename(topics={0: "@cmd"}), tmp_path)
    cells = set()
    for path in tmp_path.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert {"'=SUM(A1)", "'@cmd"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


@pytest.mark.parametrize("kind", ["plain", "directed"])
def test_the_graph_has_the_modelled_links_and_the_communities(kind, tmp_path):
    model, links = small_model(kind), plant().corpus.links.toarray()
    graph = nx.read_graphml(*export_files(model, tmp_path, only="graphml"))
    expected = links if kind == "directed" else np.maximum(links, links.T)
    assert np.array_equal(nx.to_numpy_array(graph, model.ids_), expected)
    assert graph.nodes["doc9"]["label"] == "Title 9"
    assert graph.nodes["doc9"]["community"] == model.block_model_.labels_[9]


def test_only_an_earlier_export_is_overwritten_and_only_when_asked(tmp_path):
    (own := tmp_path / "documents.csv").write_text("id,title,text\n")
    with pytest.raises(LinkTopicsError, match="not an export"):
        export_files(small_model(), tmp_path, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["id,title,text\n"]
    own.unlink()
    export_files(small_model("awkward"), tmp_path)
    assert b"\x1b" not in own.read_bytes()
    with pytest.raises(LinkTopicsError, match="--overwrite"):
        export_files(small_model(), tmp_path)
    export_files(small_model(), tmp_path, overwrite=True)
    assert "[[doc0|Title 0]]" in (tmp_path / "suggestions.md").read_text("utf-8")
