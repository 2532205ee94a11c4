import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.special import log_softmax

from linktopics import LPMRF
from linktopics.base.threads import serial_map
from linktopics.words import pseudolikelihood
from linktopics.words.lpmrf import as_counts
from linktopics.words.pseudolikelihood import (
    CappedProblem,
    PairIndices,
    Pseudolikelihood,
    barrier_prox,
)
from tests.words import oracle


def all_pairs(n_words):
    return PairIndices(*np.triu_indices(n_words, 1))


def plain_loss(X, theta, phi, scale):
    """−Σ log of eq 9, token by token."""
    loss = 0.0
    for x in X:
        for word in np.repeat(np.arange(len(x)), x):
            rest = x - np.eye(len(x))[word]
            loss -= log_softmax(theta + 2 * oracle.omega(x.sum(), scale) * phi @ rest)[word]
    return loss


def test_the_loss_is_eq_9_and_its_gradient_matches_finite_differences():
    X = np.random.default_rng(0).poisson(0.9, (15, 5))
    pairs = PairIndices(np.array([0, 0, 1, 3]), np.array([1, 4, 3, 4]))
    point = np.random.default_rng(1).normal(0, 0.8, 9)

    def plain(point):
        phi = oracle.symmetric(5, dict(zip(zip(*pairs, strict=True), point[5:], strict=True)))
        return plain_loss(X, point[:5], phi, 4.0)

    loss, *gradients = Pseudolikelihood(as_counts(X), pairs, 4.0, serial_map)(point[:5], point[5:])
    assert loss == pytest.approx(plain(point), rel=1e-7)
    assert np.concatenate(gradients) == pytest.approx(approx_fprime(point, plain), abs=1e-4)


@pytest.mark.parametrize("value", [-30.0, -0.5, 0.1, 0.4, 2.0])
def test_shrinking_is_the_barriers_proximal_map(value):
    def cost(x):
        return (x - value) ** 2 / 2 - 0.2 * 0.7 * np.log(1 - abs(x) / 0.7)

    best = minimize_scalar(cost, bounds=(-0.7, 0.7), options={"xatol": 1e-9}).x
    assert barrier_prox(np.array([value]), np.array([0.2]), 0.7) == pytest.approx([best], abs=1e-6)


def test_with_many_documents_the_true_parameters_are_recovered():
    theta, phi = oracle.random_model(5, 4, size=0.15)
    truth = LPMRF(theta / 2, phi, length_scale=8)
    X = np.vstack([truth.sample(15_000, length, random_state=length) for length in (3, 6, 12)])
    problem = CappedProblem(as_counts(X), all_pairs(5), 8.0, serial_map)
    solution = problem.solve(1e-3, 5.0, max_steps=300, tolerance=1e-6)
    assert solution.phi.toarray() == pytest.approx(phi, abs=0.02)
    assert solution.theta == pytest.approx(log_softmax(theta / 2), abs=0.1)


def test_the_solution_meets_the_conditions_for_a_minimum_and_keeps_under_the_cap():
    X = as_counts(LPMRF(*oracle.random_model(6, 1)).sample(2000, 6, random_state=0))
    pairs, penalty, cap = all_pairs(6), 150.0, 0.1
    theta, phi = CappedProblem(X, pairs, None, serial_map).solve(penalty, cap, None, 500, 1e-9)
    entries = phi[pairs]
    _, by_theta, slopes = Pseudolikelihood(X, pairs, None, serial_map)(theta, entries)
    free = entries != 0
    assert 0 < free.sum() < len(free)
    assert 0.8 * cap < np.abs(entries).max() < cap
    assert np.abs(by_theta).max() < 2  # The pseudo-counts.
    pushes = penalty * np.sign(entries) / (1 - np.abs(entries) / cap)
    assert -slopes[free] == pytest.approx(pushes[free], rel=0.03)
    assert np.abs(slopes[~free]).max() <= penalty * 1.03


def test_a_large_vocabulary_keeps_few_partners_and_among_them_the_real_ones(monkeypatch):
    monkeypatch.setattr(pseudolikelihood, "_MAX_PARTNERS", 4)
    monkeypatch.setattr(pseudolikelihood, "_CELLS", 500)
    X = np.random.default_rng(0).poisson(0.2, (800, 60))
    X[:, 50] = X[:, 3]
    X[:, 7], X[:, 40] = np.arange(800) % 2, 1 - np.arange(800) % 2
    pairs, _ = pseudolikelihood.find_candidates(as_counts(X), np.ones(800), serial_map)
    assert {(3, 50), (7, 40)} <= set(zip(*pairs, strict=True))
    assert np.bincount(np.concatenate(pairs)).max() <= 4
