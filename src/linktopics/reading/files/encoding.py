"""Which encoding a file's bytes are in."""

import codecs
from typing import NamedTuple

import chardet

from linktopics.base.errors import LinkTopicsError

STRAY_BYTES = "linktopics.stray_bytes"
"""An error handler for the odd byte that was pasted in from Windows."""


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(STRAY_BYTES, _as_windows_1252)


class Encoding(NamedTuple):
    name: str
    guessed: bool


def encoding_of(sample: bytes, given: str | None) -> Encoding:
    """`given` overrides all but a byte-order mark, UTF-16 and UTF-32."""
    # These two are ASCII with escapes, which a note may well hold by chance.
    found = chardet.detect(sample, prefer_superset=True, exclude_encodings=["utf-7", "hz"])
    name = codecs.lookup(found["encoding"] or "utf-8").name
    if given and not name.startswith(("utf-8-sig", "utf-16", "utf-32")):
        return Encoding(checked_name(given), guessed=False)
    evident = name.startswith("utf") or sample.isascii() or found["mime_type"] != "text/plain"
    return Encoding(name, guessed=not evident)


def checked_name(encoding: str) -> str:
    try:
        b"\0\0\0\0".decode(encoding, STRAY_BYTES)
    except (LookupError, ValueError):
        raise LinkTopicsError(
            f'"{encoding}" is not an encoding of files. Use one such as utf-8, cp1252 or shift_jis.'
        ) from None
    return codecs.lookup(encoding).name
