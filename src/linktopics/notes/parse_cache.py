"""The parse cache: what a parser made of a file, apart from its text, kept in the model.

A record is made before the dialect describes the page and before any link is resolved. Those steps
depend on a site's settings and on the other pages, so every reading repeats them.

A record holds headings, link targets and front matter. It is valid only while its file has the same
bytes, so it is encrypted under their hash, and tells nothing to someone who lacks the file.
"""

import hashlib
import hmac
import json
import re
import sys
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, requires
from importlib.resources import files
from pathlib import Path
from typing import Any

from linktopics.files.input_file import InputFile
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.page import Block, By, Page, PageLink
from linktopics.notes.resolver import url_key

# The text of the other formats depends on what repeats across the pages.
_FORMATS = ("markdown", "org", "rst")
_STORED_ATTRIBUTES = ("digest", "fields", "title", "heading", "aliases", "anchors", "url")
_TAG_BYTES = 12  # of the HMAC that both authenticates a record and is its nonce
_BY = {by.value: by for by in By}
# YAML can repeat a value by reference, without limit. Such a page is parsed every time.
_MOST_IN_FIELDS = 50_000


def record_of(page: Page, file: InputFile, dialect: Dialect, key: bytes) -> str:
    """The record of a page that was just parsed, or "" if it is not to be cached.

    Its links to other sites are kept only as checksums.
    """
    if not _is_small(page.fields):
        return ""
    links, elsewhere = [], set()
    for link in page.links:
        if _is_external(page, link, dialect):
            elsewhere.add(checksum_of(link.target))
        else:
            links.append((link.target, link.by.value, link.label, link.form, link.optional))
    parts = [
        *(getattr(page, name) for name in _STORED_ATTRIBUTES),
        links,
        sorted(elsewhere),
        file.guess,
    ]
    body = json.dumps(parts, separators=(",", ":")).encode()
    return b64encode(seal(body, key)).decode()


def recall(record: str | None, page: Page, file: InputFile, dialect: Dialect) -> None:
    """Fill in an unread page, if `record` was made from these very bytes, read in the same way."""
    if not (record and (key := key_of(page, file, dialect))):
        return
    try:
        body = unseal(b64decode(record), key)
    except ValueError:
        return
    if not body:
        return
    *plain, links, page.elsewhere, file.guess = json.loads(body)
    vars(page).update(zip(_STORED_ATTRIBUTES, plain, strict=True))
    written = [PageLink(to, _BY[by], label, 1, form, may) for to, by, label, form, may in links]
    page.blocks, page.record, page.recalled = [Block("", tuple(written))], record, True


def seal(body: bytes, key: bytes) -> bytes:
    """Encrypt and authenticate."""
    tag = hmac.digest(key, body, "sha256")[:_TAG_BYTES]
    return tag + _xor_keystream(body, key + tag)


def unseal(sealed: bytes, key: bytes) -> bytes | None:
    """What `seal` was given, or None if the key is another or the bytes have changed."""
    tag = sealed[:_TAG_BYTES]
    body = _xor_keystream(sealed[_TAG_BYTES:], key + tag)
    return body if tag == hmac.digest(key, body, "sha256")[:_TAG_BYTES] else None


def checksum_of(url: str) -> int:
    """A checksum that is the same for the usual spellings of a URL."""
    return zlib.crc32(url_key(url).encode("utf-8", "surrogatepass"))


def key_of(page: Page, file: InputFile, dialect: Dialect) -> bytes | None:
    """A hash of the code, the bytes, and how they are read. None if the format is not cached."""
    if page.format not in _FORMATS:
        return None
    how = (page.path, page.format, dialect.name, dialect.site, file.given_encoding)
    return hashlib.sha256(code_digest() + file.fingerprint + ascii(how).encode()).digest()


def _xor_keystream(data: bytes, key: bytes) -> bytes:
    """XOR with a SHAKE-256 keystream, which is its own inverse."""
    stream = hashlib.shake_256(key).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))


@cache
def code_digest() -> bytes:
    """A hash of our source files and of the versions of Python and our dependencies.

    It covers the whole package by content alone, so no module is missed and moving one changes
    nothing.
    """
    sources = Path(str(files("linktopics"))).rglob("*.py")
    parts = sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in sources)
    with suppress(PackageNotFoundError):  # Run from its sources.
        needed = (need for need in requires("linktopics") or () if "extra ==" not in need)
        for name in (re.split(r"[^\w.-]", need)[0] for need in needed):
            with suppress(PackageNotFoundError):  # Needed only on other platforms.
                # It states the version, and hashing it is far quicker than parsing it.
                parts.append(distribution(name).read_text("METADATA") or "")
    return hashlib.sha256("\n".join([str(sys.version_info[:2]), *parts]).encode()).digest()


def _is_external(page: Page, link: PageLink, dialect: Dialect) -> bool:
    """Whether a link is to another site, unless some page declares that URL as its own."""
    return (
        link.by is By.ADDRESS
        and link.target.startswith(("http://", "https://"))
        and all(reading.target == link.target for reading in dialect.readings(page, link))
    )


def _is_small(fields: dict[str, Any]) -> bool:
    """Whether the fields stay under the limit once YAML's references are expanded."""
    waiting, size = list[Any]([fields]), 0
    while waiting and size <= _MOST_IN_FIELDS:
        if isinstance(value := waiting.pop(), str | list | dict):
            size += len(value) + 100 * (not isinstance(value, str))  # This bounds the depth too.
            waiting += () if isinstance(value, str) else value
            waiting += value.values() if isinstance(value, dict) else ()
    return size <= _MOST_IN_FIELDS
