"""The positions of many names among many."""

from collections.abc import Sequence

import numpy as np

from linktopics.base.arrays import IntArray


class NameIndex:
    """Faster than a dictionary once that outgrows the processor's cache.

    A dictionary waits for memory four times in a row for each name. Here each step is taken for
    a whole batch, so the waits overlap.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._names = np.array([*names, None], object)
        self._mask = 2 ** (4 * len(names)).bit_length() - 1
        self._slots = np.full(self._mask + 1, -1, np.intc)
        slots = self._slots_of(names)
        self._slots[slots] = np.arange(len(names))
        displaced = np.flatnonzero(self._slots[slots] != np.arange(len(names))).tolist()
        self._displaced = {names[position]: position for position in displaced}

    def positions(self, names: Sequence[str]) -> IntArray:
        """-1 for a name that is not there."""
        positions = self._slots[self._slots_of(names)]
        others = np.flatnonzero(self._names[positions] != np.array(names, object)).tolist()
        positions[others] = [self._displaced.get(names[other], -1) for other in others]
        return positions

    def _slots_of(self, names: Sequence[str]) -> IntArray:
        return np.fromiter(map(hash, names), np.int64, len(names)) & self._mask
