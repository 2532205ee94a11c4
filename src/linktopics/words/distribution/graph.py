"""Reading Φ as a graph of words."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse


class WordPair(NamedTuple):
    first: int
    second: int
    weight: float  # Φ: positive if the words attract each other, negative if they exclude.


def strongest_pairs(phi: Sparse, count: int | None, word: int | None = None) -> list[WordPair]:
    """The `count` most positive pairs, then the `count` most negative, each strongest first.

    With `word`, only its own pairs, in which it comes first. A `count` of None gives them all.
    """
    entries = sparse.triu(phi, k=1, format="coo") if word is None else phi[[word]].tocoo()
    firsts = entries.row if word is None else np.full(entries.nnz, word)
    order = np.argsort(-np.abs(entries.data), kind="stable")
    weights = entries.data[order]
    chosen = np.concatenate([order[weights > 0][:count], order[weights < 0][:count]])
    columns = (firsts[chosen].tolist(), entries.col[chosen].tolist(), entries.data[chosen].tolist())
    return list(map(WordPair, *columns))
