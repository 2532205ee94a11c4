"""Wikis: MediaWiki, and GitHub's and Dendron, whose wikilinks put the label first."""

import re
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Readings,
    look,
    suffix,
    unproven,
)
from linktopics.reading.pages.markup import wikilinks
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import EXTERNAL, Resolver, path_of


class MediaWiki(Dialect):
    name = "mediawiki"
    formats = ("mediawiki",)

    @property
    def checks_headings(self) -> bool:
        return False

    def readings(self, source: Page, link: PageLink) -> Readings:
        """A title is exact but for its first letter. One that starts with / is a subpage's."""
        title = " ".join(link.target.partition("#")[0].split())
        if not title:
            return []
        subpage = [source.id + title.rstrip("/")] if title.startswith("/") else []
        return look(By.ID, *subpage, title, title[0].upper() + title[1:])


class _LabelFirst(Dialect):
    links_by_name = True

    def mask(self, masked: MaskedMarkdown) -> None:
        wikilinks.mask(masked, label_first=True)


class GitHubWiki(_LabelFirst):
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
            return unproven(look(By.URL, link.target))
        return super().name_readings(source, link, name)

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """All pages are served from one folder, and above it lies the rest of the repository."""
        name = path.removeprefix("./")
        if link.form or name.startswith(("/", "../", "wiki/")) or name in ("..", "wiki"):
            return unproven(super().address_readings(source, link, path))
        is_unsure = name.startswith("_") or ("/" in name and not suffix(name))
        return unproven(look(By.NAME, name), is_unsure)

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.page.title = masked.page.name.replace("-", " ")
        super().mask(masked)


class Dendron(_LabelFirst):
    name = "dendron"
    marks = ("dendron.yml",)

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        """A link to another vault starts with that vault's name, and one with * is a pattern."""
        if found := re.fullmatch(r"dendron://[^/]+/(.+)", name):
            return unproven(look(By.NAME, found[1]))
        return unproven(super().name_readings(source, link, name), "*" in name)


def puts_labels_first(pages: list[Page]) -> bool:
    """In a wiki with no mark, more links find a page after their bar than before it."""
    if not any(page.id in ("Home", "root") for page in pages):
        return False
    find, lead = Resolver(pages).find, 0
    for page in pages:
        for link in page.links:
            if link.by is By.NAME and link.label:
                before, after = (replace(link, target=name) for name in (path_of(link), link.label))
                lead += bool(find(page, after)) - bool(find(page, before))
    return lead > 0
