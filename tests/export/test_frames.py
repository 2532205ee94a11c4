import sys

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from linktopics import BlockModel, LinkTopicModel, LinkTopicsError, to_frame, to_pyldavis
from tests.small_models import AWKWARD_IDS, small_model


def test_the_frames_hold_the_estimator_s_numbers_and_unchanged_text():
    model = small_model("awkward").rename(topics={2: "Mine"})
    documents = to_frame(model, "documents")
    assert documents.id[:6].tolist() == AWKWARD_IDS
    assert documents.filter(regex=r"^topic_\d").to_numpy() == pytest.approx(model.doc_topics_)
    assert np.array_equal(documents.community, model.block_model_.labels_)
    assert np.array_equal(
        documents.main_topic_name == "Mine", model.doc_topics_.argmax(axis=1) == 2
    )
    assert to_frame(model, "topics").name[2] == "Mine"
    assert np.array_equal(to_frame(model, "communities")["size"], np.bincount(documents.community))


def test_the_suggestions_are_those_of_suggest():
    model = small_model()
    frame = to_frame(model, "suggestions", n_suggestions=3)
    assert len(frame) == 3 * 120
    assert frame.target[frame.source == "doc7"].tolist() == [
        s.target for s in model.suggest("doc7", 3)
    ]


def test_pyldavis_gets_distributions_and_keeps_the_topics_order():
    model = small_model("gaps")
    given = to_pyldavis(model)
    assert (given["sort_topics"], given["start_index"]) == (False, 1)
    assert given["topic_term_dists"] == pytest.approx(model.components_, rel=1e-5)
    assert given["doc_topic_dists"].sum(axis=1) == pytest.approx(1)
    assert given["doc_lengths"].sum() == given["term_frequency"].sum() == 110 * 40
    assert given["vocab"] == model.vocabulary_


def test_what_cannot_be_done_is_named(monkeypatch):
    with pytest.raises(LinkTopicsError, match="topics, documents"):
        to_frame(small_model(), "words")
    with pytest.raises(LinkTopicsError, match="not a BlockModel"):
        to_pyldavis(BlockModel())
    with pytest.raises(NotFittedError):
        to_frame(LinkTopicModel(), "topics")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(LinkTopicsError, match="pip install pandas"):
        to_frame(small_model(), "topics")
