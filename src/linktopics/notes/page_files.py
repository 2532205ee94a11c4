"""From files to pages, each with its id, and the cache of what each was parsed into."""

import hashlib
import hmac
import json
import os
import re
import sys
import unicodedata
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, requires
from importlib.resources import files
from pathlib import Path
from typing import Any

from linktopics.base import progress
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.privacy import has_private_header
from linktopics.files.context import Context, with_title
from linktopics.files.input_file import InputFile, suffix_of, without_compression
from linktopics.notes.dialects import choosing
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.page import Block, By, Page, PageLink
from linktopics.notes.parsers import html, markdown, org, plain_text, rst
from linktopics.notes.resolver import url_key

# What a parser made of a file, apart from its text, so that an update need not parse it again.
#
# A record is taken before the dialect describes the page and before any link is resolved. Those
# steps
# depend on a site's settings and on the other pages, so every reading takes them anew.
#
# A record holds headings, link targets and front matter. It is of use only while its file has the
# same bytes, so it is encrypted under their hash, and says nothing to someone who lacks the file.

# The text of the other formats depends on what repeats across the pages.
FORMATS = ("markdown", "org", "rst")
_PLAIN = ("digest", "fields", "title", "heading", "aliases", "anchors", "url")
_TAG_BYTES = 12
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
    body, key = json.dumps(parts, separators=(",", ":")).encode(), _key(page, file, dialect)
    tag = hmac.digest(key, body, "sha256")[:_TAG_BYTES]
    return b64encode(tag + _masked(body, key + tag)).decode()


def recall(record: str, page: Page, file: InputFile, dialect: Dialect) -> bool:
    """Fill in an unread page, if `record` was made from these very bytes, read in the same way."""
    try:
        sealed, key = b64decode(record), _key(page, file, dialect)
    except ValueError:
        return False
    tag = sealed[:_TAG_BYTES]
    body = _masked(sealed[_TAG_BYTES:], key + tag)
    if tag != hmac.digest(key, body, "sha256")[:_TAG_BYTES]:
        return False
    *plain, links, page.elsewhere, file.guess = json.loads(body)
    vars(page).update(zip(_PLAIN, plain, strict=True))
    written = [PageLink(to, _BY[by], label, 1, form, may) for to, by, label, form, may in links]
    page.blocks, page.record, page.recalled = [Block("", tuple(written))], record, True
    return True


def checksum_of(url: str) -> int:
    return zlib.crc32(url_key(url).encode("utf-8", "surrogatepass"))


def _key(page: Page, file: InputFile, dialect: Dialect) -> bytes:
    how = (page.path, page.format, dialect.name, dialect.site, file.given_encoding)
    return hashlib.sha256(code_digest() + file.fingerprint + ascii(how).encode()).digest()


def _masked(data: bytes, key: bytes) -> bytes:
    """XOR with a SHAKE-256 keystream, which is its own inverse."""
    stream = hashlib.shake_256(key).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))


