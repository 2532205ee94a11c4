"""Checks on the fields of a stored tree, for `from_tree`. Kernels trust what passes them.

Each returns the value that it checked, or raises a ValueError, which `checked_contents` words for
the user. In a shape, None stands for any length.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from linktopics.base.arrays import Sparse

T = TypeVar("T")
Shape: TypeAlias = tuple[int | None, ...]

# Far beyond anything that a fit gives, yet a product of two is still finite as float32.
LARGE = 1e18
SMALL = 1e-18


class LaterVersionError(ValueError):
    """A part of a sound file was written by a later release. The message is for the user."""


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"it is not so that {what}")


def record(value: Any, names: Iterable[str]) -> dict[str, Any]:
    """A dictionary of exactly these names, so that no default stands in for a lost field."""
    require(isinstance(value, dict) and value.keys() == set(names), "the fields are the known ones")
    return value


def optional(read: Callable[..., T], value: Any, *arguments: Any, **options: Any) -> T | None:
    """None, or else `read(value, ...)`."""
    return None if value is None else read(value, *arguments, **options)


def plain(value: Any) -> Any:
    """What strict JSON can hold: no array, NaN or infinity."""
    json.dumps(value, allow_nan=False)
    return value


def flag(value: Any) -> bool:
    require(isinstance(value, bool), "a flag is true or false")
    return value


def whole(value: Any, least: float = 0, most: float = LARGE) -> int:
    require(type(value) is int and least <= value <= most, "a whole number is in range")
    return value


def number(value: Any, least: float = -LARGE, most: float = LARGE) -> float:
    require(isinstance(value, int | float) and least <= value <= most, "a number is in range")
    return value


def text(value: Any) -> str:
    require(isinstance(value, str), "a text is one")
    return value


def path(value: Any) -> Path:
    require("\0" not in text(value), "a path is one")
    return Path(value)


def texts(value: Any, length: int | None = None) -> list[str]:
    require(isinstance(value, list) and set(map(type, value)) <= {str}, "a list holds texts")
    require(length in (None, len(value)), "a list has the right length")
    return value


def array(
    value: Any, dtype: DTypeLike, shape: Shape, least: float = -LARGE, most: float = LARGE
) -> np.ndarray:
    """A contiguous array of `dtype`. Its width may change, but no fraction becomes an index."""
    require(isinstance(value, np.ndarray), "an array is one")
    _check_shape(value.shape, shape)
    if np.issubdtype(dtype, np.integer):
        require(value.dtype.kind in "iu", "an array holds whole numbers")
        limits = np.iinfo(np.dtype(dtype).name)
        least, most = max(least, limits.min), min(most, limits.max)
    else:
        require(value.dtype.kind == np.dtype(dtype).kind, "an array is of the right type")
        if np.can_cast(value.dtype, dtype):  # Halves are very slow to compare.
            value = value.astype(dtype, copy=False)
    # NaN fails both comparisons.
    in_range = not value.size or (least <= value.min().item() and value.max().item() <= most)
    require(in_range, "an array's values are in range")
    return np.ascontiguousarray(value, dtype)


def matrix(
    value: Any,
    dtype: DTypeLike,
    shape: Shape,
    least: float = -LARGE,
    most: float = LARGE,
    *,
    ordered: bool = True,
) -> Sparse:
    """A sparse matrix, with bounds on its stored values. The container has checked its indices.

    If `ordered`, each row's columns rise, with none repeated.
    """
    require(isinstance(value, sparse.csr_array), "a sparse matrix is one")
    _check_shape(value.shape, shape)
    value.data = array(value.data, dtype, (None,), least, most)
    require(not ordered or value.has_canonical_format, "a matrix's columns are in order")
    return value


def same_totals(averaged: Any, counts: Any, samples: int = 1) -> None:
    """Each row of `averaged` shares out the tokens of that row of `counts`, `samples` times."""
    found, expected = (part @ np.ones(part.shape[1], part.dtype) for part in (averaged, counts))
    # The sums are in single precision.
    require(np.allclose(found / samples, expected, rtol=0.05), "the tokens add up")


def _check_shape(actual: tuple[int, ...], shape: Shape) -> None:
    fits = len(actual) == len(shape) and all(
        wanted in (None, size) for size, wanted in zip(actual, shape, strict=True)
    )
    require(fits, "an array has the right shape")
