"""What the mixture and the topic model both promise."""

import pickle

import numpy as np
import pandas
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from linktopics import (
    Corpus,
    LinkTopicsError,
    LinkTopicsWarning,
    LPMRFMixture,
    LPMRFTopicModel,
    load,
)
from linktopics.base.container import read_container, write_container
from linktopics.corpus.tokeniser import Tokeniser

pytestmark = pytest.mark.usefixtures("few_chains")
WORDS = ["apple", "pear", "plum", "fig", "iron", "zinc", "lead", "tin", "salt", "pepper"]
RATES = np.random.default_rng(0).gamma(0.4, 4, size=(150, 5)).repeat(2, axis=1)
X = np.random.default_rng(1).poisson(RATES)
TEXTS = [" ".join(np.repeat(WORDS, row)) for row in X]
KINDS = [LPMRFMixture, LPMRFTopicModel]
QUICK = {"penalty": 0.01, "length_factor": 1.0, "cap": 0.1, "max_iter": 2}


def corpus_of(counts, words):
    ids = [str(row) for row in range(len(counts))]
    links = sparse.csr_array((len(ids), len(ids)))
    return Corpus(ids, ids, words, sparse.csr_array(counts), links, Tokeniser())


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return request.param(2, max_iter=2).fit(corpus_of(X, WORDS))


def test_a_saved_or_pickled_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "words.ltm")
    new = 3 * X[:4]
    for copy in (load(tmp_path / "words.ltm"), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.vocabulary_) == (model.get_params(), WORDS)
        for method in ("score_samples", "transform", "unusualness"):
            assert np.array_equal(getattr(copy, method)(new), getattr(model, method)(new))
        assert np.array_equal(copy.sample(3, random_state=0), model.sample(3, random_state=0))


@pytest.mark.filterwarnings("ignore:.*has collapsed")
def test_a_saved_published_model_keeps_its_local_normaliser(tmp_path):
    model = LPMRFMixture(method="published").fit(X)
    model.save(tmp_path / "words.ltm")
    copy = load(tmp_path / "words.ltm")
    assert copy.distributions_[0].is_local
    assert copy.perplexity(X) == model.perplexity(X)


def test_a_clone_on_more_threads_gives_the_same_file(model, tmp_path):
    for threads in (1, 3):
        other = clone(model).set_params(n_jobs=threads).fit(X)
        other.save(tmp_path / f"{threads}.ltm")
    assert (tmp_path / "1.ltm").read_bytes() == (tmp_path / "3.ltm").read_bytes()
    assert any(one.phi.nnz for one in model.distributions_)
    assert np.array_equal(other.score_samples(X), model.score_samples(X))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*has collapsed")
@pytest.mark.parametrize("options", [QUICK, {**QUICK, "method": "polya"}, {"method": "published"}])
def test_a_fit_on_a_cluster_equals_the_local_one(dask_client, options):
    from distributed import get_task_stream

    with get_task_stream(dask_client) as tasks:
        remote = LPMRFMixture(**options).fit(X, client=dask_client)
    assert tasks.data
    assert np.array_equal(remote.score_samples(X), LPMRFMixture(**options).fit(X).score_samples(X))


def test_a_document_gets_the_same_answers_in_any_batch(model):
    batch = np.vstack([X[:9], 40 * X[:1]])
    assert np.array_equal(model.transform(batch[3:4]), model.transform(batch)[3:4])
    assert np.array_equal(model.unusualness(batch[3:4]), model.unusualness(batch)[3:4])


def test_text_and_reordered_columns_are_matched_to_the_vocabulary(model):
    expected = model.score_samples(X[:5])
    assert np.array_equal(model.score_samples(TEXTS[:5]), expected)
    other = corpus_of(np.column_stack([X[:5, ::-1], np.ones(5, int)]), [*WORDS[::-1], "novel"])
    with pytest.warns(LinkTopicsWarning, match="5 of .* tokens are words that the model lacks"):
        assert np.array_equal(model.score_samples(other), expected)


def test_a_frame_without_any_of_the_models_words_is_refused(model):
    with pytest.raises(LinkTopicsError, match="No column is one of the model's words"):
        model.score_samples(pandas.DataFrame({"foreign": [1], "strange": [2]}))


