import numpy as np
import pytest

from linktopics import LPMRF, LinkTopicsWarning, LPMRFTopicModel
from tests.words import oracle

pytestmark = pytest.mark.usefixtures("few_chains")
GRAPHS = [{(0, 1): 0.25, (2, 3): -0.3}, {(8, 9): 0.25, (10, 11): -0.3}]


@pytest.fixture(scope="module")
def planted():
    """Documents of 20 tokens, and how many of them came from the first topic."""
    slope = np.repeat([2.5, -2.5], 6)
    first, second = (
        LPMRF(sign * slope, oracle.symmetric(12, graph), length_scale=12)
        for sign, graph in zip((1, -1), GRAPHS, strict=True)
    )
    sizes = [0, 4, 8, 12, 16, 20]
    X = [
        first.sample(300, n, random_state=n) + second.sample(300, 20 - n, random_state=99)
        for n in sizes
    ]
    order = np.random.default_rng(0).permutation(1800)
    return np.vstack(X)[order], np.repeat(sizes, 300)[order]


@pytest.fixture(scope="module")
def model(planted):
    return LPMRFTopicModel(2, method="capped").fit(planted[0][:1500])


def test_planted_topics_their_graphs_and_their_shares_are_recovered(planted, model):
    X, sizes = planted
    order = np.argsort(-model.components_[:, 0])
    assert np.abs(model.transform(X[1500:])[:, order[0]] - sizes[1500:] / 20).mean() < 0.03
    for topic, graph in zip(order, GRAPHS, strict=True):
        assert [pair[:2] for pair in model.distributions_[topic].strongest_pairs(1)] == list(graph)


def test_it_beats_the_multinomial_topic_model(planted, model):
    flat, test = LPMRFTopicModel(2, method="multinomial").fit(planted[0][:1500]), planted[0][1500:]
    assert model.perplexity(test) < flat.perplexity(test)
    assert model.best_assignment_perplexity(test) < flat.best_assignment_perplexity(test)


def test_the_score_is_below_the_probability_that_samples_show():
    X = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(1, 2, (300, 3)))
    model = LPMRFTopicModel(2, method="capped", penalty=0.01, length_factor=1, cap=0.1).fit(X)
    everything, samples = oracle.documents(3, 4), model.sample(40_000, 4, random_state=0)
    shares = (samples[:, np.newaxis] == everything).all(axis=2).mean(axis=0)
    bounds = np.exp(model.score_samples(everything))
    assert 0.3 < bounds.sum() < 1
    assert np.all(bounds < shares + 0.005)


def test_parts_add_up_even_for_a_very_long_document(planted, model):
    X = np.vstack([planted[0][:5], 100_000 * planted[0][:1], np.zeros((1, 12), int)])
    assert np.array_equal(sum(model.split(X)).toarray(), X)
    with pytest.warns(LinkTopicsWarning, match="row of zeros"):
        assert model.transform(X).sum(axis=1) == pytest.approx([1] * 6 + [0])
