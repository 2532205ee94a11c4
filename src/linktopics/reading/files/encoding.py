"""Which encoding a file's bytes are in."""

import codecs
import re
from contextlib import suppress
from typing import NamedTuple

from linktopics.base.errors import LinkTopicsError

STRAY_BYTES = "linktopics.stray_bytes"
"""An error handler for the odd byte that was pasted in from Windows."""
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\f\r"))
_DECLARATION = re.compile(rb"""(?:charset|coding)\s*[:=][\s"']*([\w-]*)""")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(STRAY_BYTES, _as_windows_1252)


class Encoding(NamedTuple):
    name: str
    guessed: bool


def encoding_of(sample: bytes, given: str | None) -> Encoding:
    """`given` overrides all but a byte-order mark, UTF-16 and UTF-32."""
    if name := _plain(sample):
        return Encoding(checked_name(given) if given else name, guessed=False)
    import chardet  # Late, since loading its tables takes longer than reading most notes.

    # These two are ASCII with escapes, which a note may well hold by chance.
    found = chardet.detect(sample, prefer_superset=True, exclude_encodings=["utf-7", "hz"])
    name = codecs.lookup(found["encoding"] or "utf-8").name
    if given and not name.startswith(("utf-8-sig", "utf-16", "utf-32")):
        return Encoding(checked_name(given), guessed=False)
    evident = name.startswith("utf") or sample.isascii() or found["mime_type"] != "text/plain"
    return Encoding(name, guessed=not evident)


def _plain(sample: bytes) -> str | None:
    """ASCII, which reads the same whatever it declares, or UTF-8 that declares no other."""
    if len(sample.translate(None, _CONTROLS)) < len(sample) or sample.startswith(codecs.BOM_UTF8):
        return None
    lower = sample.lower()
    declared = set(_DECLARATION.findall(lower)) if b"charset" in lower or b"coding" in lower else ()
    is_utf8 = declared == {b"utf-8"}
    if sample.isascii():
        return "utf-8" if is_utf8 or not sample else "cp1252"
    with suppress(UnicodeDecodeError):
        if sample.decode() and (is_utf8 or not declared):
            return "utf-8"
    return None


def checked_name(encoding: str) -> str:
    try:
        b"\0\0\0\0".decode(encoding, STRAY_BYTES)
    except (LookupError, ValueError):
        raise LinkTopicsError(
            f'"{encoding}" is not an encoding of files. Use one such as utf-8, cp1252 or shift_jis.'
        ) from None
    return codecs.lookup(encoding).name
