"""Fold-in against the formulas in its module's docstring."""

import numpy as np
import pytest
from scipy import sparse

from linktopics.communities.block_model import BlockPrior, Partition
from linktopics.topics.fold_in import block_prior, fold_in, place


def test_a_new_documents_block_prior_follows_each_links_direction_and_skips_empty_blocks():
    labels = np.array([0, 0, 1, 1, 1], np.int32)
    links = sparse.csr_array(([2, 1, 1], ([0, 1, 2], [2, 3, 4])), (5, 5), dtype=np.int32)
    blocks = Partition.of(links, labels, 3, BlockPrior(1.0, 4.0, 0.5), True, np.ones(5))
    out, back = (sparse.csr_array([row]) for row in ([0, 0, 1, 3, 0], [1, 0, 0, 0, 0]))
    omega = blocks.omega()
    exact = np.array([2.5, 3.5, 0]) * omega[:, 1] ** 2 * omega[0]
    assert block_prior(blocks, (1, 3), out, back)[0] == pytest.approx(exact / exact.sum())


def test_responsibilities_are_a_fixed_point_given_the_known_tokens():
    rng = np.random.default_rng(0)
    counts, known = sparse.csr_array(rng.poisson(0.7, (3, 8))), rng.uniform(0, 9, (3, 4))
    phi = rng.dirichlet(np.ones(8), 4).T.astype(np.float32, order="C")
    mass, shares = np.full((1, 4), 0.3), np.empty((counts.nnz, 4), np.float32)
    topics, _ = fold_in(counts, phi, mass, np.ones((3, 1)), known=known, responsibilities=shares)
    rows, words = counts.nonzero()
    exact = phi[words] * (topics[rows] - shares + 0.3)
    assert shares == pytest.approx(exact / exact.sum(axis=1, keepdims=True), abs=1e-3)
    np.add.at(known, rows, counts.data[:, None] * shares)
    assert topics == pytest.approx(known, abs=1e-3)


def test_fractions_of_tokens_do_not_draw_a_document_to_a_block_with_even_topics():
    doc_topic = np.array([[30.0, *[0.1] * 19]])
    mass = np.array([[4.81, *[0.01] * 19], [0.25] * 20, [4.81, *[0.01] * 19]])
    probability = place(doc_topic, mass, np.array([[1.0, 1.0, 0.0]]))[0]
    assert probability[0] > 0.9 and probability[2] == 0
