"""MkDocs, and the extensions of Python-Markdown that its sites use."""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from linktopics.reading.files.patterns import as_gitignore
from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    add_summary,
    is_set,
    route_of,
    text_field,
    under_site,
)
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.masked import FILL, Match
from linktopics.reading.pages.page import Page, PageLink

_ADMONITION = re.compile(
    r'^([ \t]*)((?:!!!|\?\?\?\+?) ?[\w-][\w -]*?|(?:===[+!]{0,2}|\?\?\?\+?|!!!)(?= +"))'
    r'(?: +"(.*)")? *$',
    re.MULTILINE,
)
_DEFINITION = re.compile(r"^([ \t]*):(?= {1,3}\S|\t)", re.MULTILINE)
_SNIPPET = re.compile(r"--8<--.*")
_ICON = re.compile(r":(?:material|octicons|fontawesome|simple)-[\w-]+:")


def mask_blocks(masked: MaskedMarkdown) -> None:
    """Admonitions, tabs and definitions indent their body. As list items, it is not code."""

    def as_item(match: Match) -> str:
        masked.not_prose.append(match.span())
        if match[3] is None:
            return f"{match[1]}-   ".ljust(len(match[0]), FILL)[: len(match[0])]
        opening = f"{match[1]}-   ".ljust(match.start(3) - match.start(), FILL)
        return f"{opening}{match[3]}".ljust(len(match[0]), FILL)

    text = masked.text
    if "!!!" in text or "???" in text or "===" in text:
        text = _ADMONITION.sub(as_item, text)
    if ":  " in text or "\n:" in text:
        text = _DEFINITION.sub(r"\1-", text)
    masked.restructure(text)


class MkDocs(Dialect):
    name = "mkdocs"
    marks = ("mkdocs.yml", "mkdocs.yaml")
    generated = ("site", "overrides")

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self.settings(*self.marks)

    @property
    def _docs(self) -> str:
        return posixpath.normpath(text_field(self._settings, "docs_dir") or "docs")

    @property
    def top(self) -> Path | None:
        return self.home and self.home / self._docs

    @property
    def site(self) -> str:
        return text_field(self._settings, "site_url")

    def excluded(self) -> Callable[[str], bool]:
        lists = (text_field(self._settings, name) for name in ("exclude_docs", "draft_docs"))
        unwanted = as_gitignore("\n".join(lists).splitlines()).match_file
        docs, site = f"{self._docs}/", f"{text_field(self._settings, 'site_dir') or 'site'}/"
        return lambda path: (
            path.startswith(site) or (path.startswith(docs) and unwanted(path.removeprefix(docs)))
        )

    def is_draft(self, page: Page) -> bool:
        return is_set(page, "draft")

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.hide(_SNIPPET)
        masked.hide(_ICON)

    def describe(self, page: Page) -> None:
        page.routes = [route_of(self.inside_home(page).removeprefix(f"{self._docs}/"))]
        add_summary(page)

    def address(self, page: Page) -> str:
        if text_field(self._settings, "use_directory_urls").lower() != "false":
            return super().address(page)
        is_index = page.name.lower() in ("index", "readme")
        return super().address(page) + "index.html" if is_index else f"{page.routes[0]}.html"

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        return under_site(link, self.site)
