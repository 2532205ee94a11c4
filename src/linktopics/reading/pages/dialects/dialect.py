"""What a tool may settle about its pages. This base is plain Markdown."""

import json
import os
import posixpath
import re
import tomllib
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import yaml

from linktopics.reading.findings import Findings
from linktopics.reading.pages import metadata
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.masked import Masked
from linktopics.reading.pages.page import Block, By, Page, PageLink

_UNSAFE_IN_AN_ADDRESS = re.compile(r"""[\s%()<>\[\]#?\\"'`&|$^{}:]""")


class Habit(NamedTuple):
    """One way of writing links. A collection's style is the one that it uses most."""

    form: str
    """"name", "full name", "relative", "rooted", or a `PageLink.form`."""
    before: str = ""
    after: str = ""
    """What an address has around the page's own path."""


class Dialect:
    name: ClassVar[str] = "markdown"
    formats: ClassVar[tuple[str, ...]] = ("markdown",)
    marks: ClassVar[tuple[str, ...]] = ()
    """A folder that holds one of these names is the tool's."""
    generated: ClassVar[tuple[str, ...]] = ()
    """Folders beside its mark that hold its templates, or every page again."""
    habit: ClassVar[Habit] = Habit("relative")
    """The style of a collection that has no links yet."""

    def __init__(self, home: Path | None, findings: Findings) -> None:
        """`home` is the folder that has the tool's mark, if one was found."""
        self.home, self.findings = home, findings

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        return any(mark in names for mark in cls.marks)

    @classmethod
    def is_evident(cls, files: Sequence[Path]) -> bool:
        """Whether these pages are plainly the tool's, though its mark is missing."""
        return False

    @property
    def top(self) -> Path | None:
        """The folder that holds all its pages."""
        return self.home

    @property
    def site(self) -> str:
        """The built site's own address, if its settings give one."""
        return ""

    def excluded(self) -> Callable[[str], bool]:
        """Tells whether the tool's settings leave out a file, by its path from `home`."""
        return lambda _: False

    def is_draft(self, page: Page) -> bool:
        return False

    def mask(self, masked: MaskedMarkdown) -> None:
        """Mask the syntax that would mean something else in another dialect."""

    def mask_org(self, masked: Masked) -> None:
        """The same, in Org."""

    def describe(self, page: Page) -> None:
        """Settle the title and the other names of a page that was read."""

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        """What a link may mean, in the order in which the tool would try."""
        return [link]

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        """Links around `words`, the best first. The first that leads to `target` is used."""
        if habit.form in ("name", "full name"):
            parts = target.id.split("/")
            shortest = ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
            if habit.form == "name" and words.casefold() == target.name.casefold():
                yield f"[[{words}]]"
            for name in shortest if habit.form == "name" else [target.id]:
                yield f"[[{name}|{words}]]"
        if habit.form == "rooted":
            path = escaped(target.routes[0] if target.routes else route_of(target.path))
            yield f"[{words}]({habit.before}{path}{habit.after if path else ''})"
        path = escaped(relative(source, target))
        yield f"[{words}]({'./' * (habit.before == './' and path[:3] != '../')}{path})"

    def address(self, page: Page) -> str:
        """Where the built site serves a page, from its top."""
        route = page.routes[0] if page.routes else route_of(page.path)
        return route and f"{route}/"

    def settings(self, *names: str) -> dict[str, Any]:
        """The first of these files in `home`. It is parsed as data, whatever tags it has."""
        paths = [self.home / name for name in names] if self.home else []
        for path in filter(os.path.isfile, paths):
            try:
                settings = _PARSERS[path.suffix](path.read_text("utf-8-sig"))
            except (OSError, ValueError, yaml.YAMLError, RecursionError):
                self.findings.warn(f"{path} cannot be read, so its settings are not used.")
                break
            return settings if isinstance(settings, dict) else {}
        return {}

    def inside_home(self, page: Page) -> str:
        is_inside = self.home and page.file.is_relative_to(self.home)
        return page.file.relative_to(self.home).as_posix() if self.home and is_inside else page.path


_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": lambda text: json.loads(text or "{}"),
    ".toml": tomllib.loads,
    **dict.fromkeys((".yml", ".yaml"), lambda text: yaml.load(text, yaml.BaseLoader)),
}


def relative(source: Page, target: Page) -> str:
    return posixpath.relpath(f"/{target.path}", f"/{posixpath.dirname(source.path)}")


def escaped(path: str) -> str:
    return _UNSAFE_IN_AN_ADDRESS.sub(lambda m: "".join(f"%{b:02X}" for b in m[0].encode()), path)


def route_of(path: str) -> str:
    """Where a site generator serves a file, unless told otherwise."""
    stem = posixpath.splitext(path)[0]
    folder, _, name = stem.rpartition("/")
    return folder if name.lower() in ("index", "_index", "readme") else stem


def text_field(fields: dict[str, Any], name: str) -> str:
    return value.strip() if isinstance(value := fields.get(name), str) else ""


def is_set(page: Page, name: str, value: str = "true") -> bool:
    return str(page.fields.get(name)).lower() == value


def add_summary(page: Page) -> None:
    """A site shows a page's description and tags, and a reference page may have no other prose."""
    summary = [text_field(page.fields, "description"), *metadata.listed("tags", page.fields)]
    page.blocks += [Block(text) for text in summary if text]


def under_site(link: PageLink, site: str) -> list[PageLink]:
    """A full address under the site's own is read as one from its top."""
    if not site:
        return [link]
    own, address = (re.sub("^https?://", "", url) for url in (site.rstrip("/"), link.target))
    if link.by is By.ADDRESS and own and address != link.target and address.startswith(f"{own}/"):
        # Other things than these pages may be served there.
        return [replace(link, target=address[len(own) :], optional=True), link]
    return [link]
