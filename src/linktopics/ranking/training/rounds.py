"""Rehearsals for the ranker: the collection as it would be without some documents and links."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse
from linktopics.corpus import splits

ROUNDS = 5
_LINK_FOLDS = 10


class Round(NamedTuple):
    """Rows count the documents that are kept first, and then the held-out ones."""

    counts: Sparse  # of the kept documents
    links: Sparse  # among them, without the hidden ones
    order: IntArray  # each row's place in the collection
    new_counts: Sparse
    shown: Sparse  # the links that some held-out documents bring with them
    hidden: Sparse


def rehearse(counts: Sparse, links: Sparse, directed: bool, seed: int, number: int) -> Round | None:
    """Hold out one fold of the documents, and a tenth of the links among the rest.

    None if that leaves no words.
    """
    n = counts.shape[0]
    held = splits.random_folds(n, ROUNDS, seed) == number
    order, n_kept = np.argsort(held, kind="stable"), n - int(held.sum())
    if not counts[order[:n_kept]].nnz:
        return None
    ordered = splits.links_among(links, order).tocoo()
    folds = _link_folds(ordered, directed, seed + 1 + number)
    seen = (np.maximum(ordered.row, ordered.col) < n_kept) & (folds > 0)
    low, high = np.sort([ordered.row, ordered.col], axis=0)
    # One held-out document in five arrives with about half of its links.
    shown = (low < n_kept) & (high >= n_kept) & (high % 5 == 0) & (folds % 2 == 0)
    return Round(
        counts[order[:n_kept]],
        _chosen(ordered, seen)[:n_kept, :n_kept],
        order,
        counts[order[n_kept:]],
        _chosen(ordered, shown),
        _chosen(ordered, ~seen & ~shown),
    )


def _link_folds(links: sparse.coo_array, directed: bool, seed: int) -> IntArray:
    """Without directions, a link and the link back are one and share a fold."""
    ends = np.array([links.row, links.col], np.int64)
    one, other = ends if directed else np.sort(ends, axis=0)
    pairs, pair = np.unique(one * links.shape[0] + other, return_inverse=True)
    return splits.random_folds(len(pairs), _LINK_FOLDS, seed)[pair]


def _chosen(links: sparse.coo_array, kept: BoolArray) -> Sparse:
    return sparse.csr_array((links.data[kept], (links.row[kept], links.col[kept])), links.shape)
