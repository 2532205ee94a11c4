"""Assigning documents to given places, so that neighbours on the map are alike.

This is fast linear assignment sorting (Barthel, Hezel, Jung and Schall 2023). Blur the documents'
vectors over the map, let small sets of nearby documents exchange places so that each best matches
the blurred field, and repeat with less blur.
"""

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.kmeans import group_sums
from linktopics.base.sparse_rows import unit_rows

_SET_SIZE = 32  # documents that exchange places at a time; the assignment is cubic in it
_SETS_PER_BATCH = 500
# Documents × iterations, within the range. A small map, where each place is seen, gets the most.
_BUDGET, _ITERATIONS_RANGE = 60_000, (16, 60)
_FORBIDDEN = 1e3  # the cost of a place in another group; other costs are cosines


def assign_places(
    points: FloatArray, places: FloatArray, groups: IntArray, spacing: float
) -> FloatArray:
    """`places`, permuted within each group.

    The blur crosses borders, so a document also moves towards a neighbouring group that it is like.

    Parameters
    ----------
    points : (n_documents, dimensions), unit vectors whose cosines say how alike documents are.
    places : (n_documents, 2).
    groups : (n_documents,).
    spacing : the usual distance between neighbouring places.
    """
    rng, places, n = np.random.default_rng(0), places.copy(), len(places)
    widest = spacing * max(np.sqrt(np.bincount(groups).max()) / 2, 1)
    iterations = np.clip(_BUDGET // len(points), *_ITERATIONS_RANGE)
    for radius in np.geomspace(widest, 0.8 * spacing, iterations):
        field, pixels = _blurred_field(points, places, radius)
        x, y = (places / max(3 * radius, 5 * spacing) + rng.random(2)).astype(int).T
        order = np.lexsort((rng.random(len(places)), x, y, groups))
        # The last set is padded with documents of the first, which it cannot move.
        queue = np.resize(np.roll(order, rng.integers(_SET_SIZE)), -(-n // _SET_SIZE) * _SET_SIZE)
        set_groups = np.append(groups[queue[:n]], np.full(len(queue) - n, -1)).reshape(
            -1, _SET_SIZE
        )
        sets, moves = queue.reshape(-1, _SET_SIZE), []
        for first in range(0, len(sets), _SETS_PER_BATCH):
            rows, own = (part[first : first + _SETS_PER_BATCH] for part in (sets, set_groups))
            costs = -(points[rows] @ field[pixels[rows]].transpose(0, 2, 1))
            costs[own[:, :, None] != own[:, None]] = _FORBIDDEN
            moves += [linear_sum_assignment(table)[1] for table in costs]
        taken = np.take_along_axis(sets, np.array(moves), axis=1)
        places[queue[:n]] = places[taken.ravel()[:n]]
    return places


def _blurred_field(
    points: FloatArray, places: FloatArray, radius: float
) -> tuple[FloatArray, IntArray]:
    """The mean direction of the points around each pixel, and the pixel of each place."""
    x, y = (places / (0.8 * radius)).astype(np.int32).T
    shape = (x.max() + 1, y.max() + 1)
    pixels = np.ravel_multi_index((x, y), shape)
    sums = group_sums(points, pixels, shape[0] * shape[1]).reshape(*shape, -1)
    field = ndimage.gaussian_filter(sums, (1.2, 1.2, 0), mode="constant", truncate=2)
    return unit_rows(field.reshape(shape[0] * shape[1], -1)), pixels
