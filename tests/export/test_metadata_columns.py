from dataclasses import replace

import networkx as nx
import pandas as pd
import pytest

from linktopics import export_files, to_frame
from tests.saved_models import contents, with_contents
from tests.small_models import small_model

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

FIRST = {
    "year": 2021,
    "authors": ["Ng, A.", "Öz, B."],
    "never seen before": 0.5,
    "draft": False,
    "label": "spam",
    "Community": "mine",
    "metadata_Community": "also mine",
    "topic_0": "bees",
}
HEADINGS = [
    *list(FIRST)[:5],
    "metadata_metadata_Community",
    "metadata_Community",
    "metadata_topic_0",
]
CELLS = [2021, "Ng, A.; Öz, B.", 0.5, False, "spam", "mine", "also mine", "bees"]


@pytest.fixture
def model():
    model = small_model("one topic")
    metadata = {name: [value] + [None] * 119 for name, value in FIRST.items()}
    return with_contents(model, documents=replace(contents(model).documents, metadata=metadata))


def test_metadata_follows_our_own_columns_in_every_table(model, tmp_path):
    ours = to_frame(small_model("one topic"), "documents")
    table, book = export_files(model, tmp_path, only=["documents", "xlsx"])
    frame = to_frame(model, "documents")
    for read in (frame, pd.read_csv(table), pd.read_excel(book, "documents")):
        assert list(read.columns) == [*ours.columns, *HEADINGS]
        assert read[HEADINGS].iloc[0].tolist() == CELLS
        assert read[HEADINGS].iloc[1].isna().all()
    assert frame.year.dtype == "Int64" and frame[ours.columns].equals(ours)


def test_metadata_is_typed_in_the_graph_and_absent_where_unknown(model, tmp_path):
    nodes = nx.read_graphml(*export_files(model, tmp_path, only="graphml")).nodes
    names = [name.replace("label", "metadata_label") for name in HEADINGS]
    assert [repr(nodes["doc0"][name]) for name in names] == list(map(repr, CELLS))
    assert nodes["doc0"]["label"] == "Title 0" and not set(names) & set(nodes["doc1"])
