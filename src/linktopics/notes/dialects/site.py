"""What site generators share, and those that need few rules of their own."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Container
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote

from linktopics.notes.dialects.dialect import (
    Dialect,
    Readings,
    add_summary,
    beside,
    guess,
    guesses,
    is_set,
    look,
    mapping,
    read_text,
    route_of,
    suffix,
    text_field,
    under,
    unproven,
)
from linktopics.notes.markup.masking import Masked, Match
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.resolver import PAGE_SUFFIX, endings, join

# What site generators share, and those that need few rules of their own.
#
# A path to a source file is judged by the files. An address on the built site is good if a page is
# served there, and is otherwise unverified, since settings, plugins and templates make addresses
# too.

_MENU_ENTRY = re.compile(r"""[^\s"'`,:()\[\]{}<>#]+""")
_SPACED_MENU_ENTRY = re.compile(r"""["']([^"'\n]+)["']|(?:: |^ *- )([^:"'\n]+)$""", re.MULTILINE)
_KINDS = "sec|fig|tbl|eq|lst|thm|lem|cor|prp|def|exm|exr"
_CROSS_REFERENCE = re.compile(rf"@(?<![\w.]@)((?:{_KINDS})-[\w-]*\w)", re.IGNORECASE)
_LABEL = re.compile(rf"(?:\{{[^{{}}\n]*?#|\| *label: *)((?:{_KINDS})-[\w-]+)")


class Site(Dialect):
    builds_site = True
    menu_files: ClassVar[tuple[str, ...]] = ()
    """Patterns for the files in `home` that may name the pages of its menus."""
    static: ClassVar[tuple[str, ...]] = ()
    """Folders in `home` whose files are served from the site's top. By default, `top`."""
    has_html_pages: ClassVar[bool] = False
    """It renders an HTML file that has front matter."""

    def holds(self, page: Page) -> bool:
        """Whether a page is among the site's sources, so that its links follow the site's rules."""
        is_template = self.has_html_pages and page.format == "html" and has_front_matter(page)
        return (page.format in self.formats or is_template) and self.is_under_top(page)

    def is_under_top(self, page: Page) -> bool:
        return page.file.as_posix().startswith(self._top_prefix)

    def inside_top(self, page: Page) -> str:
        is_inside = self.top and self.is_under_top(page)
        return page.file.as_posix().removeprefix(self._top_prefix) if is_inside else page.path

    @cached_property
    def _top_prefix(self) -> str:
        return f"{self.top.as_posix().rstrip('/')}/" if self.top else ""

    def renders(self, page: Page) -> bool:
        return self.holds(page)

    def publishes(self, page: Page) -> bool:
        return self.renders(page) and not is_set(page, "draft")

    @cached_property
    def menu_text(self) -> str:
        patterns = self.menu_files if self.home else ()
        return "\n".join(read_text(f) for p in patterns if self.home for f in self.home.glob(p))

    @cached_property
    def menu_entries(self) -> set[str]:
        """Whatever looks like a path in the menu files, which may be programs or templates."""
        spaced = map("".join, _SPACED_MENU_ENTRY.findall(self.menu_text))
        entries = (*_MENU_ENTRY.findall(self.menu_text), *spaced)
        return {PAGE_SUFFIX.sub("", entry.strip("./ ")).casefold() for entry in entries}

    def in_navigation(self, page: Page) -> bool:
        names = [*endings(posixpath.splitext(self.inside_top(page))[0]), *page.routes]
        return any(name.removesuffix(".html").casefold() in self.menu_entries for name in names)

    def heading_id(self, heading: str) -> str | None:
        """GitHub's rule, which most generators copy."""
        return re.sub(r"[^\w\s-]", "", heading.strip().lower()).replace(" ", "-")

    def describe(self, page: Page) -> None:
        page.routes = self.routes(page) if self.holds(page) else []
        add_summary(page)

    def routes(self, page: Page) -> list[str]:
        """Its addresses, with no slash at either end. The usual one is first."""
        return [route_of(self.inside_top(page))]

    def address(self, page: Page) -> str | None:
        if self.holds(page):
            return super().address(page)
        return self.inside_top(page) if page.format == "html" and self.is_under_top(page) else None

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
            return look(By.FILE, beside(source, path)) + served
        files = [under(self.top, path)] if self.top else []
        return look(By.FILE, *files) + self.served_readings(source, path)

    def served_readings(self, source: Page, path: str) -> Readings:
        """Where a browser would go. They are unproven, and the guesses come last."""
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
        pages = (look if is_inside else guess)(By.ADDRESS, address)
        likely = guesses(source, path)
        if not path.startswith("/") and source.routes:
            folders_served = (posixpath.dirname(source.routes[0]), source.routes[0])
            likely += guess(By.ADDRESS, *(join(f"/{folder}", path) for folder in folders_served))
        return unproven(look(By.FILE, *files) + pages + likely)

    def served_folder(self, page: Page) -> str:
        """The folder from which a browser follows the page's relative addresses."""
        address = self.address(page)
        return page.routes[0] if address is None else posixpath.dirname(address)


