"""The default word models, which have repeats and pairs."""

import numpy as np
import pytest
from scipy import sparse

from linktopics import LPMRFMixture, LPMRFTopicModel
from linktopics.corpus.word_forms import are_forms
from linktopics.words.distribution import make_field
from linktopics.words.lpmrf import as_counts
from linktopics.words.word_graph import pair_evidence
from tests.words import oracle, polya_oracle

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("few_chains")]
URN = "dirichlet-multinomial"
GRAPH = {(0, 1): 1.0, (2, 3): 0.9, (4, 9): 0.7, (5, 6): -1.0}
WORDS = ["tea", "milk", "link", "links", *"efghijkl"]


@pytest.fixture(scope="module")
def truth():
    return polya_oracle.distribution(np.zeros(12), oracle.symmetric(12, GRAPH), 8)


@pytest.fixture(scope="module")
def X(truth):
    return np.vstack([truth.sample(600, length, random_state=length) for length in (6, 9, 14)])


@pytest.fixture(scope="module")
def model(X):
    return LPMRFMixture().fit(X[::2], vocabulary=WORDS)


def test_a_planted_distribution_is_recovered_and_beats_the_dirichlet_multinomial(truth, X, model):
    rival = LPMRFMixture(method=URN).fit(X[::2]).score(X[1::2])
    assert model.score(X[1::2]) - rival > 0.85 * (truth.logpmf(X[1::2]).mean() - rival)
    assert model.validation_["perplexity"] < model.validation_["dirichlet_multinomial"]
    assert np.exp(model.score_samples(oracle.documents(12, 2))).sum() == pytest.approx(1)


def test_the_graph_ranks_by_evidence_and_sets_a_words_forms_apart(X, model):
    graph = model.word_graph(2)
    assert [pair[:2] for pair in graph.positive] == [("tea", "milk"), ("e", "j")]
    assert (graph.negative[0][:2], graph.forms[0][:2]) == (("f", "g"), ("link", "links"))
    present, pair = X[::2] > 0, graph.positive[0]
    assert pair.together == np.sum(present[:, 0] & present[:, 1]) > pair.expected
    assert pair.chance == pytest.approx(present[:, 0].sum() * present[:, 1].mean())
    assert model.word_graph(1, word="Milk").positive[0] == pair._replace(first="milk", second="tea")


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("libraries", "library", True),
        ("children", "child", True),
        ("man", "men", True),
        ("direct", "directory", False),
        ("otu12", "otu13", False),
    ],
)
def test_a_words_forms_are_told_from_its_look_alikes(one, other, alike):
    assert are_forms(one, other) == are_forms(other, one) == alike


def test_words_that_meet_only_through_a_third_have_little_evidence():
    truth = polya_oracle.distribution(
        np.array([-5, -2, -2, *[0] * 9]), oracle.symmetric(12, {(0, 1): 1.5, (0, 2): 1.5})
    )
    X = truth.sample(3000, 8, random_state=0)
    model = LPMRFMixture(method="polya", penalty=1e-5, length_factor=9, cap=8).fit(X)
    graph = model.word_graph(None, word="1")
    pairs = {pair.second: pair for pair in graph.positive + graph.negative}
    assert pairs["2"].together > 1.3 * pairs["2"].chance
    assert pairs["2"].evidence < 2 < 10 < pairs["0"].evidence


def test_a_word_that_every_document_has_is_no_evidence_for_a_pair():
    """As in a microbiome's table. The parameters miss each word's total, as any fit's may."""
    random = np.random.default_rng(0)
    X = random.random((300, 8)) < [1, 1, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]
    X[:, 7] = X[:, 6]
    phi = oracle.symmetric(8, {(0, 2): 0.1, (0, 3): -0.1, (1, 4): -0.1, (1, 5): 0.1, (6, 7): 1})
    field = make_field(np.array([6.0, 6, 0, 2, 2, -1, -2, -2]), sparse.csr_array(phi))
    found = pair_evidence(field, None, as_counts(X))
    assert found.expected[:4] == pytest.approx(found.together[:4], abs=1)
    assert found.evidence[:4].max() < 1 < 5 < found.evidence[4]


