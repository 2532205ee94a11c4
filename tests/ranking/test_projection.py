import numpy as np
from scipy import sparse

from linktopics.base.sparse_rows import Operator, unit_rows
from linktopics.base.subspace import principal_axes
from linktopics.ranking import projection
from linktopics.ranking.link_graph import WalkGraph, forest_fire_sample
from tests.linked_texts import GROUPS, linked_texts


def words():
    return unit_rows(linked_texts().counts)


def test_ridge_equals_the_direct_solution():
    x, wanted = words().toarray(), np.random.default_rng(0).standard_normal((200, 3), np.float32)
    direct = np.linalg.solve(x.T @ x + projection._RIDGE * np.eye(x.shape[1]), x.T @ wanted)
    np.testing.assert_allclose(
        projection.ridge_regression(Operator(words()), wanted), direct, atol=2e-3
    )


def test_the_axes_span_the_leading_singular_vectors():
    exact = np.linalg.svd(words().toarray())[2][:GROUPS]
    overlap = np.linalg.svd(exact @ principal_axes(Operator(words()), GROUPS, 0))[1]
    np.testing.assert_allclose(overlap, 1, atol=1e-3)


def test_a_word_that_linked_documents_share_has_more_lift_than_one_as_common_that_they_do_not():
    chain = sparse.csr_array(np.eye(40, k=1))
    present = np.column_stack([np.arange(40) < 10, np.arange(40) % 4 == 0])
    shared, scattered = projection.word_lift(sparse.csr_array(present * 1.0), WalkGraph(chain))
    assert shared > scattered + 1


def test_forms_of_a_word_share_a_stem_and_numbers_do_not():
    assert projection.prefix_stems(["linked", "linker", "link", "100001", "100002"]).tolist() == [
        0,
        0,
        1,
        2,
        3,
    ]


def test_a_sample_of_neighbourhoods_keeps_far_more_links_than_a_uniform_one():
    n = 20_000
    ring = sparse.csr_array(sparse.diags_array([1.0] * 5, offsets=range(1, 6), shape=(n, n)))
    counts = sparse.csr_array(np.full((n, 1), 10))
    rows = forest_fire_sample(counts, ring, 5_000, 10_000, seed=0)
    assert len(rows) == len(set(rows)) == 1_000
    assert ring[rows][:, rows].nnz > 5 * ring.nnz * (1_000 / n) ** 2


def test_one_pair_of_documents_earns_a_word_less_lift_than_its_raw_rate():
    chain = sparse.csr_array(np.eye(400, k=1))
    present = np.column_stack([np.arange(400) // 2 == 5, np.arange(400) % 4 == 0])
    rare, scattered = projection.word_lift(sparse.csr_array(present * 1.0), WalkGraph(chain))
    assert 0 < scattered < 0.1 and 1 < rare < np.log(0.5 / (2 / 400)) - 0.5
