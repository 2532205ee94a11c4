"""Sentence embeddings: the encoder, and the vectors that a model keeps.

The encoder is all-MiniLM-L6-v2 (Reimers and Gurevych 2019), run through ONNX. A caller may give
vectors instead. A model records which it had, since vectors of two sources cannot be compared.
"""

import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.fields import Array
from linktopics.base.threads import thread_map

FOLDER_VARIABLE = "LINKTOPICS_EMBEDDINGS"
_REPOSITORY, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model.onnx", "tokenizer.json")
_TOKENS = 256  # The length that the model was made for. The rest of a text is not read.
_CHARACTERS = 4_000  # Ample for that many tokens, and it spares tokenising the rest.
_TEXTS_PER_STEP = 32  # of the progress bar


class Encoder:
    """A mean-pooling transformer. `digest` is the SHA-256 of its model's file."""

    def __init__(self, model: Path, tokeniser: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            settings = Tokenizer.from_file(tokeniser)
            settings.padding, settings.truncation = None, Truncation(_TOKENS)
            self._tokeniser = settings.compile()
        except Exception as error:  # Neither library has a narrower class.
            raise file_error(
                model, f"this model or its {tokeniser.name} cannot be read. Download them again."
            ) from error
        with model.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()

    def encode(self, texts: Sequence[str], n_jobs: int | None = 1) -> FloatArray:
        """Unit vectors, rounded as the model file rounds them."""
        vectors = np.empty((len(texts), len(self._embed("a"))), np.float32)
        with (
            progress.task("Embedding sentences", len(texts)) as advance,
            thread_map(n_jobs) as map_,
        ):
            for first in range(0, len(texts), _TEXTS_PER_STEP):
                starts = [text[:_CHARACTERS] for text in texts[first : first + _TEXTS_PER_STEP]]
                vectors[first : first + len(starts)] = map_(self._embed, starts)
                advance(len(starts))
        return vectors

    def _embed(self, text: str) -> FloatArray:
        """One text at a time: no padding is computed, and no batch can change a result."""
        valid = text.encode(errors="replace").decode()
        ids = np.array([self._tokeniser.encode(valid).ids or [0]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {entry.name: given[entry.name] for entry in self._session.get_inputs()}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return (mean / max(np.linalg.norm(mean), 1e-12)).astype(np.float16)


def encoder() -> Encoder:
    """The model in the folder that LINKTOPICS_EMBEDDINGS names, or else from Hugging Face."""
    try:
        return _encoder(os.environ.get(FOLDER_VARIABLE, ""))
    except ImportError as error:
        raise LinkTopicsError(
            "sentence embeddings need the embeddings extra. Install its packages with: "
            "pip install onnxruntime tokenizers huggingface-hub"
        ) from error


@cache
def _encoder(folder: str) -> Encoder:
    return Encoder(*(_in_folder(folder, name) if folder else _downloaded(name) for name in _FILES))


def _in_folder(folder: str, name: str) -> Path:
    for path in (Path(folder).expanduser() / part for part in (name, Path(name).name)):
        if path.is_file():
            return path
    raise file_error(folder, f"{FOLDER_VARIABLE} names this folder, but it has no {name}.")


def _downloaded(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        found: Any = hf_hub_download(_REPOSITORY, name, revision=_REVISION)
    except Exception as error:  # The hub's client raises the errors of several libraries.
        raise LinkTopicsError(
            f"{name} of {_REPOSITORY} could not be downloaded from Hugging Face. Check the "
            f"connection, or set {FOLDER_VARIABLE} to a folder that holds {' and '.join(_FILES)}."
        ) from error
    return Path(found)


class StoredEmbeddings(NamedTuple):
    """A vector for each document, and where they came from."""

    vectors: Annotated[FloatArray, Array(np.float32, "D dimensions", -1, 1, stored_as=np.float16)]
    """Of unit length, and already rounded as the file rounds them."""
    digest: str | None  # of the encoder's file; None for a caller's own vectors

    @classmethod
    def of(cls, texts: list[str] | None, own: FloatArray | None, n_jobs: int | None) -> Self:
        """The caller's `own` vectors if there are any, and else those of the encoded texts."""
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
        """The vectors after an update.

        `old_rows` has each document's earlier row, or -1 if its words are new. `texts` and the
        caller's `own` vectors are keyed by the new rows.
        """
        vectors = self.vectors[old_rows]
        if fresh := sorted({*np.flatnonzero(old_rows < 0).tolist(), *own}):
            vectors[fresh] = self.more(
                [texts[row] for row in fresh] if texts.keys() >= set(fresh) else None,
                np.array([own[row] for row in fresh]) if len(own) == len(fresh) else None,
                n_jobs,
            )
        return self._replace(vectors=vectors)


def check_encodable(texts: list[str] | None) -> None:
    """Refuse, before the fit, embeddings that cannot be had."""
    if texts is None:
        raise LinkTopicsError(
            "sentence embeddings need the documents' text, and these are word counts. "
            "Give the text, or leave embeddings off."
        )
    encoder()


def _as_stored(vectors: FloatArray) -> FloatArray:
    """Scale to unit length, and round to the half precision of the model file."""
    # In double precision, where no square of a float32 overflows or vanishes.
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    unit = np.empty(vectors.shape, np.float16)
    np.divide(vectors, np.where(lengths, lengths, 1)[:, None], out=unit)
    return unit.astype(np.float32)
