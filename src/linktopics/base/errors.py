"""The errors and warnings that users see."""

import warnings
from os import PathLike
from pathlib import Path


class LinkTopicsError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class LinkTopicsWarning(UserWarning):
    """Something was left out, assumed or replaced, and the work went on."""


def file_error(path: str | PathLike[str], message: str, row: int | None = None) -> LinkTopicsError:
    """An error that starts with its place: `links.csv, row 212: ...`."""
    place = f"{Path(path)}" if row is None else f"{Path(path)}, row {row}"
    return LinkTopicsError(f"{place}: {message}")


def warn(message: str) -> None:
    warnings.warn(message, LinkTopicsWarning, stacklevel=3)
