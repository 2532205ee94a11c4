"""Laying given pairs out in the rectangles of queries × targets that a search scores."""

from collections.abc import Callable

import numpy as np

from linktopics.base.arrays import IntArray


def rectangles(queries: IntArray, batch_size: Callable[[int], int]) -> list[IntArray]:
    """Places in `queries`, with a row for each distinct one, so that its walks are taken once.

    A short row repeats its last place. Rows of like length go together, so that this at most
    doubles the work. `batch_size` gives the most rows for a width.
    """
    order = np.argsort(queries, kind="stable")
    _, starts, lengths = np.unique(queries[order], return_index=True, return_counts=True)
    octaves = np.frexp(lengths)[1]
    found: list[IntArray] = []
    for octave in np.unique(octaves):
        rows = np.flatnonzero(octaves == octave)
        width = int(lengths[rows].max())
        places = order[starts[rows, None] + np.minimum(np.arange(width), lengths[rows, None] - 1)]
        found += np.split(places, range(batch_size(width), len(rows), batch_size(width)))
    return found
