import numpy as np
import pytest

from linktopics.ranking.network import (
    CALIBRATION,
    PAIRWISE,
    Ensemble,
    Examples,
    Network,
    train_network,
)
from linktopics.ranking.signals.text_signals import COSINE

NAMES = [COSINE, "degree.degree", "titles.both", "query.length"]
TFIDF = {COSINE: 1.0}


def plain_loss(weights, inputs, linked, negatives):
    """The three losses of `loss_gradient`, one link at a time, summed over the members."""
    total, n_units = 0.0, weights.output.shape[2]
    for member, output, query in np.ndindex(linked.shape[:3]):
        x, w, first = inputs[query], negatives[output, query], weights.first[member]
        units = np.maximum(x @ first[:n_units].T, 0)
        s = units @ weights.output[member, output] + x @ first[n_units + output]
        total += CALIBRATION * w @ np.logaddexp(0, s)
        for i in np.flatnonzero(linked[member, output, query]):
            total += np.log(1 + w @ np.exp(s - s[i]))
            total += PAIRWISE * w @ np.logaddexp(0, s - s[i]) / w.sum()
            total += CALIBRATION * np.logaddexp(0, -s[i])
    return len(linked) * total / linked.sum()


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_gradients_match_finite_differences(n_outputs):
    rng = np.random.default_rng(0)
    weights = Ensemble(*map(rng.standard_normal, [(2, 5 + n_outputs, 4), (2, n_outputs, 5)]))
    linked = rng.random((2, n_outputs, 3, 9)) < 0.25
    negatives = ~linked.any(axis=0) * rng.uniform(1, 9, linked.shape[1:])
    data = rng.standard_normal((3, 9, 4)), linked, negatives
    for part, slopes in zip(weights, weights.gradient(*data), strict=True):
        for place in np.ndindex(part.shape):
            values = []
            for step in (1e-6, -2e-6):
                part[place] += step
                values.append(plain_loss(weights, *data))
            part[place] += 1e-6
            assert slopes[place] == pytest.approx((values[0] - values[1]) / 2e-6, abs=1e-5)


def test_the_stored_network_gives_the_mean_score_of_the_members():
    rng = np.random.default_rng(0)
    weights = Ensemble(*map(rng.standard_normal, [(3, 5 + 2, 5), (3, 2, 5)]))
    inputs = np.dstack([rng.standard_normal((6, 9, 4)), np.ones((6, 9))])
    network = Network(NAMES, np.zeros(4), np.ones(4), np.zeros(4), *weights.averaged())
    for way, mean in zip(("out", "in"), weights.forward(inputs)[0].mean(axis=0), strict=True):
        np.testing.assert_allclose(
            network.scores(columns(inputs[..., :-1]), way), mean.ravel(), 1e-5
        )


def planted(column, n=300):
    """Each query's one link has the highest value, give or take noise, of one feature."""
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((n, 30, len(NAMES)), np.float32)
    inputs[:, :, -1] = inputs[:, :1, -1]
    merit = inputs[:, :, column] + 0.3 * rng.standard_normal((n, 30))
    linked = (merit == merit.max(axis=1, keepdims=True))[:, None]
    ends = np.arange(n), rng.integers(n, size=(n, 30))
    return Examples(
        NAMES, *ends, inputs, linked, (~linked).astype(np.float32), np.arange(n) % 2 > 0
    )


def columns(inputs):
    return np.moveaxis(inputs, -1, 0).reshape(len(NAMES), -1)


def test_the_feature_that_makes_the_links_is_learned_and_gets_the_credit():
    examples = planted(1)
    network, features = train_network(examples, TFIDF, 0), columns(examples.features)
    best = network.scores(features, "both").reshape(-1, 30).argmax(axis=1)
    assert np.mean(best == examples.features[:, :, 1].argmax(axis=1)) > 0.85
    credit = network.contributions(features, "both")[:, examples.positives.ravel()]
    assert np.mean(credit.argmax(axis=0) == 1) > 0.95


def test_nothing_is_learned_where_tfidf_is_already_the_best_ranking():
    assert train_network(planted(0), TFIDF, 0) is None


def test_contributions_add_up_to_the_rise_over_a_random_target():
    examples = planted(1)
    network, inputs = train_network(examples, TFIDF, 0), examples.features[:5]
    typical = np.broadcast_to(network.typical * network.spread + network.mean, inputs.shape).copy()
    typical[:, :, -1] = inputs[:, :, -1]
    rise = network.scores(columns(inputs), "both") - network.scores(columns(typical), "both")
    total = network.contributions(columns(inputs), "both").sum(axis=0)
    np.testing.assert_allclose(total, rise.ravel(), atol=1e-4)


def correlation(one, other):
    return np.corrcoef(np.ravel(one), np.ravel(other))[0, 1]


def test_a_few_links_leave_the_network_near_its_prior_whatever_they_say():
    examples, prior = planted(1, n=30), {"titles.both": 5.0}
    network = train_network(examples, prior, 0, must_beat_prior=False)
    scores = network.scores(columns(examples.features), "both")
    assert correlation(scores, examples.features[:, :, 2]) > 0.8


def test_what_only_the_difference_of_two_correlated_features_shows_is_learned():
    examples = planted(1, n=3_000)
    features = examples.features.copy()
    features[:, :, 1] = features[:, :, 2] + 0.03 * features[:, :, 1]
    network = train_network(examples._replace(features=features), TFIDF, 0)
    assert correlation(network.scores(columns(features), "both"), examples.features[:, :, 1]) > 0.7


def test_a_small_shift_in_a_features_level_moves_the_scores_little():
    examples = planted(1, n=3_000)
    features = examples.features.copy()
    features[:, :, 1] += 30 * features[:, :, -1]  # Its level differs widely between queries.
    network = train_network(examples._replace(features=features), TFIDF, 0, must_beat_prior=False)
    before = network.scores(columns(features), "both")
    features[:, :, 1] += 3
    assert 0 < np.mean(network.scores(columns(features), "both") - before) < 2


def test_two_seeds_give_nearly_the_same_scores():
    examples = planted(1)
    networks = (train_network(examples, TFIDF, seed) for seed in (0, 1))
    one, other = (network.scores(columns(examples.features), "both") for network in networks)
    assert np.std(one - other) < 0.02 * np.std(one)
