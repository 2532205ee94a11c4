"""The map in VOSviewer's files, in GraphML and as a figure."""

import html
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, export_files
from linktopics.describing.layout import lay_out
from tests.planted_links import plant
from tests.saved_models import contents
from tests.small_models import AWKWARD_TITLES, small_model


def with_metadata(**metadata):
    corpus = replace(plant().corpus, metadata=metadata)
    return LinkTopicModel(2, n_blocks=2, n_sweeps=1, ranker=False, random_state=0).fit(corpus)


def texts_of(path):
    return " ".join(
        "".join(one.itertext())
        for one in ElementTree.parse(path).iter()
        if one.tag.endswith("}text")
    )


def test_vosviewer_gets_each_link_once_and_clusters_from_one(tmp_path):
    model, links = small_model("directed"), plant().corpus.links.toarray()
    items, network = export_files(model, tmp_path, only="vosviewer")
    graph = nx.read_weighted_edgelist(network, nodetype=int)
    graph.add_nodes_from(range(1, 121))
    assert np.array_equal(nx.to_numpy_array(graph, range(1, 121)), np.maximum(links, links.T))
    assert len(network.read_text().splitlines()) == graph.number_of_edges()
    table = pd.read_csv(items, sep="\t")
    assert table.id.tolist() == [*range(1, 121)]
    assert np.array_equal(table.cluster, model.block_model_.labels_ + 1)


def test_vosviewer_gets_unplaced_documents_as_the_last_cluster(tmp_path):
    counts = np.vstack([np.kron(np.eye(2, dtype=int), np.full((10, 3), 4)), np.zeros((1, 6), int)])
    model = LinkTopicModel(2, n_blocks=2, n_sweeps=1, ranker=False, random_state=0).fit(counts)
    table = pd.read_csv(export_files(model, tmp_path, only="vosviewer")[0], sep="\t")
    assert table.cluster.value_counts().to_dict() == {1: 10, 2: 10, 3: 1}
    assert "Unplaced" in table.description[20]


def test_vosviewer_gets_papers_by_author_with_their_years_and_citations(tmp_path):
    known = {"authors": ["Roe, A"], "source": "Nature", "year": 2001, "cited_by": 7}
    model = with_metadata(**{name: [value] + [None] * 119 for name, value in known.items()})
    table = pd.read_csv(export_files(model, tmp_path, only="vosviewer")[0], sep="\t")
    columns = ["label", "weight<Citations>", "score<Citations>", "score<Pub. year>"]
    assert table.loc[0, columns].tolist() == ["Roe (2001)", 7, 7, 2001]
    assert table.loc[1, columns].fillna("?").tolist() == ["Title 1", 0, "?", "?"]


def test_users_text_stays_text_in_vosviewers_html_descriptions(tmp_path):
    table = pd.read_csv(
        export_files(small_model("awkward"), tmp_path, only="vosviewer")[0], sep="\t"
    )
    assert html.unescape(table.description[3].split("<br>")[0]) == AWKWARD_TITLES[3]
    assert not table.description.str.replace("<br>", "").str.contains("<").any()
    assert table.label[2].startswith("'=")
    assert table.url.dropna().tolist() == ["https://example.org/a?b=1&c=2"]


def test_without_links_there_is_no_network_file(tmp_path):
    (path,) = export_files(small_model("bare counts"), tmp_path, only="vosviewer")
    assert path.name == "vosviewer-map.txt"


def test_graphml_and_vosviewer_have_the_one_layout_beside_a_users_own_x(tmp_path):
    model = with_metadata(x=["mine"] * 120)
    graph, items, _ = export_files(model, tmp_path, only=["graphml", "vosviewer"])
    nodes, places = nx.read_graphml(graph).nodes, lay_out(contents(model)).places
    assert np.allclose([(nodes[n]["x"], nodes[n]["y"]) for n in model.ids_], places, atol=0.01)
    assert nodes["doc0"]["metadata_x"] == "mine"
    assert np.allclose(
        pd.read_csv(items, sep="\t")[["x", "y"]] * 800 + [800, 500], places, atol=0.01
    )


def test_a_second_export_replaces_the_first_with_the_same_bytes_but_never_a_users_file(tmp_path):
    kinds = ["figures", "vosviewer"]
    first = {path: path.read_bytes() for path in export_files(small_model(), tmp_path, only=kinds)}
    export_files(small_model(), tmp_path, only=kinds, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == first
    assert imread(tmp_path / "map.png").shape[1] > 2000
    (tmp_path / "vosviewer-network.txt").write_text("1\t2\t1\n")
    with pytest.raises(LinkTopicsError, match="not an export"):
        export_files(small_model(), tmp_path, only=kinds, overwrite=True)


@pytest.mark.parametrize("kind", ["components", "lda", "one document"])
def test_the_figure_names_every_group_as_text(kind, tmp_path):
    model = small_model(kind)
    model.rename(**{"topics" if kind == "lda" else "communities": {0: "$5 <b> or $6"}})
    export_files(model, tmp_path, only="figures")
    for region in lay_out(contents(model)).regions:
        assert region.name in texts_of(tmp_path / "map.svg")


def test_letters_that_the_font_lacks_give_one_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    with pytest.warns(LinkTopicsWarning, match="The SVG keeps") as caught:
        export_files(small_model().rename(communities={0: "文書"}), tmp_path, only="figures")
    assert len(caught) == 1 and "文書" in texts_of(tmp_path / "map.svg")
