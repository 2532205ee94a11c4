"""A collection as a model remembers it, of which only the pages that matter are read again."""

import os
from collections.abc import Iterable
from pathlib import Path

from linktopics.corpus.origin import Origin
from linktopics.corpus.table import DocumentTable
from linktopics.reading import settings
from linktopics.reading.files.input_file import InputFile, suffix_of
from linktopics.reading.options import Context, Options
from linktopics.reading.pages import metadata
from linktopics.reading.pages.dialects import choosing
from linktopics.reading.pages.dialects.unmarked import (
    FromTheTop,
    Unmarked,
    is_mostly_wikilinks,
    seems_to_start_from_top,
)
from linktopics.reading.pages.dialects.wiki import GitHubWiki, puts_labels_first
from linktopics.reading.pages.files import FORMAT_OF_SUFFIX, PARSERS, parse_all
from linktopics.reading.pages.linked_pages import LinkedPages
from linktopics.reading.pages.page import Page


class StoredPages:
    """`pages`, by id, have their names and addresses, but no text. No page's file is opened."""

    def __init__(self, origin: Origin, documents: DocumentTable) -> None:
        self.root = origin.root
        options = Options(dialect=origin.dialect, encoding=origin.encoding)
        self.context = settings.applied([self.root], Context(options))
        rows = (row for id_, row in documents.rows.items() if id_ in origin.digests)
        pages = list(filter(None, (_page(origin, documents, row) for row in rows)))
        self.pages = {page.id: page for page in pages}
        self.dialects = {
            format_: choosing.choose(
                format_, [page.file for page in pages if page.format == format_], self.context
            )
            for format_ in {page.format for page in pages}
        }
        for page in pages:
            self.dialects[page.format].describe(page)

    def read(self, ids: Iterable[str]) -> LinkedPages:
        """All the pages, and these with their source, unless they can no longer be read."""
        wanted = {page.file: page for id_ in ids if (page := self.pages.get(id_))}
        files = [
            (page.format, InputFile(file, self.context))
            for file, page in wanted.items()
            if os.path.isfile(file)  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        ]

        def parsed() -> list[Page]:
            pages = dict(self.pages)
            for page in parse_all(files, self.root, self.dialects, self.context, True, True):
                page.id = wanted[page.file].id
                pages[page.id] = page
            return list(pages.values())

        pages = parsed()
        # As in reading, the links of a folder with no mark may show which tool it is for.
        if isinstance(self.dialects.get("markdown"), Unmarked) and not self.context.options.dialect:
            if puts_labels_first(pages):
                self.dialects["markdown"] = GitHubWiki(None, self.context.findings)
                pages = parsed()
            elif seems_to_start_from_top(pages) or is_mostly_wikilinks(pages):
                self.dialects["markdown"] = FromTheTop(None, self.context.findings)
        return LinkedPages(self.root, pages, self.dialects)


def _page(origin: Origin, documents: DocumentTable, row: int) -> Page | None:
    fields = {"title": documents.titles[row], **documents.metadata_at(row)}
    path = Path(str(fields.get("path", "")))
    format_ = origin.format if origin.format in PARSERS else FORMAT_OF_SUFFIX.get(suffix_of(path))
    # A model from elsewhere must not lead out of its folder.
    if not (format_ and path.name) or path.anchor or ".." in path.parts:
        return None
    return Page(
        documents.ids[row],
        path.as_posix(),
        format_,
        origin.root / path,
        fields=fields,
        title=documents.titles[row],
        aliases=metadata.strings(fields.get("aliases")),
    )
