"""A small change is taken in without the sampler, and leaves the rest of the model alone."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from linktopics import LinkTopicModel, LinkTopicsWarning, load
from linktopics.base.fields import to_tree
from linktopics.ranking import network, ranker_training
from tests.linked_texts import GROUPS, estimator, linked_model, linked_texts
from tests.model.test_updating import PLANTED, WHOLE, part
from tests.planted_links import same_tree
from tests.saved_models import contents, with_contents


@pytest.fixture(scope="module")
def original():
    model = LinkTopicModel(4, n_blocks=4, n_sweeps=40, ranker=False, random_state=0)
    return model.fit(part(list(range(140))))


@pytest.fixture
def model(original):
    return copy.deepcopy(original)


def is_patched(model):
    return contents(model).backlog is not None


def with_text(row, text):
    return replace(part([row], linked=False), texts=[text])


def test_an_edit_leaves_unrelated_notes_their_suggestions_topics_and_names():
    model, note = copy.deepcopy(original := linked_model()), linked_texts()[[0]]
    edited = replace(note, texts=[f"{note.texts[0]} aaword abword"])
    model.update(edited, add_links=[("doc0", "doc16")])
    assert is_patched(model) and contents(model).ranker.network
    unrelated = [id_ for row, id_ in enumerate(model.ids_) if row % GROUPS]
    before, after = (
        {(s.source, s.target) for s in m.suggest(unrelated, 5)} for m in (original, model)
    )
    assert len(before & after) >= 0.98 * len(before) > 800
    assert same_tree(contents(model).fit.doc_topic[1:], contents(original).fit.doc_topic[1:])
    assert np.array_equal(model.community_levels_, original.community_levels_)
    assert [one["name"] for one in model.topics()] == [one["name"] for one in original.topics()]


def test_an_update_without_a_change_writes_the_same_fit(model, original):
    model.update(part(list(range(140))))
    assert same_tree(to_tree(contents(model).fit), to_tree(contents(original).fit))


@pytest.mark.parametrize("kind", [{}, {"model": "lch"}, {"form": "literal"}])
def test_an_update_without_a_change_writes_the_same_file_for_any_model(kind, tmp_path):
    corpus, before, after = part(list(range(40))), tmp_path / "1.ltm", tmp_path / "2.ltm"
    model = LinkTopicModel(4, n_sweeps=2, ranker=False, random_state=0, **kind).fit(corpus)
    model = with_contents(model, evaluation={"protocols": []})
    model.save(before)
    model.update(corpus).save(after)
    assert after.read_bytes() == before.read_bytes()


def test_held_out_figures_go_with_a_change_and_that_is_said(model):
    model = with_contents(model, evaluation={"protocols": []})
    with pytest.warns(LinkTopicsWarning, match="held-out figures"):
        assert contents(model.update(remove=["doc5"])).evaluation is None


@pytest.mark.parametrize("linked", [True, False])
def test_new_documents_get_the_topics_and_communities_of_their_kind(model, original, linked):
    model.update(part(rows := list(range(140, 144)), linked=linked))
    assert is_patched(model)
    expected = original.transform([WHOLE.texts[row] for row in rows])
    assert abs(model.doc_topics_[140:] - expected).max() < 0.05
    assert np.array_equal(model.block_model_.labels_[140:], original.block_model_.labels_[:4])
    assert list(PLANTED.blocks[rows]) == [0, 1, 2, 3]
    assert list(contents(model).fit.communities.by_text[140:]) == [not linked] * 4


def test_a_new_document_without_words_is_placed_by_its_links(model, original):
    model.update(with_text(140, ""), add_links=[("doc140", "doc3"), ("doc7", "doc140")])
    assert model.block_model_.labels_[140] == original.block_model_.labels_[3]


@pytest.mark.filterwarnings("ignore:Left out new words")
def test_every_token_keeps_one_topic_through_many_patches(model, tmp_path):
    model.update(with_text(0, "bworda " * 9 + "yak"))
    model.update(remove=["doc5"])
    model.update(with_text(141, "cworda yak yak"))  # The word joins, in the first document too.
    fit = contents(model).fit
    assert is_patched(model) and model.vocabulary_[-1] == "yak"
    assert fit.doc_topic.sum(axis=1) == pytest.approx(fit.counts.sum(axis=1), rel=1e-4)
    assert fit.topic_word.sum(axis=0) == pytest.approx(fit.counts.sum(axis=0), rel=1e-4)
    assert fit.topic_word.sum(axis=1) == pytest.approx(fit.doc_topic.sum(axis=0), rel=5e-3)
    model.save(tmp_path / "model.ltm")
    assert load(tmp_path / "model.ltm").suggest("doc141") == model.suggest("doc141")


def test_small_changes_add_up_across_saves_until_the_sampler_runs(model, tmp_path):
    patches = []
    for first in range(140, 160, 4):
        model.update(part(list(range(first, first + 4)), linked=False)).save(tmp_path / "m.ltm")
        patches.append(is_patched(model := load(tmp_path / "m.ltm")))
    assert patches == [True, True, True, False, True]


def test_given_sweeps_are_made_however_small_the_change(model):
    model.update(remove=["doc5"], n_sweeps=3)
    assert not is_patched(model) and contents(model).fit.trace[-1, 0] == 3


def test_a_model_that_fell_back_on_text_trains_again_only_once_its_links_have_grown(monkeypatch):
    monkeypatch.setattr(network, "_STANDARD_ERRORS", 1_000)
    model = estimator(model="lda", n_blocks=None, n_sweeps=1).fit(linked_texts()[:150])
    assert contents(model).ranker.network is None
    trainings, train_ranker = [], ranker_training.train_ranker
    monkeypatch.setattr(
        ranker_training,
        "train_ranker",
        lambda *a, **k: trainings.append(1) or train_ranker(*a, **k),
    )
    model.update(remove=["doc20"]).update(remove=["doc21"], n_sweeps=1)
    assert not trainings
    model.update(linked_texts(), n_sweeps=1)
    assert trainings == [1]
