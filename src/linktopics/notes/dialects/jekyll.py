"""Jekyll, and its Liquid tags.

A page's address comes from a permalink pattern. A missing address is proved broken only on a site
with no collections, permalink settings or plugins that make pages.
"""

import posixpath
import re
from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import Any

from linktopics.files.walk import as_gitignore
from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import (
    Readings,
    beside,
    is_set,
    lookup,
    mapping,
    read_text,
    route_of,
    suffix,
    text_field,
    under,
    unproven,
)
from linktopics.notes.dialects.site import Site, date_of, has_front_matter
from linktopics.notes.markup.masking import (
    Masked,
    Match,
    code_if_closed,
    hidden,
    hidden_if_closed,
    paired,
)
from linktopics.notes.page import By, Page, PageLink

_CODE = paired(r"\{%-? *highlight\b[^{}]*%\}", r"\{%-? *endhighlight *-?%\}")
_COMMENT = paired(r"\{%-? *comment *-?%\}", r"\{%-? *endcomment *-?%\}")
_RAW = paired(r"\{%-? *raw *-?%\}", r"\{%-? *endraw *-?%\}")
_LINK = re.compile(r"\{%-? *(link|post_url) +([^{}\n]{1,500}?) *-?%\}")
_FILTERED = re.compile(
    r"""\{\{-? *["']([^"'{}\n]{1,500})["'] *\| *"""
    r"(?:relative_url|absolute_url|prepend:)[^{}\n]*\}\}"
)
_BASE_URL = re.compile(r"\{\{-? *site\.(?:baseurl|github\.url) *-?\}\}(?=/)")
_PLACEHOLDER = re.compile(r":([a-z_]+)")
_POST = re.compile(r"(?:(.*)/)?_posts/(?:.*/)?(\d{4})-(\d\d)-(\d\d)-(.+)\.\w+")
_STYLES = {
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "none": "/:categories/:title:output_ext",
}
# Plugins that add no page and move none, apart from the redirects that front matter lists.
_KEEP_ADDRESSES = re.compile(
    r"jemoji|jekyll-(?:seo-tag|feed|sitemap|redirect-from|relative-links|mentions|avatar|gist"
    r"|include-cache|remote-theme|github-metadata|optional-front-matter|default-layout)"
)
_SOURCES = (".md", ".markdown")


def mask_liquid(masked: Masked) -> None:
    """Mask Liquid's comments, code, `link` and `post_url` tags, and filters that make URLs."""

    def link(match: Match) -> str:
        if match[1] == "link":
            return masked.as_link(match, f"/{match[2].lstrip('/')}", By.ADDRESS, form="link")
        return masked.as_link(match, posixpath.basename(match[2]), By.NAME, form="post_url")

    def on_site(match: Match, path: str) -> str:
        return masked.as_link(match, path, By.ADDRESS, form="site")

    def raw(match: Match) -> str:
        """Markdown still applies between `raw` and `endraw`, but Liquid's tags are only shown."""
        shown = _FILTERED.sub(hidden, _LINK.sub(hidden, match["body"]))
        return match[0].replace(match["body"], shown) if match["end"] else match[0]

    if "{" not in masked.text:
        return
    masked.sub(_RAW, raw)
    masked.sub(_COMMENT, hidden_if_closed)
    masked.sub(_CODE, code_if_closed(masked))
    masked.sub(_LINK, link)
    masked.sub(_FILTERED, lambda match: on_site(match, f"/{match[1].lstrip('/')}"))
    masked.sub(_BASE_URL, lambda match: on_site(match, ""))


def route(page: Page, inside: str, path: str, pattern: str = "") -> str | None:
    """A permalink pattern filled in, or None if it has a placeholder that is not known here.

    `path` is from the site's top, and `inside` from the folder of the page's collection.
    """
    stem = posixpath.splitext(inside)[0]
    name, slug = posixpath.basename(stem), text_field(page.fields, "slug")
    values = {"path": stem, "basename": name, "output_ext": ".html", "title": slug or name}
    values |= {"name": name.lower(), "collection": path.partition("/")[0].removeprefix("_")}
    if post := _POST.fullmatch(path):
        listed = page.fields.get("categories", page.fields.get("category"))
        categories = [*(post[1] or "").split("/"), *front_matter.strings(listed, r"\s+")]
        day = _date_of_post(page, post).split("-")
        values |= dict(zip(("year", "month", "day"), day, strict=True))
        values |= {"categories": "/".join(categories).lower(), "title": slug or post[5]}
    values["slug"] = values["title"].lower()
    pattern = _STYLES.get(pattern, pattern) or (_STYLES["date"] if post else "/:path:output_ext")
    parts = _PLACEHOLDER.split(pattern)
    if not values.keys() >= set(parts[1::2]):
        return None
    parts[1::2] = map(values.__getitem__, parts[1::2])
    return re.sub("//+", "/", "".join(parts)).lstrip("/")


def _date_of_post(page: Page, name: Match) -> str:
    """As YYYY-MM-DD, from the front matter or else from the file's name."""
    return date_of(page.fields, "date") or "-".join(name.group(2, 3, 4))


