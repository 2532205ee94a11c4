"""The documents' embeddings, as a model keeps them: from the encoder, or a caller's own."""

from typing import Any, NamedTuple, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.ranking.index.embeddings import FOLDER_VARIABLE, encoder
from linktopics.storage import fields


class StoredEmbeddings(NamedTuple):
    """A vector for each document, and where they came from."""

    vectors: (
        FloatArray  # (documents, dimensions) of unit length, and rounded as the file rounds them
    )
    digest: str | None  # of the encoder's file; None for a caller's own vectors

    @classmethod
    def of(cls, texts: list[str] | None, own: FloatArray | None, n_jobs: int | None) -> Self:
        if own is not None:
            return cls(_as_stored(own), None)
        check_encodable(texts)
        return cls(encoder().encode(texts or [], n_jobs), encoder().digest)

    def more(
        self, texts: list[str] | None, own: FloatArray | None, n_jobs: int | None
    ) -> FloatArray:
        """The vectors of other documents, from the same source."""
        if self.digest is None:
            width = self.vectors.shape[1]
            if own is None or own.shape[1] != width:
                raise LinkTopicsError(
                    f"this model was fitted with your own embeddings, of {width:,} numbers each. "
                    "Give such a vector for each new document, as embeddings= in Python."
                )
            return _as_stored(own)
        if texts is None:
            raise LinkTopicsError(
                "this model uses sentence embeddings, so new documents must come as text."
            )
        if encoder().digest != self.digest:
            raise LinkTopicsError(
                "this model was fitted with another sentence encoder. Set "
                f"{FOLDER_VARIABLE} as it was for the fit, or fit again."
            )
        vectors = encoder().encode(texts, n_jobs)
        if vectors.shape[1] != self.vectors.shape[1]:
            raise LinkTopicsError("this model's embeddings are damaged. Fit the model again.")
        return vectors

    def updated(
        self, old_rows: IntArray, texts: dict[int, str], own: dict[int, Any], n_jobs: int | None
    ) -> Self:
        """`old_rows` is -1 where the words are new. `texts` and `own` vectors go by new row."""
        vectors = self.vectors[old_rows]
        if fresh := sorted({*np.flatnonzero(old_rows < 0).tolist(), *own}):
            vectors[fresh] = self.more(
                [texts[row] for row in fresh] if texts.keys() >= set(fresh) else None,
                np.array([own[row] for row in fresh]) if len(own) == len(fresh) else None,
                n_jobs,
            )
        return self._replace(vectors=vectors)

    def to_tree(self) -> dict[str, Any]:
        return {"vectors": self.vectors.astype(np.float16), "digest": self.digest}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_documents: int) -> Self:
        vectors = fields.array(tree["vectors"], np.float32, (n_documents, None), -1, 1)
        return cls(vectors, fields.optional(fields.text, tree["digest"]))


def check_encodable(texts: list[str] | None) -> None:
    """Refuse, before the fit, embeddings that cannot be had."""
    if texts is None:
        raise LinkTopicsError(
            "sentence embeddings need the documents' text, and these are word counts. "
            "Give the text, or leave embeddings off."
        )
    encoder()


def _as_stored(vectors: FloatArray) -> FloatArray:
    # In double precision, where no square of a float32 overflows or vanishes.
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    unit = np.empty(vectors.shape, np.float16)
    np.divide(vectors, np.where(lengths, lengths, 1)[:, None], out=unit)
    return unit.astype(np.float32)
