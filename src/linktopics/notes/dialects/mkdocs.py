"""MkDocs, and the extensions of Python-Markdown that its sites use.

MkDocs itself checks relative paths to files, so a missing one is broken, unless a plugin or a hook
may add files.
"""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from linktopics.files.walk import as_gitignore
from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import (
    Readings,
    beside,
    guess,
    guesses,
    lookup,
    mapping,
    read_text,
    suffix,
    text_field,
    under,
    unproven,
)
from linktopics.notes.dialects.site import Site
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.markup.masking import FILL, Match
from linktopics.notes.page import By, Page, PageLink

_ADMONITION = re.compile(
    r'^([ \t]*)((?:!!!|\?\?\?\+?) ?[\w-][\w -]*?|(?:===[+!]{0,2}|\?\?\?\+?|!!!)(?= +"))'
    r'(?: +"(.*)")? *$',
    re.MULTILINE,
)
_DEFINITION = re.compile(r"^([ \t]*):(?= {1,3}\S|\t)", re.MULTILINE)
_SNIPPET = re.compile(r"--8<--.*")
_ICON = re.compile(r":(?:material|octicons|fontawesome|simple)-[\w-]+:")
_HEADING = re.compile(r"^#{1,6} +(.*?)(?: *\{[: ]*#([\w.:-]+)[^{}]*\})?[ #]*$", re.MULTILINE)
_REFERENCE = re.compile(r"(?<![\w\]!\\])\[([^\[\]\n]{1,200})\]\[([\w.-]{1,200})\]")
_REFERENCE_DEFINITION = re.compile(r"^[ \t>]*\[([^\[\]\n]+)\]:", re.MULTILINE)
# Plugins that neither add pages nor change where a path leads. Any other may do both.
_KEEP_PATHS = re.compile(
    r"(?:material/|mkdocs[-_])?(?:search|blog|social|tags|meta|minify.*|offline|optimize|privacy"
    r"|typeset|info|autorefs|mkdocstrings|glightbox|redirects|rss|macros|mike|exclude(?:-search)?"
    r"|git-.*|awesome-(?:pages|nav)|literate-nav|section-index|include-markdown|markdown-exec"
    r"|mermaid2|table-reader|htmlproofer|print-site|llmstxt|open-in-new-tab|toggle-sidebar"
    r"|markdownextradata|simple-hooks|with-pdf|pdf-export|exporter|bibtex|codeinclude|video|charts"
    r"|plantuml.*|drawio.*|kroki|katex|caption|img2fig|enumerate-headings|add-number|callouts"
    r"|(?:gh-|github-)admonitions(?:-plugin)?"
    r"|swagger-ui-tag|render_swagger|termynal|quiz|spellcheck|encryptcontent|panzoom|markmap"
    r"|document-dates|table-of-figures|meta-descriptions|site-urls|nav-weight|jupyter|ultralytics)"
)
_ADDS_FILES = re.compile(r"\bon_(?:files|pre_build)\b")
_MAKE_MENUS = {"awesome-pages", "awesome-nav", "literate-nav"}


def slug(heading: str) -> str:
    """As `slugify` in Python-Markdown's toc extension."""
    plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower())


def mask_blocks(masked: MaskedMarkdown) -> None:
    """Mask admonitions, tabs and definitions as list items, so that their body is not code."""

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


def _options(listed: Any) -> dict[str, Any]:
    """Plugins and extensions come as a table, or as a list of names and one-item tables."""
    items = listed if isinstance(listed, list) else [listed or {}]
    tables = (item if isinstance(item, dict) else {str(item): {}} for item in items)
    return {name: options for table in tables for name, options in table.items()}


