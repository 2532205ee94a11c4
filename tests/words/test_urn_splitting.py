"""The sum over splits among topics with repeats, against every split."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from linktopics.base.threads import serial_map
from linktopics.words.lpmrf import as_counts
from linktopics.words.polya import DirichletMultinomial
from linktopics.words.polya_admixture import PolyaAdmixture
from tests.words import oracle, polya_oracle

MODEL, ALPHA = oracle.random_model(4, 0, size=0.6), np.array([2.0, 0.2, 0.5, 1.0])
PRIOR = np.array([0.8, 1.5])
TOPICS = PolyaAdmixture([polya_oracle.presence(*MODEL, 3), DirichletMultinomial(ALPHA)], PRIOR)
X = np.array([[1, 1, 1, 1], [4, 0, 2, 1], [0, 6, 0, 0], [2, 3, 1, 2]])


def split_logs(x):
    """The log probability of each first part."""
    logs = {}
    for first in map(np.array, itertools.product(*(range(count + 1) for count in x))):
        rest, lengths = x - first, [first.sum(), (x - first).sum()]
        log = stats.dirichlet_multinomial.logpmf(lengths, PRIOR, x.sum())
        log += stats.dirichlet_multinomial.logpmf(rest, ALPHA, rest.sum()) if rest.any() else 0
        logs[tuple(first)] = log + polya_oracle.log_probability(*MODEL, first, 3)
    return logs


@pytest.fixture(scope="module")
def truths():
    return [split_logs(x) for x in X]


def test_annealing_gives_the_sum_over_all_splits(truths):
    expected = [logsumexp(list(logs.values())) for logs in truths]
    assert TOPICS.log_probabilities(as_counts(X), serial_map) == pytest.approx(expected, abs=0.12)


def test_the_split_is_the_best_one(truths):
    first, second = TOPICS.split(as_counts(X), serial_map)
    assert np.array_equal((first + second).toarray(), X)
    assert list(map(tuple, first.toarray())) == [max(logs, key=logs.get) for logs in truths]


def test_drawn_splits_follow_the_posterior(truths):
    counts = as_counts(X[1:2])
    draws = [TOPICS.draw_split(counts, serial_map, n)[0].toarray()[0] for n in range(1, 400)]
    logs = np.array(list(truths[1].values()))
    assert oracle.fit_p_value(draws, list(truths[1]), np.exp(logs - logsumexp(logs))) > 0.001
