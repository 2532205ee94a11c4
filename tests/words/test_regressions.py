import pickle

import numpy as np
import pytest
from glum import GeneralizedLinearRegressor
from scipy.special import log_softmax

from linktopics.base.threads import serial_map, thread_map
from linktopics.words.lpmrf import as_counts
from linktopics.words.poisson_regression import fit_published, regress_all


def table(scale=1.0, n_words=20):
    random = np.random.default_rng(0)
    return random.poisson(
        scale * random.gamma(1, size=(300, 3)) @ random.gamma(0.3, size=(3, n_words))
    )


def objective(X, word, intercept, beta, penalty):
    scores = X @ beta + intercept
    return np.mean(np.exp(scores) - (X[:, word] + 1e-4) * scores) + penalty * np.abs(beta).sum()


@pytest.mark.parametrize(("scale", "penalty"), [(1, 0.1), (0.2, 0.003), (2000, 5.0)])
def test_regressions_reach_glums_optimum(scale, penalty):
    X = table(scale)
    intercepts, coefficients = regress_all(as_counts(X), penalty, serial_map)
    for word in (0, 7, 19):
        peer = GeneralizedLinearRegressor(
            family="poisson", alpha=penalty, l1_ratio=1, gradient_tol=1e-7 * scale
        ).fit(np.delete(X, word, axis=1).astype(float), X[:, word] + 1e-4)
        beta, ours = np.insert(peer.coef_, word, 0), coefficients.toarray()[word]
        best = objective(X, word, peer.intercept_, beta, penalty)
        assert objective(X, word, intercepts[word], ours, penalty) < best + 1e-6 * scale
        assert ours == pytest.approx(beta, abs=0.01 * np.abs(beta).max())
        assert ours[word] == 0


def test_phi_is_half_the_mean_coefficient_and_theta_the_normalised_intercepts():
    counts = as_counts(table())
    intercepts, coefficients = regress_all(counts, 0.05, serial_map)
    theta, phi = fit_published(counts, 0.05, serial_map)
    assert theta == pytest.approx(log_softmax(intercepts))
    assert phi.toarray() == pytest.approx((coefficients + coefficients.T).toarray() / 4)


def test_unseen_and_constant_words_get_no_pairs():
    X = np.column_stack([table(), np.zeros(300), np.full(300, 2)])
    theta, phi = fit_published(as_counts(X), 0.05, serial_map)
    assert np.isfinite(theta).all()
    assert phi.nnz > 0
    assert phi[[20, 21]].nnz == 0


def test_the_fit_is_the_same_on_threads_and_through_a_map_that_pickles():
    def remote(function, items):
        return [pickle.loads(pickle.dumps(function))(pickle.loads(pickle.dumps(i))) for i in items]

    counts = as_counts(table(n_words=50))
    theta, phi = fit_published(counts, 0.05, serial_map)
    with thread_map(3) as threaded:
        for run in (threaded, remote):
            other_theta, other_phi = fit_published(counts, 0.05, run)
            assert np.array_equal(theta, other_theta)
            assert (phi != other_phi).nnz == 0
