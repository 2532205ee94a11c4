import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, load
from linktopics.topics.settings import MODELS
from tests.planted_links import plant

PLANTED = plant()
CORPUS = PLANTED.corpus


def quick(**options):
    return LinkTopicModel(
        **{"n_topics": 4, "n_blocks": 4, "n_sweeps": 60, "ranker": False, "random_state": 0}
        | options
    )


@pytest.fixture(scope="module")
def model():
    return quick().fit(CORPUS)


@pytest.mark.parametrize("form", ["tuned", "published"])
@pytest.mark.parametrize("name", MODELS)
def test_every_model_recovers_planted_topics_and_links_documents_that_share_them(name, form):
    # Any one chain may join two topics, and then has the lower likelihood.
    fits = (quick(model=name, form=form, random_state=seed).fit(CORPUS) for seed in range(2))
    model = max(fits, key=lambda model: model.score(CORPUS))
    distance = abs(model.components_[:, None] - PLANTED.topics).sum(axis=2) / 2
    assert distance[linear_sum_assignment(distance)].max() < 0.1
    assert model.doc_topics_.sum(axis=1) == pytest.approx(1)
    # η alone may be negative where τ or ρ explains the links, but the whole score R may not err.
    scores = model.link_scores(np.round(40 * PLANTED.topics), scorer="model")[:, : len(CORPUS)]
    by_block = [scores[:, PLANTED.blocks == block].mean(axis=1) for block in range(4)]
    assert np.argmax(by_block, axis=0).tolist() == [0, 1, 2, 3]
    if name in ("lda", "rtm"):
        assert model.block_model_ is None
    elif name != "lch":
        assert adjusted_rand_score(PLANTED.blocks, model.block_model_.labels_) > 0.95


def test_lch_uses_strong_components_only_on_directed_links():
    links = sparse.csr_array(([1, 1, 1], ([0, 1, 1], [1, 0, 2])), (4, 4))
    found = [
        quick(model="lch", directed=directed).fit(CORPUS.counts[:4], links=links).block_model_
        for directed in (False, True)
    ]
    assert found[0].labels_.tolist() == [0, 0, 0, 1]
    assert found[1].labels_[:2].tolist() == [0, 0] and len(set(found[1].labels_)) == 3


def test_links_give_topics_to_documents_whose_words_say_nothing():
    counts = sparse.hstack([CORPUS.counts, np.full((120, 1), 5)]).tolil()
    counts[:12, :40] = 0
    theta = quick(beta=0.01).fit(counts, links=CORPUS.links).doc_topics_
    assert theta[:12].argmax(axis=1).tolist() == [
        theta[12:][PLANTED.blocks[12:] == block].mean(axis=0).argmax()
        for block in PLANTED.blocks[:12]
    ]


def test_documents_without_links_join_the_community_of_their_topics():
    links = CORPUS.links.toarray()
    links[:20], links[:, :20] = 0, 0
    labels = quick().fit(CORPUS.counts, links=links).block_model_.labels_
    assert adjusted_rand_score(PLANTED.blocks, labels) > 0.9


def test_transform_agrees_with_the_fit_and_ignores_rows_and_batches(model):
    together = model.transform(CORPUS.counts)
    assert abs(together - model.doc_topics_).max() < 0.1
    assert np.array_equal(together[[7, 3]], model.transform(CORPUS.counts[[7, 3]]))
    assert np.array_equal(together[5:6], model.transform(CORPUS.texts[5].upper() + " unseen"))
    assert np.array_equal(together, model.transform(CORPUS))
    with pytest.warns(LinkTopicsWarning, match="row of zeros"):
        assert not model.transform([""]).any()
    assert model.transform(CORPUS.counts[:0]).shape == (0, 4)


