"""mdBook, which builds the chapters that SUMMARY.md lists."""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from linktopics.reading.pages.dialects.dialect import (
    Readings,
    look,
    mapping,
    read_text,
    suffix,
    text_field,
    under,
    unproven,
)
from linktopics.reading.pages.dialects.site import Site
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import join

_CHAPTER = re.compile(r"<!--(?s:.*?)-->|\]\(<?(.+?\.md)")


class MdBook(Site):
    name = "mdbook"
    marks = ("book.toml",)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self.settings(*self.marks)

    @cached_property
    def top(self) -> Path | None:
        folder = text_field(mapping(self._settings, "book"), "src") or "src"
        return self.home and Path(under(self.home, folder))

    @property
    def _output(self) -> str:
        return posixpath.normpath(
            text_field(mapping(self._settings, "build"), "build-dir") or "book"
        )

    @property
    def generated(self) -> tuple[str, ...]:
        is_source = self.home and self.top == self.home / self._output
        return ("theme",) if is_source else ("theme", self._output)

    def excluded(self) -> Callable[[str], bool]:
        return lambda path: "/" in self._output and path.startswith(f"{self._output}/")

    @property
    def base(self) -> str:
        path = text_field(mapping(self._settings, "output", "html"), "site-url")
        return re.sub(r"^https?://[^/]*", "", path).rstrip("/")

    @cached_property
    def _chapters(self) -> set[str]:
        paths = _CHAPTER.findall(read_text(self.top / "SUMMARY.md") if self.top else "")
        return {unicodedata.normalize("NFC", join("", unquote(path))) for path in paths if path}

    def publishes(self, page: Page) -> bool:
        path = unicodedata.normalize("NFC", self.inside_top(page))
        return self.renders(page) and (not self.home or path in self._chapters)

    def is_navigation(self, page: Page) -> bool:
        return self.inside_top(page) == "SUMMARY.md"

    def address(self, page: Page) -> str | None:
        if not self.holds(page):
            return super().address(page)
        stem = posixpath.splitext(self.inside_top(page))[0]
        return re.sub(r"(?i)(?<![^/])readme$", "index", stem) + ".html"

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """The book's addresses mirror its files. What lies above or beside it is not known."""
        inside = join(posixpath.dirname(self.inside_top(source)), path)
        if not self.top or inside.startswith(("/", "../")) or not suffix(path):
            files = [under(self.top, inside)] if self.top and suffix(path) else []
            return look(By.FILE, *files) + self.served_readings(source, path)
        stem, files = posixpath.splitext(inside)[0], [inside]
        if suffix(path) in (".html", ".md"):
            files += [f"{stem}.md", re.sub(r"(?<![^/])index$", "README", stem) + ".md"]
        redirects = mapping(self._settings, "output", "html", "redirect")
        is_made = f"/{stem}.html" in redirects or inside in ("index.html", "print.html", "404.html")
        return unproven(look(By.FILE, *(under(self.top, file) for file in files)), is_made)
