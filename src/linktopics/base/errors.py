"""The errors and warnings that users see, and the checks on options that raise them."""

import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any


class LinkTopicsError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy.

    >>> from linktopics import read_corpus
    >>> try:
    ...     read_corpus("absent.csv")
    ... except LinkTopicsError as error:
    ...     print(error)
    absent.csv: there is no such file or folder. Check the path.
    """


class LinkTopicsWarning(UserWarning):
    """Something was left out, assumed or replaced, and the work went on.

    >>> from linktopics import read_corpus
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     corpus = read_corpus({"a": "bees fly"}, links=[("a", "a")])
    >>> print(caught[0].message)
    Left out links from a document to itself: 1 (such as a).
    """


def file_error(path: str | PathLike[str], message: str, row: int | None = None) -> LinkTopicsError:
    """An error that starts with its place: `links.csv, row 212: ...`."""
    place = f"{Path(path)}" if row is None else f"{Path(path)}, row {row}"
    return LinkTopicsError(f"{place}: {message}")


def warn(message: str) -> None:
    """Issue a `LinkTopicsWarning`."""
    warnings.warn(message, LinkTopicsWarning, stacklevel=3)


def is_collection(value: Any) -> bool:
    """Whether `value` holds several values. A string counts as one value."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value`, or refuse it with the list of choices."""
    if not isinstance(value, str) or value not in choices:
        raise LinkTopicsError(f"there is no {name} {value!r}. Use one of: {', '.join(choices)}.")
    return value


def check_count(name: str, value: Any, most: int) -> None:
    """Refuse anything but a whole number from 1 to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise LinkTopicsError(f"{name} is {value!r}. Use a whole number from 1 to {most:,}.")


def check_positive(name: str, value: Any, least: float, most: float) -> None:
    """Refuse anything but a number from `least` to `most`."""
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise LinkTopicsError(f"{name} is {value!r}. Use a number from {least:g} to {most:g}.")


def as_seed(random_state: Any) -> int:
    """One whole number, from a number, a NumPy generator of either kind, or None for a new one."""
    import numpy as np  # `--help` loads this module, and must not wait for NumPy.

    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise LinkTopicsError(
            f"the seed is {random_state!r}. Use a whole number from 0 to {2**32 - 1:,}."
        )
    return int(random_state)
