"""Markdown in a folder that shows no sign of its tool."""

import posixpath
from collections.abc import Iterator

from linktopics.reading.pages.dialects import docusaurus, jekyll, obsidian
from linktopics.reading.pages.dialects.dialect import Dialect, Habit, route_of
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import path_of


class Unmarked(Dialect):
    def mask(self, masked: MaskedMarkdown) -> None:
        obsidian.note_tags(masked)

    def describe(self, page: Page) -> None:
        """It may be part of a site whose settings were not copied with it."""
        routes = [route_of(page.path), docusaurus.route(page), jekyll.route(page, page.path)]
        page.routes = list(dict.fromkeys(routes))


class FromTheTop(Unmarked):
    """Taken for a vault that was copied without its settings."""

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        return obsidian.from_the_top(link) if "/" in path_of(link) else [link]


def seems_to_start_from_top(pages: list[Page]) -> str | None:
    """A path that works from the top and from its note, if none works from its note alone."""
    paths, example = {page.path for page in pages}, None
    for page in pages:
        folder = posixpath.dirname(page.path)
        for path in (path_of(link) for link in page.links if folder and link.by is By.ADDRESS):
            if posixpath.normpath(f"{folder}/{path}") in paths:
                if "/" not in path or path not in paths:
                    return None
                example = example or f"{path} in {page.path}"
    return example


class PlainText(Dialect):
    name = "text"
    formats = ("text", "html", "mediawiki")

    def address(self, page: Page) -> str:
        return page.path

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        if source.format == "text":
            yield f"[[{posixpath.splitext(target.path)[0]}|{words}]]"
