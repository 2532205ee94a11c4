"""Counting the pieces that spaces separate in UTF-8 texts, without a Python object for each use.

A dictionary lookup for every token would take most of the time of reading. So NumPy finds the
repeats in a batch of texts, and Python sees each different piece about once. A Numba kernel would
take longer to import than a few million tokens take here.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, count

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray
from linktopics.corpus.word_counts import CountRows

UTF_8 = "utf-8", "surrogatepass"

_BATCH = 2**21  # bytes. Larger batches repeat more pieces, but outgrow the processor's cache.
_MOST_REMEMBERED = 2**20  # pieces and their items. In Chinese, few pieces ever come again.
_SPACE = ord(" ")
_COMPARED = 16  # bytes of a piece. A longer one is left to the dictionary.
_FIRST_BYTES = np.array([2 ** (8 * n) - 1 for n in range(9)], np.uint64)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing (Knuth 1998, section 6.4)


class PieceTable:
    """Turns pieces into whole numbers, calling `items_of` only for those that are new to it."""

    def __init__(self, items_of: Callable[[str], Iterable[int]]) -> None:
        self._items_of = items_of
        self._forget()

    def _forget(self) -> None:
        self._rows = defaultdict[str, int](count().__next__)
        self._items, self._bounds = array("i"), array("i", [0])

    def count(self, texts: Iterable[bytes]) -> CountRows:
        """A row for each text, where the items of a piece are the columns that it adds one to.

        >>> table = PieceTable(lambda piece: [len(piece)])
        >>> table.count([b"a  bb a", b"", b"bb"]).matrix().toarray().tolist()
        [[0, 2, 1], [0, 0, 0], [0, 0, 1]]
        """
        rows = CountRows()
        for items, sizes in self.batches(texts):
            rows.add_rows(items, sizes)
        return rows

    def batches(self, texts: Iterable[bytes]) -> Iterator[tuple[IntArray, IntArray]]:
        """`items_in` a run of the texts at a time."""
        return map(self.items_in, _batches(texts))

    def items_in(self, texts: list[bytes]) -> tuple[IntArray, IntArray]:
        """The items of all the pieces in order, and how many of them each text has."""
        starts, numbers, pieces = _numbered(b" ".join([b"", *texts, b" " * _COMPARED]))
        rows = self._rows_of(pieces)[numbers]
        items, bounds = np.frombuffer(self._items, np.intc), np.frombuffer(self._bounds, np.intc)
        shape = len(bounds) - 1, np.iinfo(np.intc).max
        taken = sparse.csr_array((np.ones(len(items), bool), items, bounds), shape)[rows]
        offsets = np.cumsum([0, *map(len, texts)]) + np.arange(len(texts) + 1)
        return taken.indices, np.diff(taken.indptr[np.searchsorted(starts, offsets)])

    def _rows_of(self, pieces: list[str]) -> IntArray:
        if len(self._rows) + len(self._items) > _MOST_REMEMBERED:
            self._forget()
        latest = len(self._rows) - 1
        rows = np.fromiter(map(self._rows.__getitem__, pieces), np.intc, len(pieces))
        is_new = np.diff(np.maximum.accumulate(np.append(latest, rows))) > 0
        for items in map(self._items_of, compress(pieces, is_new.tolist())):
            self._items.extend(items)
            self._bounds.append(len(self._items))
        return rows


def _batches(texts: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text) + 1) >= _BATCH:
            yield batch
            batch, size = [], 0
    yield batch


def _numbered(text: bytes) -> tuple[IntArray, IntArray, list[str]]:
    """The start and the number of each piece, and the piece that each number stands for.

    Equal pieces have one number, unless they are long or another has taken their slot. The text
    starts with a space, and ends with `_COMPARED` of them.
    """
    characters = np.frombuffer(text, np.uint8)
    codes = characters ^ _SPACE  # No piece has a zero now, so zeros can pad it.
    filled = codes != 0
    edges = np.flatnonzero(filled[1:] != filled[:-1])
    starts, lengths = edges[::2] + 1, edges[1::2] - edges[::2]
    eights = np.ndarray(len(codes) - 7, "<u8", codes, strides=(1,))  # the 8 bytes from each place
    heads = eights[starts] & _FIRST_BYTES.take(lengths, mode="clip")
    tails = eights[8:][starts] & _FIRST_BYTES.take(lengths - 8, mode="clip")

    bits, places = len(starts).bit_length(), np.arange(len(starts))
    slots = ((heads + tails * _MULTIPLIER) * _MULTIPLIER >> np.uint64(64 - bits)).view(np.int64)
    table = np.empty(2**bits, np.int32)
    table[slots[::-1]] = places[::-1]
    earliest = table.take(slots).astype(np.intp)
    differs = (heads[earliest] != heads) | (tails[earliest] != tails) | (lengths >= _COMPARED)
    earliest[differs] = places[differs]
    firsts = np.flatnonzero(earliest == places)
    places[firsts] = np.arange(len(firsts))

    sizes = lengths[firsts] + 1  # with the space after it
    shifts = np.repeat(starts[firsts] + sizes - sizes.cumsum(), sizes)
    listed = characters[shifts + np.arange(len(shifts))].tobytes()
    return starts, places[earliest], listed.decode(*UTF_8).split(" ")[:-1]
