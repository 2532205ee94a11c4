"""Reading Φ as a graph of words."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse


class WordPair(NamedTuple):
    first: int
    second: int
    weight: float  # Φ: positive if the words attract each other, negative if they exclude.


class PairEvidence(NamedTuple):
    """One value for each of `upper_pairs`."""

    together: IntArray  # Documents with both words.
    expected: FloatArray  # As many as the documents' other words lead one to expect.
    chance: FloatArray  # As many as there would be, were the two words independent.
    evidence: FloatArray  # Standard deviations between `together` and `expected`.


def upper_pairs(phi: Sparse) -> sparse.coo_array:
    """Each pair once, by its first word and then its second."""
    return sparse.triu(phi, k=1, format="coo")


def ranking(pairs: sparse.coo_array, evidence: PairEvidence | None, word: int | None) -> IntArray:
    """The places of all `pairs`, or of `word`'s, by their evidence if known and else by weight."""
    strengths = np.abs(pairs.data) if evidence is None else evidence.evidence
    order = np.argsort(-strengths, kind="stable")
    return order if word is None else order[((pairs.row == word) | (pairs.col == word))[order]]


def listed(pairs: sparse.coo_array, places: IntArray, word: int | None) -> list[WordPair]:
    """`word` comes first in each pair that has it."""
    ends = np.array([pairs.row[places], pairs.col[places]])
    firsts, seconds = np.where(ends[1] == word, ends[::-1], ends).tolist()
    return list(map(WordPair, firsts, seconds, pairs.data[places].tolist()))


def strongest_pairs(
    phi: Sparse, evidence: PairEvidence | None, count: int | None, word: int | None = None
) -> list[WordPair]:
    """`count` positive pairs, then `count` negative, each strongest first. None gives them all."""
    pairs = upper_pairs(phi)
    order = ranking(pairs, evidence, word)
    positive = pairs.data[order] > 0
    return listed(pairs, np.concatenate([order[positive][:count], order[~positive][:count]]), word)
