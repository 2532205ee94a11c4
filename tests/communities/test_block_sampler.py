from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from linktopics.base.kernel import kernel, new_stream
from linktopics.base.threads import serial_map
from linktopics.communities.block_model import (
    BlockPrior,
    Partition,
    build_graph,
    count_blocks,
    exposures,
    log_joint,
)
from linktopics.communities.block_sampler import (
    Ties,
    gather_ties,
    log_conditional,
    shift_document,
    sweep_blocks,
)
from linktopics.communities.merging import merge_best, merge_gains
from tests import link_oracles as oracle

PRIOR = BlockPrior(0.7, 1.3, 0.6)
every_kind = pytest.mark.parametrize(
    ("directed", "corrected"), [(False, False), (True, False), (False, True), (True, True)]
)


def graph_of(weights, directed, corrected):
    links = sparse.csr_array(weights)
    return build_graph(links, directed, exposures(links, corrected))


def plain_joint(weights, labels, n_blocks, directed, corrected):
    degree = weights.sum(axis=0) + weights.sum(axis=1)
    theta = degree / degree.mean() if corrected else None
    return oracle.block_log_joint(weights, labels, n_blocks, *PRIOR, directed, theta)


def random_case(seed, directed, corrected, n=7, n_blocks=3):
    rng = np.random.default_rng(seed)
    weights = rng.poisson(2.0, (n, n)) * (rng.random((n, n)) < 0.5) * (1 - np.eye(n, dtype=int))
    weights = weights if directed else np.triu(weights) + np.triu(weights).T
    labels = rng.integers(n_blocks, size=n).astype(np.int32)
    return weights, graph_of(weights, directed, corrected), labels


@every_kind
@given(seed=st.integers(0, 10**6), document=st.integers(0, 6))
def test_block_conditional_equals_ratio_of_joints(directed, corrected, seed, document):
    weights, graph, labels = random_case(seed, directed, corrected)
    counts, ties = count_blocks(graph, labels, 3), Ties(*np.zeros((2, 3), np.int64))
    gather_ties(graph, labels, document, ties)
    theta = graph.exposure[document]
    shift_document(counts, ties, directed, theta, labels[document], -1)
    ours, joints, vectorised = [], [], []
    for block in range(3):
        labels[document] = block
        ours.append(log_conditional(counts, ties, PRIOR, directed, theta, block))
        joints.append(plain_joint(weights, labels, 3, directed, corrected))
        vectorised.append(log_joint(count_blocks(graph, labels, 3), PRIOR, directed))
    assert np.diff(ours) == pytest.approx(np.diff(joints), abs=1e-9)
    assert np.diff(vectorised) == pytest.approx(np.diff(joints), abs=1e-9)


@kernel
def visit_counts(graph, labels, counts, prior, stream):
    """Compiled, since a call from Python costs many times a sweep of four documents."""
    tally = np.zeros((3, 3, 3, 3), np.int64)
    for _ in range(150_000):
        sweep_blocks(graph, labels, counts, prior, 0, 4, False, stream)
        tally[labels[0], labels[1], labels[2], labels[3]] += 1
    return tally


@every_kind
def test_block_chain_matches_enumeration(directed, corrected):
    weights = np.array([[0, 3, 0, 0], [1, 0, 1, 0], [2, 0, 0, 0], [0, 0, 0, 0]])
    weights = weights if directed else np.maximum(weights, weights.T)
    exact = oracle.enumerated(
        lambda labels: plain_joint(weights, labels, 3, directed, corrected), 3, 4
    )
    graph, labels = graph_of(weights, directed, corrected), np.zeros(4, np.int32)
    tally = visit_counts(graph, labels, count_blocks(graph, labels, 3), PRIOR, new_stream(0))
    visits = Counter(dict(np.ndenumerate(tally)))
    assert oracle.total_variation(visits, exact) < 0.025


@every_kind
def test_sweeps_keep_the_counts_in_step_and_greedy_ones_never_lose(directed, corrected):
    _, graph, labels = random_case(1, directed, corrected, n=30, n_blocks=4)
    counts, stream = count_blocks(graph, labels, 4), new_stream(0)
    joints = [log_joint(counts, PRIOR, directed)]
    for _ in range(10):
        sweep_blocks(graph, labels, counts, PRIOR, 0, 30, True, stream)
        joints.append(log_joint(counts, PRIOR, directed))
    assert min(np.diff(joints)) > -1e-9 and joints[-1] > joints[0]
    for kept, recounted in zip(counts, count_blocks(graph, labels, 4), strict=True):
        assert kept == pytest.approx(recounted)


@every_kind
def test_omega_is_the_posterior_mean(directed, corrected):
    weights, graph, labels = random_case(2, directed, corrected, n=12)
    observed, possible = oracle.block_sums(weights, labels, directed, graph.exposure)
    omega = Partition.of(
        sparse.csr_array(weights), labels, 3, PRIOR, directed, graph.exposure
    ).omega()
    for pair in np.ndindex(3, 3):
        key = pair if directed else tuple(sorted(pair))
        assert omega[pair] == pytest.approx((observed[key] + PRIOR.a) / (possible[key] + PRIOR.b))


@every_kind
def test_merge_gains_equal_ratios_of_joints(directed, corrected):
    weights, graph, labels = random_case(3, directed, corrected, n=14, n_blocks=4)
    counts = count_blocks(graph, labels, 4)
    gains = merge_gains(counts, PRIOR, directed, serial_map)
    before = plain_joint(weights, labels, 4, directed, corrected)
    for one, other in zip(*np.triu_indices(4, 1), strict=True):
        after = plain_joint(weights, np.where(labels == other, one, labels), 4, directed, corrected)
        assert gains[one, other] == pytest.approx(after - before)
    numbers = merge_best(counts, PRIOR, directed, 1)
    assert len(set(numbers)) == 3 and len(set(numbers[list(divmod(gains.argmax(), 4))])) == 1