class MkDocs(Site):
    """A MkDocs site, with or without the Material theme."""

    name = "mkdocs"
    marks = ("mkdocs.yml", "mkdocs.yaml")
    menu_files = marks
    generated_folders = ("site", "overrides")
    source_folder = "docs"
    source_key = ("docs_dir",)
    output_key = ("site_dir",)
    url_key = ("site_url",)

    @cached_property
    def config(self) -> dict[str, Any]:
        """Its settings, over those of the file that it inherits from."""
        own = self.settings(*self.marks)
        parent = text_field(own, "INHERIT")
        return (self.settings(parent) if parent.endswith((".yml", ".yaml")) else {}) | own

    @cached_property
    def _plugins(self) -> dict[str, Any]:
        return _options(self.config.get("plugins"))

    @cached_property
    def _keeps_paths(self) -> bool:
        """Whether every plugin and hook is known to add no file and move none."""
        hooks = front_matter.strings(self.config.get("hooks"))
        code = [read_text(self.home / hook) for hook in hooks if self.home]
        events = mapping(self._plugins, "mkdocs-simple-hooks", "hooks")
        adds_files = any(map(_ADDS_FILES.search, (*code, *events)))
        return not adds_files and all(map(_KEEP_PATHS.fullmatch, self._plugins))

    @property
    def checks_headings(self) -> bool:  # type: ignore[override]
        return self._keeps_paths

    def excluded(self) -> Callable[[str], bool]:
        lists = (self.option(name) for name in ("exclude_docs", "draft_docs"))
        unwanted = as_gitignore("\n".join(lists).splitlines()).match_file
        docs = posixpath.normpath(self.option(*self.source_key) or self.source_folder) + "/"
        site = (self.option(*self.output_key) or "site") + "/"
        return lambda path: (
            path.startswith(site) or (path.startswith(docs) and unwanted(path.removeprefix(docs)))
        )

    def in_navigation(self, page: Page) -> bool:
        is_automatic = "nav" not in self.config or not _MAKE_MENUS.isdisjoint(self._plugins)
        return is_automatic or self._is_post(page) or super().in_navigation(page)

    def heading_id(self, heading: str) -> str | None:
        toc = mapping(_options(self.config.get("markdown_extensions")), "toc")
        return None if "slugify" in toc or "separator" in toc else slug(heading)

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.hide(_SNIPPET)
        masked.hide(_ICON)
        for match in _HEADING.finditer(masked.text):
            if masked.code_ends(match.start()) is None:
                masked.page.anchors.append(match[2] or slug(match[1]))
        if "][" in masked.text:
            defined = {name.casefold() for name in _REFERENCE_DEFINITION.findall(masked.text)}

            def cross_reference(match: Match) -> str:
                if match[2].casefold() in defined:
                    return match[0]
                label = masked.words(match[1]).strip("`*")
                return masked.as_link(match, match[2], By.ANCHOR, label, form="crossref")

            masked.sub(_REFERENCE, cross_reference)

    def page_address(self, page: Page) -> str | None:
        if self._is_post(page):
            return None
        folder = super().page_address(page)
        if self.option("use_directory_urls").lower() != "false":
            return folder
        is_index = page.name.lower() in ("index", "readme")
        return f"{folder}index.html" if is_index else f"{page.routes[0]}.html"

    def _is_post(self, page: Page) -> bool:
        has_blog = "blog" in self._plugins or "material/blog" in self._plugins
        return has_blog and "/posts/" in f"/{self.inside_top(page)}"

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        """With autorefs, `[text][id]` leads to the heading of that id on any page."""
        if link.form == "crossref" and {"autorefs", "mkdocstrings"}.isdisjoint(self._plugins):
            return []
        return super().label_readings(source, link)

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """MkDocs rewrites and checks relative paths to files, but not those in raw HTML."""
        if link.form == "html" or path.startswith("/") or not suffix(path):
            return self.served_readings(source, path)
        file = beside(source, path)
        is_built = not self.top or Path(file).is_relative_to(self.top)
        readings = (lookup if is_built else guess)(By.FILE, file)
        theme = self.option("theme", "custom_dir")
        if self.home and theme and suffix(path) != ".md":
            inside = posixpath.join(theme, posixpath.dirname(self.inside_top(source)), path)
            readings += lookup(By.FILE, under(self.home, inside))
        if suffix(path) in (".html", ".xml"):
            return readings + self.served_readings(source, path)
        if self._keeps_paths:
            return readings
        return unproven(readings + guesses(source, path))
