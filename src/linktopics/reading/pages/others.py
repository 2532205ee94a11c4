"""Pages that are not documents of this reading, but that its links may lead to."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from linktopics.reading.files.input_file import InputFile, suffix_of
from linktopics.reading.options import Context
from linktopics.reading.pages import files as page_files
from linktopics.reading.pages.dialects import choosing
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.files import FORMAT_OF_SUFFIX, absolute, parse_all, unread_page
from linktopics.reading.pages.page import Page


def known_pages(
    pages: list[Page], root: Path, dialects: dict[str, Dialect], context: Context
) -> list[Page]:
    """A model's other documents. Their aliases, titles and addresses are read from their files."""
    read_ids = {page.id for page in pages}
    ids = [id_ for id_ in context.options.known_ids if id_ not in read_ids]
    if not any(page.links or page.elsewhere for page in pages):
        return []
    files = filter(None, (page_files.file_of(id_, root) for id_ in ids))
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
