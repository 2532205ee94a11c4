from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from linktopics.topics.link_score import adjacency_lists, sample_pairs


def random_links(n, density, rng):
    return (rng.random((n, n)) < density) * rng.integers(1, 4, (n, n)) * (1 - np.eye(n, dtype=int))


@given(st.integers(1, 40), st.sampled_from([0, 0.02, 0.3, 1]), st.sampled_from([0.5, 1, 10]))
def test_each_link_counts_once_and_negatives_are_distinct_unlinked_pairs(n, density, ratio):
    rng = np.random.default_rng(n)
    links = random_links(n, density, rng)
    pairs = sample_pairs(sparse.csr_array(links), ratio, rng)
    listed = list(zip(*(part.tolist() for part in pairs), strict=True))
    n_linked = np.count_nonzero(links + links.T) // 2
    assert len({frozenset(pair[:2]) for pair in listed}) == len(listed)
    assert sum(pairs.sign > 0) == n_linked
    assert sum(pairs.sign < 0) == min(round(ratio * n_linked), n * (n - 1) // 2 - n_linked)
    for source, target, sign in listed:
        assert source != target
        assert links[source, target] if sign > 0 else not (links + links.T)[source, target]

    ends = adjacency_lists(pairs, np.arange(n))
    here = np.repeat(np.arange(n), np.diff(ends.starts))
    both_ways = listed + [(target, source, sign) for source, target, sign in listed]
    signs = np.round(ends.weight * ends.other.clip(1), 5)  # Document d has d tokens.
    assert sorted(zip(here, ends.other, signs, strict=True)) == sorted(both_ways)


def test_negatives_are_uniform():
    rng, seen = np.random.default_rng(0), Counter()
    links = sparse.csr_array(([1, 1], ([0, 4], [1, 2])), (7, 7))
    for _ in range(1000):
        pairs = sample_pairs(links, 2.0, rng)
        negative = pairs.take(pairs.sign < 0)
        seen.update(map(frozenset, zip(negative.source, negative.target, strict=True)))
    assert list(seen.values()) == pytest.approx([4000 / 19] * 19, rel=0.25)


def test_a_capped_sample_keeps_the_ratio():
    rng = np.random.default_rng(0)
    pairs = sample_pairs(sparse.csr_array(random_links(200, 0.02, rng)), 3.0, rng, most=400)
    assert (sum(pairs.sign > 0), sum(pairs.sign < 0)) == (101, 303)
