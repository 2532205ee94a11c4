import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from linktopics.evaluation.link_ranking import mean_ranks, measures, summary


@given(st.lists(st.integers(0, 4), min_size=6, max_size=20), st.booleans())
def test_ranks_equal_scipys_with_ties_at_their_mean(scores, apart):
    scores, true = np.array(scores, float), np.array([1, 2, 4])
    expected = []
    for column in true:
        rivals = [c for c in range(1, len(scores)) if c != column and not (apart and c in true)]
        expected.append(stats.rankdata(-scores[[column, *rivals]])[0])
    assert mean_ranks(scores, true, np.array([0]), apart).tolist() == expected


def test_the_measures_of_known_ranks():
    expected = {"plr": 17, "hits_at_10": 2 / 3, "mrr": 0.375}
    ranks = np.array([1.0, 10, 40])
    assert measures(ranks, ranks <= 10) == pytest.approx(expected)


def test_the_paired_error_is_that_of_a_paired_t_test():
    one, other = np.random.default_rng(0).uniform(1, 50, (2, 5, 1))
    folds = [
        {"a": measures(a, a < 9), "b": measures(b, b < 9)} for a, b in zip(one, other, strict=True)
    ]
    plr = summary(folds)[1]["plr"]
    assert plr["standard_error"] == pytest.approx(stats.sem(other)[0])
    statistic = plr["difference"] / plr["paired_standard_error"]
    assert statistic == pytest.approx(stats.ttest_rel(other, one).statistic[0])
