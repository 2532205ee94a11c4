"""The distribution with repeats and pairs, against enumeration."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.optimize import approx_fprime
from scipy.special import comb, logsumexp

from linktopics import LPMRF
from linktopics.base.threads import serial_map
from linktopics.words.lpmrf import as_counts
from linktopics.words.polya import DirichletMultinomial, fit_urn
from linktopics.words.presence_distribution import fit_size_model, size_probabilities
from linktopics.words.presence_normaliser import as_present, collapsed_share
from linktopics.words.pseudolikelihood import PairIndices, Pseudolikelihood
from tests.words import oracle, polya_oracle

SMALL = oracle.random_model(5, 0, size=0.5)


@pytest.mark.parametrize("length", [1, 3, 7])
def test_probabilities_follow_the_formula_and_sum_to_one(length):
    X = oracle.documents(5, length)
    logs = polya_oracle.distribution(*SMALL, scale=4).logpmf(X)
    assert logsumexp(logs) == pytest.approx(0, abs=1e-9)
    assert logs[::7] == pytest.approx([polya_oracle.log_probability(*SMALL, x, 4) for x in X[::7]])


def test_without_pairs_the_normaliser_is_exact():
    theta, none = np.random.default_rng(0).normal(size=9), np.zeros((9, 9))
    values, errors = (
        polya_oracle.presence(theta, none, exact=False).normaliser.up_to(9, serial_map).T
    )
    assert values == pytest.approx([polya_oracle.log_sum(theta, none, n) for n in range(10)])
    assert not errors.any()


def test_the_stated_errors_cover_the_enumerated_normaliser():
    model = oracle.random_model(12, 1, size=0.6)
    truth = np.array([polya_oracle.log_sum(*model, size, 6) for size in range(2, 11)])
    scores = []
    for seed in range(12):
        normaliser = polya_oracle.presence(*model, 6, seed, exact=False, chains=24).normaliser
        values, errors = normaliser.up_to(10, serial_map)[2:].T
        assert errors.max() < 0.15
        scores.append((values - truth) / errors)
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.35


def test_a_vocabulary_wider_than_a_moves_window_is_normalised_rightly():
    """Sets differ only in how many of the 30 linked words they hold, so the sum is short."""
    theta, phi = polya_oracle.clique(1500, 30, 0.05, -2.0)
    order = np.random.default_rng(0).permutation(1500)
    normaliser = polya_oracle.presence(
        theta[order], phi[np.ix_(order, order)], chains=24
    ).normaliser
    linked = np.arange(21)
    ways = np.log(comb(30, linked) * comb(1470, 20 - linked))
    truth = logsumexp(ways + 2 * linked + 0.05 * linked * (linked - 1)) - 20 * logsumexp(theta)
    value, error = normaliser.up_to(20, serial_map)[20]
    assert abs(value - truth) < 3 * error < 0.3


def test_a_value_does_not_depend_on_what_was_asked_before():
    one, other = (polya_oracle.presence(*oracle.random_model(30, 0), exact=False) for _ in range(2))
    one.normaliser.up_to(4, serial_map)
    assert np.array_equal(
        one.normaliser.up_to(20, serial_map), other.normaliser.up_to(20, serial_map)
    )


@pytest.mark.parametrize(("strength", "share"), [(0.1, 0), (1.2, 1)])
def test_a_mode_that_growth_misses_is_found_in_reverse(strength, share):
    normaliser = polya_oracle.presence(
        *polya_oracle.clique(60, 10, strength, 8), exact=False
    ).normaliser
    random = np.random.default_rng(0)
    ordinary = [10 + random.permutation(50)[:10] for _ in range(40)]
    present = as_present(np.array([*ordinary, np.arange(10)]), 60)
    assert collapsed_share(normaliser, present, serial_map) == share


@pytest.mark.parametrize("exact", [True, False])
def test_samples_follow_the_probabilities(exact):
    X = oracle.documents(5, 5)
    samples = polya_oracle.distribution(*SMALL, 4, exact=exact).sample(4000, 5, random_state=0)
    assert oracle.fit_p_value(samples, X, polya_oracle.distribution(*SMALL, 4).pmf(X)) > 0.001


def test_gibbs_sweeps_reach_the_probabilities_from_one_document():
    X, dist = oracle.documents(5, 5), polya_oracle.distribution(*SMALL, 4)
    moved = dist.gibbs(np.tile([5, 0, 0, 0, 0], (2500, 1)), n_sweeps=20, random_state=0)
    assert oracle.fit_p_value(moved, X, dist.pmf(X)) > 0.001


def test_the_normaliser_lies_within_its_bounds_at_any_length():
    dist, lengths = polya_oracle.distribution(*oracle.random_model(25, 0), 8), [0, 1, 9, 10**9]
    (low, high), values = dist.log_partition_bounds(lengths), dist.log_partition(lengths)
    loosest = dist.log_partition_bounds(lengths, upper="eigenvalue")[1]
    assert np.all(np.diff([low, values, high, loosest], axis=0) > -1e-9)


def test_the_loss_on_sets_is_each_words_probability_among_the_absent():
    theta, phi = oracle.random_model(6, 0)
    B = np.random.default_rng(0).random((12, 6)) < 0.5
    pairs = PairIndices(*np.triu_indices(6, 1))

    def plain(point):
        entries = oracle.symmetric(6, dict(zip(zip(*pairs, strict=True), point[6:], strict=True)))
        total = 0.0
        for row, word in zip(*B.nonzero(), strict=True):
            rest = set(np.flatnonzero(B[row])) - {word}
            logs = {
                other: polya_oracle.log_weight(point[:6], entries, [*rest, other], 3)
                for other in set(range(6)) - rest
            }
            total += logsumexp(list(logs.values())) - logs[word]
        return total

    loss, *slopes = Pseudolikelihood(as_counts(B), pairs, 3, serial_map, True)(theta, phi[pairs])
    point = np.concatenate([theta, phi[pairs]])
    assert loss == pytest.approx(plain(point))
    assert np.concatenate(slopes) == pytest.approx(approx_fprime(point, plain), abs=1e-4)


def test_the_dirichlet_multinomial_is_recovered_and_matches_scipy():
    random, alpha = np.random.default_rng(0), np.linspace(0.2, 2, 8)
    X = random.multinomial(30, random.dirichlet(alpha, 3000))
    dist = LPMRF._of(DirichletMultinomial(fit_urn(as_counts(X))))
    assert dist.repeat_weights == pytest.approx(alpha, rel=0.1)
    expected = stats.dirichlet_multinomial.logpmf(X[:9], dist.repeat_weights, 30)
    assert dist.logpmf(X[:9]) == pytest.approx(expected)


def test_the_weights_of_repeats_among_the_words_present_are_recovered():
    random, weights = np.random.default_rng(0), np.linspace(0.3, 2, 8)
    support = random.permuted(np.tile(np.arange(8) < 3, (4000, 1)), axis=1)
    shares = random.gamma(weights, size=support.shape) * support
    repeats = random.multinomial(10, shares / shares.sum(axis=1, keepdims=True))
    found = fit_urn(as_counts(repeats), sparse.csr_array(support.astype(int)))
    assert found == pytest.approx(weights, rel=0.15)


def test_the_number_of_distinct_words_is_recovered():
    random, lengths = np.random.default_rng(0), np.repeat([10, 40, 160], 700)
    truths = {
        length: size_probabilities(polya_oracle.SIZE_COEFFICIENTS, length, 50)
        for length in set(lengths)
    }
    sizes = np.array([random.choice(len(truths[one]), p=truths[one]) for one in lengths])
    found = fit_size_model(sizes, lengths, 50)
    for length, truth in truths.items():
        assert size_probabilities(found, length, 50).cumsum() == pytest.approx(
            truth.cumsum(), abs=0.04
        )
