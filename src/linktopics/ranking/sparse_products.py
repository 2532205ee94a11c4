"""Sparse products that are cut or masked as they are formed, and small operations on rows."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Scalar, Sparse, selection_matrix
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import with_values

# Sparse products that are cut or masked as they are formed, so that no hub can make them dense.
#
# `targets` always has the shape (queries, targets), and holds rows of the large matrix. Each
# query's result depends on that query alone, never on its batch.

# Rows up to this long are always read, so a small collection is searched exactly.
_SHORT_ROW = 1_000
_ENTRIES_PER_QUERY = 200_000  # This bounds a query's cost, however large the collection.
# A positive float32 without its last 19 bits is its rank among 4,096 bins, 16 to an octave.
_BIN_SHIFT, _BINS = 19, 4_096
# A binary search in a hub's row costs about as much as reading this many of its entries in order.
_SEARCH_COST = 32
_PREFETCHED, _TARGETS_AHEAD = 64, 6  # entries of a row, and rows


def compact(matrix: Sparse) -> Sparse:
    """With float32 values and int32 indices, the one set of types that the kernels compile for."""
    indices, starts = (a.astype(np.int32, copy=False) for a in (matrix.indices, matrix.indptr))
    values = matrix.data.astype(np.float32, copy=False)
    return sparse.csr_array((values, indices, starts), matrix.shape)


def top_product(left: Sparse, right: Sparse, keep: int, work: float = _ENTRIES_PER_QUERY) -> Sparse:
    """About the `keep` largest entries in each row of `left @ right`, both non-negative.

    Each entry of `left` has a share of the `work` in proportion to its value. One whose row of
    `right` is longer than that, such as a very common word or a hub, is skipped.
    """
    (n_rows, _), n = left.shape, right.shape[1]
    room = n_rows * min(keep, n) + 1
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    sums, starts = np.zeros(n, np.float32), np.zeros(n_rows + 1, np.int32)
    scratch = sums.view(np.int32), np.empty((n + 1, 2), np.int32), np.zeros(_BINS, np.int32)
    result = values.view(np.int32), columns, starts
    _top_product(*_parts(left), *_parts(right), keep, float(work), sums, *scratch, *result)
    return sparse.csr_array((values[: starts[-1]], columns[: starts[-1]], starts), (n_rows, n))


def top_per_row(matrix: Sparse, keep: int) -> Sparse:
    """About the `keep` largest entries in each row."""
    return top_product(sparse.eye_array(matrix.shape[0], format="csr"), matrix, keep, np.inf)


def masked_product(left: Sparse, right: Sparse, mask: Sparse) -> Sparse:
    """`(left @ right) * mask`, elementwise, with the sparsity pattern of `mask`.

    The product is never formed: a hub in `right` would fill a row of it for each neighbour.
    """
    right = right if right.has_sorted_indices else right.sorted_indices()
    weights, columns, starts = _parts(mask)
    sums, out = np.zeros(mask.shape[1], np.float32), np.empty(len(weights), np.float32)
    _masked_product(*_parts(left), *_parts(right), columns, starts, sums, out)
    return sparse.csr_array((out * weights, mask.indices, mask.indptr), mask.shape)


def multiply_rows(left: Sparse, left_rows: IntArray, right: Sparse, right_rows: IntArray) -> Sparse:
    """`left[left_rows] * right[right_rows]`, elementwise.

    Only the shorter row of each pair is copied, so a hub may be in any number of pairs.
    """

    def half(short: Sparse, copied: IntArray, long: Sparse, searched: IntArray) -> Sparse:
        mask = selection_matrix(copied, short.shape[0]).astype(np.float32) @ short
        return masked_product(selection_matrix(searched, long.shape[0]), long, mask)

    is_left = np.diff(left.indptr)[left_rows] <= np.diff(right.indptr)[right_rows]
    from_left = half(left, np.where(is_left, left_rows, -1), right, right_rows)
    return from_left + half(right, np.where(is_left, -1, right_rows), left, left_rows)


def entries_at(matrix: Sparse, targets: IntArray) -> FloatArray:
    """`matrix[query, target]`, and 0 for a target past the last column."""
    out = np.zeros(targets.shape, np.float32)
    _entries_at(*_parts(matrix), targets, np.zeros(matrix.shape[1], np.float32), out)
    return out


def add_dots(
    queries: Sparse | FloatArray, rows: Sparse | FloatArray, targets: IntArray, out: FloatArray
) -> None:
    """Add `queries[query] @ rows[target]` to `out`, wherever there is such a row."""
    if isinstance(rows, np.ndarray):
        _add_dense_dots(queries, rows, targets, out)
    else:
        scattered = np.zeros(queries.shape[1], np.float32)
        is_sorted = bool(rows.has_sorted_indices)
        _add_sparse_dots(*_parts(queries), *_parts(rows), is_sorted, targets, scattered, out)


def _parts(matrix: Sparse) -> tuple[FloatArray, IntArray, IntArray]:
    """Unsigned, so that Numba adds no test for a negative index."""
    types = matrix.data.dtype, matrix.indices.dtype, matrix.indptr.dtype
    matrix = matrix if types == (np.float32, np.int32, np.int32) else compact(matrix)
    return matrix.data, matrix.indices.view(np.uint32), matrix.indptr.view(np.uint32)


@kernel(inline=True)
def _prefetch(values: FloatArray, columns: IntArray, starts: IntArray, row: int) -> None:
    """Start fetching the beginning of a row, since a processor cannot foresee which is next."""
    first, stop = starts[row], starts[row + 1]
    for entry in range(first, min(stop, first + _PREFETCHED), lanes.WIDTH):
        lanes.prefetch(values, entry)
        lanes.prefetch(columns, entry)


@kernel(allocates=False)
def _top_product(
    weights: FloatArray,
    left_columns: IntArray,
    left_starts: IntArray,
    values: FloatArray,
    columns: IntArray,
    starts: IntArray,
    keep: int,
    work: float,
    sums: FloatArray,
    bits: IntArray,
    found: IntArray,
    bins: IntArray,
    out_bits: IntArray,
    out_columns: IntArray,
    out_starts: IntArray,
) -> None:
    """Gustavson's row-by-row product (1978), with a histogram in place of a sort.

    A second pass over the same entries collects the sums and clears them. It passes over those
    below the bin of the `keep`th largest so far. `bits` is `sums` as integers.
    """
    filled = 0
    for row in range(len(left_starts) - 1):
        begin, end, total = left_starts[row], left_starts[row + 1], 0.0
        for entry in range(begin, end):
            total += weights[entry]
            _prefetch(values, columns, starts, left_columns[entry])
        for entry in range(begin, end):
            weight, column = weights[entry], left_columns[entry]
            for other in _affordable(starts[column], starts[column + 1], work * weight / total):
                sums[columns[other]] += weight * values[other]

        count = binned = highest = 0
        lowest = room = -1  # The bin that is kept only in part, and how much of it.
        for entry in range(begin, end):
            weight, column, least = (
                weights[entry],
                left_columns[entry],
                max(lowest << _BIN_SHIFT, 1),
            )
            for other in _affordable(starts[column], starts[column + 1], work * weight / total):
                target, place = columns[other], np.uint64(count)
                value, bits[target] = bits[target], 0
                found[place, 0], found[place, 1] = target, value
                count += value >= least
            if count > keep + (binned if entry < end - 1 else 0):
                for new in range(binned, count):
                    bins[found[new, 1] >> _BIN_SHIFT] += 1
                    highest = max(highest, found[new, 1] >> _BIN_SHIFT)
                binned, lowest, room = count, highest, keep
                while bins[lowest] <= room:
                    room -= bins[lowest]
                    lowest -= 1
        for kept in range(count):
            out_columns[filled], out_bits[filled] = found[kept, 0], found[kept, 1]
            number = found[kept, 1] >> _BIN_SHIFT
            filled += (number > lowest) | ((number == lowest) & (room > 0))
            room -= number == lowest
            bins[number] = 0
        out_starts[row + 1] = filled


@kernel(inline=True)
def _affordable(first: int, stop: int, work: float) -> range:
    """The entries of a row, or none if it is too long for its share of the work."""
    return range(first, stop if stop - first <= _SHORT_ROW + work else first)


@kernel(inline=True)
def _look_up(values: FloatArray, columns: IntArray, first: int, stop: int, column: int) -> Scalar:
    """The value at `column` of the sorted row from `first` up to `stop`, by binary search."""
    low, high = np.int64(first), np.int64(stop)
    while low < high:
        middle = (low + high) // 2
        if columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return values[low] if low < stop and columns[low] == column else np.float32(0.0)


@kernel(allocates=False)
def _masked_product(
    weights: FloatArray,
    left_columns: IntArray,
    left_starts: IntArray,
    values: FloatArray,
    columns: IntArray,
    starts: IntArray,
    mask_columns: IntArray,
    mask_starts: IntArray,
    sums: FloatArray,
    out: FloatArray,
) -> None:
    """Only the mask's columns of `sums` are cleared and read. The others hold leftovers."""
    for row in range(len(left_starts) - 1):
        begin, end = mask_starts[row], mask_starts[row + 1]
        for place in range(begin, end):
            sums[mask_columns[place]] = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            weight, first, stop = (
                weights[entry],
                starts[left_columns[entry]],
                starts[left_columns[entry] + 1],
            )
            if stop - first > _SEARCH_COST * (end - begin):
                for place in range(begin, end):
                    column = mask_columns[place]
                    sums[column] += weight * _look_up(values, columns, first, stop, column)
            else:
                for other in range(first, stop):
                    sums[columns[other]] += weight * values[other]
        for place in range(begin, end):
            out[place] = sums[mask_columns[place]]


