"""Seating documents so that neighbours are alike."""

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.model.layout.likeness import group_sums, unit

_PARTY = 32  # documents that exchange seats at a time
_PARTIES_PER_BATCH = 500
_FEWEST_ROUNDS, _MOST_ROUNDS = 16, 60
_SEATINGS = 60_000  # over all rounds, where the limits above allow
_FORBIDDEN = 1e3


def seated(points: FloatArray, seats: FloatArray, groups: IntArray, spacing: float) -> FloatArray:
    """`seats`, exchanged within each of the `groups`.

    This is fast linear assignment sorting (Barthel, Hezel, Jung and Schall 2023): blur the points
    over the map, give each document the seat nearby that is most like it, and blur less. The blur
    crosses borders, so a document also moves towards the neighbouring group that it is like.
    """
    rng, seats, n = np.random.default_rng(0), seats.copy(), len(seats)
    widest = spacing * max(np.sqrt(np.bincount(groups).max()) / 2, 1)
    rounds = np.clip(_SEATINGS // len(points), _FEWEST_ROUNDS, _MOST_ROUNDS)
    for radius in np.geomspace(widest, 0.8 * spacing, rounds):
        field, pixels = _blurred(points, seats, radius)
        x, y = (seats / max(3 * radius, 5 * spacing) + rng.random(2)).astype(int).T
        order = np.lexsort((rng.random(len(seats)), x, y, groups))
        # The last party is made up with documents of the first, which it cannot reseat.
        queue = np.resize(np.roll(order, rng.integers(_PARTY)), -(-n // _PARTY) * _PARTY)
        kinds = np.append(groups[queue[:n]], np.full(len(queue) - n, -1)).reshape(-1, _PARTY)
        parties, moves = queue.reshape(-1, _PARTY), []
        for first in range(0, len(parties), _PARTIES_PER_BATCH):
            rows, own = (part[first : first + _PARTIES_PER_BATCH] for part in (parties, kinds))
            costs = -(points[rows] @ field[pixels[rows]].transpose(0, 2, 1))
            costs[own[:, :, None] != own[:, None]] = _FORBIDDEN
            moves += [linear_sum_assignment(table)[1] for table in costs]
        taken = np.take_along_axis(parties, np.array(moves), axis=1)
        seats[queue[:n]] = seats[taken.ravel()[:n]]
    return seats


def _blurred(points: FloatArray, seats: FloatArray, radius: float) -> tuple[FloatArray, IntArray]:
    """The direction of the points around each pixel, and the pixel of each seat."""
    x, y = (seats / (0.8 * radius)).astype(np.int32).T
    shape = (x.max() + 1, y.max() + 1)
    pixels = np.ravel_multi_index((x, y), shape)
    sums = group_sums(points, pixels, shape[0] * shape[1]).reshape(*shape, -1)
    field = ndimage.gaussian_filter(sums, (1.2, 1.2, 0), mode="constant", truncate=2)
    return unit(field.reshape(shape[0] * shape[1], -1)), pixels