def test_an_empty_document_has_probability_one(model):
    empty = np.zeros((1, 10))
    assert model.score_samples(empty) == pytest.approx([0], abs=1e-12)
    assert model.unusualness(empty) == [0]
    with pytest.warns(UserWarning, match="a row of zeros"):
        assert not model.transform(empty)[0].any()
    with pytest.raises(LinkTopicsError, match="no perplexity"):
        model.perplexity(empty)


@pytest.mark.parametrize("kind", KINDS)
def test_it_works_in_a_pipeline(kind):
    pipeline = make_pipeline(CountVectorizer(), kind(2, **QUICK))
    assert pipeline.fit_transform(TEXTS).shape == (150, 2)
    assert len(pipeline.get_feature_names_out()) == 2
    assert pipeline.score(TEXTS) < 0


AWKWARD = {
    "one word": X[:, :1],
    "two documents": X[:2],
    "identical documents": np.tile(X[1], (30, 1)),
    "one token each": np.eye(4, dtype=int).repeat(5, axis=0),
    "unseen and constant words": np.column_stack([X[:40, :3], np.zeros(40), np.full(40, 2)]),
    "empty documents": np.vstack([X[:20, :4], np.zeros((20, 4))]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize(
    "blank", [LPMRFMixture(), LPMRFMixture(2, method="published"), LPMRFTopicModel(2)], ids=repr
)
def test_awkward_data_has_defined_results(case, blank):
    counts = AWKWARD[case]
    model = clone(blank).fit(counts)
    new = np.vstack([counts[:2], np.ones(counts.shape[1]), np.full(counts.shape[1], 10**5)])
    assert np.isfinite([model.score_samples(new), model.unusualness(new)]).all()
    assert model.transform(new).sum(axis=1) == pytest.approx(np.ones(4))
    assert model.sample(2, 5, random_state=0).sum(axis=1).tolist() == [5, 5]


@pytest.mark.parametrize(
    ("blank", "data", "message"),
    [
        (LPMRFMixture(), X / 2, "not a whole number"),
        (LPMRFMixture(), -X, "-2 is not a whole number from 0"),
        (LPMRFMixture(), X * np.nan, "nan is not a whole number"),
        (LPMRFMixture(), 0 * X, "hold no words"),
        (LPMRFMixture(), sparse.eye_array(2, 60_000), "up to 50,000"),
        (LPMRFMixture(5), X[:3], "Fit fewer components"),
        (LPMRFMixture(method="best"), X, "Use one of: capped, published, multinomial"),
        (LPMRFMixture(penalty=-1), X, "penalty is -1"),
        (LPMRFMixture(cap=20), X, "Use 8 or less"),
        (LPMRFTopicModel(0), X, "n_topics is 0"),
    ],
)
def test_a_bad_fit_is_refused_with_its_cause(blank, data, message):
    with pytest.raises(LinkTopicsError, match=message):
        blank.fit(data)


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        LPMRFMixture().score(X)


@pytest.mark.parametrize(
    "damage",
    [
        lambda tree: tree["distributions"][0].update(theta=np.log(np.full(3, 1 / 3))),
        lambda tree: tree["distributions"][0].update(phi=sparse.eye_array(10, k=1)),
        lambda tree: tree["distributions"][1].update(urn=np.ones(4)),
        lambda tree: tree["distributions"].pop(),
        lambda tree: tree.update(weights=np.array([np.nan, 1])),
        lambda tree: tree["vocabulary"].pop(),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(model, tmp_path, damage):
    model.save(path := tmp_path / "words.ltm")
    kind, tree = read_container(path)
    damage(tree)
    write_container(path, kind, tree)
    with pytest.raises(LinkTopicsError, match="damaged"):
        load(path)


def test_texts_and_named_counts_give_the_model_that_a_corpus_gives():
    expected = LPMRFMixture(**QUICK).fit(corpus_of(X, WORDS)).score_samples(TEXTS)
    for documents in (X, TEXTS):
        model = LPMRFMixture(**QUICK).fit(documents, vocabulary=WORDS)
        assert np.array_equal(model.score_samples(TEXTS), expected)
