"""Hugo, with its shortcodes and languages.

`ref` and `relref` name a page by its language and its path in the content. Each page therefore
declares the anchor `language:/path`, and those links are looked up as anchors.
"""

import glob
import os
import posixpath
import re
from collections.abc import Container
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from linktopics.files.findings import Findings
from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import (
    Readings,
    beside,
    guess,
    lookup,
    mapping,
    read_text,
    suffix,
    text_field,
    under,
    unproven,
)
from linktopics.notes.dialects.site import Site, date_of
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.markup.masking import Match, code_if_closed, paired
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.resolver import join

_CODE = paired(
    r"\{\{< *(?P<name>highlight|code|code-toggle)(?![\w-])(?:[^{}/]|/(?! *>))*>\}\}",
    r"\{\{< */ *(?P=name) *>\}\}|(?=\{\{< *(?P=name)\b)",
)
_REF = re.compile(r"\{\{[<%] *((?:rel)?ref) +([^{}\n]{1,600}?) *[>%]\}\}")
_ARGUMENT = re.compile(r"""(?:(\w+)=)?(?:"([^"]*)"|`([^`]*)`|'([^']*)'|(\S+))""")
_SHORTCODE = re.compile(r"\{\{[<%][^{}]{0,2000}[>%]\}\}")
_LANGUAGE_SUFFIX = re.compile(r"\.([a-z]{2}(?:-[a-z]{2,4})?)$")
_INDEX_FILE = re.compile(r"(?:(?:^|/)_?index)?(?:\.(?:md|markdown|html))?$")
_USUAL_ID = re.compile(r'\bid="\{\{-? *\.Anchor *(?:\| *safe\w+ *)?-?\}\}"')
_COMPUTED_ID = re.compile(r"\bid=[^\s>]*\{\{")
_SECTIONS = ("languages", "module", "permalinks", "markup", "taxonomies")
_SETTINGS = [
    f"{name}.{end}" for name in ("hugo", "config") for end in ("toml", "yaml", "yml", "json")
]


def mask_shortcodes(masked: MaskedMarkdown) -> None:
    """Mask `ref` and `relref` as links and `highlight` as code, and hide other shortcodes."""

    def ref(match: Match) -> str:
        given = {found[0] or "path": "".join(found[1:]) for found in _ARGUMENT.findall(match[2])}
        form = f"{match[1]} {given.get('lang', '')}".strip()
        return masked.as_link(match, given.get("path", ""), By.ADDRESS, form=form)

    if "{" not in masked.text:
        return
    masked.sub(_CODE, code_if_closed(masked))
    masked.sub(_REF, ref)
    masked.hide(_SHORTCODE)


def _in_lower_case(settings: dict[str, Any]) -> dict[str, Any]:
    """Hugo's keys are case-insensitive."""
    return {
        str(name).lower(): _in_lower_case(value) if isinstance(value, dict) else value
        for name, value in settings.items()
    }


