import json

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linktopics import LinkTopicsError
from linktopics.model.describe.profiles import best
from tests.planted_links import plant
from tests.small_models import KINDS, small_model


@given(st.lists(st.integers(0, 5), max_size=12), st.integers(0, 14))
def test_best_is_the_start_of_a_stable_sort(scores, n):
    expected = sorted(range(len(scores)), key=lambda place: -scores[place])[:n]
    assert best(np.array(scores, float), n).tolist() == expected


@pytest.mark.parametrize("relevance", [0.0, 0.6, 1.0])
def test_words_are_ranked_by_the_relevance_of_ldavis(relevance):
    model = small_model()
    records, phi = model.topics(n_words=5, relevance=relevance), model.components_.astype(float)
    overall = np.array([record["share"] for record in records]) @ phi
    scores = relevance * np.log(phi) + (1 - relevance) * np.log(phi / overall)
    for record, own, chances in zip(records, scores, phi, strict=True):
        columns = [model.vocabulary_.index(word["word"]) for word in record["words"]]
        assert own[columns] == pytest.approx(np.sort(own)[::-1][:5], abs=1e-5)
        assert [w["probability"] for w in record["words"]] == pytest.approx(chances[columns], 1e-5)


def test_top_documents_have_the_largest_shares():
    model = small_model()
    for record, theta in zip(model.topics(), model.doc_topics_.T, strict=True):
        rows = [model.ids_.index(document["id"]) for document in record["documents"]]
        assert theta[rows] == pytest.approx(np.sort(theta)[::-1][:3], 1e-5)
        assert [one["share"] for one in record["documents"]] == pytest.approx(theta[rows], 1e-5)


def test_an_empty_document_is_never_a_top_document():
    listed = {d["id"] for t in small_model("gaps").topics(n_documents=120) for d in t["documents"]}
    assert listed == {f"doc{row}" for row in range(10, 120)}


@pytest.mark.parametrize(("kind", "graph_type"), [("plain", nx.Graph), ("directed", nx.DiGraph)])
def test_links_and_central_documents_agree_with_networkx(kind, graph_type):
    model, graph = (
        small_model(kind),
        graph_type(list(zip(*plant().corpus.links.nonzero(), strict=True))),
    )
    for record in model.communities():
        members = np.flatnonzero(model.block_model_.labels_ == record["community"])
        inner = graph.subgraph(members)
        assert record["size"] == len(members)
        assert record["links_inside"] == inner.number_of_edges()
        assert record["links_outside"] == nx.cut_size(graph, members, set(graph) - set(members))
        degrees = sorted(dict(inner.degree).values(), reverse=True)
        assert [document["links_inside"] for document in record["documents"]] == degrees[:3]


def test_a_community_has_the_words_and_the_topic_that_were_planted_in_it():
    model = small_model()
    for record in model.communities(n_words=5):
        letter = "abcd"[int(record["documents"][0]["id"].removeprefix("doc")) % 4]
        assert {word["word"][0] for word in record["words"]} == {letter}
        assert record["topics"][0]["name"][0] == record["name"][0] == letter


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_is_described_in_plain_json(kind):
    model = small_model(kind)
    topics, communities = json.loads(
        json.dumps([model.topics(), model.communities()], allow_nan=False)
    )
    assert [topic["topic"] for topic in topics] == list(range(len(model.components_)))
    assert sum(topic["share"] for topic in topics) == pytest.approx(1)
    assert sum(one["size"] for one in communities) == (0 if kind == "lda" else len(model.ids_))


@pytest.mark.parametrize("options", [{"relevance": 2}, {"relevance": np.nan}, {"n_words": -1}])
def test_a_senseless_option_is_refused(options):
    with pytest.raises(LinkTopicsError, match="Use a"):
        small_model().topics(**options)
