import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linktopics import LPMRF
from linktopics.words import annealing
from linktopics.words.annealing import alias_table
from tests.marks import slow_but
from tests.words import oracle


@pytest.mark.parametrize("make", [LPMRF, oracle.annealed])
@pytest.mark.parametrize("case", slow_but(["mild", "balanced"], oracle.CASES))
def test_samples_match_enumeration(case, make):
    theta, phi, length = oracle.CASES[case]
    samples = make(theta, phi).sample(4000, length, random_state=0)
    assert oracle.fit_p_value(samples, *oracle.probabilities(theta, phi, length)) > 0.001


@pytest.mark.parametrize("case", ["rivals", "balanced"])
def test_single_draws_visit_rival_modes_in_proportion(case, monkeypatch):
    monkeypatch.setattr(annealing, "_WORK", 0)  # The fewest chains, as for a large vocabulary.
    theta, phi, length = oracle.CASES[case]
    X, chances = oracle.probabilities(theta, phi, length)
    share = chances[X[:, -1] > 3].sum()
    assert 0.1 < share < 0.9
    distribution = oracle.annealed(theta, phi)
    hits = [distribution.sample(1, length, random_state=seed)[0, -1] > 3 for seed in range(150)]
    assert np.mean(hits) == pytest.approx(share, abs=0.12)


def test_long_samples_match_enumeration():
    theta, phi = oracle.random_model(3, 2, size=0.05)
    samples = oracle.annealed(theta, phi, length_scale=40).sample(4000, 50, random_state=0)
    assert oracle.fit_p_value(samples, *oracle.probabilities(theta, phi, 50, 40)) > 0.001


def test_gibbs_converges_to_enumeration_from_one_start():
    theta, phi = oracle.random_model(4, 0, size=0.3)
    start = np.tile([6, 0, 0, 0], (10_000, 1))
    samples = LPMRF(theta, phi, length_scale=8).gibbs(start, n_sweeps=25, random_state=0)
    assert oracle.fit_p_value(samples, *oracle.probabilities(theta, phi, 6, 8)) > 0.001


def test_one_gibbs_sweep_leaves_the_distribution_as_it_is():
    theta, phi = oracle.random_model(3, 3, size=0.8)
    distribution = LPMRF(theta, phi)
    start = distribution.sample(40_000, 4, random_state=0)
    samples = distribution.gibbs(start, random_state=1)
    assert (samples != start).any()
    assert oracle.fit_p_value(samples, *oracle.probabilities(theta, phi, 4)) > 0.001


@given(st.lists(st.sampled_from([0.0, 1e-9, 0.3, 1.0, 7.0]), min_size=1, max_size=12).filter(any))
def test_the_alias_table_holds_the_weights(weights):
    keep, other = alias_table(np.array(weights))
    keep = np.minimum(keep, 1)
    held = keep + np.bincount(other, 1 - keep, len(weights))
    assert held / len(weights) == pytest.approx(np.array(weights) / sum(weights), abs=1e-12)
