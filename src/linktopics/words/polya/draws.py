"""Draws from the default law: first a set of words, then their repeats."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.threads import serial_map
from linktopics.words.distribution.field import lengths_of, pair_weight
from linktopics.words.polya.ladder import Ladder, all_sets, as_present, resample
from linktopics.words.polya.sets import empty_sets, fill, shake, wander
from linktopics.words.polya.urn import draw_urn
from linktopics.words.polya.variety import size_chances

_SWEEPS = 8
_DRAWS_PER_CHAIN = 4


def draw_sets(ladder: Ladder, sizes: IntArray, random: np.random.Generator) -> Sparse:
    """Exact where the sets of a size can be listed; otherwise from growing populations."""
    n_words = len(ladder.field.theta)
    rows, drawn = [np.flatnonzero(sizes == 0)], []
    drawn.append(sparse.csr_array((len(rows[0]), n_words), dtype=np.int64))
    listed = [size for size in np.unique(sizes).tolist() if size and ladder.is_enumerable(size)]
    for size in listed:
        rows.append(np.flatnonzero(sizes == size))
        every = all_sets(n_words, size)
        chances = softmax(ladder.log_weights(every))
        drawn.append(every[random.choice(len(chances), len(rows[-1]), p=chances)])
    waiting = np.flatnonzero(~np.isin(sizes, [0, *listed]))
    with progress.task("Sampling", len(waiting)) as advance:
        for first in range(0, len(waiting), most := _DRAWS_PER_CHAIN * ladder.n_chains):
            batch = waiting[first : first + most]
            for size, present in _grown(ladder, sizes[batch], random):
                rows.append(batch[sizes[batch] == size])
                drawn.append(present)
            advance(len(batch))
    return sparse.vstack(drawn, format="csr")[np.argsort(np.concatenate(rows))]


def _grown(
    ladder: Ladder, sizes: IntArray, random: np.random.Generator
) -> Iterator[tuple[int, Sparse]]:
    """As one population passes each size, sets are picked by weight, and sweeps part the copies."""
    stream = new_stream(int(random.integers(2**63)))
    for size, (sets, logs) in enumerate(ladder.climb(2 * ladder.n_chains, sizes.max(), random), 1):
        if count := np.count_nonzero(sizes == size):
            chosen = sets.take(random.permutation(resample(softmax(logs), int(count), random)))
            weight = float(pair_weight(size, ladder.length_scale))
            shake(ladder.field, chosen, size, weight, _SWEEPS * size, stream)
            yield size, as_present(chosen.words[:, :size], len(ladder.field.theta))


def move_sets(
    ladder: Ladder,
    variety: FloatArray,
    counts: Sparse,
    largest: int,
    n_sweeps: int,
    random: np.random.Generator,
) -> Sparse:
    """Each document's words after sweeps that redraw them, and add and drop some."""
    field, stream = ladder.field, new_stream(int(random.integers(2**63)))
    n_words, sums = len(field.theta), ladder.values(largest, serial_map)[: largest + 1]
    weights, moved = pair_weight(np.arange(largest + 1), ladder.length_scale), []
    for (first, end), length in zip(pairwise(counts.indptr), lengths_of(counts), strict=True):
        sets, chances = empty_sets(field, 1, largest), size_chances(variety, length, n_words)
        fill(field, sets, counts.indices[np.newaxis, first:end].astype(np.int64))
        logs = np.log(chances[: largest + 1].clip(math.ulp(0))) - sums[: len(chances)]
        moves = n_sweeps * min(int(length), n_words)
        size = wander(field, sets, int(end - first), weights, logs, moves, stream)
        moved.append(as_present(sets.words[:, :size], n_words))
    return sparse.vstack(moved, format="csr")


def deal_repeats(
    present: Sparse, lengths: IntArray, urn: FloatArray, random: np.random.Generator
) -> Sparse:
    counts = present.copy()
    for (first, end), length in zip(pairwise(counts.indptr), lengths.tolist(), strict=True):
        if repeats := length - int(end - first):
            counts.data[first:end] += draw_urn(repeats, urn[counts.indices[first:end]], random)
    return counts
