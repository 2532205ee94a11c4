"""Ways of seeing documents as points, each suited to one kind of collection.

The columns of a view are in order of importance.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray
from linktopics.base.sparse_rows import Operator, SparseRows, product
from linktopics.base.subspace import eigenvectors
from linktopics.base.threads import Map
from linktopics.links.blocks.start import normalised
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.starts.k_means import unit_rows

_DIMENSIONS = 48
_TEXT_ROUNDS, _LINK_ROUNDS = 9, 4
_SAMPLED_DOCUMENTS = 50_000
_MOST_STEPS = 8


def by_text(observed: Observed, seed: int, map_: Map) -> FloatArray:
    """Latent semantic analysis of the words and the references together."""
    step = -(-observed.n_documents // _SAMPLED_DOCUMENTS)
    samples = [Operator(bag.vectors[::step], map_) for bag in observed.bags]

    def gram_times(points: FloatArray) -> FloatArray:
        return reduce(np.add, (sample.gram_times(points) for sample in samples))

    shape = samples[0].n_rows, _DIMENSIONS
    axes = eigenvectors(gram_times, shape, _TEXT_ROUNDS, seed, -0.5, map_)
    pairs = zip(observed.bags, samples, strict=True)
    parts = (product(bag.vectors, sample.transposed_times(axes), map_) for bag, sample in pairs)
    return unit_rows(reduce(np.add, parts))


def spread(observed: Observed, points: FloatArray, n_groups: int, map_: Map) -> FloatArray:
    """Each document averaged with its neighbours (Wu et al. 2019), over as many steps as it takes
    to reach a community's worth of documents."""
    around = observed.links + observed.links.T + sparse.eye_array(len(points), dtype=np.int32)
    sizes = np.diff(around.indptr)
    means = SparseRows.of(around)._replace(values=np.repeat(1 / sizes.astype(np.float32), sizes))
    growth = math.log(max(sizes.mean() - 1, 1.01))
    steps = math.ceil(math.log(max(len(points) / n_groups, 2)) / growth)
    for _ in range(min(steps, _MOST_STEPS)):
        points = means.times(points, map_)
    return unit_rows(points)


def linked_together(observed: Observed, seed: int, map_: Map) -> FloatArray:
    """Documents are near when they link to each other (Qin and Rohe 2013)."""
    links = normalised(observed.links.maximum(observed.links.T))
    lazy = SparseRows.of(links + 0.5 * sparse.eye_array(links.shape[0], dtype=np.float32))

    def times(points: FloatArray) -> FloatArray:
        for _ in range(4):
            points = lazy.times(points, map_)
        return points

    return _by_links(observed, times, seed, map_)


def linked_alike(observed: Observed, seed: int, map_: Map) -> FloatArray:
    """Documents are near when they have the same neighbours, as where links run across groups."""
    links = normalised(observed.links)
    out = SparseRows.of(links)
    back = SparseRows.of(links.T.tocsr()) if observed.directed else out

    def times(points: FloatArray) -> FloatArray:
        for _ in range(2):
            there = back.times(out.times(points, map_), map_)
            if observed.directed:
                there += out.times(back.times(points, map_), map_)
            points = there
        return points

    return _by_links(observed, times, seed, map_)


def _by_links(
    observed: Observed, times: Callable[[FloatArray], FloatArray], seed: int, map_: Map
) -> FloatArray:
    shape = observed.n_documents, _DIMENSIONS
    return unit_rows(eigenvectors(times, shape, _LINK_ROUNDS, seed, 0.5, map_))
