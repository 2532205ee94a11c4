"""GitHub wikis and Dendron, whose wikilinks put the label first."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from pathlib import Path

from linktopics.reading.pages.dialects.dialect import Dialect, Habit, escaped
from linktopics.reading.pages.markup import wikilinks
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import Resolver


class _LabelFirst(Dialect):
    habit = Habit("name")

    def mask(self, masked: MaskedMarkdown) -> None:
        wikilinks.mask(masked, label_first=True)

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        if habit.form in ("name", "full name"):
            yield f"[[{words}]]" if words == target.name else f"[[{words}|{target.name}]]"
        yield f"[{words}]({escaped(target.name)})"


class GitHubWiki(_LabelFirst):
    name = "github-wiki"

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        has_frame = "_Sidebar.md" in names or "_Footer.md" in names
        return "Home.md" in names and (has_frame or folder.name.endswith(".wiki"))

    def address(self, page: Page) -> str:
        return page.name

    def excluded(self) -> Callable[[str], bool]:
        return lambda path: posixpath.basename(path) in ("_Sidebar.md", "_Footer.md")

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.page.title = masked.page.name.replace("-", " ")
        super().mask(masked)


class Dendron(_LabelFirst):
    name = "dendron"
    marks = ("dendron.yml",)

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        """A link to another vault starts with that vault's name."""
        if found := re.fullmatch(r"dendron://[^/]+/(.+)", link.target):
            return [replace(link, target=found[1], optional=True)]
        return [link]


def puts_labels_first(pages: list[Page]) -> bool:
    """In a wiki with no mark, more links find a page after their bar than before it."""
    if not any(page.id in ("Home", "root") for page in pages):
        return False
    find, lead = Resolver(pages).find, 0
    for page in pages:
        for link in page.links:
            if link.by is By.NAME and link.label:
                lead += bool(find(page, replace(link, target=link.label))) - bool(find(page, link))
    return lead > 0
