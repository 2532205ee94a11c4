"""`Site`, the base of the site generators, and five that need few rules of their own.

Those are Quarto, VitePress, Starlight, Docsify and mdBook. A path to a source file is judged by the
files. An address on the built site is good if a page is served there, and is otherwise unverified,
since settings, plugins and templates make addresses too.
"""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Container
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote

from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import (
    Dialect,
    Readings,
    beside,
    guess,
    guesses,
    is_set,
    lookup,
    mapping,
    path_inside,
    read_text,
    route_of,
    suffix,
    text_field,
    under,
    unproven,
    url_path,
)
from linktopics.notes.markup.masking import Masked, Match
from linktopics.notes.page import Block, By, Page, PageLink
from linktopics.notes.resolver import PAGE_SUFFIX, endings, join

_MENU_ENTRY = re.compile(r"""[^\s"'`,:()\[\]{}<>#]+""")
_SPACED_MENU_ENTRY = re.compile(r"""["']([^"'\n]+)["']|(?:: |^ *- )([^:"'\n]+)$""", re.MULTILINE)
_KINDS = "sec|fig|tbl|eq|lst|thm|lem|cor|prp|def|exm|exr"
_CROSS_REFERENCE = re.compile(rf"@(?<![\w.]@)((?:{_KINDS})-[\w-]*\w)", re.IGNORECASE)
_LABEL = re.compile(rf"(?:\{{[^{{}}\n]*?#|\| *label: *)((?:{_KINDS})-[\w-]+)")

# Most sites have an alias for their menus alone, which moves no page.
_DOCSIFY_REROUTES = re.compile(
    r"""\b(?:basePath|routes)\b|\balias\W*\{(?!(?:\s*['"][^'"]*bar\.md['"][^,}]*,?)*\s*\})"""
)

# mdBook's preprocessors that rewrite no link and add no heading. Any other may do both.
_KEEP_HEADINGS = re.compile(r"links|index|toc|mermaid|katex|gettext|alerts|svgbob|plantuml|quiz")
_CHAPTER = re.compile(r"<!--(?s:.*?)-->|\]\(<?(.+?\.md)")


