"""Notion's export to Markdown, where each name ends in the page's id."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from linktopics.reading.findings import Findings
from linktopics.reading.pages import metadata
from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Readings,
    beside,
    look,
    read_text,
    unproven,
)
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.masked import FILL, Match, blank
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import path_of

_ID = re.compile(r" ([0-9a-f]{32})(?:_all)?$")
_URL = r"https://[\w.-]*notion\.(?:so|site|com)/[^?#\s()]*?([0-9a-f]{32})"
_ADDRESS = re.compile(rf"{_URL}(?:[?#]|$)")
_FILE = re.compile(r" ([0-9a-f]{32})\.md$")
# A long title is cut short in the file's name, even between parentheses.
_DESTINATION = re.compile(r"(?<=\]\()(?!\w+:)[^\s\[\]]{0,2000}?%20[0-9a-f]{32}\.(md|csv)(?=\))")
_RELATION = re.compile(rf"{_URL}\S*?(?=\)|,|$)|(?<![^\s(])\S*?%20([0-9a-f]{{32}})\.md")
_PROPERTIES = re.compile(r"\A# .*\n\n((?:.+\n?)+)")
_LISTS = ("tags", "authors", "keywords")


class Notion(Dialect):
    name = "notion"
    listing_forms = ("database",)

    def __init__(self, home: Path | None, findings: Findings) -> None:
        super().__init__(home, findings)
        self._columns: dict[Path, list[str]] = {}

    @classmethod
    def is_evident(cls, files: Sequence[Path]) -> bool:
        return 2 * sum(bool(_ID.search(file.stem)) for file in files) > len(files)

    @property
    def checks_headings(self) -> bool:
        return False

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
            return unproven(look(By.ANCHOR, found[1]))
        if link.by is By.ADDRESS and (found := _FILE.search(path := path_of(link))):
            return look(By.FILE, beside(source, path)) + look(By.ANCHOR, found[1])
        return super().readings(source, link)

    def listed(self, source: Page, link: PageLink, pages: Iterable[Page]) -> list[Page]:
        """The rows that have no relation. A table lists all alike, so a relation says more."""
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
            masked.page.fields[name.lower()] = metadata.strings(value) if is_list else value
        links = (masked.link(offset, target, By.ADDRESS, form="relation") for target in relations)
        marks = "".join(masked.stand_in(" ", link=link) for link in links)
        lines.append(marks.ljust(len(line), FILL) if marks else blank(line))
        offset += len(line) + 1
    return match[0][: match.start(1)] + "\n".join(lines)
