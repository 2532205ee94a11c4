"""What a parser made of a file, apart from its text, so that an update need not parse it again.

A record is taken before the dialect describes the page and before any link is resolved. Those steps
depend on a site's settings and on the other pages, so every reading takes them anew.
"""

import hashlib
import json
import zlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from linktopics.reading.files.input_file import InputFile
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.page import Block, By, Page, PageLink
from linktopics.reading.pages.resolver import url_key

# The text of the other formats depends on what repeats across the pages.
FORMATS = ("markdown", "org", "rst")
_PLAIN = ("digest", "fields", "title", "heading", "aliases", "anchors", "url")
_SEAL = 24
_BY = {by.value: by for by in By}
# YAML can repeat a value by reference, without limit. Such a page is parsed every time.
_MOST_IN_FIELDS = 50_000


def record_of(page: Page, file: InputFile, dialect: Dialect) -> str:
    """For a page that was just parsed. Its links to other sites are kept only as checksums."""
    if page.not_a_document or not _is_small(page.fields):
        return ""
    links, elsewhere = [], set()
    for link in page.links:
        if _leads_elsewhere(page, link, dialect):
            elsewhere.add(checksum_of(link.target))
        else:
            links.append((link.target, link.by.value, link.label, link.form, link.optional))
    parts = [*(getattr(page, name) for name in _PLAIN), links, sorted(elsewhere), file.guess]
    body = json.dumps(parts, separators=(",", ":"))
    return _seal(body, page, file, dialect) + body


def recall(record: str, page: Page, file: InputFile, dialect: Dialect) -> bool:
    """Fill in an unread page, if `record` was made from these very bytes, read in the same way."""
    body = record[_SEAL:]
    if not body or record[:_SEAL] != _seal(body, page, file, dialect):
        return False
    *plain, links, page.elsewhere, file.guess = json.loads(body)
    vars(page).update(zip(_PLAIN, plain, strict=True))
    written = [PageLink(to, _BY[by], label, 1, form, may) for to, by, label, form, may in links]
    page.blocks, page.record, page.recalled = [Block("", tuple(written))], record, True
    return True


def checksum_of(url: str) -> int:
    return zlib.crc32(url_key(url).encode("utf-8", "surrogatepass"))


def _seal(body: str, page: Page, file: InputFile, dialect: Dialect) -> str:
    """It covers the record too, so one that is damaged is never used."""
    how = (_release(), page.path, page.format, dialect.name, dialect.site, file.given_encoding)
    sealed = file.fingerprint + f"{how!a}{body}".encode("ascii", "replace")
    return hashlib.sha256(sealed).hexdigest()[:_SEAL]


@cache
def _release() -> str:
    try:
        return version("linktopics")
    except PackageNotFoundError:  # Run from its sources.
        return ""


def _leads_elsewhere(page: Page, link: PageLink, dialect: Dialect) -> bool:
    """It can then mean a page only if that page declares the address as its own."""
    return (
        link.by is By.ADDRESS
        and link.target.startswith(("http://", "https://"))
        and all(reading.target == link.target for reading in dialect.readings(page, link))
    )


def _is_small(fields: dict[str, Any]) -> bool:
    waiting, size = list[Any]([fields]), 0
    while waiting and size <= _MOST_IN_FIELDS:
        if isinstance(value := waiting.pop(), str | list | dict):
            size += len(value) + 100 * (not isinstance(value, str))  # This bounds the depth too.
            waiting += () if isinstance(value, str) else value
            waiting += value.values() if isinstance(value, dict) else ()
    return size <= _MOST_IN_FIELDS
