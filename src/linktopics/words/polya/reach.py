"""Whether growth from the empty set reaches everywhere that a law puts its probability.

A group of words that attract each other strongly makes a mode behind a barrier. A growing
population may never find it, and A_n would then be too low. So chains also start inside the
likeliest such groups and shrink to the empty set: reverse annealing (Burda, Grosse and
Salakhutdinov 2015). Each gives an estimate of A_n that counts the mode where it began.
"""

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.threads import Map
from linktopics.words.distribution.field import (
    lengths_of,
    pair_sums,
    pair_weight,
    to_rows,
    to_square,
)
from linktopics.words.polya.ladder import Ladder
from linktopics.words.polya.sets import Sets, empty_sets, fill, grow, shake, shrink, step_from

_STARTS = 12  # Of each kind, at each size.
_COLD = 3.0  # How much the pairs are overstated, to grow a start.
_SWEEPS, _MOVES = 6, 20
_UNLIKE = 0.25  # Nats a word that the pairs give a set beyond what they give any document.


def collapsed_share(ladder: Ladder, present: Sparse, run: Map) -> float:
    """The share of chains on sets unlike any document, or 1 if A_n misses a mode. At its worst.

    Sizes are halved from the largest common one, or from where the pull of the pairs peaks.
    """
    if not ladder.has_pairs:
        return 0.0
    sizes = lengths_of(present)
    top = int(min(max(np.quantile(sizes, 0.9), ladder.length_scale or 0), sizes.max()))
    sums = ladder.values(top, run, rough=True)
    pairs = pair_sums(ladder.field.phi, to_rows(present))
    pulls = pair_weight(sizes, ladder.length_scale) * pairs / sizes

    def worst(size: int) -> float:
        sets = _starts(ladder, present, pulls, size)
        weights = pair_weight(np.arange(size + 1), ladder.length_scale)
        stream = new_stream(ladder.seed, size, 1)
        shake(ladder.field, sets, size, weights[size], _SWEEPS * size, stream)
        unlike = np.mean(weights[size] * sets.pairs / size > pulls.max() + _UNLIKE)
        unlike *= size >= np.quantile(sizes, 0.1)  # Rarer sizes have no documents to be like.
        if ladder.is_enumerable(size):
            return float(unlike)
        reverse = np.zeros(len(sets.pairs))
        for smaller in reversed(range(size)):
            step = step_from(smaller, weights, sums[smaller + 1] - sums[smaller])
            reverse += shrink(ladder.field, sets, step, _MOVES, stream)
        # The noise of one chain grows as √n, and this is about five times it.
        return 1.0 if reverse.max() - sums[size] > 1 + 0.8 * np.sqrt(size) else float(unlike)

    return max(run(worst, [top >> halvings for halvings in range(top.bit_length() - 1)]), default=0)


def _starts(ladder: Ladder, present: Sparse, pulls: FloatArray, size: int) -> Sets:
    """The cores of the documents that the pairs favour most, and sets grown too cold."""
    field, sizes = ladder.field, lengths_of(present)
    order = np.lexsort((-pulls, sizes >= 2 * size))
    rows, phi = order[sizes[order] >= size][:_STARTS], to_square(field.phi)

    def core(words: IntArray) -> IntArray:
        return words[np.argsort(-phi[words].sum(axis=0)[words], kind="stable")[:size]]

    real, cold = empty_sets(field, len(rows), size), empty_sets(field, _STARTS, size)
    fill(field, real, np.array([core(present[[row]].indices) for row in rows], np.int64))
    weights = _COLD * pair_weight(np.arange(size + 1), ladder.length_scale)
    stream = new_stream(ladder.seed, size)
    for smaller in range(size):
        grow(field, cold, step_from(smaller, weights, 0.0), 2, stream)
    return Sets._make(map(np.concatenate, zip(real, cold, strict=True)))
