"""Ways of seeing documents as points, each suited to one kind of collection.

The columns of a view are in order of importance.
"""

import math
from collections.abc import Callable

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.base.subspace import subspace_iteration
from linktopics.links.blocks.start import normalised
from linktopics.links.communities.mixture.observed import Observed
from linktopics.links.communities.starts.k_means import unit_rows

_DIMENSIONS = 48
_SPARE_DIMENSIONS = 8
_ROUNDS = 6
_MOST_STEPS = 8


def by_text(observed: Observed, seed: int) -> FloatArray:
    """Latent semantic analysis of the words and the references together."""

    def product(points: FloatArray) -> FloatArray:
        first, *others = (bag.vectors @ (bag.vectors.T @ points) for bag in observed.bags)
        return sum(others, first)

    return _principal(product, observed.n_documents, seed)


def spread(observed: Observed, points: FloatArray, n_groups: int) -> FloatArray:
    """Each document averaged with its neighbours (Wu et al. 2019), over as many steps as it takes
    to reach a community's worth of documents."""
    links = (observed.links + observed.links.T).astype(bool).astype(np.float32)
    degrees = np.diff(links.indptr).astype(np.float32)
    growth = math.log(max(degrees.mean(), 1.01))
    steps = math.ceil(math.log(max(len(points) / n_groups, 2)) / growth)
    for _ in range(min(steps, _MOST_STEPS)):
        around = links @ points
        around += points
        around /= degrees[:, None] + 1
        points = around
    return unit_rows(points, out=points)


def linked_together(observed: Observed, seed: int) -> FloatArray:
    """Documents are near when they link to each other (Qin and Rohe 2013)."""
    links = normalised(observed.links.maximum(observed.links.T))

    def product(points: FloatArray) -> FloatArray:
        for _ in range(4):
            points = links @ points + 0.5 * points
        return points

    return _principal(product, observed.n_documents, seed)


def linked_alike(observed: Observed, seed: int) -> FloatArray:
    """Documents are near when they have the same neighbours, as where links run across groups."""
    links = normalised(observed.links)

    def product(points: FloatArray) -> FloatArray:
        for _ in range(2):
            back = links.T @ (links @ points)
            points = back + links @ (links.T @ points) if observed.directed else back
        return points

    return _principal(product, observed.n_documents, seed)


def _principal(product: Callable[[FloatArray], FloatArray], size: int, seed: int) -> FloatArray:
    """Points whose inner products are near the matrix of `product`, then of unit length."""
    basis = subspace_iteration(product, (size, _DIMENSIONS + _SPARE_DIMENSIONS), _ROUNDS, seed)
    values, vectors = np.linalg.eigh((basis.T @ product(basis)).astype(np.float64))
    axes = (vectors * np.sqrt(np.abs(values)))[:, ::-1][:, :_DIMENSIONS]
    points = basis @ axes.astype(np.float32)
    return unit_rows(points, out=points)
