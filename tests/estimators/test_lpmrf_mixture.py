import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from linktopics import LPMRF, LinkTopicsWarning, LPMRFMixture
from tests.words import oracle

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("few_chains")]
GRAPH = {(0, 1): 0.3, (2, 3): 0.25, (4, 9): 0.3, (5, 6): -0.3, (7, 15): -0.35}


def draw(distribution, count, seed, lengths=(10, 14, 20)):
    return np.vstack([distribution.sample(count, L, random_state=seed + L) for L in lengths])


def strongest(distribution, count):
    pairs = sorted(distribution.strongest_pairs(None), key=lambda pair: -abs(pair.weight))
    return {(first, second): np.sign(weight) for first, second, weight in pairs[:count]}


@pytest.fixture(scope="module")
def truth():
    return LPMRF(np.zeros(20), oracle.symmetric(20, GRAPH), length_scale=15)


@pytest.fixture(scope="module")
def model(truth):
    return LPMRFMixture(method="capped").fit(draw(truth, 700, 0))


@pytest.fixture(scope="module")
def phrases():
    """Ordinary documents, in a tenth of which two rare words come together."""
    random = np.random.default_rng(0)
    X = random.poisson(0.75, (600, 40))
    phrase = (random.random(600) < 0.1) * random.integers(1, 3, 600)
    return np.column_stack([X, phrase, phrase])


def test_a_planted_graph_is_recovered_with_nearly_its_likelihood(truth, model):
    assert strongest(model.distributions_[0], 5) == {pair: np.sign(GRAPH[pair]) for pair in GRAPH}
    test = draw(truth, 500, 100)
    flat = LPMRFMixture(method="multinomial").fit(test).score(test)
    assert model.score(test) - flat > 0.75 * (truth.logpmf(test).mean() - flat)


def test_the_published_method_recovers_the_planted_graph_too(truth):
    model = LPMRFMixture(method="published", penalty=0.01).fit(draw(truth, 700, 0))
    weights = model.distributions_[0].phi.toarray()
    ranks = stats.rankdata(weights[np.triu_indices(20, 1)], "min")
    extremes = np.transpose(np.triu_indices(20, 1))[(ranks <= 2) | (ranks > 187)]
    assert set(map(tuple, extremes)) == set(GRAPH)


@pytest.mark.parametrize("method", ["capped", "polya"])
def test_independent_words_gain_nothing_over_the_multinomial(method):
    X = np.random.default_rng(0).multinomial(15, np.full(20, 0.05), 1200)
    flat = LPMRFMixture(method="multinomial").fit(X[:600]).perplexity(X[600:])
    model = LPMRFMixture(method=method).fit(X[:600])
    assert model.perplexity(X[600:]) == pytest.approx(flat, rel=0.003)


def test_the_capped_fit_does_not_collapse_where_the_published_fit_does_and_says_so(phrases):
    with pytest.warns(LinkTopicsWarning, match="has collapsed.*local estimate"):
        published = LPMRFMixture(method="published").fit(phrases)
    assert published.distributions_[0].is_local
    assert published.sample(50, 60, random_state=0)[:, 40:].sum(axis=1).min() > 50
    capped = LPMRFMixture(method="capped").fit(phrases)
    assert capped.collapsed_shares_[0] < 0.01
    assert strongest(capped.distributions_[0], 1) == {(40, 41): 1}
    for length in (30, 45, 90):
        assert capped.sample(200, length, random_state=0)[:, 40:].mean() < 0.01 * length


def test_a_given_cap_is_kept_even_if_it_collapses(phrases):
    with pytest.warns(LinkTopicsWarning, match="has collapsed.*Lower the cap"):
        model = LPMRFMixture(method="capped", penalty=1e-3, length_factor=2, cap=5).fit(phrases)
    assert model.settings_ == [{"penalty": 1e-3, "length_factor": 2, "cap": 5}]


def test_a_planted_mixture_is_recovered_with_each_components_graph():
    graphs = [{(0, 1): 0.2, (2, 3): -0.3}, {(8, 9): 0.2, (10, 11): -0.3}]
    slope = np.repeat([0.8, -0.8], 6)
    truths = [
        LPMRF(sign * slope, oracle.symmetric(12, graph), length_scale=15)
        for sign, graph in zip((1, -1), graphs, strict=True)
    ]
    X = np.vstack([draw(truths[0], 600, 0), draw(truths[1], 300, 0)])
    model = LPMRFMixture(2, method="capped").fit(X)
    assert adjusted_rand_score(np.arange(2700) >= 1800, model.predict(X)) > 0.95
    assert model.weights_ == pytest.approx([2 / 3, 1 / 3], abs=0.02)
    for fitted, graph in zip(model.distributions_, graphs, strict=True):
        assert strongest(fitted, 2) == {pair: np.sign(graph[pair]) for pair in graph}


def test_a_mixtures_probabilities_sum_to_one_and_its_samples_follow_them():
    X = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(1, 2, (300, 4)))
    model = LPMRFMixture(2, method="capped", penalty=0.01, length_factor=1, cap=0.1).fit(X)
    everything = oracle.documents(4, 6)
    chances = np.exp(model.score_samples(everything))
    assert chances.sum() == pytest.approx(1)
    assert oracle.fit_p_value(model.sample(5000, 6, random_state=0), everything, chances) > 0.001
    assert model.best_assignment_perplexity(everything) < model.perplexity(everything)


def test_unusual_documents_rank_first(truth, model):
    X = draw(truth, 100, 200)
    X[7] = 0
    X[7, [5, 6, 7, 15]] = 3
    assert model.unusualness(X).argmax() == 7


@pytest.mark.parametrize("seen", [True, False])
def test_unusualness_favours_no_length(seen):
    random = np.random.default_rng(0)
    lengths = np.exp(random.uniform(1.5, 6, 6000)).astype(int)
    X = random.multinomial(lengths, random.dirichlet(np.full(30, 2.0), 6000))
    rows = slice(3000) if seen else slice(3000, None)
    scores = LPMRFMixture(method="multinomial").fit(X[:3000]).unusualness(X[rows])
    top = lengths[rows][scores > np.quantile(scores, 0.9)]
    thirds = np.bincount(np.searchsorted(np.quantile(lengths, [1 / 3, 2 / 3]), top)) / len(top)
    assert thirds == pytest.approx([1 / 3] * 3, abs=0.12)


def test_new_documents_are_not_unusual_merely_for_being_new():
    X = np.random.default_rng(0).multinomial(40, np.full(80, 1 / 80), 800)
    model = LPMRFMixture(method="capped", penalty=1e-3, length_factor=1, cap=0.1).fit(X[:400])
    assert model.score(X[:400]) > model.score(X[400:]) + 2
    assert abs(np.median(model.unusualness(X[:400]))) < 0.2
    assert abs(np.median(model.unusualness(X[400:]))) < 0.7


@pytest.mark.parametrize("method", ["capped", "polya"])
def test_tens_of_thousands_of_counts_a_row_do_not_overflow(method):
    random = np.random.default_rng(0)
    X = random.multinomial(random.integers(12_000, 42_000, 80), random.dirichlet([0.5] * 12, 80))
    flat = LPMRFMixture(method="multinomial").fit(X).perplexity(X)
    assert 1 < LPMRFMixture(method=method).fit(X).perplexity(X) < flat
