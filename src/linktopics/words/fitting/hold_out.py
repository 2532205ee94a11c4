"""Which documents validate a fit."""

from hashlib import blake2b
from itertools import pairwise

import numpy as np

from linktopics.base.arrays import IntArray, Sparse

_MOST_VALIDATION = 2000
_TELLING = 10  # Words present, and words absent. With fewer, rows are often alike by chance.


def hold_out(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """Rows for training, and a fifth for validation, in a random order.

    Copies of a document stay together, or validation would reward learning them by heart.
    """
    n_documents, n_words = counts.shape
    order = np.random.default_rng([seed, 1]).permutation(n_documents)
    _, firsts, groups = np.unique(
        fingerprints(counts)[order], return_index=True, return_inverse=True
    )
    sizes = np.diff(counts.indptr)[order]
    is_telling = np.minimum(sizes, n_words - sizes) >= _TELLING
    places = np.argsort(np.where(is_telling, firsts[groups], np.arange(n_documents)), kind="stable")
    kept, held = np.split(places, [n_documents - min(n_documents // 5, _MOST_VALIDATION)])
    return order[np.sort(kept)], order[np.sort(held)]


def fingerprints(counts: Sparse) -> IntArray:
    cells = np.column_stack([counts.indices, counts.data]).astype("<i8")
    rows = (cells[first:end].tobytes() for first, end in pairwise(counts.indptr))
    return np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rows), "<i8")
