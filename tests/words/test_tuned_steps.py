"""Steps that only improve a fit or a search. Each test fails when its step is switched off."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

from linktopics import LPMRF, LPMRFMixture
from linktopics.base.threads import serial_map
from linktopics.words.annealing import proposal_log_shares
from linktopics.words.component import Component, Fitter, Hyperparameters
from linktopics.words.distribution import make_field
from linktopics.words.lpmrf import as_counts
from linktopics.words.pseudolikelihood import CappedProblem, PairIndices
from tests.words import oracle

pytestmark = pytest.mark.usefixtures("few_chains")


def test_the_first_clusters_are_refined_by_their_likelihood():
    """Similar groups of unequal sizes, which k-means cuts too evenly."""
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [540, 60])
    subjects = rng.dirichlet(np.full(60, 3.0), 2)
    X = rng.multinomial(20, subjects[labels])
    model = LPMRFMixture(2, method="multinomial", max_iter=1).fit(X)
    assert model.components_.sum(axis=1) / 20 == pytest.approx([540, 60], abs=3)


def test_many_groups_are_all_found_from_several_starts():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(12), 15)
    X = rng.multinomial(30, rng.dirichlet(np.full(80, 0.3), 12)[labels])
    fits = (LPMRFMixture(12, method="multinomial", random_state=seed) for seed in range(4))
    assert min(adjusted_rand_score(labels, fit.fit_predict(X)) for fit in fits) > 0.97


def test_groups_that_differ_only_in_how_words_repeat_are_found_before_pairs_are_fitted():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 100)
    X = rng.multinomial(60, [rng.dirichlet(np.full(30, [20, 0.15][one])) for one in labels])
    model = LPMRFMixture(2, max_iter=1).fit(X)
    assert model.components_.sum(axis=1) / 60 == pytest.approx([100, 100], abs=3)


def test_a_mode_of_one_rare_pair_is_found_among_common_hubs():
    """The hubs take every neighbourhood start, so only a clique leads to the pair."""
    theta, entries = np.append(np.zeros(80), [-8, -8]), {(80, 81): 1.0}
    entries |= {(word, word + 1): 0.01 for word in range(0, 80, 2)}
    lower, _ = LPMRF(theta, oracle.symmetric(82, entries)).log_partition_bounds(40)
    assert lower > LPMRF(theta, np.zeros((82, 82))).log_partition(40) + 200


def test_a_broad_mode_is_found_where_no_small_clique_leads_to_it():
    """Rarer, stronger pairs take every clique start."""
    theta = np.concatenate([np.zeros(10), np.full(100, -7.5), np.full(120, -8.0)])
    phi = oracle.symmetric(230, {(word, word + 1): 0.5 for word in range(110, 230, 2)})
    phi[10:110, 10:110] = 0.2 * (1 - np.eye(100))
    lower, _ = LPMRF(theta, phi).log_partition_bounds(40)
    assert lower > LPMRF(theta, 0 * phi).log_partition(40) + 60


def test_an_excluded_word_is_proposed_as_often_as_its_rival_is_absent():
    length, share = 20, 0.1
    field = make_field(np.zeros(3), sparse.csr_array(oracle.symmetric(3, {(0, 1): -3.0})))
    mean_field = np.log([share, 1e-3 * np.exp(-6 * share * (length - 1)), 1 - share])
    logs = proposal_log_shares(field.phi, mean_field, length, 1.0)
    assert np.exp(logs[1]) == pytest.approx(1e-3 * (1 - share) ** (length - 1), rel=0.05)


def test_a_word_that_is_nearly_always_present_gets_its_high_odds_in_a_few_steps():
    rng = np.random.default_rng(0)
    X = rng.random((400, 20)) < expit(np.append([6, 6], np.full(18, -1.0)))
    none = PairIndices(*np.zeros((2, 0), np.int32))
    problem = CappedProblem(as_counts(X), none, None, serial_map, distinct=True)
    theta = problem.solve(1, 1, max_steps=3).theta
    assert theta[:2].mean() - theta[2:].mean() > 5.5


def test_settings_that_collapse_on_all_the_documents_are_backed_off():
    rng = np.random.default_rng(0)
    phrase = (rng.random(300) < 0.1) * rng.integers(1, 3, 300)
    counts = as_counts(np.column_stack([rng.poisson(0.75, (300, 20)), phrase, phrase]))
    fitter = Fitter("capped", Hyperparameters(1e-3, 2.0), 0, serial_map, serial_map)
    start = fitter._replace(method="multinomial").fit(counts).distribution
    found = fitter.fit(counts, Component(start, Hyperparameters(1e-3, 2.0, 3.0)))
    assert found.distribution.phi[20, 21] > 0 and found.settings.cap < 3
    assert found.collapsed_share < 0.01
