"""The embeddings that a model keeps: a vector for each document, and for each embedded passage.

A document's vector is the mean of its passages'. A caller may give vectors instead. A model records
their source, since vectors of two sources cannot be compared.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.base.fields import Array, require
from linktopics.base.sparse_rows import normalise_rows
from linktopics.corpus.word_counts import digests_of
from linktopics.ranking.encoder import EncoderSource, key_passages, open_encoder

_ROWS_PER_PIECE = 20_000  # Bounds the passages that are held in single precision at once.


class Passages(NamedTuple):
    """The embedded passages of some documents, in the documents' order. Their text is not kept."""

    documents: Annotated[IntArray, Array(np.int32, "passages", 0, below="D")]
    digests: Annotated[np.ndarray, Array(np.uint64, "passages", 0, 2**64)]  # of their text
    codes: Annotated[np.ndarray, Array(np.int8, "passages dimensions")]
    """Their directions. Eight bits add far less error than the quantised encoder has."""

    @classmethod
    def of(
        cls,
        passages: Sequence[list[str]],
        source: EncoderSource,
        n_jobs: int | None,
        known: "Passages | None" = None,
    ) -> Self:
        """Embed each document's passages. None is encoded twice, or if it is `known`."""
        texts = [text for own in passages for text in own]
        documents = np.repeat(np.arange(len(passages), dtype=np.int32), list(map(len, passages)))
        digests, n_known = digests_of(texts), len(known.digests) if known else 0
        everything = np.concatenate([known.digests, digests]) if known else digests
        _, firsts, inverse = np.unique(everything, return_index=True, return_inverse=True)
        origins = firsts[inverse[n_known:]]  # Where each passage first occurs.
        fresh = np.unique(origins[origins >= n_known])
        if known and not len(fresh):  # The encoder need not even be loaded.
            return cls(documents, digests, known.codes[origins])
        vectors = open_encoder(source).encode([texts[place - n_known] for place in fresh], n_jobs)
        vectors *= 127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-12)
        codes = np.zeros((len(everything), vectors.shape[1]), np.int8)
        if known:
            codes[:n_known] = _checked_width(known.codes, vectors)
        codes[fresh] = np.rint(vectors, out=vectors)
        return cls(documents, digests, codes[origins])

    def directions(self, rows: IntArray | slice) -> FloatArray:
        """(rows, dimensions) of unit length."""
        return normalise_rows(self.codes[rows].astype(np.float32))

    def cosines(self, vector: FloatArray) -> FloatArray:
        """(passages,) With a unit vector."""
        pieces = [self.directions(piece) @ vector for piece in self._pieces()]
        return np.concatenate([np.zeros(0, np.float32), *pieces])

    def means(self, n_documents: int) -> FloatArray:
        """(documents, dimensions) As they are stored. A document without text has zeros."""
        sums = np.zeros((n_documents, self.codes.shape[1]), np.float32)
        for piece in self._pieces():
            rows, places = np.unique(self.documents[piece], return_inverse=True)
            entries = np.ones(len(places), np.float32), (places, np.arange(len(places)))
            sums[rows] += sparse.csr_array(entries) @ self.directions(piece)
        return _as_stored(sums)

    def moved(self, old_rows: IntArray, new: "Passages", new_rows: IntArray) -> "Passages":
        """Those of `old_rows`, renumbered, and for its entries of -1 the `new` at `new_rows`."""
        places = np.full(max(self.documents.max(initial=0), old_rows.max()) + 1, -1)
        places[old_rows[old_rows >= 0]] = np.flatnonzero(old_rows >= 0)
        documents = np.concatenate([places[self.documents], new_rows[new.documents]])
        order = np.argsort(documents, kind="stable")[np.count_nonzero(documents < 0) :]
        digests, codes = (np.concatenate(pair) for pair in zip(self[1:], new[1:], strict=True))
        return Passages(documents[order].astype(np.int32), digests[order], codes[order])

    def _pieces(self) -> list[slice]:
        firsts = range(0, len(self.codes), _ROWS_PER_PIECE)
        return [slice(first, first + _ROWS_PER_PIECE) for first in firsts]


