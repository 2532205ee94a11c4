"""Docusaurus, and the MDX that it and other sites are written in.

Its docs, blog and pages plugins each render one folder under one base route. The configuration is a
program, so it is searched for plain strings and never run.
"""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from linktopics.notes.dialects.dialect import (
    Readings,
    beside,
    is_set,
    lookup,
    read_text,
    suffix,
    text_field,
    under,
    unproven,
)
from linktopics.notes.dialects.site import Site
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.markup.masking import hidden_if_closed, paired
from linktopics.notes.page import By, Page, PageLink

_STATEMENT = re.compile(
    r"""^(?:import\s[^;`]{0,1000}?['"][^'"\n]+['"];?$"""
    r"|export (?:const|default|function) .*(?:\n.+)*)",
    re.MULTILINE,
)
_COMMENT = paired(r"\{/\*", r"\*/\}")
# Dates and versions, such as 2021-11-05 and 7.0, are not prefixes.
_NUMBER_PREFIX = re.compile(r"(?<![^/])\d+(?![-_.]\d)\s*[-_.]+\s*(?=[^-_.\s/])")
_POST = re.compile(r"(.*?)(\d{4})[-/](\d\d?)[-/](\d\d?)[-/]?(.*)")
_CONFIG_TOKEN = re.compile(
    r"""(?P<plugin>\b(?:docs|blog|pages))['"]?\s*[:,]\s*\{|(?P<brace>[{}])"""
    r"""|\b(?P<key>path|routeBasePath)['"]?\s*:\s*(?:['"](?P<value>[^'"\n]*)['"])?"""
    r"|(?<!\S)//.*"
)
_USUAL_FOLDERS = {"docs": "docs", "blog": "blog", "pages": "src/pages"}
_USUAL_BASES = {"docs": "docs", "blog": "blog", "pages": ""}


class _Plugin(NamedTuple):
    """A content plugin, which renders the pages of one folder."""

    folder: str  # absolute, with its final slash
    kind: str  # "docs", "blog" or "pages"
    base: str | None  # its `routeBasePath`, or None if code computes that


def mask_mdx(masked: MaskedMarkdown, always: bool = False) -> None:
    """Hide MDX's imports, exports and comments, in an `.mdx` file or `always`."""
    if always or masked.page.path.lower().endswith(".mdx"):
        masked.unindent()
        masked.hide(_STATEMENT)
        masked.sub(_COMMENT, hidden_if_closed)


def route(page: Page, path: str) -> str:
    """Where the docs plugin serves the page at `path` in its folder."""
    folder, name = posixpath.split(_NUMBER_PREFIX.sub("", posixpath.splitext(path)[0]))
    slug = text_field(page.fields, "slug")
    if not slug and name.lower() in ("index", "readme", posixpath.basename(folder).lower()):
        return folder
    return posixpath.join(folder, slug or text_field(page.fields, "id") or name).strip("/")


def _post_route(page: Page, path: str) -> str:
    """Where the blog plugin serves the post at `path` in its folder."""
    stem = posixpath.splitext(path)[0].removesuffix("/index")
    dated = _POST.fullmatch(stem)
    usual = "/".join((*dated.group(2, 3, 4), dated[1] + dated[5])) if dated else stem
    return (text_field(page.fields, "slug") or usual).strip("/")


def _plugins(config: str) -> dict[str, tuple[str, str | None]]:
    """For each content folder, its plugin and its base route, or None if code computes that.

    The configuration is a program, so only what it spells out as plain strings is read.
    """
    found: dict[str, tuple[str, str | None]] = {
        folder: (plugin, _USUAL_BASES[plugin]) for plugin, folder in _USUAL_FOLDERS.items()
    }
    objects: list[dict[str, str | None]] = []
    for token in _CONFIG_TOKEN.finditer(config):
        if token["plugin"] or token["brace"] == "{":
            objects.append({"plugin": token["plugin"]})
        elif token["key"] and objects:
            objects[-1][token["key"]] = token["value"]
        elif token["brace"] and objects:
            options = objects.pop()
            if "routeBasePath" in options or (options["plugin"] and options.get("path")):
                plugin = options["plugin"] or "docs"
                folder = posixpath.normpath(options.get("path") or _USUAL_FOLDERS[plugin])
                found[folder] = (plugin, options.get("routeBasePath", _USUAL_BASES[plugin]))
    return found


