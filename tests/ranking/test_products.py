import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from linktopics.ranking.sparse_products import (
    add_dots,
    entries_at,
    largest,
    masked_product,
    multiply_rows,
    top_per_row,
    top_product,
)

seeds = st.integers(0, 10_000)


def random_matrix(rng, rows, columns, density=0.3):
    values = rng.random((rows, columns)) * (rng.random((rows, columns)) < density)
    return sparse.csr_array(values.astype(np.float32))


@given(seeds)
def test_a_product_with_room_for_all_is_the_whole_product(seed):
    rng = np.random.default_rng(seed)
    left, right = random_matrix(rng, 5, 9), random_matrix(rng, 9, 12)
    np.testing.assert_allclose(
        top_product(left, right, 12).toarray(), (left @ right).toarray(), 1e-5
    )


@given(seeds, st.integers(1, 30))
def test_a_cut_product_keeps_the_largest_entries_to_within_one_bin(seed, keep):
    rng = np.random.default_rng(seed)
    left, right = random_matrix(rng, 4, 9), random_matrix(rng, 9, 60)
    rows = zip(top_product(left, right, keep).toarray(), (left @ right).toarray(), strict=True)
    for kept, whole in rows:
        assert np.count_nonzero(kept) == min(keep, np.count_nonzero(whole))
        np.testing.assert_allclose(kept[kept > 0], whole[kept > 0], 1e-5)
        assert whole[kept == 0].max() <= kept[kept > 0].min(initial=np.inf) * (1 + 1 / 16)


def test_equal_entries_are_cut_to_the_number_asked_for():
    assert top_per_row(sparse.csr_array(np.ones((2, 5_000))), 7).sum(axis=1).tolist() == [7, 7]


def test_a_long_row_is_read_only_for_an_entry_with_weight_enough():
    right = sparse.csr_array(np.vstack([np.ones(3_000), np.arange(3_000) == 0]))
    left = sparse.csr_array([[0.9, 0.1], [0.1, 0.9]])
    assert np.diff(top_product(left, right, 3_000, work=5_000).indptr).tolist() == [3_000, 1]


@given(seeds, st.booleans())
def test_dots_are_added_for_the_targets_that_the_rows_cover(seed, dense):
    rng = np.random.default_rng(seed)
    queries, rows = random_matrix(rng, 4, 9), random_matrix(rng, 6, 9)
    targets, out = rng.integers(12, size=(4, 7)), np.ones((4, 7), np.float32)
    add_dots(*(m.toarray() if dense else m for m in (queries, rows)), targets - 3, out)
    whole = np.pad((queries @ rows.T).toarray(), ((0, 0), (3, 3)))
    np.testing.assert_allclose(out, 1 + np.take_along_axis(whole, targets, 1), 1e-5)


def with_hub(rng, rows, columns):
    """The first row is long enough to be searched, and the others so short that they are read."""
    hub = random_matrix(rng, 1, columns, 0.8)
    return sparse.vstack([hub, random_matrix(rng, rows - 1, columns, 10 / columns)], format="csr")


@given(seeds)
def test_a_masked_product_is_the_whole_product_times_the_mask(seed):
    rng = np.random.default_rng(seed)
    left, right, mask = random_matrix(rng, 6, 9), with_hub(rng, 9, 600), with_hub(rng, 6, 600)
    unsorted = sparse.eye_array(9, format="csr") @ right
    expected = (left @ right).multiply(mask).toarray()
    np.testing.assert_allclose(masked_product(left, unsorted, mask).toarray(), expected, 1e-5)


@given(seeds)
def test_multiplied_rows_equal_the_product_of_their_copies(seed):
    rng = np.random.default_rng(seed)
    left, right, (ones, others) = (
        with_hub(rng, 4, 600),
        with_hub(rng, 4, 600),
        rng.integers(4, size=(2, 20)),
    )
    found, expected = multiply_rows(left, ones, right, others), left[ones].multiply(right[others])
    assert found.nnz == expected.nnz and not (found != expected).nnz


@given(seeds, st.booleans())
def test_a_dot_with_a_hub_is_exact_whether_or_not_its_row_is_sorted(seed, is_sorted):
    rng = np.random.default_rng(seed)
    queries, rows = with_hub(rng, 4, 3_000), with_hub(rng, 3, 3_000)
    rows = rows if is_sorted else sparse.eye_array(3, format="csr") @ rows
    out = np.zeros((4, 3), np.float32)
    add_dots(queries, rows, np.tile(np.arange(3), (4, 1)), out)
    np.testing.assert_allclose(out, (queries @ rows.T).toarray(), 1e-4)


@given(seeds)
def test_entries_past_the_last_column_are_zero(seed):
    rng = np.random.default_rng(seed)
    matrix, targets = random_matrix(rng, 4, 6), rng.integers(9, size=(4, 7))
    whole = np.pad(matrix.toarray(), ((0, 0), (0, 3)))
    assert np.array_equal(entries_at(matrix, targets), np.take_along_axis(whole, targets, 1))


def test_largest_gives_positive_entries_in_order():
    matrix = sparse.csr_array([[1.0, 3, 2], [0, 0, 0], [-1, 5, 0]])
    assert largest(matrix, 2) == [[1, 2], [], [1]]