class StoredEmbeddings(NamedTuple):
    """A vector for each document, and where they came from."""

    vectors: Annotated[FloatArray, Array(np.float32, "D dimensions", -1, 1, stored_as=np.float16)]
    """Of unit length or zero, and already rounded as the file rounds them."""
    encoder: EncoderSource | None = None  # None for a caller's own vectors
    passages: Passages | None = None
    """None with an encoder in a model of format 3 or earlier, which reads only texts' openings."""

    def check_stored(self) -> None:
        require(self.encoder or not self.passages, "passages have an encoder")

    @classmethod
    def own(cls, vectors: FloatArray) -> Self:
        return cls(_as_stored(vectors))

    @classmethod
    def encoded(cls, texts: Sequence[str], source: EncoderSource, n_jobs: int | None) -> Self:
        passages = Passages.of(list(map(key_passages, texts)), source, n_jobs)
        return cls(passages.means(len(texts)), source, passages)

    def more(
        self, texts: Sequence[str] | None, own: FloatArray | None, n_jobs: int | None
    ) -> FloatArray:
        """The vectors of other documents, from the same source."""
        if self.encoder is None:
            width = self.vectors.shape[1]
            if own is None or own.shape[1] != width:
                raise LinkTopicsError(
                    f"this model was fitted with your own embeddings, of {width:,} numbers each. "
                    "Give such a vector for each new document, as embeddings= in Python."
                )
            return _as_stored(own)
        if texts is None:
            raise _needs_text()
        if self.passages:
            vectors = StoredEmbeddings.encoded(texts, self.encoder, n_jobs).vectors
        else:
            vectors = _as_stored(open_encoder(self.encoder).encode(texts, n_jobs))
        return _checked_width(vectors, self.vectors)

    def updated(
        self, old_rows: IntArray, texts: dict[int, str], own: dict[int, Any], n_jobs: int | None
    ) -> Self:
        """The embeddings after an update.

        `old_rows` has each document's earlier row, or -1 if its words are new. The `texts` that
        were read and the caller's `own` vectors are keyed by the new rows.
        """
        vectors, stale = self.vectors[old_rows], {*np.flatnonzero(old_rows < 0).tolist(), *own}
        has_texts = texts.keys() >= stale
        if not (self.encoder and self.passages):
            if fresh := sorted(stale):
                vectors[fresh] = self.more(
                    [texts[row] for row in fresh] if has_texts else None,
                    np.array([own[row] for row in fresh]) if len(own) == len(fresh) else None,
                    n_jobs,
                )
            return self._replace(vectors=vectors)
        if not has_texts:
            raise _needs_text()
        # An edit may change the meaning and no counted word, so every text that was read is cut.
        read, kept = np.array(sorted(texts), np.int64), old_rows.copy()
        cut = [key_passages(texts[row]) for row in read.tolist()]
        new = Passages.of(cut, self.encoder, n_jobs, self.passages)
        vectors[read], kept[read] = new.means(len(read)), -1
        return self._replace(vectors=vectors, passages=self.passages.moved(kept, new, read))


def check_takes_own_embeddings(embedded: StoredEmbeddings | None) -> None:
    """Refuse a caller's vectors unless the model was fitted with such."""
    if embedded is None or embedded.encoder:
        raise LinkTopicsError(
            "this model was not fitted with your own embeddings, so it cannot use them. Leave "
            "embeddings= out, or give them to fit as well."
        )


def _needs_text() -> LinkTopicsError:
    return LinkTopicsError(
        "this model uses sentence embeddings, so new documents must come as text."
    )


def _checked_width(rows: np.ndarray, like: np.ndarray) -> np.ndarray:
    if rows.shape[1] != like.shape[1]:
        raise LinkTopicsError("this model's embeddings are damaged. Fit the model again.")
    return rows


def _as_stored(vectors: FloatArray) -> FloatArray:
    """Scale to unit length, and round to the half precision of the model file."""
    # In double precision, where no square of a float32 overflows or vanishes.
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    unit = np.empty(vectors.shape, np.float16)
    np.divide(vectors, np.where(lengths, lengths, 1)[:, None], out=unit)
    return unit.astype(np.float32)