@kernel(allocates=False)
def _entries_at(
    values: FloatArray,
    columns: IntArray,
    starts: IntArray,
    targets: IntArray,
    scattered: FloatArray,
    out: FloatArray,
) -> None:
    for query in range(targets.shape[0]):
        for entry in range(starts[query], starts[query + 1]):
            scattered[columns[entry]] = values[entry]
        for place in range(targets.shape[1]):
            if targets[query, place] < len(scattered):
                out[query, place] = scattered[targets[query, place]]
        for entry in range(starts[query], starts[query + 1]):
            scattered[columns[entry]] = 0


@kernel(inline=True)
def _later(targets: IntArray, query: int, place: int) -> Scalar:
    """The target whose row is worth fetching now, or -1."""
    place += _TARGETS_AHEAD
    if place >= targets.shape[1]:
        query, place = query + 1, place - targets.shape[1]
    return targets[query, place] if query < len(targets) and place < targets.shape[1] else -1


@kernel(allocates=False)
def _add_sparse_dots(
    query_values: FloatArray,
    query_columns: IntArray,
    query_starts: IntArray,
    values: FloatArray,
    columns: IntArray,
    starts: IntArray,
    is_sorted: bool,
    targets: IntArray,
    scattered: FloatArray,
    out: FloatArray,
) -> None:
    for query in range(targets.shape[0]):
        begin, end = query_starts[query], query_starts[query + 1]
        if begin == end:
            continue
        longest_read = _SHORT_ROW + _SEARCH_COST * (end - begin)
        for entry in range(begin, end):
            scattered[query_columns[entry]] = query_values[entry]
        for place in range(targets.shape[1]):
            row, later = targets[query, place], _later(targets, query, place)
            if 0 <= later < len(starts) - 1:
                _prefetch(values, columns, starts, later)
            if 0 <= row < len(starts) - 1:
                total, start, stop = np.float32(0.0), starts[row], starts[row + 1]
                if is_sorted and stop - start > longest_read:
                    for entry in range(begin, end):
                        value = _look_up(values, columns, start, stop, query_columns[entry])
                        total += query_values[entry] * value
                else:
                    for entry in range(start, stop):
                        total += scattered[columns[entry]] * values[entry]
                out[query, place] += total
        for entry in range(begin, end):
            scattered[query_columns[entry]] = 0


