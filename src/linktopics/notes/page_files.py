"""From files to pages: the parser of each format, the pages' ids, and reuse of the parse cache.

`parse_all` is the entry point. A page's id is its path from the collection's root, in Unicode NFC,
and a Markdown or Org note's id has no suffix.
"""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from linktopics.base import progress
from linktopics.base.errors import LinkTopicsError
from linktopics.base.processes import workers
from linktopics.corpus.privacy import has_private_header
from linktopics.files.context import Context, with_title
from linktopics.files.input_file import InputFile, suffix_of, without_compression
from linktopics.notes import parse_cache
from linktopics.notes.dialects import choosing
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.page import Page
from linktopics.notes.parsers import html, markdown, org, plain_text, rst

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
_PROBED_IDS = 20  # A sample of a model's ids is enough to recognise its folder.


def absolute(path: Path) -> Path:
    """An absolute path that keeps its symbolic links, since ids are made from their names."""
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
        found = (_file_of(id_, folder) or os.path.isfile(f"{folder}/{id_}") for id_ in probes)  # noqa: PTH113
        if 2 * sum(map(bool, found)) > len(probes):
            return folder
    return root


def _file_of(id_: str, root: Path) -> Path | None:
    """The file under `root` that would have this id."""
    if ".." in (relative := Path(id_)).parts or relative.anchor:
        return None
    names = dict.fromkeys((id_, unicodedata.normalize("NFD", id_)))
    paths = (f"{root}{os.sep}{name}{end}" for end in (*_NOTE_SUFFIXES, "") for name in names)
    found = map(Path, filter(os.path.isfile, paths))
    return next((path for path in found if suffix_of(path) in FORMAT_OF_SUFFIX), None)


def unread_page(file: Path, root: Path, format_: str | None = None) -> Page:
    """A page with only its id, path and format. The file is not opened."""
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
) -> list[Page]:
    """The page of each pair of a format and a file, from the parse cache where that is valid.

    Binary files and redirects are left out and counted. With `keep_source`, pages keep their source
    and prose. With `skip_faulty`, a file that cannot be parsed is passed over.
    """
    found = [(unread_page(file.path, root, format_), file) for format_, file in files]
    if (earlier := context.options.earlier) and not keep_source:
        for page, file in found:
            with suppress(LinkTopicsError):  # Parsing meets the same fault, and knows what to say.
                parse_cache.recall(earlier.records.get(page.id), page, file, dialects[page.format])
    unread = [(page, file) for page, file in found if not page.recalled]
    caches = context.options.caches_parse and not keep_source
    parse = partial(_outcomes, dialects, keep_source, caches, len(files) > 1)
    pages, taken = [], set[str]()
    with progress.task("Reading files", len(files)) as advance, workers() as pool:
        made = pool.map_batched(parse, unread, [file.size for _, file in unread])
        for page, file in found:
            advance(1)
            # A recalled page whose id is taken cannot use the counts that are stored under it.
            if not page.recalled or page.id in taken:
                page, file.guess, error = parse([(page, file)])[0] if page.recalled else next(made)
                if error and skip_faulty:
                    continue
                if error:
                    raise error
            file.tell_guess()
            if page.not_a_document:
                context.findings.leave_out("files", f"{file}: {page.not_a_document}")
                continue
            dialects[page.format].describe(page)
            page.id = _unique(page.id, taken, file, context)
            pages.append(page)
    return pages


def _outcomes(
    dialects: dict[str, Dialect],
    keep_source: bool,
    caches: bool,
    skips_binary: bool,
    batch: list[tuple[Page, InputFile]],
) -> list[tuple[Page, str, LinkTopicsError | None]]:
    """Each parsed page, any doubt about its encoding, and any error. It changes nothing else."""
    outcomes = []
    for page, file in ((page.unread(), copy(file)) for page, file in batch):
        dialect, key, error = dialects[page.format], None, None
        with suppress(LinkTopicsError):
            # Before any text is read, or a note that is saved in between could get a stale record.
            key = parse_cache.key_of(page, file, dialect) if caches else None
        try:
            if skips_binary and (fault := file.fault()):
                page.not_a_document = fault
            else:
                _parse(file, page, dialect, keep_source)
                page.record = parse_cache.record_of(page, file, dialect, key) if key else ""
        except LinkTopicsError as raised:
            error = raised
        outcomes.append((page, file.guess, error))
    return outcomes


def parsed_again(page: Page, dialects: dict[str, Dialect], context: Context) -> Page:
    """A recalled page in full. Warnings about its file are not repeated."""
    whole, dialect = page.unread(), dialects[page.format]
    _parse(InputFile(page.file, Context(context.options)), whole, dialect, False)
    dialect.describe(whole)
    whole.record = page.record if whole.digest == page.digest else ""
    return whole


def _parse(file: InputFile, page: Page, dialect: Dialect, keep_source: bool) -> None:
    source = file.read_document()
    try:
        parse_source(source, page, dialect, keep_source)
    except LinkTopicsError as error:
        raise file.error(str(error)) from None


def source_digest(source: str) -> str:
    """What a model keeps of a page's source, to tell whether it has changed."""
    return hashlib.sha256(source.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def parse_source(source: str, page: Page, dialect: Dialect, keep_source: bool) -> None:
    """Fill in a page from its source. `Dialect.describe` has still to complete it."""
    page.source = source if keep_source else None
    page.digest = source_digest(source)
    page.is_private = has_private_header(source)
    PARSERS[page.format](source, page, dialect)


def _unique(usual: str, taken: set[str], file: InputFile, context: Context) -> str:
    """The usual id, numbered if it is taken. It is added to `taken`."""
    id_, copy = usual, 1
    while id_ in taken:
        copy += 1
        id_ = f"{usual} ({copy})"
    if copy > 1:
        context.findings.warn(f'{file}: another file has the id "{usual}", so this is "{id_}".')
    taken.add(id_)
    return id_


def _text_of(page: Page) -> str:
    return with_title(page.own_title.removesuffix(".excalidraw"), page.text)


class PageTexts(Sequence[str]):
    """The pages' texts. A recalled page is parsed only when its text is asked for."""

    def __init__(self, pages: list[Page], dialects: dict[str, Dialect], context: Context) -> None:
        self._pages, self._dialects, self._context = pages, dialects, context
        self._texts = [None if page.recalled else _text_of(page) for page in pages]

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, row: Any) -> Any:
        if self._texts[row] is None:
            self._texts[row] = _text_of(
                parsed_again(self._pages[row], self._dialects, self._context)
            )
        return self._texts[row]


def known_pages(
    pages: list[Page], root: Path, dialects: dict[str, Dialect], context: Context
) -> list[Page]:
    """A model's other documents. Their aliases, titles and addresses are read from their files."""
    read_ids = {page.id for page in pages}
    ids = [id_ for id_ in context.options.known_ids if id_ not in read_ids]
    if not any(page.links or page.elsewhere for page in pages):
        return []
    files = filter(None, (_file_of(id_, root) for id_ in ids))
    found = {page.id: page for page in target_pages(files, root, dialects, context)}
    return [found.get(id_) or Page(id_) for id_ in ids]


def target_pages(
    paths: Iterable[Path],
    root: Path,
    dialects: dict[str, Dialect],
    context: Context,
    read: bool = True,
) -> list[Page]:
    """Pages that links may lead to, but whose text is not wanted.

    They are parsed for their titles, aliases and anchors, unless `read` is False. Nothing is
    reported, and a file that cannot be read is passed over. A new format's dialect joins
    `dialects`.
    """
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
