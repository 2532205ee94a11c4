"""The unit vectors with the largest cosines to some queries, among all or in the nearest cells."""

from typing import NamedTuple, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kmeans import kmeans
from linktopics.base.sparse_rows import unit_rows

_COSINES_PER_PIECE = 4_000_000  # Bounds the memory of a search.
# A query reads about 5,000 points, however many there are. Few clusters need a second cell.
_CLUSTER_SIZE, _CELL_SIZE, _PROBES = 160, 256, 32


def nearest_points(queries: FloatArray, points: FloatArray, n: int) -> IntArray:
    """(queries, n) The rows of the `n` nearest `points`, in no order."""
    step = max(_COSINES_PER_PIECE // len(points), 1)
    pieces = (queries[first : first + step] @ points.T for first in range(0, len(queries), step))
    return np.vstack([_largest(cosines, n) for cosines in pieces])


class Cells(NamedTuple):
    """An inverted file (Sivic and Zisserman 2003): k-means clusters, cut to a bounded size."""

    rows: IntArray  # (cells, _CELL_SIZE) padded with -1
    points: list[FloatArray]  # of each cell
    centres: FloatArray  # (cells, dimensions)

    @classmethod
    def of(cls, points: FloatArray) -> Self:
        (labels,) = kmeans(points, 1 + len(points) // _CLUSTER_SIZE, 1, np.random.default_rng(0))
        clusters = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum())
        cells = [c[at : at + _CELL_SIZE] for c in clusters for at in range(0, len(c), _CELL_SIZE)]
        rows = np.array([np.pad(c, (0, _CELL_SIZE - len(c)), constant_values=-1) for c in cells])
        members = [points[cell] for cell in cells]
        return cls(rows, members, unit_rows(np.array([own.sum(axis=0) for own in members])))

    def nearest(self, queries: FloatArray, n: int) -> IntArray:
        """As `nearest_points`, among each query's nearest cells, or -1 if they hold too few."""
        probes = nearest_points(queries, self.centres, _PROBES)
        cosines = np.full((*probes.shape, _CELL_SIZE), -np.inf, np.float32)
        order = np.argsort(probes, axis=None, kind="stable")
        cells, starts = np.unique(probes.ravel()[order], return_index=True)
        for cell, places in zip(cells.tolist(), np.split(order, starts[1:]), strict=True):
            (asking, probe), points = np.divmod(places, probes.shape[1]), self.points[cell]
            cosines[asking, probe, : len(points)] = queries[asking] @ points.T
        probe, member = np.divmod(_largest(cosines.reshape(len(queries), -1), n), _CELL_SIZE)
        return self.rows[np.take_along_axis(probes, probe, axis=1), member]


def _largest(cosines: FloatArray, n: int) -> IntArray:
    return np.argpartition(cosines, -min(n, cosines.shape[1]), axis=1)[:, -n:].copy()
