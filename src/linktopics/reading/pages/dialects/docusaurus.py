"""Docusaurus, and the MDX that it and other sites are written in."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Habit,
    add_summary,
    is_set,
    text_field,
)
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.masked import hidden_if_closed, paired
from linktopics.reading.pages.page import Page, PageLink

_STATEMENT = re.compile(
    r"""^(?:import\s[^;`]{0,1000}?['"][^'"\n]+['"];?$"""
    r"|export (?:const|default|function) .*(?:\n.+)*)",
    re.MULTILINE,
)
_COMMENT = paired(r"\{/\*", r"\*/\}")
# Dates and versions, such as 2021-11-05 and 7.0, are not prefixes.
_NUMBER_PREFIX = re.compile(r"(?<![^/])\d+(?![-_.]\d)\s*[-_.]+\s*(?=[^-_.\s/])")


def mask_mdx(masked: MaskedMarkdown, always: bool = False) -> None:
    if always or masked.page.path.lower().endswith(".mdx"):
        masked.unindent()
        masked.hide(_STATEMENT)
        masked.sub(_COMMENT, hidden_if_closed)


def route(page: Page) -> str:
    folder, name = posixpath.split(_NUMBER_PREFIX.sub("", posixpath.splitext(page.path)[0]))
    slug = text_field(page.fields, "slug")
    if not slug and name.lower() in ("index", "readme", posixpath.basename(folder).lower()):
        return folder
    return posixpath.join(folder, slug or text_field(page.fields, "id") or name).strip("/")


class Docusaurus(Dialect):
    name = "docusaurus"
    marks = tuple(f"docusaurus.config.{end}" for end in ("js", "ts", "mjs", "cjs"))
    generated = ("build", "static", "versioned_docs")
    habit = Habit("relative", "./")

    def excluded(self) -> Callable[[str], bool]:
        """A name that starts with an underscore is a part of other pages."""
        return lambda path: "/_" in f"/{path}"

    def is_draft(self, page: Page) -> bool:
        return is_set(page, "draft")

    def mask(self, masked: MaskedMarkdown) -> None:
        mask_mdx(masked, always=True)

    def describe(self, page: Page) -> None:
        page.routes = [route(page)]
        add_summary(page)

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        """The generated index of a category has an address, but no file."""
        return [replace(link, optional=True) if "/category/" in link.target else link]
