"""The errors and warnings that users see."""

import warnings
from os import PathLike
from pathlib import Path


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
    warnings.warn(message, LinkTopicsWarning, stacklevel=3)
