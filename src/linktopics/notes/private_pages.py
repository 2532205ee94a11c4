"""Keeping private notes out of a collection of pages, along with what links say of them."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from linktopics.base.errors import file_error
from linktopics.corpus.privacy import is_marked
from linktopics.files.context import Context
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.exclusions import is_skipped
from linktopics.notes.markup.masking import WIKILINK
from linktopics.notes.page import Block, By, Page, PageLink
from linktopics.notes.page_files import FORMAT_OF_SUFFIX, absolute, linked_to, parsed_again
from linktopics.notes.resolver import Resolver, path_of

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
    """The pages to keep. A public one loses the words with which it links to anything private.

    A private page is kept if the options include it or the user named its file.
    """
    findings, include = context.findings, context.options.include_private
    places, named = set(map(absolute, findings.private_places)), set(map(absolute, given))
    kept, private = [], []
    for page in (*pages, *known):
        is_inside = bool(places) and not places.isdisjoint((page.file, *page.file.parents))
        page.is_private |= is_marked(page.fields) or (include and is_inside)
        if page.is_private:
            private.append(page)
        elif page.private_part:
            private.append(Page(page.id, anchors=page.private_part.anchors))
    for page in pages:
        if page.is_private and not (include or page.file in named):
            findings.leave_out("private")
        else:
            kept.append(page)
    if pages and not kept:
        raise file_error(
            root,
            "all its notes are marked private or as drafts. Add --include-private to read them.",
        )
    if private or (places and not include):
        links = _PrivateLinks([*kept, *known], private, root, dialects, context)
        kept = [links.hidden_in(page) for page in kept]
    for page in kept:
        if page.is_private or page.private_part:
            page.record = ""  # A record would not tell the next reading of either.
        if page.private_part and include:
            page.blocks += page.private_part.blocks
            page.anchors += page.private_part.anchors
        elif page.private_part:
            findings.leave_out("private_sections", page.path)
            page.private_part = None
    return kept


class _PrivateLinks:
    """Finds the links that lead to no public page, but to a private or an ignored one."""

    def __init__(
        self,
        kept: list[Page],
        private: list[Page],
        root: Path,
        dialects: dict[str, Dialect],
        context: Context,
    ) -> None:
        self._dialects, self._context = dialects, context
        public = [page for page in kept if not page.is_private]
        self._public, self._private = Resolver(public), Resolver(private)
        self._kept = {
            page.id for page in kept if page.is_private or context.options.include_private
        }
        self._unresolved = {
            page.id: links
            for page in public
            if (links := [k for k in page.links if not self._find(self._public, page, k)])
        }
        if not context.options.include_private:
            self._private = Resolver([*private, *self._ignored_pages(root)])

    def hidden_in(self, page: Page) -> Page:
        """The page without the labels of such links, and without those whose target is not read."""
        links = self._unresolved.get(page.id, ())
        if not any(self._find(self._private, page, link) for link in links):
            return page
        if page.recalled:
            page = parsed_again(page, self._dialects, self._context)
        page.record = ""  # It would hold the targets' names, and vouch for counts that may change.
        page.blocks = [self._hidden_in_block(page, block) for block in page.blocks]
        return page

    def _hidden_in_block(self, page: Page, block: Block) -> Block:
        text, links, is_heading = block.text, [], block.text == page.heading
        for link in block.links:
            is_public = self._find(self._public, page, link)
            if is_public or not (target := self._find(self._private, page, link)):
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

    def _find(self, resolver: Resolver, page: Page, link: PageLink) -> str | None:
        readings = self._dialects[page.format].readings(page, link)
        return next(filter(None, (resolver.find(page, reading) for reading in readings)), None)

    def _ignored_pages(self, root: Path) -> list[Page]:
        links = (link for own in self._unresolved.values() for link in own)
        names = {_name(path_of(link)) for link in links if "://" not in link.target}
        if not names:
            return []
        listed = islice(_breadth_first(self._context.findings.private_places), _MOST_LISTED)
        files = [
            Path(path)
            for path in listed
            if FORMAT_OF_SUFFIX.get(f".{path.rpartition('.')[2].lower()}") in self._dialects
            and os.path.isfile(path)  # noqa: PTH113
        ]
        named = [f for f in files if not names.isdisjoint((_name(f.name), _name(f.parent.name)))]
        return [
            *linked_to(files[:_MOST_PARSED], root, self._dialects, self._context),
            *linked_to(named, root, self._dialects, self._context, read=False),
        ]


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