class Jekyll(Site):
    """A Jekyll site, on GitHub Pages or elsewhere."""

    name = "jekyll"
    has_html_pages = True
    marks = ("_config.yml", "_config.yaml")
    menu_files = (*marks, "_data/**/*.*", "_includes/**/*.html", "_layouts/*.html")
    generated_folders = ("vendor", "_sass")
    source_key = ("source",)
    output_key = ("destination",)

    @cached_property
    def site(self) -> str:
        url = self.option("url")
        return url and url.rstrip("/") + self.base

    @property
    def base(self) -> str:
        return self.option("baseurl").rstrip("/")

    @property
    def _has_theme(self) -> bool:
        return "theme" in self.config or "remote_theme" in self.config

    @cached_property
    def _plugins(self) -> list[str]:
        return front_matter.strings(self.config.get("plugins", self.config.get("gems")))

    @cached_property
    def _gems(self) -> str:
        return read_text(self.home / "Gemfile") if self.home else ""

    @cached_property
    def _keeps_addresses(self) -> bool:
        """Whether every address outside the posts comes from a file's path or front matter."""
        routing = ("collections", "permalink", "paginate", "pagination", "include")
        return bool(
            self.home
            and self.config.keys().isdisjoint(routing)
            and not self._has_default_permalinks
            and not (self.home / "_plugins").exists()
            and "jekyll_plugins" not in self._gems
            and all(map(_KEEP_ADDRESSES.fullmatch, self._plugins))
        )

    @cached_property
    def checks_headings(self) -> bool:  # type: ignore[override]
        """A plugin of the site's own may give anything an id."""
        return not (self.home and (self.home / "_plugins").exists())

    @cached_property
    def _has_default_permalinks(self) -> bool:
        defaults = self.config.get("defaults")
        listed = defaults if isinstance(defaults, list) else []
        return any("permalink" in mapping(default, "values") for default in listed)

    def excluded(self) -> Callable[[str], bool]:
        listed = front_matter.strings(self.config.get("exclude"))
        patterns = ["_drafts/", *(f"/{pattern.lstrip('/')}" for pattern in listed)]
        return as_gitignore(patterns).match_file

    def renders(self, page: Page) -> bool:
        """Without front matter a file is copied as it is, except on GitHub Pages."""
        is_optional = (
            "jekyll-optional-front-matter" in self._plugins
            or "github-pages" in self._gems
            or "remote_theme" in self.config
            or self.option("theme").startswith("jekyll-theme-")
        )
        return self.holds(page) and bool(
            is_optional or _POST.fullmatch(self._path(page)) or has_front_matter(page)
        )

    def publishes(self, page: Page) -> bool:
        path = self._path(page)
        if post := _POST.fullmatch(path):
            is_due = _date_of_post(page, post) <= date.today().isoformat()
            is_kept = is_due or self.option("future") == "true"
        else:
            is_kept = "/_" not in f"/{path}" or self._collection(path).get("output") == "true"
        return is_kept and super().publishes(page) and not is_set(page, "published", "false")

    def in_navigation(self, page: Page) -> bool:
        """Templates list the posts, and may list all pages, or a whole collection."""
        path = self._path(page)
        group = path.partition("/")[0][1:] if path.startswith("_") else "(?:html_)?pages"
        is_listed = re.search(rf"\bsite\.{group}\b", self.menu_text) if group.isascii() else None
        is_automatic = bool(self._has_theme or is_listed or _POST.fullmatch(path))
        return is_automatic or super().in_navigation(page)

    def _path(self, page: Page) -> str:
        """A page's path from the folder that holds the collections."""
        folder = self.option("collections_dir").strip("/")
        return self.inside_top(page).removeprefix(f"{folder}/")

    def _collection(self, path: str) -> dict[str, Any]:
        """The settings of the collection that a path lies in."""
        name = "_posts" if _POST.fullmatch(path) else path.partition("/")[0]
        return mapping(self.config, "collections", name[1:]) if name.startswith("_") else {}

    def _permalink(self, page: Page) -> str | None:
        """A page's address by its own pattern, its collection's, or the site's style."""
        path, style = self._path(page), self.option("permalink")
        of_collection = text_field(self._collection(path), "permalink")
        own = text_field(page.fields, "permalink") or of_collection
        inside = path.partition("/")[2] if path.startswith("_") else path
        if own or _POST.fullmatch(path):
            return route(page, inside, path, own or style)
        stem = posixpath.splitext(path.removeprefix("_"))[0]
        if page.file.stem.lower() in ("index", "readme"):
            return f"{posixpath.dirname(stem)}/".lstrip("/")
        return stem + ("/" if style == "pretty" or style.endswith("/") else ".html")

    def routes(self, page: Page) -> list[str]:
        permalink = self._permalink(page)
        own = route_of(self._path(page)) if permalink is None else permalink.rstrip("/")
        return [own, *front_matter.strings(page.fields.get("redirect_from"))]

    def page_address(self, page: Page) -> str | None:
        if self._has_default_permalinks and not text_field(page.fields, "permalink"):
            return None
        return self._permalink(page)

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        if link.form == "post_url" and self.home:
            return lookup(By.FILE_NAME, name)
        return super().name_readings(source, link, name)

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """`link` takes a file's path, and so does a link to Markdown on GitHub Pages."""
        is_source = suffix(path) in _SOURCES and link.form != "html"
        if is_source and not path.startswith("/"):
            return lookup(By.FILE, beside(source, path))
        if self.top and (is_source or link.form == "link"):
            folders = ("", self.option("collections_dir"))
            files = lookup(By.FILE, *(under(self.top / folder, path) for folder in folders))
            return unproven(files, self._has_theme and path.startswith("/assets/"))
        readings = self.served_readings(source, self.base + path if link.form == "site" else path)
        # Elsewhere on the host may lie another site, and a post's day depends on the time zone.
        is_own = link.form in ("site", "image") or not path.startswith("/")
        is_post = re.search(r"/\d{4}/", path) or _POST.fullmatch(self._path(source))
        is_made = suffix(path) in (".xml", ".css", ".js", ".txt", ".json") or (
            self._has_theme and "assets/" in path
        )
        if self._keeps_addresses and is_own and not (is_post or is_made or ".." in path):
            return [reading for reading in readings if reading.verified]
        return readings
