"""Sentence embeddings from all-MiniLM-L6-v2 (Reimers and Gurevych 2019), run through ONNX."""

import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import FloatArray
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.threads import thread_map

FOLDER_VARIABLE = "LINKTOPICS_EMBEDDINGS"
_REPOSITORY, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model.onnx", "tokenizer.json")
_TOKENS = 256  # The length that the model was made for. The rest of a text is not read.
_CHARACTERS = 4_000  # Ample for that many tokens, and it spares tokenising the rest.
_TEXTS_PER_STEP = 32  # of the progress bar


class Encoder:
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