class Site(Dialect):
    """A static site generator.

    A subclass names its folders and settings in the class attributes. It overrides `routes` and
    `page_address` if it serves pages elsewhere than at their paths, and `site_readings` if it
    rewrites links.
    """

    builds_site = True
    menu_files: ClassVar[tuple[str, ...]] = ()
    """Patterns for the files in `home` that may name the pages of its menus."""
    static: ClassVar[tuple[str, ...]] = ()
    """Folders in `home` whose files are served from the site's top. By default, `top`."""
    has_html_pages: ClassVar[bool] = False
    """It renders an HTML file that has front matter."""
    source_folder: ClassVar[str] = ""
    """The path from `home` to the pages, unless `source_key` names another."""
    source_key: ClassVar[tuple[str, ...]] = ()
    output_key: ClassVar[tuple[str, ...]] = ()
    url_key: ClassVar[tuple[str, ...]] = ()
    """Where `config` gives the folder of the pages, that of the built site, and the site's URL."""

    @cached_property
    def config(self) -> dict[str, Any]:
        """The site's configuration file, for a generator that keeps one in YAML, TOML or JSON."""
        return self.settings(*self.marks)

    def option(self, *key: str) -> str:
        """The text under these nested names in `config`, or ""."""
        return text_field(mapping(self.config, *key[:-1]), key[-1]) if key else ""

    @cached_property
    def top(self) -> Path | None:
        folder = self.option(*self.source_key) or self.source_folder
        return self.home and Path(under(self.home, folder))

    @property
    def generated(self) -> tuple[str, ...]:
        return (*self.generated_folders, self.option(*self.output_key).strip("./"))

    @cached_property
    def site(self) -> str:
        return self.option(*self.url_key)

    def holds(self, page: Page) -> bool:
        """Whether a page is among the site's sources, so that its links follow the site's rules."""
        is_template = self.has_html_pages and page.format == "html" and has_front_matter(page)
        return (page.format in self.formats or is_template) and self.is_under_top(page)

    def is_under_top(self, page: Page) -> bool:
        return not self.top or path_inside(self.top, page) is not None

    def inside_top(self, page: Page) -> str:
        """A page's path from `top`, or else from the top of the collection."""
        return path_inside(self.top, page) or page.path

    def stem(self, page: Page) -> str:
        """A page's path from `top`, without its suffix."""
        return posixpath.splitext(self.inside_top(page))[0]

    def renders(self, page: Page) -> bool:
        return self.holds(page)

    def publishes(self, page: Page) -> bool:
        return self.renders(page) and not is_set(page, "draft")

    @cached_property
    def menu_text(self) -> str:
        """The text of all the `menu_files`."""
        patterns = self.menu_files if self.home else ()
        return "\n".join(read_text(f) for p in patterns if self.home for f in self.home.glob(p))

    @cached_property
    def menu_entries(self) -> set[str]:
        """Whatever looks like a path in the menu files, which may be programs or templates."""
        spaced = map("".join, _SPACED_MENU_ENTRY.findall(self.menu_text))
        entries = (*_MENU_ENTRY.findall(self.menu_text), *spaced)
        return {PAGE_SUFFIX.sub("", entry.strip("./ ")).casefold() for entry in entries}

    def in_navigation(self, page: Page) -> bool:
        names = [*endings(self.stem(page)), *page.routes]
        return any(name.removesuffix(".html").casefold() in self.menu_entries for name in names)

    def heading_id(self, heading: str) -> str | None:
        """GitHub's rule, which most generators copy."""
        return re.sub(r"[^\w\s-]", "", heading.strip().lower()).replace(" ", "-")

    def describe(self, page: Page) -> None:
        page.routes = self.routes(page) if self.holds(page) else []
        # A site shows a page's description and tags, and a reference page may have no other prose.
        tags = front_matter.listed("tags", page.fields)
        page.blocks += [Block(t) for t in (text_field(page.fields, "description"), *tags) if t]

    def routes(self, page: Page) -> list[str]:
        """Its addresses, with no slash at either end. The usual one is first."""
        return [route_of(self.inside_top(page))]

    def address(self, page: Page) -> str | None:
        if self.holds(page):
            return self.page_address(page)
        return self.inside_top(page) if page.format == "html" and self.is_under_top(page) else None

    def page_address(self, page: Page) -> str | None:
        """The `address` of one of the site's own pages. By default it is served as a folder."""
        return super().address(page)

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        if self.holds(source):
            return self.site_readings(source, link, path)
        return super().address_readings(source, link, path)

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """The readings of an address in one of the site's own pages."""
        if link.form == "html" or suffix(path) in ("", ".html"):
            return self.served_readings(source, path)
        is_file = link.form == "image" or PAGE_SUFFIX.search(path)
        if not path.startswith("/"):
            served = [] if is_file else self.served_readings(source, path)
            return lookup(By.FILE, beside(source, path)) + served
        files = [under(self.top, path)] if self.top else []
        return lookup(By.FILE, *files) + self.served_readings(source, path)

    def served_readings(self, source: Page, path: str) -> Readings:
        """Where a browser would go for this address: static files, pages, and then guesses.

        They are unproven.
        """
        if path.startswith("/"):
            is_inside = f"{path}/".startswith(f"{self.base}/")
            address = path.removeprefix(self.base) if is_inside else path
        else:
            is_inside, address = True, join(f"/{self.served_folder(source)}", path)
        folders = [self.home and self.home / name for name in self.static] or [self.top]
        ends = [""] if suffix(path) else ["/index.html", ".html"]
        files = [under(folder, address + end) for folder in folders if folder for end in ends]
        if not suffix(path):  # A file such as LICENSE is served too, but a bare folder is not.
            files += filter(os.path.isfile, (under(f, address) for f in folders if f))
        if self.static and suffix(path) and not path.startswith("/"):
            files.append(beside(source, path))
        pages = (lookup if is_inside else guess)(By.ADDRESS, address)
        likely = guesses(source, path)
        if not path.startswith("/") and source.routes:
            folders_served = (posixpath.dirname(source.routes[0]), source.routes[0])
            likely += guess(By.ADDRESS, *(join(f"/{folder}", path) for folder in folders_served))
        return unproven(lookup(By.FILE, *files) + pages + likely)

    def served_folder(self, page: Page) -> str:
        """The folder from which a browser follows the page's relative addresses."""
        address = self.address(page)
        return page.routes[0] if address is None else posixpath.dirname(address)


