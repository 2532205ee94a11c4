"""A collection's pages with their links resolved.

`LinkedPages` resolves the links of parsed pages. `StoredPages` rebuilds the pages from a model's
metadata, so that editing a few notes need not parse them all.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from linktopics.corpus.corpus import Origin
from linktopics.corpus.table import DocumentTable
from linktopics.files.context import Context, Options
from linktopics.files.input_file import InputFile, suffix_of
from linktopics.notes import exclusions, front_matter
from linktopics.notes.dialects import choosing
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.page import Block, By, Page, PageLink
from linktopics.notes.page_files import FORMAT_OF_SUFFIX, PARSERS, parse_all, parse_source
from linktopics.notes.resolver import PAGE_SUFFIX, LinkTarget, Resolver, follow, path_of

_ATTACHMENT = re.compile(r"\.(?:[a-z]\w{0,3}|canvas|excalidraw|ipynb|woff2|7z|3gp)$", re.I)


class LinkedPages:
    """Pages whose links have been resolved in place.

    Each link left in a page's blocks has its target's id in `page`, or None if it is broken. Links
    to attachments, to excluded pages and within a page move to `other_links`, and external ones are
    dropped.

    Parameters
    ----------
    root : The folder that ids start from.
    pages : The documents. The attribute holds them by id.
    dialects : The dialect of each format.
    known : A model's other documents, which links may lead to.
    excluded : Pages that exist but are not read.
    navigation : Menu files. They are not documents, but their links are resolved too.
    """

    def __init__(
        self,
        root: Path,
        pages: Iterable[Page],
        dialects: dict[str, Dialect],
        known: Sequence[Page] = (),
        excluded: Iterable[Page] = (),
        navigation: Sequence[Page] = (),
    ) -> None:
        self.navigation = navigation
        self.root, self.dialects = root, dialects
        self.pages = {page.id: page for page in pages}
        self.resolver = Resolver([*self.pages.values(), *known])
        self.has_unread_pages = any(not page.path for page in known)
        """Some `known` pages had no file, so a link that seems broken may use an alias."""
        self.links_to_excluded: list[tuple[str, str]] = []
        self._excluded = Resolver([*excluded, *navigation])
        for page in (*self.pages.values(), *navigation):
            self._resolve(page)

    def names(self, id_: str) -> list[str]:
        """What a page calls itself: its title, its aliases, and in a vault its file's name."""
        page = self.pages[id_]
        by_name = page.format in self._formats_linked_by_name
        names = (page.own_title, *page.aliases, page.name if by_name else "")
        return list(dict.fromkeys(name for name in names if name and not name.startswith("/")))

    def reread(self, page: Page, source: str) -> Page:
        """A page as it would be with this source. The collection keeps the old one."""
        new, dialect = page.unread(), self.dialects[page.format]
        parse_source(source, new, dialect, keep_source=True)
        dialect.describe(new)
        self._resolve(new)
        return new

    def _resolve(self, page: Page) -> None:
        page.blocks = [
            Block(block.text, self.resolved(page, block.links)) if block.links else block
            for block in page.blocks
        ]

    def resolved(self, page: Page, links: Iterable[PageLink]) -> tuple[PageLink, ...]:
        """The links that lead to documents or are broken. The rest join `page.other_links`."""
        dialect, kept = self.dialects[page.format], list[PageLink]()
        for link in links:
            if link.form in dialect.listing_forms:
                listed = dialect.listed(page, link, self.pages.values())
                kept += [link.completed("", other.id) for other in listed if other is not page]
                continue
            readings = dialect.readings(page, link)
            found, is_document = self.follow(page, readings)
            if found and is_document and (found.page != page.id or "#" not in link.target):
                kept.append(link.completed(link.label, found.page, found.reading.verified))
            elif not found and self._lacks_a_page(link, readings):
                kept.append(link)
            elif not readings or readings[0].by is not By.URL:
                page.other_links.append(link)
                if found and not is_document:
                    self.links_to_excluded.append((page.id, found.page))
        return tuple(kept)

    def follow(self, page: Page, readings: list[PageLink]) -> tuple[LinkTarget | None, bool]:
        """The page that the readings lead to, and whether it is a document or was left out."""
        found = follow(page, readings, self.resolver, self._excluded)
        return found, bool(found and found.is_primary)

    def _lacks_a_page(self, link: PageLink, readings: list[PageLink]) -> bool:
        """Whether an unresolved link is kept, to be reported or looked up in the model."""
        if not readings or readings[0].by is By.URL:
            return False
        path = path_of(link)
        if link.by is not By.ANCHOR and _ATTACHMENT.search(path) and not PAGE_SUFFIX.search(path):
            return False
        return self.has_unread_pages or not readings[-1].optional

    @cached_property
    def _formats_linked_by_name(self) -> set[str]:
        """The formats in which most links are wikilinks. On a tie, the dialect decides."""
        lead = Counter[str]()
        for page in self.pages.values():
            lead[page.format] += sum(1 if k.by is By.NAME else -1 for k in page.links if k.page)
        return {
            format_
            for format_, dialect in self.dialects.items()
            if lead[format_] > 0 or (lead[format_] == 0 and dialect.links_by_name)
        }


class StoredPages:
    """A model's pages, by id, with their names and addresses but no text. No note is opened."""

    def __init__(self, origin: Origin, documents: DocumentTable) -> None:
        self.root = origin.root
        options = Options(dialect=origin.dialect, encoding=origin.encoding)
        self.context = exclusions.applied([self.root], Context(options))
        rows = (row for id_, row in documents.rows.items() if id_ in origin.digests)
        pages = list(filter(None, (_stored_page(origin, documents, row) for row in rows)))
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
        """All the pages, of which those with these `ids` are parsed, if they can still be read."""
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
        if choosing.infer_from_links(pages, [], self.dialects, self.context):
            pages = parsed()
        return LinkedPages(self.root, pages, self.dialects)


def _stored_page(origin: Origin, documents: DocumentTable, row: int) -> Page | None:
    """The page of one of a model's documents, or None if that is not a file in its folder."""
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
        aliases=front_matter.strings(fields.get("aliases")),
    )
