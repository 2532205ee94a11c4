"""Keeping private notes out of a collection, along with the words that link to them.

A note is private if it has a mark (corpus/privacy.py) or lies in an ignored place (files/walk.py).
The label of a link often repeats its target's title, so a public note loses the labels of its links
to private ones. `without_private` is the entry point, and `now_private` asks again for a model.
"""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.corpus.corpus import Origin
from linktopics.corpus.privacy import is_marked
from linktopics.corpus.table import DocumentTable
from linktopics.files.context import Context
from linktopics.files.input_file import InputFile
from linktopics.files.walk import files_under
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.exclusions import Exclusions, is_skipped
from linktopics.notes.linked_pages import StoredPages
from linktopics.notes.markup.masking import WIKILINK
from linktopics.notes.page import Block, By, Page, PageLink
from linktopics.notes.page_files import (
    FORMAT_OF_SUFFIX,
    absolute,
    parsed_again,
    source_digest,
    target_pages,
)
from linktopics.notes.resolver import Resolver, follow, path_of

# An ignored tree can be of any size, and is searched only to recognise links into it. These keep
# the search under a second: its shallowest entries are listed, and the first notes are parsed for
# their titles, aliases and ids.
_MOST_LISTED = 100_000
_MOST_PARSED = 500


def without_private(
    pages: list[Page],
    known: Sequence[Page],
    given: Sequence[Path],
    root: Path,
    dialects: dict[str, Dialect],
    context: Context,
) -> list[Page]:
    """The pages to keep, without the labels of their links to anything private.

    A private page is kept if the options include it or the user named its file.

    Parameters
    ----------
    pages : Those that were parsed from the paths `given`.
    known : The other documents of the model that is being updated.
    root : The folder that ids start from, which may lie above what was given.
    """
    findings, include = context.findings, context.options.include_private
    places, named = set(map(absolute, findings.private_places)), set(map(absolute, given))
    others = list(known)
    if root not in named and any(page.path for page in known):
        rest, other_places = _rest_of_folder(root, [*pages, *known], dialects, context)
        others += rest
        places |= other_places
    for page in (*pages, *others):
        is_inside = include and places and not places.isdisjoint((page.file, *page.file.parents))
        page.is_private |= bool(is_inside) or is_marked(page.fields)
    kept = [page for page in pages if include or not page.is_private or page.file in named]
    findings.leave_out("private", count=len(pages) - len(kept))
    if pages and not kept:
        raise file_error(
            root,
            "all its notes are marked private or as drafts. Add --include-private to read them.",
        )
    links = _PrivateLinks([*pages, *others], [*kept, *known], dialects, context)
    links.add_unread(set() if include else places, findings.excluded, root)
    kept = [page if page.is_private else links.hidden_in(page) for page in kept]
    for page in kept:
        if page.is_private or page.private_part:
            page.record = ""  # The parse cache holds neither fact.
        if page.private_part and include:
            page.blocks += page.private_part.blocks
            page.anchors += page.private_part.anchors
        elif page.private_part:
            findings.leave_out("private_sections", page.path)
            page.private_part = None
    return kept


def _rest_of_folder(
    root: Path, seen: Iterable[Page], dialects: dict[str, Dialect], context: Context
) -> tuple[list[Page], set[Path]]:
    """The unseen notes and the private places of a model's folder, of which a part is being read.

    A model keeps no trace of its private notes, so only the folder can tell which they are. Files
    that were named one by one may have a huge folder in common, which was never read.
    """
    quiet, files = Context(context.options), {page.file for page in seen}
    known, real = context.options.known_folders, root.resolve()
    folders = [real] if known is None else [folder.resolve() for folder in known]
    # A recorded folder that is not under `root` may be a copy of it, so then `root` stands in.
    tops = {root / f.relative_to(real) if f.is_relative_to(real) else root for f in folders}
    found = (files_under(top, Exclusions.above(top, quiet), quiet.findings) for top in sorted(tops))
    unseen = [file for file in dict.fromkeys(chain(*found)) if file not in files]
    return target_pages(unseen, root, dict(dialects), quiet), set(quiet.findings.private_places)


