"""Every document of a given length, where they are few."""

from itertools import chain, combinations, combinations_with_replacement
from math import comb

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse


def is_enumerable(n_words: int, length: int, limit: int) -> bool:
    """Whether there are at most `limit` documents."""
    smaller = min(int(length), n_words - 1)
    return smaller <= 20 and comb(int(length) + n_words - 1, smaller) <= limit


def all_documents(n_words: int, length: int) -> Sparse:
    if n_words == 1:
        return sparse.csr_array([[length]])
    count = comb(length + n_words - 1, n_words - 1)
    if length < n_words:
        bags = combinations_with_replacement(range(n_words), length)
        words = np.fromiter(chain.from_iterable(bags), np.int64)
        parts = (np.ones_like(words), words, np.arange(count + 1) * length)
        documents = sparse.csr_array(parts, shape=(count, n_words))
        documents.sum_duplicates()
        return documents
    places = length + n_words - 1  # Stars and bars.
    bars = np.fromiter(chain.from_iterable(combinations(range(places), n_words - 1)), np.int64)
    return sparse.csr_array(np.diff(bars.reshape(count, -1), prepend=-1, append=places) - 1)