def test_samples_repeat_words_as_the_documents_do(X, model):
    real, drawn = X[1200:], model.sample(600, 14, random_state=0)
    assert np.count_nonzero(drawn) == pytest.approx(np.count_nonzero(real), rel=0.04)
    assert drawn.max(axis=1).mean() == pytest.approx(real.max(axis=1).mean(), rel=0.06)


def test_a_document_that_repeats_one_common_word_is_unusual():
    random = np.random.default_rng(0)
    X = random.multinomial(40, random.dirichlet(12 / np.arange(1, 61), 400))
    model = LPMRFMixture().fit(X[:300])
    assert model.unusualness(40 * np.eye(1, 60, dtype=int)) > 2 * model.unusualness(X[300:]).max()


def test_the_fit_falls_back_where_the_dirichlet_multinomial_is_the_truth():
    random = np.random.default_rng(0)
    X = random.multinomial(random.integers(5, 60, 1500), random.dirichlet([0.7] * 10, 1500))
    model = LPMRFMixture().fit(X)
    assert not model.distributions_[0].phi.nnz
    assert model.score(X) == LPMRFMixture(method=URN).fit(X).score(X)


@pytest.mark.parametrize("setting", [{"cap": 0.05}, {"penalty": 0.1}, {"length_factor": 2}])
def test_a_setting_does_not_change_the_method(X, setting):
    fits = (LPMRFMixture(**setting, **method).fit(X[:9]) for method in ({}, {"method": "polya"}))
    assert len({fit.score(X[:9]) for fit in fits}) == 1


def test_on_joined_documents_topics_beat_the_mixture_and_find_the_shares():
    random = np.random.default_rng(0)
    subjects = 0.04 + np.kron(np.eye(4), np.full(6, 0.8))
    chosen = random.permuted(np.tile([1, 1, 0, 0], (330, 1)), axis=1)
    lengths = random.integers(4, 30, (330, 4)) * chosen
    parts = (random.dirichlet(one, 330) for one in subjects)
    X = sum(map(random.multinomial, lengths.T, parts))
    topics = LPMRFTopicModel(4, max_iter=1).fit(X[:270])
    assert topics.perplexity(X[270:]) < LPMRFMixture(4, max_iter=1).fit(X[:270]).perplexity(X[270:])
    shares = topics.transform(X[270:])[:, (subjects @ topics.components_.T).argmax(axis=1)]
    truth = lengths[270:] / lengths[270:].sum(axis=1, keepdims=True)
    assert np.corrcoef(shares.ravel(), truth.ravel())[0, 1] > 0.9


def unrelated_words(n_documents, n_words):
    random, urn = np.random.default_rng(0), 8 / (np.arange(n_words) + 5)
    lengths = random.integers(20, 80, n_documents)
    return np.array([random.multinomial(length, random.dirichlet(urn)) for length in lengths])


def test_a_few_strong_pairs_are_found_among_many_unrelated_words():
    X = unrelated_words(600, 150)
    X[:, 41], X[:, 81] = X[:, 40], X[:, 80]
    X[X[:, 10] > 0, 11] = 0
    graph = LPMRFMixture().fit(X).word_graph(2)
    assert {pair[:2] for pair in graph.positive} == {("40", "41"), ("80", "81")}
    assert graph.negative[0][:2] == ("10", "11")


def test_copies_of_documents_are_not_learnt_by_heart():
    X, new = np.split(unrelated_words(300, 80), 2)
    model, rival = (LPMRFMixture(method=one).fit(np.tile(X, (3, 1))) for one in ("polya", URN))
    assert model.perplexity(new) < 1.02 * rival.perplexity(new)
    assert model.validation_["perplexity"] == pytest.approx(model.perplexity(new), rel=0.1)