@cache
def code_digest() -> bytes:
    """Of all that could change a parse: our source files, and the versions of what they call.

    It covers the whole package by content alone, so no module can be missed or merely moved.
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


# From files to pages, each with its id.

PARSERS: dict[str, Callable[[str, Page, Dialect], None]] = {
    "markdown": markdown.parse,
    "html": html.parse,
    "text": plain_text.parse,
    "org": org.parse,
    "rst": rst.parse,
}
FORMAT_OF_SUFFIX = {
    **dict.fromkeys(markdown.SUFFIXES, "markdown"),
    **dict.fromkeys(html.SUFFIXES, "html"),
    **dict.fromkeys(plain_text.SUFFIXES, "text"),
    **dict.fromkeys(org.SUFFIXES, "org"),
    **dict.fromkeys(rst.SUFFIXES, "rst"),
}
_NOTE_SUFFIXES = (*markdown.SUFFIXES, *org.SUFFIXES)
_PROBED_IDS = 20


def absolute(path: Path) -> Path:
    """Without following symbolic links, by whose names their pages are known."""
    is_plain = path.is_absolute() and ".." not in path.parts
    return path if is_plain else Path(os.path.abspath(path))  # noqa: PTH100


def root_of(given: Sequence[Path], known_ids: Sequence[str]) -> Path:
    """The folder that ids start from. New notes inside a model's folder take ids like its own."""
    try:
        root = Path(os.path.commonpath([absolute(p if p.is_dir() else p.parent) for p in given]))
    except ValueError:
        raise LinkTopicsError(
            "These notes are on different drives, so they have no folder in common to take their "
            "ids from. Copy them into one folder."
        ) from None
    probes = known_ids[:: max(1, len(known_ids) // _PROBED_IDS)]
    for folder in (root, *root.parents) if probes else ():
        if 2 * sum(file_of(id_, folder) is not None for id_ in probes) > len(probes):
            return folder
    return root


def file_of(id_: str, root: Path) -> Path | None:
    """The file under `root` that would have this id."""
    if ".." in (relative := Path(id_)).parts or relative.anchor:
        return None
    names = dict.fromkeys((id_, unicodedata.normalize("NFD", id_)))
    paths = (f"{root}{os.sep}{name}{end}" for end in (*_NOTE_SUFFIXES, "") for name in names)
    found = map(Path, filter(os.path.isfile, paths))
    return next((path for path in found if suffix_of(path) in FORMAT_OF_SUFFIX), None)


def unread_page(file: Path, root: Path, format_: str | None = None) -> Page:
    file, format_ = absolute(file), format_ or FORMAT_OF_SUFFIX[suffix_of(file)]
    relative = str(file).removeprefix(str(root)).lstrip(os.sep).replace(os.sep, "/")
    # Python keeps the bytes of a name that is not UTF-8 as surrogates, which cannot be saved.
    path = os.fsencode(relative).decode("utf-8", "replace")
    name = unicodedata.normalize("NFC", without_compression(path))
    is_note = format_ in ("markdown", "org") and name.lower().endswith(_NOTE_SUFFIXES)
    return Page(name.rpartition(".")[0] if is_note else name, path, format_, file)


def parse_all(
    files: Sequence[tuple[str, InputFile]],
    root: Path,
    dialects: dict[str, Dialect],
    context: Context,
    keep_source: bool = False,
    skip_faulty: bool = False,
) -> Iterator[Page]:
    taken: set[str] = set()
    with progress.task("Reading files", len(files)) as advance:
        for format_, file in files:
            advance(1)
            page, dialect = unread_page(file.path, root, format_), dialects[format_]
            may_recall = format_ in FORMATS and not keep_source and page.id not in taken
            if not (may_recall and _recall(file, page, dialect, context)):
                if len(files) > 1 and (fault := file.fault()):
                    context.findings.leave_out("files", f"{file}: {fault}")
                    continue
                try:
                    _parse(file, page, dialect, keep_source)
                except LinkTopicsError:
                    if skip_faulty:
                        continue
                    raise
            if page.not_a_document:
                context.findings.leave_out("files", f"{file}: {page.not_a_document}")
                continue
            page.id = _unique(page.id, taken, file, context)
            yield page


def parsed_again(page: Page, dialects: dict[str, Dialect], context: Context) -> Page:
    """A recalled page in full. Whatever there was to say of its file has been said."""
    whole = Page(page.id, page.path, page.format, page.file)
    _parse(InputFile(page.file, Context(context.options)), whole, dialects[page.format], False)
    return whole


def _recall(file: InputFile, page: Page, dialect: Dialect, context: Context) -> bool:
    """The hash is taken before any text, or a note saved just now could keep a stale record."""
    record = earlier.records.get(page.id, "") if (earlier := context.options.earlier) else ""
    try:
        if not (file.fingerprint and record and recall(record, page, file, dialect)):
            return False
    except LinkTopicsError:  # Parsing will meet the same fault, and knows what to say.
        return False
    file.tell_guess()
    dialect.describe(page)
    return True


def _parse(file: InputFile, page: Page, dialect: Dialect, keep_source: bool) -> None:
    source = file.read_document()
    try:
        _parse_alone(source, page, dialect, keep_source)
    except LinkTopicsError as error:
        raise file.error(str(error)) from None
    if page.format in FORMATS and not keep_source:
        page.record = record_of(page, file, dialect)
    file.release()
    dialect.describe(page)


def parse_source(source: str, page: Page, dialect: Dialect, keep_source: bool) -> None:
    _parse_alone(source, page, dialect, keep_source)
    dialect.describe(page)


def _parse_alone(source: str, page: Page, dialect: Dialect, keep_source: bool) -> None:
    page.source = source if keep_source else None
    page.digest = hashlib.sha256(source.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    page.is_private = has_private_header(source)
    PARSERS[page.format](source, page, dialect)


def _unique(usual: str, taken: set[str], file: InputFile, context: Context) -> str:
    id_, copy = usual, 1
    while id_ in taken:
        copy += 1
        id_ = f"{usual} ({copy})"
    if copy > 1:
        context.findings.warn(f'{file}: another file has the id "{usual}", so this is "{id_}".')
    taken.add(id_)
    return id_


# The pages' texts, of which those that were recalled are read only when they are asked for.


def text_of(page: Page) -> str:
    return with_title(page.own_title.removesuffix(".excalidraw"), page.text)


class PageTexts(Sequence[str]):
    def __init__(self, pages: list[Page], dialects: dict[str, Dialect], context: Context) -> None:
        self._pages, self._dialects, self._context = pages, dialects, context
        self._texts = [None if page.recalled else text_of(page) for page in pages]

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, row: Any) -> Any:
        if self._texts[row] is None:
            self._texts[row] = text_of(
                parsed_again(self._pages[row], self._dialects, self._context)
            )
        return self._texts[row]


# Pages that are not documents of this reading, but that its links may lead to.


def known_pages(
    pages: list[Page], root: Path, dialects: dict[str, Dialect], context: Context
) -> list[Page]:
    """A model's other documents. Their aliases, titles and addresses are read from their files."""
    read_ids = {page.id for page in pages}
    ids = [id_ for id_ in context.options.known_ids if id_ not in read_ids]
    if not any(page.links or page.elsewhere for page in pages):
        return []
    files = filter(None, (file_of(id_, root) for id_ in ids))
    found = {page.id: page for page in linked_to(files, root, dialects, context)}
    return [found.get(id_) or Page(id_) for id_ in ids]


def linked_to(
    paths: Iterable[Path],
    root: Path,
    dialects: dict[str, Dialect],
    context: Context,
    read: bool = True,
) -> list[Page]:
    """Nothing is said of them, and one that cannot be read is passed over."""
    quiet = Context(context.options)
    formats = {p: FORMAT_OF_SUFFIX[s] for p in paths if (s := suffix_of(p)) in FORMAT_OF_SUFFIX}
    for path, format_ in formats.items():
        if format_ not in dialects:
            dialects[format_] = choosing.choose(format_, [absolute(path)], quiet)
    if read:
        files = [(format_, InputFile(path, quiet)) for path, format_ in formats.items()]
        pages = parse_all(files, root, dialects, quiet, skip_faulty=True)
        return [replace(page, blocks=[]) for page in pages]
    unread = [unread_page(path, root) for path in formats]
    for page in unread:
        dialects[page.format].describe(page)
    return unread
