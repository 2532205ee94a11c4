"""The pairs of documents that the link loss is summed over."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel


class Pairs(NamedTuple):
    """Each unordered pair at most once, sorted by source."""

    source: IntArray
    target: IntArray
    sign: IntArray  # B: 1 for a link, -1 for a sampled pair that has none

    def take(self, chosen: IntArray | slice) -> "Pairs":
        return Pairs(self.source[chosen], self.target[chosen], self.sign[chosen])


class Ends(NamedTuple):
    """The pairs again, listed at both their documents."""

    starts: IntArray
    other: IntArray
    weight: FloatArray  # B / N_d′, of the other document
    pair: IntArray

    def of(self, first: int, stop: int) -> "Ends":
        """The ends at the documents from `first` up to `stop`."""
        span = slice(self.starts[first], self.starts[stop])
        starts = self.starts[first : stop + 1] - span.start
        return Ends(starts, self.other[span], self.weight[span], self.pair[span])


def sample_pairs(
    links: Sparse, negative_ratio: float, rng: np.random.Generator, most: int | None = None
) -> Pairs:
    """The linked pairs, and `negative_ratio` times as many unlinked ones if there are enough.

    With `most`, both kinds are thinned to about that many pairs in all. A pair keeps the direction
    of its link. One that is linked both ways, or not at all, gets a random direction.
    """
    n = links.shape[0]
    linked = sparse.csr_array((np.ones(links.nnz, np.int8), links.indices, links.indptr), (n, n))
    ways = sparse.triu(linked + 2 * linked.T, k=1).tocsr().tocoo()  # 1: up, 2: down, 3: both
    known = np.sort(ways.row.astype(np.int64) * n + ways.col)
    kept = len(known) if most is None else min(len(known), int(most / (1 + negative_ratio)) + 1)
    chosen = slice(None) if kept == len(known) else rng.choice(len(known), kept, replace=False)
    low, high = np.divmod(unlinked_keys(known, n, round(negative_ratio * kept), rng), n)
    low = np.concatenate([ways.row[chosen], low], dtype=np.int32, casting="same_kind")
    high = np.concatenate([ways.col[chosen], high], dtype=np.int32, casting="same_kind")
    down = rng.integers(2, size=len(low), dtype=np.bool_)
    down[:kept] = np.where(ways.data[chosen] == 3, down[:kept], ways.data[chosen] == 2)
    sign = np.full(len(low), -1, np.int8)
    sign[:kept] = 1
    pairs = Pairs(np.where(down, high, low), np.where(down, low, high), sign)
    return pairs.take(np.argsort(pairs.source, kind="stable"))


def unlinked_keys(known: IntArray, n: int, wanted: int, rng: np.random.Generator) -> IntArray:
    """A uniform sample of the keys `low * n + high` that are not among the sorted `known`."""
    free = n * (n - 1) // 2 - len(known)
    if free <= 4 * max(wanted, len(known)):  # Too crowded to draw and reject.
        low, high = np.triu_indices(n, k=1)
        return rng.permutation(np.setdiff1d(low * n + high, known, assume_unique=True))[:wanted]
    found = np.zeros(0, np.int64)
    while len(found) < wanted:
        one, other = rng.integers(n, size=(2, wanted - len(found)))
        keys = (np.minimum(one, other) * n + np.maximum(one, other))[one != other]
        keys = np.sort(np.concatenate([found, keys]))
        fresh = known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] != keys
        fresh[1:] &= keys[1:] != keys[:-1]
        found = keys[fresh]
    return found


def list_ends(pairs: Pairs, lengths: IntArray) -> Ends:
    n = len(lengths)
    degree = np.bincount(pairs.source, minlength=n) + np.bincount(pairs.target, minlength=n)
    starts = np.concatenate([[0], np.cumsum(degree)])
    ends = Ends(starts, *(np.empty(starts[-1], kind) for kind in (np.int32, np.float32, np.int32)))
    _place_ends(pairs, lengths, starts[:-1].copy(), ends)
    return ends


@kernel(allocates=False)
def _place_ends(pairs: Pairs, lengths: IntArray, cursor: IntArray, ends: Ends) -> None:
    for pair in range(len(pairs.sign)):
        source, target = pairs.source[pair], pairs.target[pair]
        for here, there in ((source, target), (target, source)):
            end = cursor[here]
            ends.other[end], ends.pair[end] = there, pair
            ends.weight[end] = pairs.sign[pair] / (lengths[there] or 1)
            cursor[here] += 1
