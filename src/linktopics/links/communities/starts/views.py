"""Ways of seeing documents as points, each suited to one kind of collection.

The columns of a view are in order of importance.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.subspace import orthonormal, subspace_iteration
from linktopics.base.threads import Map
from linktopics.links.blocks.start import normalised
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.starts.k_means import unit_rows

_DIMENSIONS = 48
_FEWEST_SPARE = 4
_TEXT_ROUNDS, _LINK_ROUNDS = 9, 4
_SAMPLED_DOCUMENTS = 50_000
_MOST_STEPS = 8


def by_text(observed: Observed, seed: int, map_: Map) -> FloatArray:
    """Latent semantic analysis of the words and the references together."""
    step = -(-observed.n_documents // _SAMPLED_DOCUMENTS)
    samples = [bag.vectors[::step] for bag in observed.bags]
    by_term = [SparseRows.of(sample.T.tocsr()) for sample in samples]

    def product(points: FloatArray, matrices: list[Sparse] = samples) -> FloatArray:
        first, *others = (
            SparseRows.of(matrix).times(terms.times(points, map_), map_)
            for matrix, terms in zip(matrices, by_term, strict=True)
        )
        return sum(others, first)

    axes = principal(product, (samples[0].shape[0], _DIMENSIONS), _TEXT_ROUNDS, seed, power=-0.5)
    points = product(axes, [bag.vectors for bag in observed.bags])
    return unit_rows(points)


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

    def product(points: FloatArray) -> FloatArray:
        for _ in range(4):
            points = lazy.times(points, map_)
        return points

    return _by_links(observed, product, seed)


def linked_alike(observed: Observed, seed: int, map_: Map) -> FloatArray:
    """Documents are near when they have the same neighbours, as where links run across groups."""
    links = normalised(observed.links)
    out = SparseRows.of(links)
    back = SparseRows.of(links.T.tocsr()) if observed.directed else out

    def product(points: FloatArray) -> FloatArray:
        for _ in range(2):
            there = back.times(out.times(points, map_), map_)
            if observed.directed:
                there += out.times(back.times(points, map_), map_)
            points = there
        return points

    return _by_links(observed, product, seed)


def _by_links(
    observed: Observed, product: Callable[[FloatArray], FloatArray], seed: int
) -> FloatArray:
    shape = observed.n_documents, _DIMENSIONS
    return unit_rows(principal(product, shape, _LINK_ROUNDS, seed, power=0.5))


def principal(
    product: Callable[[FloatArray], FloatArray],
    shape: tuple[int, int],
    rounds: int,
    seed: int,
    power: float,
) -> FloatArray:
    """The leading eigenvectors of the matrix of `product`, each times a `power` of its value.

    Taking half the least value off them all halves the rounds needed (Feng, Yu, Xie and Tang 2024).
    """
    basis = subspace_iteration(product, (shape[0], lanes.padded(shape[1] + _FEWEST_SPARE)), 1, seed)
    for left in range(rounds - 1, -1, -1):
        image = product(basis)
        values, vectors = np.linalg.eigh((basis.T @ image).astype(np.float64))
        if left:
            basis *= np.float32(-values[:1].sum() / 2)
            basis += image
            del image
            basis = orthonormal(basis)
    axes = (vectors * np.maximum(np.abs(values), 1e-20) ** power)[:, ::-1][:, : shape[1]]
    return basis @ axes.astype(np.float32)
