"""Notion's export to Markdown, where each name ends in the page's id."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.page import By, Page, PageLink

_ID = re.compile(r" ([0-9a-f]{32})$")
_ADDRESS = re.compile(r"https://[\w.-]*notion\.(?:so|site)/[^?#]*?([0-9a-f]{32})(?:[?#]|$)")


class Notion(Dialect):
    name = "notion"

    @classmethod
    def is_evident(cls, files: Sequence[Path]) -> bool:
        return 2 * sum(bool(_ID.search(file.stem)) for file in files) > len(files)

    def describe(self, page: Page) -> None:
        page.title = page.title or page.heading or _ID.sub("", page.name)
        page.anchors += _ID.findall(page.name)

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        if found := _ADDRESS.match(link.target):
            return [replace(link, target=found[1], by=By.ANCHOR, optional=True)]
        return [link]
