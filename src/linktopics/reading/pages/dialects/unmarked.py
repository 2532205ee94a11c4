"""Markdown in a folder that shows no sign of its tool."""

import posixpath
from collections.abc import Iterator

from linktopics.reading.pages.dialects import docusaurus, jekyll, obsidian
from linktopics.reading.pages.dialects.dialect import Dialect, Habit, route_of
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.page import Page


class Unmarked(Dialect):
    def mask(self, masked: MaskedMarkdown) -> None:
        obsidian.note_tags(masked)

    def describe(self, page: Page) -> None:
        """It may be part of a site whose settings were not copied with it."""
        routes = [route_of(page.path), docusaurus.route(page), jekyll.route(page, page.path)]
        page.routes = list(dict.fromkeys(routes))


class PlainText(Dialect):
    name = "text"
    formats = ("text", "html", "mediawiki")

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        if source.format == "text":
            yield f"[[{posixpath.splitext(target.path)[0]}|{words}]]"
