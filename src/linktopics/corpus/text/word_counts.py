"""Counts whose columns know their words."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse
from linktopics.storage import fields


class WordCounts(NamedTuple):
    counts: Sparse
    words: list[str]

    @classmethod
    def nothing(cls, n_documents: int) -> "WordCounts":
        return cls(sparse.csr_array((n_documents, 0), dtype=np.int32), [])

    def over(self, vocabulary: Sequence[str], *, in_place: bool = False) -> Sparse:
        """The counts with a column for each word of `vocabulary`. Repeats of a word add up."""
        counts = self.counts if in_place else self.counts.copy()
        columns = {word: column for column, word in enumerate(vocabulary)}
        moved = np.array([columns.get(word, -1) for word in self.words], counts.indices.dtype)
        counts.data[(moved < 0)[counts.indices]] = 0
        counts.eliminate_zeros()
        parts = (counts.data, moved[counts.indices], counts.indptr)
        result = sparse.csr_array(parts, shape=(counts.shape[0], len(vocabulary)))
        result.sum_duplicates()
        return result

    def columns(self, chosen: BoolArray) -> "WordCounts":
        places = np.flatnonzero(chosen)
        return WordCounts(self.counts[:, places], [self.words[place] for place in places.tolist()])

    def rows(self, chosen: IntArray) -> "WordCounts":
        """These documents, without the words that none of them has."""
        taken = WordCounts(self.counts[chosen], self.words)
        return taken.columns(taken.totals()[0] > 0)

    def beside(self, other: "WordCounts") -> "WordCounts":
        """More words of the same documents."""
        counts = sparse.hstack([self.counts, other.counts], format="csr")
        return WordCounts(sparse.csr_array(counts), self.words + other.words)

    def totals(self) -> tuple[IntArray, IntArray]:
        """For each word, the documents that have it and its tokens."""
        counts = self.counts
        spread, tokens = np.zeros((2, counts.shape[1]), np.int64)
        step = 2**22  # bincount copies its input to 64 bits.
        for start in range(0, counts.nnz, step):
            span = slice(start, start + step)
            spread += np.bincount(counts.indices[span], minlength=len(spread))
            sums = np.bincount(counts.indices[span], counts.data[span], len(tokens))
            tokens += sums.astype(np.int64)
        return spread, tokens

    @classmethod
    def from_tree(cls, tree: Mapping[str, Any], n_documents: int) -> "WordCounts":
        words = fields.texts(tree["words"])
        return cls(fields.matrix(tree["counts"], np.int32, (n_documents, len(words)), 1), words)


def widened(counts: Sparse, n_words: int) -> Sparse:
    parts = (counts.data, counts.indices, counts.indptr)
    return sparse.csr_array(parts, (counts.shape[0], n_words))
