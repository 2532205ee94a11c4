"""Wikis: MediaWiki, GitHub's, Dendron, and Notion's export to Markdown."""

import csv
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from linktopics.files.findings import Findings
from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import (
    Dialect,
    Readings,
    beside,
    lookup,
    read_text,
    suffix,
    unproven,
)
from linktopics.notes.markup import masking
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.markup.masking import Match, blank
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.resolver import EXTERNAL, Resolver, path_of

# Notion
_ID = re.compile(r" ([0-9a-f]{32})(?:_all)?$")
_URL = r"https://[\w.-]*notion\.(?:so|site|com)/[^?#\s()]*?([0-9a-f]{32})"
_ADDRESS = re.compile(rf"{_URL}(?:[?#]|$)")
_FILE = re.compile(r" ([0-9a-f]{32})\.md$")
# A long title is cut short in the file's name, even between parentheses.
_DESTINATION = re.compile(r"(?<=\]\()(?!\w+:)[^\s\[\]]{0,2000}?%20[0-9a-f]{32}\.(md|csv)(?=\))")
_RELATION = re.compile(rf"{_URL}\S*?(?=\)|,|$)|(?<![^\s(])\S*?%20([0-9a-f]{{32}})\.md")
_PROPERTIES = re.compile(r"\A# .*\n\n((?:.+\n?)+)")
_LISTS = ("tags", "authors", "keywords")


class MediaWiki(Dialect):
    """The articles of a MediaWiki export, whose ids are their titles."""

    name = "mediawiki"
    formats = ("mediawiki",)
    checks_headings = False

    def readings(self, source: Page, link: PageLink) -> Readings:
        """A title is exact but for its first letter. One that starts with / is a subpage's."""
        title = " ".join(link.target.partition("#")[0].split())
        if not title:
            return []
        subpage = [source.id + title.rstrip("/")] if title.startswith("/") else []
        return lookup(By.ID, *subpage, title, title[0].upper() + title[1:])


class _LabelFirst(Dialect):
    """A wiki whose links are written `[[label|page]]`."""

    links_by_name = True

    def mask(self, masked: MaskedMarkdown) -> None:
        masking.mask_wikilinks(masked, label_first=True)


class GitHubWiki(_LabelFirst):
    """A clone of a GitHub wiki."""

    name = "github-wiki"

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        has_frame = "_Sidebar.md" in names or "_Footer.md" in names
        return "Home.md" in names and (has_frame or folder.name.endswith(".wiki"))

    def address(self, page: Page) -> str | None:
        return page.name

    def is_navigation(self, page: Page) -> bool:
        return page.name in ("_Sidebar", "_Footer")

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        if EXTERNAL.match(name) and "//" in name:
            return unproven(lookup(By.URL, link.target))
        return super().name_readings(source, link, name)

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """All pages are served from one folder, and above it lies the rest of the repository."""
        name = path.removeprefix("./")
        if link.form or name.startswith(("/", "../", "wiki/")) or name in ("..", "wiki"):
            return unproven(super().address_readings(source, link, path))
        is_unsure = name.startswith("_") or ("/" in name and not suffix(name))
        return unproven(lookup(By.NAME, name), is_unsure)

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.page.title = masked.page.name.replace("-", " ")
        super().mask(masked)


class Dendron(_LabelFirst):
    """A Dendron workspace."""

    name = "dendron"
    marks = ("dendron.yml",)

    def fragment(self, link: PageLink) -> str:
        """A reference may skip lines and name an end, as `#start,1:#end` does."""
        start = re.split(r",\d|:#|:$", super().fragment(link))[0]
        return "" if start == "^begin" else start

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        """A link to another vault starts with that vault's name, and one with * is a pattern."""
        if found := re.fullmatch(r"dendron://[^/]+/(.+)", name):
            return unproven(lookup(By.NAME, found[1]))
        return unproven(super().name_readings(source, link, name), "*" in name)