def has_front_matter(page: Page) -> bool:
    """Whether a page's file opens with `---`. Its fields cannot tell, as they may be empty."""
    return read_text(page.file, 6).startswith("---")


def date_of(fields: dict[str, Any], *names: str) -> str:
    """The first of these fields that starts with a date, as YYYY-MM-DD, or else ""."""
    dates = (re.match(r"\d{4}-\d\d-\d\d", text_field(fields, name)) for name in names)
    return next((found[0] for found in dates if found), "")


def mask_cross_references(masked: Masked) -> None:
    """Quarto's `@sec-name`, and the labels of headings, figures and cells that it leads to."""

    def link(match: Match) -> str:
        return masked.as_link(match, match[1], By.ANCHOR, form="crossref")

    if masked.page.path.lower().endswith((".qmd", ".rmd", ".md")) and "-" in masked.text:
        if "{" in masked.source:
            masked.page.anchors += _LABEL.findall(masked.source)
        masked.sub(_CROSS_REFERENCE, link)


class Quarto(Site):
    """Quarto's websites and books."""

    name = "quarto"
    marks = ("_quarto.yml", "_quarto.yaml")
    menu_files = ("_quarto*.y*ml",)
    generated_folders = ("_book", "_freeze", "_extensions", "site_libs")
    output_key = ("project", "output-dir")
    checks_headings = False  # In a book, a fragment may lead to a heading of any chapter.

    def renders(self, page: Page) -> bool:
        is_passed_over = "/_" in f"/{self.inside_top(page)}" or page.name == "README"
        return self.holds(page) and not is_passed_over

    def publishes(self, page: Page) -> bool:
        is_book = re.search("^book:", self.menu_text, re.MULTILINE)
        return super().publishes(page) and (not is_book or self.in_navigation(page))

    def address(self, page: Page) -> str | None:
        if not self.holds(page) or "output-file" in page.fields:
            return None
        return f"{self.stem(page)}.html"


class VitePress(Site):
    """VitePress. Its configuration is a program, which is only searched as text."""

    name = "vitepress"
    marks = (".vitepress",)
    menu_files = (".vitepress/*.*", ".vitepress/config/*.*")
    generated_folders = ("public",)
    static = ("public",)

    def heading_id(self, heading: str) -> str | None:
        return None

    @cached_property
    def _moves_pages(self) -> bool:
        return bool(re.search(r"\b(?:rewrites|srcDir)\b", self.menu_text))

    def address(self, page: Page) -> str | None:
        if not self.holds(page) or self._moves_pages:
            return None
        stem = self.stem(page)
        return stem.removesuffix("index") if page.name == "index" else f"{stem}.html"

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """A link to Markdown names the page where it is served, after any rewriting."""
        readings = super().site_readings(source, link, path)
        if link.form or suffix(path) != ".md" or not self.home:
            return readings
        exact = [replace(reading, optional=False) for reading in readings if reading.verified]
        is_unsure = "rewrites" in self.menu_text or (self._moves_pages and path.startswith("/"))
        return unproven(readings) if is_unsure else exact


class Starlight(Site):
    """Astro's documentation theme."""

    name = "starlight"
    marks = tuple(f"astro.config.{end}" for end in ("mjs", "js", "ts", "mts"))
    menu_files = marks
    source_folder = "src/content/docs"
    generated_folders = ("dist", "public")
    static = ("public",)

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        """Astro's other sites route their pages by code."""
        return super().is_home(folder, names) and (folder / cls.source_folder).is_dir()

    @cached_property
    def base(self) -> str:
        found = re.search(r"""\bbase\s*:\s*['"]/?([^'"]*)""", self.menu_text)
        return f"/{found[1]}".rstrip("/") if found else ""

    def in_navigation(self, page: Page) -> bool:
        folder = self.inside_top(page).partition("/")[0].casefold()
        is_automatic = "sidebar" not in self.menu_text or folder in self.menu_entries
        return is_automatic or super().in_navigation(page)

    def routes(self, page: Page) -> list[str]:
        parts = self.stem(page).split("/")
        usual = "/".join(self.heading_id(part) or "" for part in parts)
        return [text_field(page.fields, "slug").strip("/") or re.sub("(?:^|/)index$", "", usual)]


