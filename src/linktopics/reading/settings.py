"""The settings that a collection keeps for itself, in `linktopics.toml`."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context, Options
from linktopics.reading.pages.dialects.choosing import listings_upwards

FILE = "linktopics.toml"
_KINDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("dialect", "encoding"), (str,)),
    **dict.fromkeys(("exclude", "stop_words", "language"), (list,)),
    **dict.fromkeys(("min_documents", "max_words"), (int,)),
    "max_share": (float, int),
}
_WORDING = {str: "text", list: "a list of texts", int: "a whole number", float: "a number"}


def nearest(folder: Path) -> Path | None:
    """The file in this folder, or in the nearest above it."""
    return next((above / FILE for above, names in listings_upwards(folder) if FILE in names), None)


def load(path: Path) -> dict[str, Any]:
    try:
        given = tomllib.loads(InputFile(path, Context()).read_document())
    except tomllib.TOMLDecodeError as error:
        raise file_error(path, f"it is not valid TOML ({error}). Correct it.") from None
    settings = {}
    for spelled, value in given.items():
        if (name := spelled.replace("-", "_")) not in _KINDS:
            raise file_error(path, f'there is no setting "{spelled}". Use: {", ".join(_KINDS)}.')
        value = [value] if isinstance(value, str) and list in _KINDS[name] else value
        items = value if isinstance(value, list) else []
        if type(value) not in _KINDS[name] or not all(isinstance(item, str) for item in items):
            raise file_error(path, f"{spelled} must be {_WORDING[_KINDS[name][0]]}. Correct it.")
        settings[name] = value
    return settings


def applied(given: Sequence[Path], context: Context) -> Context:
    """With the collection's settings for the options that were not given.

    Its patterns to exclude start from its own folder, so the walk reads those for itself.
    """
    if (path := nearest(given[0])) is None:
        return context
    settings = {name: value for name, value in load(path).items() if name != "exclude"}
    try:
        stored, default = vars(Options.of(**settings)), vars(Options())
    except LinkTopicsError as error:
        raise file_error(path, str(error)) from None
    context.findings.note(f"Used the settings in {path}.")
    chosen = vars(context.options)
    unset = {n: v for n, v in stored.items() if v and v != default[n] and not chosen[n]}
    return replace(context, options=replace(context.options, **unset))
