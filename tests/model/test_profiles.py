import json

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linktopics import LinkTopicsError, to_frame
from linktopics.describing.summaries import provenance
from linktopics.naming.profiles import best
from tests.named_subjects import SUBJECTS, fit, records, subject_model, subject_of
from tests.saved_models import contents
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


@pytest.mark.parametrize(
    ("kind", "graph_type"),
    [("plain", nx.Graph), ("directed", nx.DiGraph), ("components", nx.Graph)],
)
def test_links_and_central_documents_agree_with_networkx(kind, graph_type):
    model = small_model(kind)
    graph = nx.from_scipy_sparse_array(
        contents(model).fit.links.astype(bool), create_using=graph_type
    )
    for record in model.communities():
        members = np.flatnonzero(model.block_model_.labels_ == record["community"])
        inner = graph.subgraph(members)
        assert record["size"] == len(members)
        assert record["links_inside"] == inner.number_of_edges()
        assert record["links_outside"] == nx.cut_size(graph, members, set(graph) - set(members))
        listed = [document["links_inside"] for document in record["documents"]]
        assert listed == [inner.degree[model.ids_.index(d["id"])] for d in record["documents"]]
        if kind == "components":  # Links alone made these, so links alone say who is central.
            assert listed == sorted(dict(inner.degree).values(), reverse=True)[:3]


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
    counted = sum(one["size"] + len(one["unplaced"]) for one in communities)
    assert counted == (0 if kind == "lda" else len(model.ids_))


@pytest.mark.parametrize("options", [{"relevance": 2}, {"relevance": np.nan}, {"n_words": -1}])
def test_a_senseless_option_is_refused(options):
    with pytest.raises(LinkTopicsError, match="Use a"):
        small_model().topics(**options)


def test_an_index_or_an_empty_hub_is_not_central_but_a_typical_page_without_links_is():
    rows = list(records())
    own = [row["id"] for row in rows[::4]]
    words = SUBJECTS[0].replace(";", " and the")
    rows += [
        {"id": "index", "text": words, "links": own},
        {"id": "hub", "text": "", "links": own},
        {"id": "alone", "text": " ".join(row["text"] for row in rows[:16:4])},
    ]
    listed = [
        [d["id"] for d in one["documents"]]
        for one in fit(rows, n_sweeps=2).communities(n_documents=50)
    ]
    (ranked,) = (ids for ids in listed if "alone" in ids)
    assert ranked[0] == "alone" and set(ranked[-2:]) == {"index", "hub"}


def test_a_record_tells_its_level_its_standing_and_who_wrote_it_where_and_when():
    model = subject_model()
    levels, found = model.community_levels_, contents(model).fit.communities
    assert found.level == 1 and [one["parent"] for one in model.communities(level=0)] == [None] * 2
    for record in model.communities():
        subject, members = subject_of(record), levels[:, 1] == record["community"]
        assert {record["parent"]} == set(levels[members, 0])
        assert record["survives"] and record["stability"] > 0.9
        assert [one["id"] for one in record["unplaced"]] == ["odd"] * int(members[-1])
        assert (record["size"], record["by_text"], record["strays"]) == (40, 0, [])
        assert record["authors"][0] == {"name": f"Lead{subject}, A", "documents": 40}
        assert record["sources"] == [{"name": f"Journal {subject // 2}", "documents": 40}]
        assert record["keywords"][0]["name"] == SUBJECTS[subject].split("; ")[2]
        assert list(record["years"].values()) == [2000 + subject, 2000 + subject, 2001 + subject]


def test_spellings_of_a_keyword_count_together_and_once_a_document():
    keywords = [["Thin films", "thin-film (TF)"], ["Thin films"], ["C++"], None]
    found = provenance({"keywords": keywords, "tags": [None, None, None, ["C"]]}, [0, 1, 2, 3])
    counts = [(one["name"], one["documents"]) for one in found["keywords"]]
    assert counts == [("Thin films", 2), ("C", 1), ("C++", 1)]
    assert (found["authors"], found["years"]) == ([], None)


def test_the_tables_hold_the_levels_after_the_released_columns():
    model = subject_model()
    documents, communities = to_frame(model, "documents"), to_frame(model, "communities")
    assert list(documents)[13:19] == [
        "topic_4",
        "confidence",
        "by_text",
        "stray",
        "level_0",
        "level_0_name",
    ]
    assert documents["confidence"].tolist() == model.community_confidence_.tolist()
    assert documents["id"][documents["stray"]].tolist() == ["odd"]
    assert documents["level_1_name"].tolist() == documents["community_name"].tolist()
    for row, record in zip(communities.itertuples(), model.communities(), strict=True):
        assert (row.parent, row.last_year) == (record["parent"], record["years"]["last"])
        assert row.authors.startswith(record["authors"][0]["name"])
