"""Holding documents or links out of a collection."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse


def random_folds(n_items: int, n_folds: int, seed: int) -> IntArray:
    """A fold for each item, with sizes that differ by at most one."""
    return np.random.default_rng(seed).permutation(n_items) % n_folds


def links_among(links: Sparse, rows: IntArray) -> Sparse:
    return links[rows][:, rows].sorted_indices()


def undirected(links: Sparse) -> Sparse:
    """True for each pair that is linked either way."""
    linked = links.astype(bool)
    return sparse.csr_array(linked + linked.T)


def pair_folds(links: Sparse, n_folds: int, seed: int) -> Sparse:
    """A fold, counted from 1, for each linked pair. Both directions of a pair share it."""
    pairs = sparse.triu(undirected(links), format="csr").astype(np.int32)
    pairs.data[:] = 1 + random_folds(pairs.nnz, n_folds, seed)
    return sparse.csr_array(pairs + pairs.T)


def split_links(links: Sparse, hidden: Sparse) -> tuple[Sparse, Sparse]:
    """The links that are left, and those that the boolean matrix `hidden` marks."""
    taken = sparse.csr_array(links.multiply(hidden))
    return sparse.csr_array(links - taken).sorted_indices(), taken
