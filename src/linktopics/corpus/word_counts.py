"""Sparse word counts, of shape (documents, words).

`CountRows` builds such a matrix, and `WordCounts` pairs it with its words. `HashedCounts` holds the
words that are too rare for the vocabulary. These may be secrets, so only their hashes are kept.
"""

from array import array
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Annotated, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse, canonical
from linktopics.base.fields import Array, Matrix, require

# Starts the stand-in for a hashed word. No token has a space, and the letter makes it usable.
_MASK = "\0 x"


class CountRows:
    """Builds a sparse matrix a row at a time, in little more memory than the result needs."""

    def __init__(self) -> None:
        self._starts = array("q", [0])
        self._columns = array("i")
        self._counts = array("i")

    def __len__(self) -> int:
        return len(self._starts) - 1

    def add_tokens(self, columns: Iterable[int]) -> None:
        """Add a row, given the column of each of its tokens."""
        self._columns.extend(columns)  # `matrix` adds the repeats up.
        self._counts.extend([1] * (len(self._columns) - len(self._counts)))
        self._starts.append(len(self._columns))

    def add_rows(self, columns: IntArray, sizes: IntArray) -> None:
        """Add a row for each of `sizes`, which takes that many of the tokens' `columns`."""
        bits = int(columns.max(initial=0)).bit_length()
        kind = np.int32 if len(sizes) << bits < 2**31 else np.int64  # The narrow sort is faster.
        firsts: IntArray = (np.arange(len(sizes) + 1) << bits).astype(kind)
        cells, counts = np.unique(firsts[:-1].repeat(sizes) + columns, return_counts=True)
        self._starts.extend((np.searchsorted(cells, firsts[1:]) + len(self._columns)).tolist())
        self._columns.frombytes((cells & 2**bits - 1).astype(np.intc).tobytes())
        self._counts.frombytes(counts.astype(np.intc).tobytes())

    def add_counts(self, columns: IntArray, counts: IntArray) -> None:
        """Add a row, given its columns and their counts."""
        self._columns.frombytes(columns.astype(np.intc).tobytes())
        self._counts.frombytes(counts.astype(np.intc).tobytes())
        self._starts.append(len(self._columns))

    def matrix(self, width: int | None = None) -> Sparse:
        """The rows so far, `width` wide or as wide as they need. No row may be added later."""
        columns = np.frombuffer(self._columns, np.intc)
        counts = np.frombuffer(self._counts, np.intc)
        starts = np.array(self._starts, np.int32 if len(columns) < 2**31 else np.int64)
        if width is None:
            width = int(columns.max(initial=-1)) + 1
        matrix = sparse.csr_array((counts, columns, starts), shape=(len(self), width))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix


class WordCounts(NamedTuple):
    """A matrix of counts, with the word of each column."""

    counts: Sparse
    words: list[str]

    @classmethod
    def nothing(cls, n_documents: int) -> "WordCounts":
        """Documents without any words."""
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
        """The words that the mask `chosen` selects."""
        places = np.flatnonzero(chosen)
        return WordCounts(self.counts[:, places], [self.words[place] for place in places.tolist()])

    def rows(self, chosen: IntArray) -> "WordCounts":
        """These documents, without the words that none of them has."""
        taken = WordCounts(self.counts[chosen], self.words)
        return taken.columns(taken.totals()[0] > 0)

    def beside(self, other: "WordCounts") -> "WordCounts":
        """Append the columns of `other`, which has the same documents."""
        counts = sparse.hstack([self.counts, other.counts], format="csr")
        return WordCounts(sparse.csr_array(counts), self.words + other.words)

    def followed_by(self, other: "WordCounts") -> "WordCounts":
        """Append the rows of `other`. Words that only it has come last."""
        known = set(self.words)
        words = self.words + [word for word in other.words if word not in known]
        stacked = sparse.vstack([widened(self.counts, len(words)), other.over(words)], "csr")
        return WordCounts(stacked, words)

    def totals(self) -> tuple[IntArray, IntArray]:
        """Each word's document frequency and its number of tokens."""
        counts = self.counts
        spread, tokens = np.zeros((2, counts.shape[1]), np.int64)
        step = 2**22  # bincount copies its input to 64 bits.
        for start in range(0, counts.nnz, step):
            span = slice(start, start + step)
            spread += np.bincount(counts.indices[span], minlength=len(spread))
            sums = np.bincount(counts.indices[span], counts.data[span], len(tokens))
            tokens += sums.astype(np.int64)
        return spread, tokens


class HashedCounts(NamedTuple):
    """Counts of words that are known only by one-way digests, so that none can be read back.

    >>> rare = HashedCounts.of(WordCounts(sparse.csr_array([[1, 2]]), ["quokka", "hunter2"]))
    >>> [word for word in rare.revealed(["emu", "quokka"]).words if not is_masked(word)]
    ['quokka']
    """

    counts: Annotated[Sparse, Matrix(np.int32, "D digests", 1)]
    digests: Annotated[np.ndarray, Array(np.uint64, "digests", 0, 2**64)]
    """In rising order, which says nothing of the words or of their places in the text."""

    @classmethod
    def of(cls, found: WordCounts) -> "HashedCounts":
        """Hash the words that occur, and drop the others."""
        used = np.flatnonzero(found.totals()[0])
        digests = digests_of(found.words[column] for column in used.tolist())
        order = np.argsort(digests)
        return cls(canonical(found.counts[:, used[order]], np.int32), digests[order])

    def revealed(self, candidates: Iterable[str]) -> WordCounts:
        """With those of `candidates` that are among the words, and a mask for each other word."""
        words = [
            _MASK + digest for digest in self.digests.astype(">u8").tobytes().hex(" ", 8).split()
        ]
        plain = [word for word in candidates if not is_masked(word)] if words else []
        digests = digests_of(plain)
        places = np.searchsorted(self.digests, digests).clip(max=len(words) - 1)
        for match in np.flatnonzero(self.digests[places] == digests).tolist():
            words[places[match]] = plain[match]
        return WordCounts(self.counts, words)

    def check_stored(self) -> None:
        require((self.digests[1:] >= self.digests[:-1]).all(), "the digests are in order")


def digests_of(texts: Iterable[str]) -> np.ndarray:
    """The first 64 bits of each text's SHA-256. A mask gives the digest that it stands for."""
    digests = (
        bytes.fromhex(text[len(_MASK) :])
        if text.startswith(_MASK)
        else sha256(text.encode("utf-8", "surrogatepass")).digest()[:8]
        for text in texts
    )
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)


def is_masked(word: str) -> bool:
    """Whether this is a placeholder that `HashedCounts.revealed` gave for an unknown word."""
    return word.startswith(_MASK)


def widened(counts: Sparse, n_words: int) -> Sparse:
    """The same counts with `n_words` columns, sharing their memory."""
    parts = (counts.data, counts.indices, counts.indptr)
    return sparse.csr_array(parts, (counts.shape[0], n_words))
