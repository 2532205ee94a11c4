"""`Dialect`: the rules of the tool that a collection belongs to. The base class is plain Markdown.

A dialect says how to recognise its tool (`marks`), which files are pages (`excluded`, `renders`),
what syntax it adds (`mask`), and where a link leads (`readings`).

The *readings* of a link are the lookups that the tool would try, in order. If none finds anything,
the link is broken, unless the readings are `unproven`. A `guess` is a reading that the tool would
not try. It keeps a link in the graph, but `check` never calls it good.
"""

import json
import os
import posixpath
import re
import tomllib
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml

from linktopics.files.findings import Findings
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.markup.masking import Masked
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.resolver import EXTERNAL, PAGE_SUFFIX, join, path_of

Readings = list[PageLink]

_SUFFIX = re.compile(r"\.[a-z]\w*$", re.IGNORECASE)
_TEMPLATE_SIGN = re.compile(r"<%|[${]\{|\{%")
# A project may define these for its bundler. `@site` is Docusaurus's own.
_ALIAS = re.compile(r"(?!@site/)[@~][\w-]*/")
# From a file on GitHub or GitLab, these lead to other parts of the repository's own site.
_ON_THE_HOST = re.compile(r"(?:\.\./)+(?:[^/]+/){0,2}(?:blob|tree|raw|wiki|releases|actions)/")
_NAVIGATION = ("SUMMARY.md", "_Sidebar.md", "_Footer.md", "_sidebar.md", "_navbar.md")
_TABLE_OF_CONTENTS = ("toc", "_toc_", "_tosp_")

_SETTINGS_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": lambda text: json.loads(text or "{}"),
    ".toml": tomllib.loads,
    **dict.fromkeys((".yml", ".yaml"), lambda text: yaml.load(text, yaml.BaseLoader)),
}