def test_a_model_survives_files_pickles_and_clones(model, tmp_path):
    model.save(tmp_path / "one.ltm")
    for copy in (load(tmp_path / "one.ltm"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        copy.save(tmp_path / "copy.ltm")
        assert (tmp_path / "copy.ltm").read_bytes() == (tmp_path / "one.ltm").read_bytes()
        assert np.array_equal(copy.transform(CORPUS.texts), model.transform(CORPUS.texts))
    clone(model).set_params(n_jobs=2).fit(CORPUS).save(tmp_path / "other.ltm")
    assert (tmp_path / "one.ltm").read_bytes() == (tmp_path / "other.ltm").read_bytes()


def test_a_model_does_not_change_with_its_callers_matrices(tmp_path):
    counts, links = CORPUS.counts.copy(), CORPUS.links.copy()
    model = quick(n_sweeps=1).fit(counts, links=links)
    model.save(tmp_path / "before.ltm")
    counts.data[:], links.data[:] = 0, 0
    model.save(tmp_path / "after.ltm")
    assert (tmp_path / "after.ltm").read_bytes() == (tmp_path / "before.ltm").read_bytes()


def test_a_fit_without_a_seed_resumes_with_the_one_it_drew(tmp_path):
    how = {"checkpoint": tmp_path / "fit.checkpoint"}
    first = quick(random_state=None).fit(CORPUS, **how)
    again = quick(random_state=None).fit(CORPUS, resume=True, **how)
    assert np.array_equal(first.doc_topics_, again.doc_topics_)


def test_it_works_in_a_pipeline():
    pipeline = make_pipeline(CountVectorizer(), quick(), LogisticRegression())
    pipeline.fit(CORPUS.texts, PLANTED.blocks, linktopicmodel__links=CORPUS.links)
    assert pipeline.score(CORPUS.texts, PLANTED.blocks) > 0.9
    assert len(pipeline[:-1].get_feature_names_out()) == 4


def test_numpy_numbers_serve_as_options(tmp_path):
    options = {"n_topics": np.int64(3), "n_sweeps": np.int32(25), "random_state": np.int64(1)}
    quick(**options, alpha=np.float32(0.5)).fit(CORPUS).save(tmp_path / "m.ltm")
    assert load(tmp_path / "m.ltm").components_.shape == (3, 40)


@pytest.mark.parametrize(
    ("counts", "links"),
    [
        ([[1]], None),
        ([[3, 0], [0, 0], [1, 2]], None),
        ([[3, 0], [0, 0]], [[0, 1], [1, 0]]),
        ([[70_000, 1], [1, 2], [0, 1]], [[0, 5, 0], [0, 0, 0], [0, 0, 0]]),
    ],
)
@pytest.mark.parametrize("n_topics", [None, 1])
def test_tiny_empty_and_very_long_documents_keep_their_rows(counts, links, n_topics):
    model = LinkTopicModel(n_topics, n_sweeps=35, random_state=0).fit(counts, links=links)
    assert model.doc_topics_.sum(axis=1) == pytest.approx(np.ones(len(counts)))
    assert np.isfinite(model.link_scores(counts)[:, : len(counts)]).all()


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"model": "LBH-RTM"}, {}, "Use one of: lda, rtm"),
        ({"n_topics": 0}, {}, "topics is 0. Use a whole number from 1 to 10,000"),
        ({"n_blocks": 2.5}, {}, "blocks is 2.5"),
        ({"beta": np.nan}, {}, "beta is nan"),
        ({"random_state": -1}, {}, "the seed is -1"),
        ({"n_jobs": 0}, {}, "not a number of threads"),
        ({}, {"X": CORPUS.counts / 2}, "not TF-IDF"),
        ({}, {"X": "notes/"}, "use read_corpus"),
        ({}, {"X": np.zeros((3, 3))}, "no words"),
        ({}, {"X": np.full((2, 1), 2**30)}, "the limit is"),
        ({}, {"X": CORPUS.counts[:90], "links": CORPUS.links[:90]}, "cross-validation"),
        ({}, {"X": CORPUS.counts, "y": CORPUS.links}, "links= by name"),
        ({}, {"resume": True}, "checkpoint="),
    ],
)
def test_bad_input_is_named(options, data, message):
    with pytest.raises(LinkTopicsError, match=message):
        quick(**options).fit(**{"X": CORPUS} | data)


def test_wrong_new_documents_and_unfitted_models_are_named(model):
    with pytest.raises(LinkTopicsError, match="3 columns, but the model has 40 words"):
        model.transform(np.ones((1, 3)))
    with pytest.raises(LinkTopicsError, match="bare counts"):
        quick(n_sweeps=1).fit(CORPUS.counts).transform(["some text"])
    with pytest.raises(NotFittedError):
        quick().transform(CORPUS)
