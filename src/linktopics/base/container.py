"""The one file format: a ZIP archive of `contents.json` and `.npy` arrays, with no pickle.

What is stored is a tree: dictionaries and lists whose leaves are JSON values, NumPy arrays or
sparse matrices. In the JSON an array stands as `{"$array": member}`, and a sparse matrix as
`{"$sparse": {shape, data, indices, indptr}}`.
"""

import io
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.atomic import atomic_write, check_writable
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.fields import LaterVersionError, Tree, from_tree, require
from linktopics.base.migrations import VERSION, migrated

FORMAT = "linktopics"
_CONTENTS = "contents.json"
_BEFORE_HEADER = 10  # bytes of an .npy file, the last two of which give its header's length
_CHUNK = 2**18


class Stored(NamedTuple):
    """A file's contents: the kind of model, and its tree in the current format."""

    kind: str
    tree: Tree


def write_container(path: str | PathLike[str], kind: str, tree: Tree) -> None:
    """Write atomically. The same tree always gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[member := f"{len(arrays)}.npy"] = value
            return {"$array": member}
        if sparse.issparse(value):
            rows = sparse.csr_array(value)
            parts = ("shape", "data", "indices", "indptr")
            return {"$sparse": {part: getattr(rows, part) for part in parts}}
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"{type(value).__name__} cannot be stored")

    head = {"format": FORMAT, "version": VERSION, "kind": kind, "tree": tree}
    contents = json.dumps(head, default=encode)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_CONTENTS), contents)
        for member, array in arrays.items():
            with archive.open(zipfile.ZipInfo(member), "w", force_zip64=True) as entry:
                npy.write_array(entry, array, allow_pickle=False)


def read_container(path: str | PathLike[str]) -> Stored:
    """Read a file of any format version. The fields of its tree are not yet checked."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise file_error(path, f"cannot be opened ({cause}). Check the path.") from error
    with file, checked_contents(path):
        if not _is_ours(file):
            raise file_error(
                path, "this is not a linktopics model. Give a file that `linktopics fit` wrote."
            )
        with zipfile.ZipFile(file) as archive:
            _check_sizes(archive)
            head = json.loads(archive.read(_CONTENTS))
            if head["version"] > VERSION:
                raise file_error(
                    path,
                    f"this file has format version {head['version']}, and this linktopics reads "
                    f"up to version {VERSION}. Upgrade linktopics.",
                )
            tree = _decode(head["tree"], archive)
            return Stored(
                from_tree(str, head["kind"]), migrated(head["version"], head["kind"], tree)
            )


def read_model(path: str | PathLike[str]) -> Stored:
    """As `read_container`, but refuse a checkpoint."""
    stored = read_container(path)
    if stored.kind == "Checkpoint":
        raise file_error(
            path, "this is the checkpoint of an unfinished fit. Finish it with --resume."
        )
    return stored


def check_replaceable(path: str | PathLike[str]) -> None:
    """Refuse a path that cannot be written, or where a model would replace some other file."""
    check_writable(path)
    place = Path(path).expanduser()
    if place.exists() and place.stat().st_size:
        with place.open("rb") as file:
            if not _is_ours(file):
                raise file_error(
                    path, "this file exists and is not a linktopics model. Choose another name."
                )


def _is_ours(file: BinaryIO) -> bool:
    """Every file of ours starts with the same member, so even a truncated one is recognised."""
    start, mark = file.read(100), f'{_CONTENTS}{{"format": "{FORMAT}"'.encode()
    return start.startswith(b"PK") and mark in start


@contextmanager
def checked_contents(path: str | PathLike[str]) -> Iterator[None]:
    """Turn a failure to make sense of a stored tree into one clear error."""
    try:
        yield
    except LaterVersionError as error:
        raise file_error(path, f"{error} Upgrade linktopics.") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
        *(SyntaxError, tokenize.TokenError),  # NumPy parses an array's header as Python.
    ) as error:
        # The remedy for a bad argument is not the one for a bad file.
        if isinstance(error, LinkTopicsError) and str(error).startswith(f"{Path(path)}: "):
            raise
        raise file_error(
            path, "this file is truncated or damaged. Copy it again, or fit the model again."
        ) from error


def _check_sizes(archive: zipfile.ZipFile) -> None:
    """Members are never compressed, so a small file cannot ask for a lot of memory."""
    if any(member.file_size != member.compress_size for member in archive.infolist()):
        raise ValueError("a compressed member")


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    """Replace the marks in a JSON value by the arrays that they stand for."""
    if isinstance(value, list) and _holds_dictionary(value):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$array"}:
        return _read_array(archive, value["$array"])
    if value.keys() == {"$sparse"}:
        return _sparse_matrix(**_decode(value["$sparse"], archive))
    return {key: _decode(item, archive) for key, item in value.items()}


def _holds_dictionary(items: list[Any]) -> bool:
    """At any depth. Most lists are columns of plain values, and need not be walked."""
    if dict in (kinds := set(map(type, items))) or list not in kinds:
        return dict in kinds
    return _holds_dictionary([inner for item in items if type(item) is list for inner in item])


def _sparse_matrix(shape: list[int], data: np.ndarray, indices: Any, indptr: Any) -> Sparse:
    """Build a CSR matrix, checking its indices, which kernels and SciPy's own loops trust."""
    n_rows, n_columns = from_tree(list[int], shape)
    require(max(shape) < 2**31, "an index has 32 bits")
    require({indices.dtype.kind, indptr.dtype.kind} == {"i"}, "indices are whole numbers")
    require((indptr[1:] >= indptr[:-1]).all(), "the rows are in order")
    matrix = sparse.csr_array((data, indices, indptr), shape=(n_rows, n_columns))
    matrix.check_format()
    return matrix


def _read_array(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    """Read in chunks, which needs half the memory of reading the member whole."""
    with archive.open(member) as entry:
        start = entry.read(_BEFORE_HEADER)
        shape, by_column, dtype = _header(start + entry.read(int.from_bytes(start[-2:], "little")))
        size = archive.getinfo(member).file_size - entry.tell()
        if dtype.hasobject or math.prod(shape) * dtype.itemsize != size:
            raise ValueError("an array's header disagrees with its size")
        array = np.empty(math.prod(shape), dtype)  # SciPy would copy a view of bytes.
        content = array.view(np.uint8)
        for first in range(0, size, _CHUNK):
            content[first : first + _CHUNK] = np.frombuffer(entry.read(_CHUNK), np.uint8)
    return array.reshape(shape, order="F" if by_column else "C")


@lru_cache(256)
def _header(content: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    require(npy.read_magic(stream := io.BytesIO(content)) == (1, 0), "a plain header")
    return npy.read_array_header_1_0(stream)
