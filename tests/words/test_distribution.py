import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.special import softmax

from linktopics import LPMRF, LinkTopicsError
from tests.words import oracle

SMALL = st.tuples(st.integers(1, 5), st.integers(0, 7), st.integers(0, 99))


@given(SMALL, st.sampled_from([None, 3.0]))
def test_probabilities_equal_the_definition_and_sum_to_one(shape, scale):
    n_words, length, seed = shape
    theta, phi = oracle.random_model(n_words, seed)
    X, chances = oracle.probabilities(theta, phi, length, scale)
    distribution = LPMRF(theta, phi, length_scale=scale)
    assert distribution.pmf(X) == pytest.approx(chances)
    assert distribution.pmf(X).sum() == pytest.approx(1)
    exact = oracle.log_partition(theta, phi, length, scale)
    assert distribution.log_partition(length) == pytest.approx(exact)
    assert distribution.log_partition_error(length) == 0


@given(SMALL, st.sampled_from([None, 3.0]))
def test_bounds_enclose_the_exact_value_and_eq_13_is_the_looser(shape, scale):
    n_words, length, seed = shape
    theta, phi = oracle.random_model(n_words, seed, size=0.6)
    distribution = LPMRF(theta, phi, length_scale=scale)
    lower, upper = distribution.log_partition_bounds(length)
    _, loosest = distribution.log_partition_bounds(length, upper="eigenvalue")
    exact = oracle.log_partition(theta, phi, length, scale)
    assert lower - 1e-9 <= exact <= upper + 1e-9 <= loosest + 2e-9


@pytest.mark.parametrize("n_words", [6, 250])
def test_the_eigenvalue_bound_is_eq_13(n_words):
    theta, phi = oracle.random_model(n_words, 1, size=0.01)
    lemma = LPMRF(theta, 0 * phi).log_partition(7)
    _, upper = LPMRF(theta, phi).log_partition_bounds(7, upper="eigenvalue")
    assert upper == pytest.approx(49 * np.linalg.eigvalsh(phi)[-1] + lemma)


def test_without_pairs_it_is_exactly_the_multinomial():
    theta = np.random.default_rng(0).normal(size=40)
    distribution = LPMRF(theta, sparse.csr_array((40, 40)))
    X = distribution.sample(200, 5000, random_state=0)
    expected = stats.multinomial(5000, softmax(theta)).logpmf(X)
    assert distribution.logpmf(X) == pytest.approx(expected, rel=1e-10)
    assert distribution.log_partition_bounds(5000) == (distribution.log_partition(5000),) * 2
    assert stats.chisquare(X.sum(axis=0), X.sum() * softmax(theta)).pvalue > 0.01


def test_an_estimate_does_not_depend_on_what_else_was_asked():
    theta, phi = oracle.random_model(30, 0, size=0.05)
    first, second = (LPMRF(theta, phi, length_scale=20) for _ in range(2))
    together = first.log_partition([[400, 12], [40, 411]])
    assert [second.log_partition(L) for L in (411, 40, 12, 400)] == together.ravel()[::-1].tolist()
    assert pickle.loads(pickle.dumps(first)).log_partition(13) == second.log_partition(13)
    assert LPMRF(theta, phi, length_scale=20, random_state=1).log_partition(40) != together[1, 0]


def test_one_document_gives_one_number_whether_dense_or_sparse():
    distribution = LPMRF(*oracle.random_model(3, 0))
    (expected,) = distribution.logpmf(sparse.coo_matrix([[1, 0, 2]]))
    assert distribution.logpmf([1.0, 0.0, 2.0]) == expected
    assert distribution.logpmf(sparse.coo_array(np.array([1, 0, 2]))) == expected
    assert distribution.logpmf([0, 0, 0]) == 0
    assert distribution.logpmf(np.zeros((0, 3))).shape == (0,)


@pytest.mark.parametrize("scale", [None, 10.0])
def test_a_billion_tokens_have_a_finite_value_within_the_bounds(scale):
    distribution = LPMRF(*oracle.random_model(8, 0), length_scale=scale)
    lower, upper = distribution.log_partition_bounds(10**9)
    assert lower <= distribution.log_partition(10**9) <= upper
    X = distribution.sample(2, 10**9, random_state=0)
    assert X.sum(axis=1).tolist() == [10**9] * 2
    assert np.isfinite(distribution.logpmf(X)).all()


def test_changing_the_arrays_afterwards_does_not_change_the_distribution():
    theta, phi = oracle.random_model(3, 0)
    distribution = LPMRF(theta, phi)
    before = distribution.log_partition(3)
    theta[:], distribution.theta[:], distribution.phi.data[:] = 0, 0, 0
    assert distribution.log_partition(3) == before
    assert distribution.phi.toarray() == pytest.approx(phi)


def test_strongest_pairs_are_the_positive_then_the_negative():
    entries = {(0, 1): 0.1, (0, 2): -0.5, (1, 2): 0.3, (2, 3): -0.2}
    distribution = LPMRF(np.zeros(4), oracle.symmetric(4, entries))
    assert distribution.strongest_pairs(1) == [(1, 2, 0.3), (0, 2, -0.5)]
    assert distribution.strongest_pairs(None, word=2) == [(2, 1, 0.3), (2, 0, -0.5), (2, 3, -0.2)]


PAIR = [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LPMRF([0, 0], [[0, 1], [2, 0]]), r"not symmetric: phi\[0, 1\] is 1.0"),
        (lambda: LPMRF([0, 0], [[1, 0], [0, 0]]), "Set the diagonal to 0"),
        (lambda: LPMRF([0, 0], [[0, np.nan], [np.nan, 0]]), r"phi\[0, 1\] is nan"),
        (lambda: LPMRF([0, np.nan], PAIR), r"theta\[1\] is nan"),
        (lambda: LPMRF([0, 0, 0], PAIR), "3 × 3"),
        (lambda: LPMRF([], PAIR), "one number for each word"),
        (lambda: LPMRF([0, 0], PAIR, length_scale=0), "length_scale is 0"),
        (lambda: LPMRF([0, 0], PAIR).logpmf([[1, 1], [1, -2]]), "row 1, column 1: the count -2"),
        (lambda: LPMRF([0, 0], PAIR).logpmf([0.5, 1]), "0.5 is not a whole number"),
        (lambda: LPMRF([0, 0], PAIR).logpmf([np.nan, 1]), "nan is not a whole number"),
        (lambda: LPMRF([0, 0], PAIR).logpmf([1, 1, 1]), "3 columns"),
        (lambda: LPMRF([0, 0], PAIR).logpmf([[1, 1], [1]]), "table of numbers"),
        (lambda: LPMRF([0, 0], PAIR).logpmf([2e9, 2e9]), "the limit is"),
        (lambda: LPMRF([0, 0], PAIR).log_partition(2.5), "whole number"),
        (lambda: LPMRF([0, 0], PAIR).sample(-1, 2), "n is -1"),
        (lambda: LPMRF([0, 0], PAIR).gibbs([[10**9, 0]]), "use `sample`"),
        (lambda: LPMRF([0, 0], PAIR).strongest_pairs(word=2), "from 0 to 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(LinkTopicsError, match=message):
        call()