class _PrivateLinks:
    """Finds and removes the links to private notes, private sections and ignored notes.

    Marked notes are indexed together with the public ones, so that the tool's own rule chooses
    among namesakes. An ignored tree often holds copies of public notes, so it comes second.
    """

    def __init__(
        self, pages: list[Page], kept: list[Page], dialects: dict[str, Dialect], context: Context
    ) -> None:
        """`pages` are all that were parsed. Links to those that are `kept` lose only the label."""
        self._pages, self._dialects, self._context = pages, dialects, context
        include = context.options.include_private
        self._kept = {page.id for page in kept if page.is_private or include}
        self._marked = {page.id: page for page in pages if page.is_private}
        self._sections = [
            Page(page.id, anchors=page.private_part.anchors) for page in pages if page.private_part
        ]
        self._wikilinks: dict[tuple[str, ...], str | None] = {}
        self._set_unread([])

    def _set_unread(self, ignored: list[Page]) -> None:
        private = [*self._marked.values(), *self._sections, *ignored]
        self._unread = Resolver([*self._sections, *ignored])
        self._private = Resolver(private) if private else None

    @cached_property
    def _parsed(self) -> Resolver:
        return Resolver(self._pages)

    def add_unread(self, places: set[Path], excluded: Sequence[Path], root: Path) -> None:
        """Index the notes in ignored `places`, and those `excluded` notes that have a mark.

        Nothing is opened if each link finds a page by its first reading.
        """
        if not (places or excluded):
            return
        names = {
            _name(path_of(link))
            for page in self._pages
            for link in page.links
            if "://" not in link.target
            for first in self._dialects[page.format].readings(page, link)[:1]
            if not self._parsed.find(page, first)
        }
        if not names:
            return
        files = [
            Path(path)
            for path in islice(_breadth_first(places), _MOST_LISTED)
            if FORMAT_OF_SUFFIX.get(f".{path.rpartition('.')[2].lower()}") in self._dialects
            and os.path.isfile(path)  # noqa: PTH113
        ]

        def named(paths: Iterable[Path]) -> list[Path]:
            return [p for p in paths if not names.isdisjoint((_name(p.name), _name(p.parent.name)))]

        pages_of = partial(target_pages, root=root, dialects=self._dialects, context=self._context)
        marked = [p for p in pages_of(named(excluded)) if p.is_private or is_marked(p.fields)]
        self._set_unread(
            marked + pages_of(files[:_MOST_PARSED]) + pages_of(named(files), read=False)
        )

    def hidden_in(self, page: Page) -> Page:
        """The page without the labels of such links, and without those whose target is not read."""
        if not (self._private and any(self._private_target(page, link) for link in page.links)):
            return page
        if page.recalled:
            page = parsed_again(page, self._dialects, self._context)
        page.record = ""  # It would hold the targets' names, and vouch for counts that may change.
        page.blocks = [self._hidden_in_block(page, block) for block in page.blocks]
        return page

    def _hidden_in_block(self, page: Page, block: Block) -> Block:
        text, links, is_heading = block.text, [], block.text == page.heading
        for link in block.links:
            if not (target := self._private_target(page, link)):
                links.append(link)
                continue
            text = _without(text, link.label or (link.target if is_heading else ""))
            if link.by is By.NAME:
                page.title = _without_wikilink(page.title, link.target)
                page.fields = {k: _without_wikilink(v, link.target) for k, v in page.fields.items()}
            if target in self._kept:
                links.append(link.completed(""))
            else:
                self._context.findings.leave_out("private_links")
        if is_heading:
            page.heading = text
        return Block(text, tuple(links))

    def _private_target(self, page: Page, link: PageLink) -> str | None:
        """The id of the private page that a link leads to, if it leads to one."""
        if link.by is not By.NAME:
            return self._follow(page, link)
        # Wikilinks repeat, and one means the same in every note of a folder.
        key = (page.format, page.id.rpartition("/")[0], link.target, link.form)
        if key not in self._wikilinks:
            self._wikilinks[key] = self._follow(page, link)
        return self._wikilinks[key]

    def _follow(self, page: Page, link: PageLink) -> str | None:
        readings = self._dialects[page.format].readings(page, link)
        # Few links match any private page, and the others need no index of the whole collection.
        if not (self._private and follow(page, readings, self._private)):
            return None
        found = follow(page, readings, self._parsed, self._unread)
        is_private = found and (found.page in self._marked or not found.is_primary)
        return found.page if found and is_private else None