@kernel(allocates=False)
def _add_dense_dots(
    queries: FloatArray, rows: FloatArray, targets: IntArray, out: FloatArray
) -> None:
    for query in range(targets.shape[0]):
        for place in range(targets.shape[1]):
            row, later = targets[query, place], _later(targets, query, place)
            if 0 <= later < len(rows):
                for axis in range(0, rows.shape[1], lanes.WIDTH):
                    lanes.prefetch(rows, later * rows.shape[1] + axis)
            if 0 <= row < len(rows):
                total = np.float32(0.0)
                for axis in range(queries.shape[1]):
                    total += queries[query, axis] * rows[row, axis]
                out[query, place] += total


# Small operations on the rows of a matrix.


def pattern(matrix: Sparse) -> Sparse:
    """A 1 for each stored entry."""
    return with_values(matrix, np.ones(matrix.nnz, np.float32))


def lengths(matrix: Sparse) -> FloatArray:
    """The number of stored entries in each row."""
    return np.diff(matrix.indptr).astype(np.float32)


def dots(one: FloatArray, other: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->i", one, other)


def padded(matrix: Sparse) -> tuple[IntArray, FloatArray]:
    """Each row's columns and values as two dense arrays (rows, longest), padded with zeros."""
    sizes = np.diff(matrix.indptr)
    real = np.arange(max(sizes.max(initial=0), 1)) < sizes[:, None]
    columns, values = np.zeros(real.shape, np.int64), np.zeros(real.shape, np.float32)
    columns[real], values[real] = matrix.indices, matrix.data
    return columns, values


def unpadded(columns: IntArray, values: FloatArray, n_columns: int) -> Sparse:
    """The inverse of `padded`. It keeps only the positive values."""
    real = values > 0
    starts = np.concatenate([[0], np.cumsum(real.sum(axis=1))]).astype(np.int32)
    parts = values[real], columns[real].astype(np.int32), starts
    return sparse.csr_array(parts, (len(columns), n_columns))


def largest(matrix: Sparse, n: int) -> list[list[int]]:
    """The columns of each row's `n` largest positive values, the largest first."""
    entries = matrix.tocsr().sorted_indices().tocoo()
    rows, columns, values = (a[entries.data > 0] for a in (entries.row, entries.col, entries.data))
    # The bits of positive floats sort as the floats do, and one key sorts faster than three.
    keys = (rows.astype(np.int64) << 32) - values.astype(np.float32).view(np.int32)
    starts = np.searchsorted(rows, np.arange(matrix.shape[0] + 1))
    leading = np.arange(len(rows)) - starts[rows] < n
    ranked = columns[np.argsort(keys, kind="stable")[leading]].tolist()
    return [ranked[a:b] for a, b in pairwise([0, *np.diff(starts).clip(max=n).cumsum().tolist()])]
