import itertools

import numpy as np
import pytest
from scipy import stats

from linktopics import LPMRF
from linktopics.base.threads import serial_map
from linktopics.words.admixture import (
    fit_length_prior,
    log_length_prior,
    part_log_probabilities,
    split_documents,
)
from linktopics.words.lpmrf import as_counts
from linktopics.words.mixture import part_lengths
from tests.words import oracle


@pytest.mark.parametrize("prior", [(1.0, 1.0), (0.3, 4.0)])
def test_the_search_finds_the_best_split_of_small_documents(prior):
    models = [oracle.random_model(4, seed, size=0.15) for seed in (1, 2)]
    models = [(2 * theta, phi) for theta, phi in models]
    distributions = [LPMRF(*model, length_scale=6)._distribution for model in models]
    tables = [[oracle.log_partition(*model, L, 6) for L in range(9)] for model in models]

    def best(x):
        firsts = np.array(list(itertools.product(*map(range, x + 1))))
        logs = stats.betabinom(x.sum(), *prior).logpmf(firsts.sum(axis=1))
        for model, table, parts in zip(models, tables, (firsts, x - firsts), strict=True):
            logs += oracle.log_terms(*model, parts, 6) - np.take(table, parts.sum(axis=1))
        return logs.max()

    X = oracle.documents(4, 8)
    parts = split_documents(distributions, np.array(prior), as_counts(X), serial_map)
    assert np.array_equal(sum(parts).toarray(), X)
    assert all(part.nnz and part.data.min() > 0 for part in parts)
    found = part_log_probabilities(distributions, parts, serial_map)
    shortfall = [*map(best, X)] - found - log_length_prior(part_lengths(parts), np.array(prior))
    assert shortfall.min() > -1e-9
    assert np.mean(shortfall < 1e-9) > 0.85
    assert shortfall.mean() < 0.02


def test_the_length_prior_is_the_dirichlet_multinomial_and_is_recovered():
    random, prior = np.random.default_rng(0), np.array([0.3, 1.0, 2.5])
    lengths = random.multinomial(30, random.dirichlet(prior, 4000))
    expected = stats.dirichlet_multinomial(prior, 30).logpmf(lengths)
    assert log_length_prior(lengths, prior) == pytest.approx(expected)
    assert fit_length_prior(lengths) == pytest.approx(prior, rel=0.08)
