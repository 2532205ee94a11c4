"""A sparse matrix of counts, built a row at a time in little more than its own memory."""

from array import array
from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse

_FEW = 16


class CountRows:
    def __init__(self) -> None:
        self._starts = array("q", [0])
        self._columns = array("i")
        self._counts = array("i")

    def __len__(self) -> int:
        return len(self._starts) - 1

    def add_tokens(self, columns: Iterable[int]) -> None:
        """Add a row, given the column of each of its tokens."""
        if isinstance(columns, list | set) and len(columns) < _FEW:  # `matrix` adds repeats up.
            self._columns.extend(columns)
            self._counts.extend([1] * len(columns))
        else:
            counted = Counter(columns)
            self._columns.fromlist(list(counted))
            self._counts.fromlist(list(counted.values()))
        self._starts.append(len(self._columns))

    def add_counts(self, columns: IntArray, counts: IntArray) -> None:
        """Add a row, given its columns and their counts."""
        self._columns.frombytes(columns.astype(np.intc).tobytes())
        self._counts.frombytes(counts.astype(np.intc).tobytes())
        self._starts.append(len(self._columns))

    def matrix(self, width: int | None = None) -> Sparse:
        """The rows so far, `width` wide or as wide as they need. No row may be added later."""
        columns = np.frombuffer(self._columns, np.intc)
        counts = np.frombuffer(self._counts, np.intc)
        starts = np.array(self._starts, np.int32 if len(columns) < 2**31 else np.int64)
        if width is None:
            width = int(columns.max(initial=-1)) + 1
        matrix = sparse.csr_array((counts, columns, starts), shape=(len(self), width))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