class Dialect:
    """The rules of one tool, for one collection. A subclass overrides only what differs."""

    name: ClassVar[str] = "markdown"
    """What `--dialect` calls it."""
    formats: ClassVar[tuple[str, ...]] = ("markdown",)
    marks: ClassVar[tuple[str, ...]] = ()
    """The names of the tool's configuration files. The folder that holds one is `home`."""
    builds_site: ClassVar[bool] = False
    links_by_name: ClassVar[bool] = False
    """Its users link by file name, so a file's name is one of its page's names."""
    listing_forms: ClassVar[tuple[str, ...]] = ()
    """The forms of link that stand for many pages, which `listed` gives."""
    generated_folders: ClassVar[tuple[str, ...]] = ()
    """The folders in `home` that the tool keeps for itself, whatever its settings."""
    checks_headings: bool = True
    """Fragments are known to be made from the words of headings, so a wrong one is broken."""
    creates_named_pages: ClassVar[bool] = False
    """A page exists as soon as a link names it."""

    def __init__(self, home: Path | None, findings: Findings) -> None:
        """`home` is the folder that has the tool's mark, if one was found."""
        self.home, self.findings = home, findings

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process, which only parses, gets one without the caches and the findings."""
        return type(self), (self.home, Findings())

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        """Whether a folder, whose entries have these names, is the top of one of its projects."""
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
    def generated(self) -> tuple[str, ...]:
        """The names in `home` that are not read: templates, assets and built output."""
        return self.generated_folders

    @property
    def site(self) -> str:
        """The built site's own address, if its settings give one."""
        return ""

    def excluded(self) -> Callable[[str], bool]:
        """Tells whether the tool's settings leave out a file, by its path from `home`."""
        return lambda _: False

    def renders(self, page: Page) -> bool:
        """Whether the tool shows this file as a page. If not, it is data, or lies elsewhere."""
        return page.format in self.formats

    def publishes(self, page: Page) -> bool:
        """Whether the tool renders this file and its build keeps the page."""
        return self.renders(page)

    def is_beside_site(self, page: Page) -> bool:
        """Whether the tool builds a site, and this file is none of its pages."""
        return self.builds_site and not self.renders(page)

    def is_navigation(self, page: Page) -> bool:
        """Whether a file is a menu and no document: it has a menu's name, and is mostly links."""
        if posixpath.basename(page.path) not in _NAVIGATION or page.recalled:
            return False
        return 2 * sum(bool(block.links) for block in page.blocks) >= len(page.blocks)

    def in_navigation(self, page: Page) -> bool:
        """Whether the menus that the tool makes from its settings may lead to a page."""
        return False

    def heading_id(self, heading: str) -> str | None:
        """The fragment that leads to a heading. None if the tool accepts several spellings."""
        return None

    def may_add_ids(self, page: Page) -> bool:
        """Whether the built page may have fragments that its source does not show."""
        return not self.checks_headings or self.is_beside_site(page)

    def fragment(self, link: PageLink) -> str:
        """The heading or id that a link names in its page, or "" for the whole page."""
        return link.target.partition("#")[2] if link.by is not By.ANCHOR else ""

    def mask(self, masked: MaskedMarkdown) -> None:
        """Mask the syntax that would mean something else in another dialect."""

    def mask_org(self, masked: Masked) -> None:
        """Mask the syntax that the tool adds to Org."""

    def describe(self, page: Page) -> None:
        """Set the title, aliases and routes of a parsed page. This step is never cached."""

    def readings(self, source: Page, link: PageLink) -> Readings:
        """Where a link may lead, in order. There are none for a place in the same page."""
        if link.by is By.ADDRESS and EXTERNAL.match(link.target):
            return self._url_readings(source, link)
        if not (path := path_of(link)):
            return []
        if link.by is By.ANCHOR:
            readings = self.label_readings(source, link)
        elif link.by is By.NAME:
            # Some editors allow a # in a note's name.
            whole = lookup(By.FILE_NAME, link.target) if "#" in link.target else []
            readings = whole + self.name_readings(source, link, path)
        else:
            readings = unproven(self.address_readings(source, link, path), _ALIAS.match(path))
        return unproven(readings, link.optional or _TEMPLATE_SIGN.search(path))

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        """The readings of a label or id. A tool may have other sources of labels."""
        return unproven(lookup(By.ANCHOR, link.target))

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        """The readings of a wikilink, whose target without its fragment is `name`."""
        if link.form:
            return unproven(lookup(By.NAME, name))
        return unproven(lookup(By.NAME, name), name.lower() in _TABLE_OF_CONTENTS)

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """The readings of a local address, whose decoded target is `path`.

        A path to a file starts from its note. What any other address means depends on the host.
        """
        if path.startswith("/"):
            root = source.file.as_posix().removesuffix(source.path)
            exact = lookup(By.FILE, join(root, path.lstrip("/"))) + lookup(By.ADDRESS, path)
            is_file = suffix(path) == ".md" and not (link.form or self.builds_site or ".." in path)
            return unproven(exact + guesses(source, path), not is_file)
        file = beside(source, path)
        readings = lookup(By.FILE, file)
        if link.form in ("", "html", "image", "file") and self._names_a_file(source, path):
            return unproven(readings + guesses(source, path), _ON_THE_HOST.match(path))
        routes = [join(f"/{posixpath.dirname(route)}", path) for route in source.routes]
        return unproven(readings + lookup(By.ADDRESS, *routes) + guesses(source, path))

    def _names_a_file(self, source: Page, path: str) -> bool:
        if suffix(path) in (".html", ".htm"):
            return source.format == "html" and not self.builds_site
        return bool(suffix(path))

    def _url_readings(self, source: Page, link: PageLink) -> Readings:
        """A full address under the site's own may be a page, or anything else on that server."""
        readings = unproven(lookup(By.URL, link.target))
        if self.site:
            own, address = (re.sub("^https?://", "", url) for url in (self.site, link.target))
            if (own := own.rstrip("/")) and address.startswith(f"{own}/"):
                path = path_of(PageLink(address[len(own) :], By.ADDRESS))
                return lookup(By.ADDRESS, path) + guesses(source, path) + readings
        return readings

    def listed(self, source: Page, link: PageLink, pages: Iterable[Page]) -> list[Page]:
        """The pages that a link in one of the `listing_forms` stands for."""
        return []

    def address(self, page: Page) -> str | None:
        """Where the built site serves a page, from its top. None if that cannot be known."""
        route = page.routes[0] if page.routes else route_of(page.path)
        return route and f"{route}/"

    @property
    def base(self) -> str:
        """The path at which the site is served, such as "/project", or "" at the top."""
        return url_path(self.site)

    def settings(self, *names: str) -> dict[str, Any]:
        """The first of these files that `home` has, parsed as JSON, TOML or plain YAML."""
        paths = [self.home / name for name in names] if self.home else []
        for path in filter(os.path.isfile, paths):
            try:
                settings = _SETTINGS_PARSERS[path.suffix](path.read_text("utf-8-sig"))
            except (OSError, ValueError, yaml.YAMLError, RecursionError):
                self.findings.warn(f"{path} cannot be read, so its settings are not used.")
                break
            return settings if isinstance(settings, dict) else {}
        return {}

    def inside_home(self, page: Page) -> str:
        """A page's path from `home`, or else from the top of the collection."""
        return path_inside(self.home, page) or page.path


