import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from linktopics.base.threads import serial_map
from linktopics.words.annealing import Annealer, combine
from linktopics.words.count_distribution import PUBLISHED, QUICK, all_documents
from linktopics.words.modes import Modes
from tests.marks import slow_but
from tests.words import oracle


@pytest.mark.parametrize("case", slow_but(["balanced"], oracle.CASES))
def test_annealing_is_within_its_stated_error_of_the_exact_value(case):
    theta, phi, length = oracle.CASES[case]
    exact = oracle.log_partition(theta, phi, length)
    runs = [oracle.annealed(theta, phi, random_state=seed) for seed in range(30)]
    misses = np.array([run.log_partition(length) - exact for run in runs])
    errors = np.array([run.log_partition_error(length) for run in runs])
    assert 0 < errors.max() < 0.1
    assert np.abs(misses / errors).max() < 4.5
    assert 0.5 < np.sqrt(np.mean((misses / errors) ** 2)) < 1.7
    lower, upper = runs[0].log_partition_bounds(length)
    assert lower <= exact <= upper


@pytest.mark.parametrize("length", [60, 300, 611])
def test_bulk_moves_and_interpolation_are_within_their_error_for_long_documents(length):
    theta, phi = np.array([0.0, -2.0, -2.2]), oracle.symmetric(3, {(1, 2): 0.04, (0, 1): -0.01})
    distribution = oracle.annealed(theta, phi, length_scale=200)
    miss = distribution.log_partition(length) - oracle.log_partition(theta, phi, length, 200)
    assert abs(miss) < 4 * distribution.log_partition_error(length) < 0.5


def test_modes_that_overlap_are_not_counted_twice():
    theta, phi, length = oracle.CASES["mild"]
    field = oracle.annealed(theta, phi)._distribution.field
    modes = Modes(np.array([field.theta, np.full(4, np.log(0.25))]), np.zeros(2))
    value, error = combine(Annealer(field, modes, length, 1.0, np.random.default_rng(0)).run())
    exact = oracle.log_partition(theta, phi, length) - oracle.log_partition(theta, 0 * phi, length)
    assert abs(value - exact) < 4 * error < 0.2


def test_a_clique_hidden_among_many_words_and_stronger_pairs_is_found():
    """Each decoy pair is stronger than the clique's, but too rare to matter."""
    length, clique = 60, range(5)
    theta = np.append(np.zeros(200), np.full(200, -40.0))
    entries = {(a, b): 0.11 for a in clique for b in clique if a < b}
    entries |= {(word, word + 1): 0.5 for word in range(200, 400, 2)}
    phi = oracle.symmetric(400, entries)
    # The 195 unlinked words act as one, and the clique's sum of squares has a recursion.
    counts = np.arange(length + 1)
    total = oracle.log_convolved(-0.11 * counts**2 - gammaln(counts + 1), 5)
    rest = (length - counts) * np.log(195) - gammaln(length - counts + 1)
    exact = logsumexp(total + 0.11 * counts**2 + rest)
    distribution = oracle.annealed(theta, phi)
    assert exact > length * np.log(200) - gammaln(length + 1) + 50
    assert distribution.log_partition(length) == pytest.approx(exact, abs=0.5)


def test_the_local_estimate_is_right_without_a_collapsed_mode_and_far_too_low_with_one():
    def miss(case):
        theta, phi, length = oracle.CASES[case]
        distribution = oracle.annealed(theta, phi)._distribution
        values, _ = distribution.local_estimates(np.array([length]), PUBLISHED, serial_map)
        excess = oracle.log_partition(theta, phi, length) - oracle.log_partition(
            theta, 0 * phi, length
        )
        return values[0] - excess

    assert abs(miss("mild")) < 0.1
    assert miss("dominant") < -20


def test_the_published_curve_is_the_lowest_above_every_raised_estimate():
    model = oracle.annealed(*oracle.random_model(12, 0, size=0.03), length_scale=30.0)
    curve = model._distribution.fit_local_curve(20.0, QUICK, serial_map)
    assert (curve.lengths[0], curve.lengths[-1]) == (10, 60)
    room = curve.at(curve.lengths, 30.0) - curve.values - 2 * curve.errors
    assert room.min() == pytest.approx(0, abs=1e-9)


EXCLUSIONS = {
    "one pair": (np.array([0, 0.1, 0, 0, 0, 0]), oracle.symmetric(6, {(0, 1): -1.0}), 32),
    "three pairs": (
        np.zeros(6),
        oracle.symmetric(6, {(0, 1): -0.3, (2, 3): -0.3, (4, 5): -0.3}),
        32,
    ),
    "every pair": (np.zeros(6), np.eye(6) - 1, 32),
}


@pytest.mark.parametrize("case", slow_but(["three pairs"], EXCLUSIONS))
def test_probabilities_sum_to_one_where_words_exclude_each_other(case):
    theta, phi, length = EXCLUSIONS[case]
    distribution = oracle.annealed(theta, phi)
    total = logsumexp(distribution.logpmf(all_documents(6, length)))
    assert abs(total) < 4 * distribution.log_partition_error(length) < 0.3


def test_more_exclusive_pairs_than_their_modes_can_be_listed():
    n_pairs, length = 12, 60
    phi = oracle.symmetric(2 * n_pairs, {(2 * n, 2 * n + 1): -1.0 for n in range(n_pairs)})
    # The pairs are independent but for the total, so their sums convolve.
    own = np.array([oracle.log_partition(np.zeros(2), phi[:2, :2], n) for n in range(length + 1)])
    total = oracle.log_convolved(own, n_pairs)
    distribution = oracle.annealed(np.zeros(2 * n_pairs), phi)
    miss = distribution.log_partition(length) - total[length]
    assert abs(miss) < 4 * distribution.log_partition_error(length) < 1


def test_more_words_that_all_exclude_each_other_than_are_tried():
    n_words, length = 40, 20
    counts = np.arange(length + 1)
    own = 0.5 * counts**2 - gammaln(counts + 1)  # xᵀΦx is (Σx² − L²) / 2.
    total = oracle.log_convolved(own, n_words)
    distribution = oracle.annealed(np.zeros(n_words), (np.eye(n_words) - 1) / 2)
    miss = distribution.log_partition(length) - (total[length] - length**2 / 2)
    assert abs(miss) < min(3 * distribution.log_partition_error(length), 1)
