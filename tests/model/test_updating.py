import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, load
from tests.planted_links import plant
from tests.saved_models import contents, with_contents

PLANTED = plant(160)
WHOLE = PLANTED.corpus


def part(rows, linked=True):
    """Some of the documents, with their links to the others as outside links."""
    links, inside = WHOLE.links.tocoo(), set(rows)
    outside = [
        (WHOLE.ids[source], WHOLE.ids[target], weight)
        for source, target, weight in zip(links.row, links.col, links.data, strict=True)
        if linked and (source in inside) != (target in inside)
    ]
    lists = {
        name: [getattr(WHOLE, name)[row] for row in rows] for name in ("ids", "titles", "texts")
    }
    own = WHOLE.links[rows][:, rows] if linked else sparse.csr_array((len(rows),) * 2, dtype="i4")
    return replace(WHOLE, **lists, counts=WHOLE.counts[rows], links=own, outside_links=outside)


@pytest.fixture(scope="module")
def original():
    model = LinkTopicModel(4, n_blocks=4, n_sweeps=60, ranker=False, random_state=0)
    return model.fit(part(list(range(120))))


@pytest.fixture
def model(original):
    return copy.deepcopy(original)


def links_of(model):
    links, ids = contents(model).fit.links.tocoo(), model.ids_
    return {(ids[s], ids[t]): w for s, t, w in zip(links.row, links.col, links.data, strict=True)}


def test_added_documents_join_topics_and_blocks_that_keep_their_numbers_and_names(model, original):
    model.rename(topics={2: "Mine"}, communities={1: "Mine"})
    model.update(part(list(range(120, 160))))
    fit = contents(model).fit
    assert model.ids_ == WHOLE.ids and model.doc_topics_.shape == (160, 4)
    assert (fit.counts != WHOLE.counts).nnz == (fit.links != WHOLE.links).nnz == 0
    assert abs(model.components_ - original.components_).sum(axis=1).max() < 0.15
    assert np.mean(fit.labels == original.block_model_.labels_[PLANTED.blocks]) > 0.95
    assert model.topics()[2]["name"] == model.communities()[1]["name"] == "Mine"


def test_a_changed_document_keeps_its_row_and_links_and_takes_new_topics(model, original):
    model.update(replace(part([1], linked=False), ids=["doc0"]))
    assert model.ids_ == original.ids_ and links_of(model) == links_of(original)
    assert model.doc_topics_[0].argmax() == original.doc_topics_[1].argmax()
    assert contents(model).titles[0] == "Title 1"


@pytest.mark.parametrize("given", [{}, {("doc0", "doc9"): 3}])
@pytest.mark.parametrize("own", [False, True])
def test_only_a_document_that_lists_its_own_links_loses_any(model, original, own, given):
    outside = [(*link, weight) for link, weight in given.items()]
    model.update(replace(part([0], linked=False), outside_links=outside, own_links=own))
    others = {link: weight for link, weight in links_of(original).items() if link[0] != "doc0"}
    assert others != links_of(original)
    assert links_of(model) == (others if own else links_of(original)) | given


def test_sync_leaves_exactly_the_given_collection(model):
    given = replace(part(list(range(30, 140))), outside_links=[])
    model.update(given, sync=True)
    assert model.ids_ == given.ids and (contents(model).fit.links != given.links).nnz == 0


def test_communities_stay_put_even_with_numbers_to_spare():
    model = LinkTopicModel(4, n_blocks=9, n_sweeps=60, ranker=False, random_state=0).fit(WHOLE)
    before = model.block_model_.labels_.copy()
    assert np.mean(model.update().block_model_.labels_ == before) > 0.95


@pytest.mark.parametrize(
    ("limits", "new"),
    [({}, ["yak", "emu"]), ({"min_documents": 3}, ["yak"]), ({"max_words": 40}, [])],
)
def test_an_edit_of_only_new_words_counts_within_the_fits_limits(model, original, limits, new):
    lexicon = contents(model).lexicon
    lexicon = replace(lexicon, tokeniser=replace(lexicon.tokeniser, **limits))
    model = with_contents(model, lexicon=lexicon)
    given = part([0, 1, 2], linked=False)
    texts = [
        f"{t} {more}" for t, more in zip(given.texts, ["yak emu", "yak emu", "yak"], strict=True)
    ]
    assert model.update(replace(given, texts=texts)).vocabulary_ == original.vocabulary_ + new


def test_documents_and_links_are_removed_and_links_added(model, original, tmp_path):
    expected = {link: weight for link, weight in links_of(original).items() if "doc3" not in link}
    source, target = next(iter(expected))
    model.update(remove="doc3", remove_links=[(target, source)], add_links=[("doc1", "doc2", 4)])
    model.save(tmp_path / "updated.ltm")
    expected = {link: w for link, w in expected.items() if set(link) != {source, target}}
    assert links_of(load(tmp_path / "updated.ltm")) == expected | {("doc1", "doc2"): 4}
    assert "doc3" not in model.ids_ and len(model.ids_) == 119


def test_words_that_several_new_documents_use_enter_the_vocabulary(model, original):
    new = part([120, 124], linked=False)
    texts = [f"{new.texts[0]} quokka quokka wombat", f"{new.texts[1]} quokka"]
    model.update(replace(new, texts=texts))
    assert model.vocabulary_ == [*original.vocabulary_, "quokka"]
    assert model.transform("quokka quokka").argmax() == model.doc_topics_[-1].argmax()


@pytest.mark.parametrize("name", ["lda", "lch", "lbh"])
def test_a_collection_can_gain_its_first_links_and_lose_its_last(name):
    model = LinkTopicModel(4, model=name, n_sweeps=30, random_state=0)
    model.fit(part(list(range(160)), linked=False)).update(WHOLE)
    assert len(links_of(model)) == WHOLE.links.nnz and len(model.suggest("doc0", n=3)) == 3
    model.update(remove_links=list(links_of(model)))
    assert not links_of(model) and len(model.suggest("doc0", n=3)) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"remove": ["nobody"]}, "'nobody' cannot be removed"),
        ({"remove": WHOLE.ids[:120]}, "no document with words"),
        ({"add_links": [("doc1", "nobody")]}, "names no document 'nobody'"),
        ({"corpus": WHOLE.counts}, "read_corpus"),
        ({"sync": True}, "whole collection"),
        ({"add_links": [("doc1", "doc2", {"weight": 2})]}, "is not a link"),
        ({"add_links": ("doc1", "doc2")}, "is not a link"),
        ({"add_links": [("doc1", "doc2", 0.5)]}, "0.5 is not a whole number"),
    ],
)
def test_a_bad_change_is_named_and_leaves_the_model_as_it_was(model, original, changes, message):
    with pytest.raises(LinkTopicsError, match=message):
        model.update(**changes)
    assert np.array_equal(model.doc_topics_, original.doc_topics_)


def test_removing_a_link_that_is_not_there_is_reported(model):
    with pytest.warns(LinkTopicsWarning, match="does not have: 1"):
        model.update(remove_links=[("doc0", "doc0")])
