"""From files to pages, each with its id."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from linktopics.base import progress
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.privacy import has_private_header
from linktopics.reading.files.input_file import InputFile, suffix_of, without_compression
from linktopics.reading.options import Context
from linktopics.reading.pages import records
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.page import Page
from linktopics.reading.pages.readers import html, markdown, org, plain_text, rst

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
            may_recall = format_ in records.FORMATS and not keep_source and page.id not in taken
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
        if not (file.fingerprint and record and records.recall(record, page, file, dialect)):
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
    if page.format in records.FORMATS and not keep_source:
        page.record = records.record_of(page, file, dialect)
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