class Docusaurus(Site):
    """A Docusaurus site, whose docs may lie beside its own folder."""

    name = "docusaurus"
    marks = tuple(f"docusaurus.config.{end}" for end in ("js", "ts", "mjs", "cjs"))
    menu_files = (*marks, "sidebars*.*")
    static = ("static",)
    generated_folders = ("build", "static", "versioned_docs")

    @cached_property
    def _script(self) -> str:
        return "".join(read_text(self.home / mark) for mark in self.marks if self.home)

    @cached_property
    def _folders(self) -> list[_Plugin]:
        """The content plugins, with the deepest folder first."""
        plugins = _plugins(self._script).items()
        folders = [_Plugin(f"{under(self.home, f)}/", *rest) for f, rest in plugins if self.home]
        return sorted(folders, key=lambda plugin: -len(plugin.folder))

    @cached_property
    def top(self) -> Path | None:
        """The site's own folder, unless it takes its pages from one beside it."""
        folders = (Path(plugin.folder) for plugin in self._folders)
        outside = (f for f in folders if self.home and not f.is_relative_to(self.home))
        return next(outside, self.home)

    def is_under_top(self, page: Page) -> bool:
        return super().is_under_top(page) or self._plugin(page) is not None

    def _plugin(self, page: Page) -> _Plugin | None:
        file = page.file.as_posix()
        return next((entry for entry in self._folders if file.startswith(entry.folder)), None)

    def content_folder(self, page: Page) -> Path | None:
        """The folder of the plugin that renders a page. A link to a file cannot leave it."""
        return Path(plugin.folder) if (plugin := self._plugin(page)) else None

    @cached_property
    def base(self) -> str:
        found = re.search(r"""\bbaseUrl['"]?\s*:\s*['"]([^'"]*)""", self._script)
        return found[1].rstrip("/") if found else ""

    def excluded(self) -> Callable[[str], bool]:
        """A name that starts with an underscore is a part of other pages."""
        return lambda path: "/_" in f"/{path}"

    def renders(self, page: Page) -> bool:
        return self.holds(page) and (not self.home or self._plugin(page) is not None)

    def publishes(self, page: Page) -> bool:
        return super().publishes(page) and not is_set(page, "unlisted")

    def in_navigation(self, page: Page) -> bool:
        """A blog lists its posts. A sidebar names pages by id, or whole folders."""
        folder, plugin, _ = self._plugin(page) or ("", "", "")
        if plugin == "blog" or (plugin == "docs" and "sidebarPath" not in self._script):
            return True
        path = page.file.as_posix().removeprefix(folder)
        listed = re.findall(r"""dirName['"]?\s*:\s*['"]([^'"]*)""", self.menu_text)
        if plugin and any(name == "." or path.startswith(f"{name}/") for name in listed):
            return True
        parent, name = posixpath.split(_NUMBER_PREFIX.sub("", posixpath.splitext(path)[0]))
        id_ = posixpath.join(parent, text_field(page.fields, "id") or name)
        return id_.casefold() in self.menu_entries or super().in_navigation(page)

    def mask(self, masked: MaskedMarkdown) -> None:
        mask_mdx(masked, always=True)

    def routes(self, page: Page) -> list[str]:
        if not (found := self._plugin(page)):
            return [route(page, self.inside_home(page))]
        folder, plugin, base = found
        path = page.file.as_posix().removeprefix(folder)
        own = _post_route(page, path) if plugin == "blog" else route(page, path)
        return [f"{(base or '').strip('/')}/{own}".strip("/")]

    def address(self, page: Page) -> str | None:
        plugin = self._plugin(page)
        is_known = plugin and plugin.base is not None and self._is_released(page, plugin)
        if self.home and not is_known:
            return None
        has_no_slash = re.search(r"""trailingSlash['"]?\s*:\s*false""", self._script)
        return page.routes[0] if has_no_slash else super().address(page)

    def _is_released(self, page: Page, plugin: _Plugin) -> bool:
        """With versions, the plain address serves the latest one, which may lack a new page."""
        if plugin.kind != "docs" or not self._latest_version or Path(plugin.folder).name != "docs":
            return True
        return (self._latest_version / page.file.relative_to(plugin.folder)).exists()

    @cached_property
    def _latest_version(self) -> Path | None:
        if not self.home or re.search(r"""lastVersion['"]?\s*:\s*['"]current""", self._script):
            return None
        latest = re.search(r'"([^"]+)"', read_text(self.home / "versions.json"))
        return self.home / "versioned_docs" / f"version-{latest[1]}" if latest else None

    def served_folder(self, page: Page) -> str:
        is_index = page.name.lower() in ("index", "readme", page.file.parent.name.lower())
        if is_index or re.search(r"""trailingSlash['"]?\s*:\s*true""", self._script):
            return page.routes[0]
        return posixpath.dirname(page.routes[0])

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """Paths to Markdown files and images are resolved when building. The rest are addresses."""
        is_source = suffix(path) in (".md", ".mdx") and link.form == ""
        if self.home and path.startswith("@site/"):
            return lookup(By.FILE, under(self.home, path.removeprefix("@site/")))
        if link.form == "image" and path.startswith("/"):
            static = lookup(By.FILE, under(self.home / "static", path)) if self.home else []
            return unproven(static, "staticDirectories" in self._script)
        files = [] if path.startswith("/") else [beside(source, path)]
        if not (is_source or link.form == "image"):
            return lookup(By.FILE, *files[: bool(suffix(path))]) + self.served_readings(
                source, path
            )
        is_relative = path.startswith(("./", "../")) or not is_source
        folder = self.content_folder(source)
        if not is_relative:
            files += [under(top, path) for top in (folder, self.home) if top]
        # A translation falls back on the original, and another plugin has a folder of its own.
        is_unsure = self.inside_home(source).startswith("i18n/") or not (folder or is_relative)
        likely = self.served_readings(source, path) if is_unsure else []
        return lookup(By.FILE, *files) + likely