class Docsify(Site):
    """Docsify, which renders Markdown in the browser, by the settings in its `index.html`."""

    name = "docsify"
    menu_files = ("index.html",)

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        return "index.html" in names and "$docsify" in read_text(folder / "index.html")

    def heading_id(self, heading: str) -> str | None:
        return None

    def address(self, page: Page) -> str | None:
        """Its routes are fragments of one address."""
        return None

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """An image's path starts from its page, and a link's from the top, unless set otherwise."""
        is_relative = re.search(r"relativePath\W+true", self.menu_text) and path[0] != "/"
        near, far = beside(source, path.lstrip("/")), under(self.home or source.file.parent, path)
        file = near if link.form == "image" or (is_relative and not link.form) else far
        readings = lookup(By.FILE, f"{file}.md", file)
        # The same files are often read on their repository's host, where paths are relative.
        is_unsure = (
            _DOCSIFY_REROUTES.search(self.menu_text)
            or not (self.home and suffix(path))
            or any(map(os.path.exists, (near, far)))
        )
        return unproven(readings + guesses(source, path), is_unsure)


class MdBook(Site):
    """mdBook, which builds the chapters that SUMMARY.md lists."""

    name = "mdbook"
    marks = ("book.toml",)
    source_folder = "src"
    source_key = ("book", "src")

    @property
    def _output(self) -> str:
        return posixpath.normpath(self.option("build", "build-dir") or "book")

    @property
    def generated(self) -> tuple[str, ...]:
        is_source = self.home and self.top == self.home / self._output
        return ("theme",) if is_source else ("theme", self._output)

    def excluded(self) -> Callable[[str], bool]:
        return lambda path: "/" in self._output and path.startswith(f"{self._output}/")

    @property
    def base(self) -> str:
        return url_path(self.option("output", "html", "site-url"))

    @cached_property
    def checks_headings(self) -> bool:  # type: ignore[override]
        return all(map(_KEEP_HEADINGS.fullmatch, mapping(self.config, "preprocessor")))

    @cached_property
    def _chapters(self) -> set[str]:
        paths = _CHAPTER.findall(read_text(self.top / "SUMMARY.md") if self.top else "")
        return {unicodedata.normalize("NFC", join("", unquote(path))) for path in paths if path}

    def publishes(self, page: Page) -> bool:
        path = unicodedata.normalize("NFC", self.inside_top(page))
        return self.renders(page) and (not self.home or path in self._chapters)

    def is_navigation(self, page: Page) -> bool:
        return self.inside_top(page) == "SUMMARY.md"

    def page_address(self, page: Page) -> str | None:
        return re.sub(r"(?i)(?<![^/])readme$", "index", self.stem(page)) + ".html"

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """The book's addresses mirror its files. What lies above or beside it is not known."""
        inside = join(posixpath.dirname(self.inside_top(source)), path)
        if not self.top or inside.startswith(("/", "../")) or not suffix(path):
            files = [under(self.top, inside)] if self.top and suffix(path) else []
            return lookup(By.FILE, *files) + self.served_readings(source, path)
        stem, files = posixpath.splitext(inside)[0], [inside]
        if suffix(path) in (".html", ".md"):
            files += [f"{stem}.md", re.sub(r"(?<![^/])index$", "README", stem) + ".md"]
        redirects = mapping(self.config, "output", "html", "redirect")
        is_made = not redirects.keys().isdisjoint((f"{stem}.html", f"/{stem}.html"))
        is_made |= inside in ("index.html", "print.html", "404.html")
        # A preprocessor may give a meaning of its own to a target such as `items.static`.
        is_made |= not (self.checks_headings or link.form == "image" or PAGE_SUFFIX.search(path))
        return unproven(lookup(By.FILE, *(under(self.top, file) for file in files)), is_made)