def _breadth_first(places: Iterable[Path]) -> Iterator[str]:
    """These paths and all under them. Symbolic links below them are not followed."""
    waiting = deque(sorted(map(str, places)))
    yield from list(waiting)
    while waiting:
        try:
            with os.scandir(waiting.popleft()) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:  # A file, or a folder that cannot be read.
            continue
        for entry in entries:
            if not is_skipped(entry.name):
                yield entry.path
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def _name(path: str) -> str:
    """The letters and digits of a path's last part, up to any dot."""
    stem = path.rstrip("/").rpartition("/")[2].partition(".")[0]
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", stem).casefold())


def _without(text: str, words: str) -> str:
    """With one occurrence removed, as whole words if there is such a one."""
    if not (words := " ".join(words.split())):
        return text
    shorter, found = re.subn(rf"(?<!\w){re.escape(words)}(?!\w)", " ", text, count=1)
    return " ".join((shorter if found else text.replace(words, " ", 1)).split())


def _without_wikilink(value: Any, target: str) -> Any:
    """A field's text, or list of texts, without its wikilinks to `target`."""

    def cleared(text: str) -> str:
        return WIKILINK.sub(
            lambda m: "" if m[1].partition("|")[0].strip() == target else m[0], text
        )

    if isinstance(value, list):
        return [cleared(item) if isinstance(item, str) else item for item in value]
    return cleared(value).strip() if isinstance(value, str) else value


# The notes of a stored model.


def now_private(
    origin: Origin, documents: DocumentTable, sources: list[Path], reread: bool
) -> list[str]:
    """The ids of a model's notes that are private now. Models of format 3 have no `sources`."""
    stored = StoredPages(origin, documents)
    marked = _marked(stored, origin.digests) if reread else []
    return [*marked, *_ignored(stored, sources or [origin.root])]


def _ignored(stored: StoredPages, sources: list[Path]) -> list[str]:
    """The ids of the notes that are ignored or lie outside, unless a source names them outright."""
    context, reached = Context(), set[Path]()
    for top in map(Path.resolve, sources):
        if top.is_dir():
            reached.update(files_under(top, Exclusions.above(top, context), context.findings))
        else:
            reached.add(top)
    places, root = set(context.findings.private_places), stored.root.resolve()
    files = {id_: root / page.path for id_, page in stored.pages.items()} if places else {}
    return [
        id_
        for id_, file in files.items()
        if file not in reached and not places.isdisjoint((file, *file.parents))
    ]


def _marked(stored: StoredPages, digests: dict[str, str]) -> list[str]:
    """The ids of the notes that have changed since the model read them, and now have a mark."""
    changed = []
    for id_, page in stored.pages.items():
        with suppress(LinkTopicsError, OSError):
            file = page.file
            source = InputFile(file, stored.context).read_document() if file.is_file() else ""
            if source_digest(source) != digests[id_]:
                changed.append(id_)
    now = map(stored.read(changed).pages.__getitem__, changed) if changed else ()
    return [page.id for page in now if page.is_private or is_marked(page.fields)]
