"""The sentence encoder: finding its files, cutting documents into passages, and running it.

The default is all-MiniLM-L6-v2 (Reimers and Gurevych 2019), quantised to 8 bits and run by ONNX
Runtime. Any other ONNX sentence model will do, from a folder or from the Hugging Face Hub.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.fields import require
from linktopics.base.sparse_rows import normalise_rows
from linktopics.base.threads import map_with_progress, thread_map

FOLDER_VARIABLE = "LINKTOPICS_EMBEDDINGS"
REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_MODEL_FILES = ("model_quantized.onnx", "model.onnx")  # The faster one first.
_TOKENISER_FILE = "tokenizer.json"

_MOST_TOKENS = 256  # The length that the default model was made for.
_CHARACTERS = 4_000  # Ample for that many tokens, and it spares tokenising the rest.
_TOKENS_PER_BATCH = 256  # Titles run 2.5 times as fast in batches. Larger ones leave the cache.

# About a paragraph, or 130 tokens. Bytes track tokens across scripts better than characters do.
_PASSAGE_BYTES = 600
_MOST_PASSAGES = 6  # It bounds a document's cost at about 30 ms. With 16, search was no better.
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) |(?<=[。！？])")
_CONTENT_WORD = re.compile(r"[^\W\d_]{4,8}")


class EncoderSource(NamedTuple):
    """What a model records of its encoder, to find the very same one again."""

    place: str  # a repository on the Hub, or an absolute folder
    revision: str | None  # of a repository
    file: str
    digest: str  # the file's SHA-256

    def check_stored(self) -> None:
        require(self.file in _MODEL_FILES, "the encoder's file has a known name")


class Encoder:
    """A transformer whose token vectors are averaged, unless it pools them itself."""

    def __init__(self, model: Path, tokeniser: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        # Each batch has one thread, so that the number of threads changes no sum.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            settings = Tokenizer.from_file(tokeniser)
            settings.padding, settings.truncation = None, Truncation(_MOST_TOKENS)
            self._tokeniser = settings.compile()
            self._width = self._run([self._tokens("a")]).shape[1]
        except Exception as error:  # Neither library has a narrower class.
            raise file_error(
                model,
                f"this model or its {tokeniser.name} cannot be read as a sentence encoder. "
                "Download them again, or choose another.",
            ) from error
        with model.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()

    def encode(self, texts: Sequence[str], n_jobs: int | None = 1) -> FloatArray:
        """(texts, dimensions) Unit vectors. A batch has texts of one length, so none is padded."""
        tokens = list(map(self._tokens, texts))
        vectors = np.empty((len(texts), self._width), np.float32)

        def fill(rows: list[int]) -> None:
            vectors[rows] = self._run([tokens[row] for row in rows])

        with thread_map(n_jobs) as map_:
            map_with_progress(fill, list(_batches(list(map(len, tokens)))), map_, "Embedding text")
        return vectors

    def _tokens(self, text: str) -> np.ndarray:
        valid = text[:_CHARACTERS].encode(errors="replace").decode()
        return np.array(self._tokeniser.encode(valid).ids or [0], np.int32)

    def _run(self, tokens: list[np.ndarray]) -> FloatArray:
        ids = np.array(tokens, np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {entry.name: given[entry.name] for entry in self._session.get_inputs()}
        names = (entry.name for entry in self._session.get_outputs())
        outputs = dict(zip(names, self._session.run(None, inputs), strict=True))
        states = outputs.get("sentence_embedding", next(iter(outputs.values())))
        pooled = states.mean(axis=1) if states.ndim == 3 else states
        return normalise_rows(pooled.astype(np.float32))


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    by_length = sorted(range(len(lengths)), key=lengths.__getitem__)
    for length, group in groupby(by_length, lengths.__getitem__):
        rows, size = list(group), max(_TOKENS_PER_BATCH // length, 1)
        yield from (rows[first : first + size] for first in range(0, len(rows), size))


# Passages.


def passages_of(text: str) -> list[str]:
    """The whole text, in runs of sentences of at most `_PASSAGE_BYTES`."""
    passages: list[str] = []
    room = 0
    for sentence in _SENTENCE_END.split(text):
        for piece in _pieces(" ".join(sentence.split())):
            if (size := _size(piece)) < room:
                passages[-1] += " " + piece
                room -= size + 1
            else:
                passages.append(piece)
                room = _PASSAGE_BYTES - size
    return passages


def _pieces(sentence: str) -> Iterator[str]:
    """An overlong sentence is cut, between words where it has any."""
    width, start = _PASSAGE_BYTES * len(sentence) // max(_size(sentence), 1), 0
    while start < len(sentence):
        end = start + width
        if end < len(sentence) and (space := sentence.rfind(" ", start, end)) > start:
            end = space
        yield sentence[start:end].strip()
        start = end


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def key_passages(text: str) -> list[str]:
    """The passages to embed: all of a short text, and those that best cover a long one.

    The opening comes first. Each further one adds the most words that those before it lack (greedy
    maximum coverage), so a subject counts wherever it is raised, and repetition costs nothing.
    """
    passages = list(dict.fromkeys(passages_of(text)))
    if len(passages) <= _MOST_PASSAGES:
        return passages
    words = [set(_CONTENT_WORD.findall(passage.lower())) for passage in passages]
    chosen, covered = [0], set(words[0])
    while len(chosen) < _MOST_PASSAGES:
        left = (place for place in range(len(words)) if place not in chosen)
        chosen.append(max(left, key=lambda place: len(words[place] - covered)))
        covered |= words[chosen[-1]]
    return [passages[place] for place in sorted(chosen)]


# Finding an encoder's files.


def choose_encoder(name: str | os.PathLike[str] | None) -> EncoderSource:
    """The encoder in the folder or repository `name`, or the default. It is fetched and tried."""
    place, revision = (REPOSITORY, REVISION) if name is None else (os.fspath(name), None)
    if name is not None and (folder := Path(place).expanduser()).is_dir():
        place = str(folder.resolve())
    elif not re.fullmatch(r"\w[\w.-]*/[\w.-]+", place):
        raise LinkTopicsError(
            f'the encoder "{place}" is neither a folder nor a repository on Hugging Face. Give a '
            f"folder that holds an ONNX model, or a name such as {REPOSITORY}."
        )
    local = os.environ.get(FOLDER_VARIABLE) if name is None else None
    encoder, model = _load(local or place, revision, _MODEL_FILES, bool(local))
    if not (revision or Path(place).is_absolute()):  # The Hub's cache has a folder for each commit.
        revision = next(up.name for up in model.parents if up.parent.name == "snapshots")
    return EncoderSource(place, revision, model.name, encoder.digest)


def open_encoder(source: EncoderSource) -> Encoder:
    """The encoder that a model was fitted with. A folder in the environment may hold a copy."""
    local = os.environ.get(FOLDER_VARIABLE)
    if local and _in_folder(local, (source.file,)):
        encoder = _load(local, None, (source.file,), True)[0]
        if encoder.digest == source.digest:
            return encoder
    encoder = _load(source.place, source.revision, (source.file,), False)[0]
    if encoder.digest != source.digest:
        raise LinkTopicsError(
            f"this model was fitted with another sentence encoder than {source.place} now holds. "
            f"Set {FOLDER_VARIABLE} to a folder with the earlier {source.file}, or fit again."
        )
    return encoder


@cache
def _load(
    place: str, revision: str | None, files: tuple[str, ...], is_folder: bool
) -> tuple[Encoder, Path]:
    """The encoder with the first of these `files` that the place has, and that file."""

    def find(names: tuple[str, ...]) -> Path:
        is_local = is_folder or Path(place).is_absolute()
        if path := _in_folder(place, names) if is_local else _downloaded(place, revision, names):
            return path
        raise file_error(
            place,
            f"this has no {' or '.join(names)}, at its top or under onnx/. Name a sentence model "
            f"that has, or if it has moved, set {FOLDER_VARIABLE} to its folder.",
        )

    try:
        model = find(files)
        return Encoder(model, find((_TOKENISER_FILE,))), model
    except ImportError as error:
        raise LinkTopicsError(
            "sentence embeddings need the embeddings extra. Install its packages with: "
            "pip install onnxruntime tokenizers huggingface-hub"
        ) from error


def _paths(names: tuple[str, ...]) -> list[str]:
    folders = ("", "onnx/") if names == (_TOKENISER_FILE,) else ("onnx/", "")
    return [folder + name for name in names for folder in folders]


def _in_folder(folder: str, names: tuple[str, ...]) -> Path | None:
    paths = (Path(folder).expanduser() / path for path in _paths(names))
    return next(filter(Path.is_file, paths), None)


def _downloaded(repository: str, revision: str | None, names: tuple[str, ...]) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    for path in _paths(names):
        try:
            return Path(hf_hub_download(repository, path, revision=revision))
        except Exception as error:  # The Hub's client raises the errors of several libraries.
            is_offline = isinstance(error, errors.LocalEntryNotFoundError)
            if is_offline or not isinstance(error, errors.EntryNotFoundError):
                raise LinkTopicsError(
                    f"{repository} could not be downloaded from Hugging Face. Check the name and "
                    f"the connection, or put its {names[0]} and {_TOKENISER_FILE} in a folder, "
                    f"and give that as the encoder or as {FOLDER_VARIABLE}."
                ) from error
    return None