class Hugo(Site):
    """A Hugo site."""

    name = "hugo"
    has_html_pages = True
    static = ("static", "assets")
    generated_folders = ("public", "themes", "layouts", "archetypes", "resources", "_vendor")
    output_key = ("publishdir",)
    url_key = ("baseurl",)

    def __init__(self, home: Path | None, findings: Findings) -> None:
        super().__init__(home, findings)
        self._folder_fields: dict[Path, tuple[bool, dict[str, Any]]] = {}

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        """Other programs have a `config` too, so that counts only beside Hugo's folders."""
        if not any(name in names for name in ("content", "archetypes", "layouts", "themes")):
            return any(name in names for name in _SETTINGS[:4])
        has_folder = "config" in names and os.path.isdir(folder / "config/_default")  # noqa: PTH112
        return has_folder or any(name in names for name in _SETTINGS[:6])

    @cached_property
    def config(self) -> dict[str, Any]:
        """Its settings with lower-case keys, from one file or from `config/_default`."""
        settings = self.settings(*_SETTINGS, *(f"config/_default/{name}" for name in _SETTINGS))
        # Each section may have a file of its own, and so may each language.
        for file in sorted(self.home.glob("config/_default/*.*") if self.home else ()):
            part, _, language = file.stem.partition(".")
            if part in _SECTIONS and file.suffix in (".toml", ".yaml", ".yml", ".json"):
                table = self.settings(f"config/_default/{file.name}")
                if part == "languages" or not language:
                    settings[part] = mapping(settings, part) | (
                        {language: table} if language else table
                    )
        return _in_lower_case(settings)

    @cached_property
    def _default_language(self) -> str:
        return self.option("defaultcontentlanguage").lower() or "en"

    @cached_property
    def _content_folders(self) -> dict[str, str]:
        """The language of each folder of content, by its path from `home`. Longest first."""
        folders = {}
        for language in (languages := mapping(self.config, "languages")):
            if folder := text_field(mapping(languages, language), "contentdir"):
                folders[folder] = language
        for mount in self._mounts:
            if (source := text_field(mount, "source")) and mount.get("target") == "content":
                name = posixpath.basename(source)
                folders[source] = text_field(mount, "lang") or (name if name in languages else "")
        if not folders or not all(language in folders.values() for language in languages):
            folders.setdefault(self.option("contentdir") or "content", "")
        return {posixpath.normpath(f): folders[f] for f in sorted(folders, key=len, reverse=True)}

    @property
    def _mounts(self) -> list[dict[str, Any]]:
        mounts = mapping(self.config, "module").get("mounts")
        return [mapping(mount) for mount in mounts] if isinstance(mounts, list) else []

    @cached_property
    def top(self) -> Path | None:
        folders = [under(self.home, folder) for folder in self._content_folders if self.home]
        # Translations may be mounted from elsewhere in the repository, which is not thereby a site.
        inside = [f for f in folders if self.home and Path(f).is_relative_to(self.home)]
        return Path(os.path.commonpath(inside or folders)) if folders else None

    @cached_property
    def _has_other_content(self) -> bool:
        """Mounted folders and content adapters add pages that have no file here."""
        imports = mapping(self.config, "module").get("imports")
        mounted = any(text_field(mount, "target").startswith("content/") for mount in self._mounts)
        adapters = self.top and any(self.top.rglob("_content*.gotmpl"))
        return bool(not self.home or mounted or adapters or "content" in str(imports))

    @cached_property
    def _has_other_assets(self) -> bool:
        """Themes and modules bring files, and a render hook may look anywhere."""
        if not (self.home and self.config.keys().isdisjoint(("theme", "module", "staticdir"))):
            return True
        return any(self.home.glob("layouts/**/render-*.html"))

    def publishes(self, page: Page) -> bool:
        """Whether a page is built: it is not a draft, in the future, expired or headless."""
        fields, today = self._inherited(page) | page.fields, date.today().isoformat()
        start = date_of(fields, "publishdate", "pubdate", "published", "date")
        is_future = start > today and not self.config.get("buildfuture")
        is_expired = "" < date_of(fields, "expirydate", "unpublishdate") <= today
        render = mapping(fields, "build").get("render", mapping(fields, "_build").get("render"))
        is_hidden = str(render).lower() in ("never", "link", "false") or any(
            str(fields.get(name)).lower() == "true" for name in ("draft", "headless")
        )
        return self.renders(page) and not (is_future or is_expired or is_hidden)

    def renders(self, page: Page) -> bool:
        """Beside or below an `index.md`, another file is only a resource of that page."""
        is_index = page.file.name.startswith("index.")
        return self.holds(page) and not any(
            is_bundle for is_bundle, _ in self._folders_above(page)[is_index:]
        )

    def _inherited(self, page: Page) -> dict[str, Any]:
        """What `cascade` may hand down to a page."""
        tables = [self.config, *(fields for _, fields in reversed(self._folders_above(page)))]
        given = (table.get("cascade", []) for table in tables)
        cascades = (c for each in given for c in (each if isinstance(each, list) else [each]))
        for_all = (c for c in map(mapping, cascades) if c.keys().isdisjoint(("target", "_target")))
        return {name: value for cascade in for_all for name, value in cascade.items()}

    def _folders_above(self, page: Page) -> list[tuple[bool, dict[str, Any]]]:
        """Whether each is a leaf bundle, and the front matter of its section. Nearest first."""
        folders = page.file.parents[: self.place(page)[1].count("/")]
        for folder in folders:
            if folder not in self._folder_fields:
                fields = _in_lower_case(front_matter.split(read_text(folder / "_index.md"))[0])
                self._folder_fields[folder] = (folder / "index.md").is_file(), fields
        return [self._folder_fields[folder] for folder in folders]

    def in_navigation(self, page: Page) -> bool:
        """Each section's page lists those in it."""
        return True

    @cached_property
    def checks_headings(self) -> bool:  # type: ignore[override]
        """A render hook, the site's or a theme's, may give a heading another id than Hugo's."""
        patterns = (f"{top}layouts/**/render-heading.html" for top in ("", "themes/*/"))
        hooks = (read_text(hook) for p in patterns if self.home for hook in self.home.glob(p))
        return all(map(_USUAL_ID.search, hooks))

    def may_add_ids(self, page: Page) -> bool:
        """The layouts of a page's type may make headings from data."""
        kind = text_field(page.fields, "type") or self.place(page)[1].partition("/")[0]
        pattern = f"layouts/{glob.escape(kind.strip('/'))}/*.html"
        layouts = map(read_text, self.home.glob(pattern) if self.home else ())
        return super().may_add_ids(page) or any(map(_COMPUTED_ID.search, layouts))

    def heading_id(self, heading: str) -> str | None:
        parser = mapping(self.config, "markup", "goldmark", "parser")
        style = parser.get("autoheadingidtype", parser.get("autoidtype", "github"))
        return super().heading_id(heading) if style == "github" else None

    def place(self, page: Page) -> tuple[str, str]:
        """Its language unless that is the default, and its path in the content, without suffix."""
        path, language = posixpath.splitext(self.inside_home(page))[0], ""
        for folder, own in self._content_folders.items():
            if path.startswith(f"{folder}/"):
                path, language = path.removeprefix(f"{folder}/"), own
                break
        known = mapping(self.config, "languages")
        if (found := _LANGUAGE_SUFFIX.search(path)) and (found[1] in known or not known):
            path, language = path[: found.start()], found[1]
        return "" if language == self._default_language else language, path

    def describe(self, page: Page) -> None:
        super().describe(page)
        language, path = self.place(page)
        name = f"{language}:/{_INDEX_FILE.sub('', path, count=1)}"
        page.anchors += dict.fromkeys((name, name.replace(" ", "-")))

    def routes(self, page: Page) -> list[str]:
        language, path = self.place(page)
        own, slug = text_field(page.fields, "url"), text_field(page.fields, "slug")
        moved = [alias for alias in page.aliases if alias.startswith("/")]
        if own and not page.url:
            return [own.strip("/"), *moved]
        route = _INDEX_FILE.sub("", path, count=1)
        if slug and not path.endswith("_index"):
            route = posixpath.join(posixpath.dirname(route), slug)
        prefixes = [language] if language else ["", self._default_language]
        if self.config.get("defaultcontentlanguageinsubdir") in (True, "true"):
            prefixes.reverse()
        if self.config.get("disablepathtolower") not in (True, "true"):
            route = route.lower()
        routes = [f"{prefix}/{route}".strip("/").replace(" ", "-") for prefix in prefixes]
        return [*routes, *moved]

    def address(self, page: Page) -> str | None:
        """None where permalink patterns, ugly URLs or a cascade may move the page."""
        if text_field(page.fields, "url") and not page.url:
            is_file = suffix(page.routes[0]) == ".html"
            return page.routes[0] if is_file else super().address(page)
        patterns = self.config.get("permalinks") or {}
        section = self.place(page)[1].partition("/")[0].lower()
        is_rerouted = not isinstance(patterns, dict) or any(
            section in table or "/" in table
            for table in (patterns, *map(mapping, patterns.values()))
        )
        styles = map(self.config.get, ("uglyurls", "removepathaccents"))
        is_restyled = any(
            (style.get(section) if isinstance(style, dict) else style) in (True, "true")
            for style in styles
        )
        has_signs = page.routes and re.search(r"[^\w/.~+@#-]", page.routes[0])
        if is_rerouted or is_restyled or has_signs or "url" in self._inherited(page):
            return None
        return super().address(page)

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """`ref` looks beside the page, then from the top, and then for a bare name anywhere."""
        form, _, asked = link.form.partition(" ")
        language, own = self.place(source)
        language = "" if asked == self._default_language else asked or language
        wanted = _INDEX_FILE.sub("", path.rstrip("/") or "/", count=1) or "."
        if (found := _LANGUAGE_SUFFIX.search(wanted)) and suffix(path) == ".md":
            wanted = _INDEX_FILE.sub("", wanted[: found.start()], count=1) or "."
        folders = [posixpath.dirname(own), *([] if path.startswith(".") else [""])]
        places = [join(f"/{folder}", wanted) for folder in folders]
        pages = lookup(By.ANCHOR, *(f"{language}:{place}" for place in places))
        if form in ("ref", "relref") or (suffix(path) == ".md" and form != "html"):
            # A section needs no file of its own, and nor does a taxonomy.
            tops = [self.home / folder for folder in self._content_folders if self.home]
            sections = [under(top, place) for top in tops for place in places]
            names = [] if "/" in wanted else [wanted, f"{wanted}/index", f"{wanted}/_index"]
            readings = (
                pages
                + lookup(By.FILE, beside(source, path), *sections)
                + lookup(By.FILE_NAME, *names)
            )
            taxonomies = mapping(self.config, "taxonomies").values() or ("tags", "categories")
            is_made = wanted.strip("/").partition("/")[0] in ("", *taxonomies)
            return unproven(readings, is_made or self._has_other_content)
        served = self.served_readings(source, path)
        if form == "image" and not self._has_other_assets:
            served[-1].optional = False
            return lookup(By.FILE, beside(source, path)) + served
        # A link hook, such as Hugo's own, takes a path in the content too.
        exact = [reading for reading in served if reading.verified]
        return exact + guess(By.ANCHOR, *(page.target for page in pages)) + served[len(exact) :]
