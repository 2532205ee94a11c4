"""Which encoding a file's bytes are in."""

import codecs
import re

from linktopics.base.errors import LinkTopicsError

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_HIGH_RUN = re.compile(rb"(?:[\x80-\xff][\x40-\x7e]?)+")
_DECLARATION = re.compile(rb"""<(?:meta[^<>]*charset|\?xml[^<>]*encoding)=["']?([\w-]+)""", re.I)
_LEGACY = ["cp1251", "gb18030", "cp932", "cp949", "big5", "euc_jp", "koi8_r", "cp1253", "cp1255"]
_LEGACY += ["cp1256", "cp1252"]

STRAY_BYTES = "linktopics.stray_bytes"
"""An error handler that reads undecodable bytes as Windows-1252."""


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(STRAY_BYTES, _as_windows_1252)


def named(encoding: str) -> str:
    try:
        b"\0\0\0\0".decode(encoding)
    except (LookupError, ValueError):
        raise LinkTopicsError(
            f'"{encoding}" is not an encoding. Use a name such as utf-8, cp1252 or shift_jis.'
        ) from None
    return codecs.lookup(encoding).name


def evident(head: bytes) -> str | None:
    """The encoding that a byte-order mark or the zero bytes of UTF-16 give away."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:512:2], head[1:512:2]
    for zeros, others, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > 0.3 * len(zeros) and others.count(0) < 0.05 * len(others):
            return encoding
    return None


def declared(head: bytes) -> str | None:
    """The encoding, other than Unicode, that a web page states."""
    match = _DECLARATION.search(head[:4096])
    try:
        name = named(match[1].decode()) if match else "utf-8"
    except LinkTopicsError:
        return None
    # Browsers read these labels as the larger encodings that pages really use.
    wider = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
    return None if name.startswith("utf") else wider.get(name, name)


def is_binary(text: str) -> bool:
    """A few control characters are dirt in a text file; more mean that it is not one."""
    sample = text[:8192]
    return len(_CONTROL.findall(sample)) > max(2, 0.02 * len(sample))


def guess(sample: bytes) -> str:
    """The likeliest encoding of bytes that are not valid UTF-8."""
    decoded = sample.decode("utf-8", "replace")
    broken = decoded.count("\ufffd")
    if len(decoded) - len(decoded.encode("ascii", "ignore")) >= 3 * broken:
        return "utf-8"
    runs = _HIGH_RUN.findall(sample)
    # Western text has an accent here and there; other scripts fill whole words with high bytes.
    if sum(len(run) for run in runs if len(run) > 4) < 0.5 * sum(map(len, runs)):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(b" ".join(runs), cp_isolation=_LEGACY).best()
    return best.encoding if best else "cp1252"