def has_front_matter(page: Page) -> bool:
    """By its file, since an empty header leaves no field."""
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
    name = "quarto"
    marks = ("_quarto.yml", "_quarto.yaml")
    menu_files = ("_quarto*.y*ml",)

    @property
    def generated(self) -> tuple[str, ...]:
        output = text_field(mapping(self.settings(*self.marks), "project"), "output-dir")
        return ("_book", "_freeze", "_extensions", "site_libs", output.strip("./"))

    @property
    def checks_headings(self) -> bool:
        """In a book, a fragment may lead to a heading of any chapter."""
        return False

    def renders(self, page: Page) -> bool:
        is_passed_over = "/_" in f"/{self.inside_top(page)}" or page.name == "README"
        return self.holds(page) and not is_passed_over

    def publishes(self, page: Page) -> bool:
        is_book = re.search("^book:", self.menu_text, re.MULTILINE)
        return super().publishes(page) and (not is_book or self.in_navigation(page))

    def address(self, page: Page) -> str | None:
        if not self.holds(page) or "output-file" in page.fields:
            return None
        return f"{posixpath.splitext(self.inside_top(page))[0]}.html"


class VitePress(Site):
    name = "vitepress"
    marks = (".vitepress",)
    menu_files = (".vitepress/*.*", ".vitepress/config/*.*")
    static = ("public",)

    @property
    def generated(self) -> tuple[str, ...]:
        return ("public",)

    def heading_id(self, heading: str) -> str | None:
        return None

    def address(self, page: Page) -> str | None:
        if not self.holds(page) or re.search(r"\b(?:rewrites|srcDir)\b", self.menu_text):
            return None
        stem = posixpath.splitext(self.inside_top(page))[0]
        return stem.removesuffix("index") if page.name == "index" else f"{stem}.html"


class Starlight(Site):
    name = "starlight"
    marks = tuple(f"astro.config.{end}" for end in ("mjs", "js", "ts", "mts"))
    menu_files = marks
    static = ("public",)

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        """Astro's other sites route their pages by code."""
        return super().is_home(folder, names) and (folder / "src/content/docs").is_dir()

    @cached_property
    def top(self) -> Path | None:
        return self.home and self.home / "src/content/docs"

    @property
    def generated(self) -> tuple[str, ...]:
        return ("dist", "public")

    @cached_property
    def base(self) -> str:
        found = re.search(r"""\bbase\s*:\s*['"]/?([^'"]*)""", self.menu_text)
        return f"/{found[1]}".rstrip("/") if found else ""

    def in_navigation(self, page: Page) -> bool:
        folder = self.inside_top(page).partition("/")[0].casefold()
        is_automatic = "sidebar" not in self.menu_text or folder in self.menu_entries
        return is_automatic or super().in_navigation(page)

    def routes(self, page: Page) -> list[str]:
        parts = posixpath.splitext(self.inside_top(page))[0].split("/")
        usual = "/".join(self.heading_id(part) or "" for part in parts)
        return [text_field(page.fields, "slug").strip("/") or re.sub("(?:^|/)index$", "", usual)]

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """An image's path may start with an alias that the project defines."""
        return unproven(super().site_readings(source, link, path), path.startswith(("~", "@")))


# mdBook, which builds the chapters that SUMMARY.md lists.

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