def puts_labels_first(pages: list[Page]) -> bool:
    """Whether this looks like a wiki in which the page comes after a wikilink's bar."""
    if not any(page.id in ("Home", "root") for page in pages):
        return False
    find, lead = Resolver(pages).find, 0
    for page in pages:
        for link in page.links:
            if link.by is By.NAME and link.label:
                before, after = (replace(link, target=name) for name in (path_of(link), link.label))
                lead += bool(find(page, after)) - bool(find(page, before))
    return lead > 0


class Notion(Dialect):
    """Notion's export, in which each file name ends in the page's id.

    A database is a CSV file beside a folder that has a page for each row.
    """

    name = "notion"
    listing_forms = ("database",)
    checks_headings = False

    def __init__(self, home: Path | None, findings: Findings) -> None:
        super().__init__(home, findings)
        self._columns: dict[Path, list[str]] = {}

    @classmethod
    def is_evident(cls, files: Sequence[Path]) -> bool:
        return 2 * sum(bool(_ID.search(file.stem)) for file in files) > len(files)

    def in_navigation(self, page: Page) -> bool:
        return bool(self._columns_of(page.file.parent))

    def _columns_of(self, folder: Path) -> list[str]:
        """The header of the database whose rows a folder holds. It is a CSV file beside it."""
        if folder not in self._columns:
            tables = sorted(t for t in folder.parent.glob("*.csv") if folder in _row_folders(t))
            rows = csv.reader(read_text(tables[-1], 2**14).splitlines() if tables else [])
            self._columns[folder] = next(rows, [])
        return self._columns[folder]

    def mask(self, masked: MaskedMarkdown) -> None:
        def destination(match: Match) -> str:
            form = "database" if match[1] == "csv" else ""
            return masked.as_link(match, match[0], By.ADDRESS, form=form)

        if columns := self._columns_of(masked.page.file.parent):
            masked.sub(_PROPERTIES, lambda match: _properties(masked, match, columns))
        masked.sub(_DESTINATION, destination)

    def describe(self, page: Page) -> None:
        page.title = page.title or page.heading or _ID.sub("", page.name)
        page.anchors += _ID.findall(page.name)

    def readings(self, source: Page, link: PageLink) -> Readings:
        """The id decides, since a page keeps it when it is renamed."""
        if found := _ADDRESS.match(link.target):
            return unproven(lookup(By.ANCHOR, found[1]))
        if link.by is By.ADDRESS and (found := _FILE.search(path := path_of(link))):
            return lookup(By.FILE, beside(source, path)) + lookup(By.ANCHOR, found[1])
        return super().readings(source, link)

    def listed(self, source: Page, link: PageLink, pages: Iterable[Page]) -> list[Page]:
        """A database's rows that have no relation, which would say more than the listing does."""
        folders = _row_folders(Path(beside(source, path_of(link))))
        rows = (page for page in pages if page.file.parent in folders)
        return [row for row in rows if all(link.form != "relation" for link in row.links)]


def _row_folders(table: Path) -> tuple[Path, ...]:
    """The folder of a database's rows has its name, with or without its id."""
    return table.parent / table.stem.removesuffix("_all"), table.parent / _ID.sub("", table.stem)


def _properties(masked: MaskedMarkdown, match: Match, columns: list[str]) -> str:
    """A row opens with a line for each property. They are metadata, and relations are links."""
    lines, offset = [], match.start(1)
    if match[1].partition(": ")[0] not in columns:
        return match[0]
    for line in match[1].split("\n"):
        name, _, value = line.partition(": ")
        relations = [found[0] for found in _RELATION.finditer(value)]
        if name in columns and not relations:
            is_list = name.lower() in _LISTS
            masked.page.fields[name.lower()] = front_matter.strings(value) if is_list else value
        links = (masked.link(offset, target, By.ADDRESS, form="relation") for target in relations)
        lines.append(masked.only_links(line, links) if relations else blank(line))
        offset += len(line) + 1
    return match[0][: match.start(1)] + "\n".join(lines)