def lookup(by: By, *targets: str) -> Readings:
    """Readings that the tool itself would try."""
    return [PageLink(target, by) for target in targets]


def guess(by: By, *targets: str) -> Readings:
    """Readings that the tool would not try, but that the author may have meant."""
    return [PageLink(target, by, verified=False) for target in targets]


def unproven(readings: Readings, condition: object = True) -> Readings:
    """Mark that the tool may look in further places, so that finding nothing proves nothing."""
    if condition and readings:
        readings[-1].optional = True
    return readings


def guesses(source: Page, path: str) -> Readings:
    """What an author most likely meant by an address, if the rule for it is not known."""
    if path.startswith("/"):
        return guess(By.ENDING, path)
    if suffix(path) and not PAGE_SUFFIX.search(path):
        return guess(By.FILE_NAME, f"./{path}")
    # A browser starts from where the page is served, which may be the folder a/ for a.md.
    stem = path if source.format != "markdown" else PAGE_SUFFIX.sub("", path)
    names = [f"./{stem}"]
    if source.format == "markdown":
        names += [f"./{source.name}/{stem}", *([] if path.startswith(".") else [stem])]
    return guess(By.FILE_NAME, *names)


def beside(source: Page, path: str) -> str:
    """The absolute path of a file, given its path from a page's folder."""
    return join(source.file.as_posix().rpartition("/")[0], path)


def under(folder: Path, path: str) -> str:
    """The absolute path of a file, given its path from a folder."""
    return join(folder.as_posix(), path.lstrip("/"))


def path_inside(folder: Path | None, page: Page) -> str | None:
    """A page's path from an absolute folder, or None if it does not lie under that."""
    file, prefix = page.file.as_posix(), f"{folder.as_posix().rstrip('/')}/" if folder else ""
    return file.removeprefix(prefix) if folder and file.startswith(prefix) else None


def url_path(url: str) -> str:
    """A URL without its scheme, host and final slash."""
    return re.sub(r"^(?:https?:)?//[^/]*", "", url).rstrip("/")


def suffix(path: str) -> str:
    """A path's extension in lower case, or "". The end of `v1.2` is not one."""
    return found[0].lower() if (found := _SUFFIX.search(path)) else ""


def read_text(file: Path, size: int = 2**20) -> str:
    """The start of a file that a tool's rule depends on, or "" if there is none."""
    try:
        with file.open("rb") as stream:
            return stream.read(size).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def mapping(settings: Any, *names: str) -> dict[str, Any]:
    """The table under these names, or an empty one."""
    for name in names:
        settings = settings.get(name) if isinstance(settings, dict) else None
    return settings if isinstance(settings, dict) else {}


def route_of(path: str) -> str:
    """Where a site generator serves a file, unless told otherwise."""
    stem = posixpath.splitext(path)[0]
    folder, _, name = stem.rpartition("/")
    return folder if name.lower() in ("index", "_index", "readme") else stem


def text_field(fields: dict[str, Any], name: str) -> str:
    """A field's value if it is text, or else ""."""
    return value.strip() if isinstance(value := fields.get(name), str) else ""


def is_set(page: Page, name: str, value: str = "true") -> bool:
    """Whether a page's field has this value, in any letter case."""
    return str(page.fields.get(name)).lower() == value
