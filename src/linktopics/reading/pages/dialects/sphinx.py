"""Sphinx, and the roles and directives that reStructuredText and MyST share."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from linktopics.reading.files.patterns import as_gitignore
from linktopics.reading.pages import metadata
from linktopics.reading.pages.dialects.dialect import Dialect, Habit, relative
from linktopics.reading.pages.markup.masked import Masked, Match, blank
from linktopics.reading.pages.page import By, Page, PageLink

CODE_DIRECTIVES = frozenset(
    {"code", "code-block", "sourcecode", "code-cell", "doctest", "testcode", "testoutput"}
)
UNSEEN_DIRECTIVES = frozenset(
    {"math", "raw", "image", "include", "literalinclude", "index", "meta", "graphviz", "mermaid"}
    | {"testsetup", "testcleanup", "role", "plot"}
)
ADMONITIONS = frozenset(
    {"attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"}
    | {"seealso", "todo"}
)
_EXPLICIT = re.compile(r"(.*?)\s*<([^<>]+)>", re.DOTALL)
_ENTRY = re.compile(r"^([ \t]*)(\S.*)", re.MULTILINE)


def role(masked: Masked, match: Match, name: str, content: str) -> str:
    """The mask of a role: a link for `doc` and `ref`, and otherwise its words."""
    name, content = name.removeprefix("std:"), " ".join(content.split())
    explicit = _EXPLICIT.fullmatch(content)
    label, target = explicit.groups() if explicit else ("", content)
    # A prefix names another project, and a few labels are Sphinx's own.
    elsewhere = ":" in target or target in ("genindex", "modindex", "search")
    if name == "doc":
        return masked.as_link(match, target, By.ADDRESS, label, form="doc")
    if name in ("ref", "numref"):
        return masked.as_link(match, target, By.ANCHOR, label, form="doc", optional=elsewhere)
    return masked.stand_in(match[0], "" if name == "math" else label or target.lstrip("~!."))


def toctree(masked: Masked, body: str, offset: int) -> str:
    """The mask of a table of contents, in which each entry is a link."""

    def entry(match: Match) -> str:
        explicit = _EXPLICIT.fullmatch(match[2].strip())
        label, target = explicit.groups() if explicit else ("", match[2].strip())
        if target.startswith(":") or "*" in target or target in ("self", "genindex", "modindex"):
            return blank(match[0])
        link = masked.link(offset + match.start(), target, By.ADDRESS, label, form="doc")
        return masked.stand_in(match[0], f" {label} ", link)

    return _ENTRY.sub(entry, body)


class Sphinx(Dialect):
    name = "sphinx"
    formats = ("rst",)
    habit = Habit("doc")

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        return "conf.py" in names and any(f"index{end}" in names for end in (".rst", ".md"))

    @cached_property
    def _settings(self) -> dict[str, Any]:
        """What `conf.py` assigns as plain values. It is parsed, never run."""
        import ast

        values: dict[str, Any] = {}
        try:
            tree = ast.parse((self.home / "conf.py").read_bytes() if self.home else "")
        except FileNotFoundError:
            return values
        except (OSError, SyntaxError, ValueError, RecursionError):
            self.findings.warn(f"conf.py in {self.home} cannot be read, so it is not used.")
            return values
        for node in tree.body:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                items = getattr(node.value, "elts", [])
                values[node.targets[0].id] = [i.value for i in items if isinstance(i, ast.Constant)]
        return values

    def excluded(self) -> Callable[[str], bool]:
        patterns = metadata.strings(self._settings.get("exclude_patterns"))
        return as_gitignore(f"/{pattern}" for pattern in patterns).match_file

    def describe(self, page: Page) -> None:
        page.routes = [posixpath.splitext(self.inside_home(page))[0]]

    def address(self, page: Page) -> str:
        return f"{page.routes[0]}.html"

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        """With intersphinx, a label that no page declares may be another project's."""
        if link.by is By.ANCHOR and "intersphinx_mapping" in self._settings:
            return [replace(link, optional=True)]
        return [link]

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        yield f":doc:`{words} <{posixpath.splitext(relative(source, target))[0]}>`"
