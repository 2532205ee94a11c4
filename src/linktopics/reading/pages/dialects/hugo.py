"""Hugo, with its shortcodes and languages."""

import os
import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Habit,
    add_summary,
    is_set,
    route_of,
    text_field,
    under_site,
)
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.masked import Match, code_if_closed, paired
from linktopics.reading.pages.page import By, Page, PageLink

_CODE = paired(
    r"\{\{< *(?P<name>highlight|code|code-toggle)(?![\w-])(?:[^{}/]|/(?! *>))*>\}\}",
    r"\{\{< */ *(?P=name) *>\}\}|(?=\{\{< *(?P=name)\b)",
)
_REF = re.compile(r"\{\{[<%] *((?:rel)?ref) +([^{}\n]{1,600}?) *[>%]\}\}")
_ARGUMENT = re.compile(r"""(?:(\w+)=)?(?:"([^"]*)"|`([^`]*)`|'([^']*)'|(\S+))""")
_SHORTCODE = re.compile(r"\{\{[<%][^{}]{0,2000}[>%]\}\}")
_MADE_BY_HUGO = re.compile(r"/(?:tags|categories)(?:/|$)")
_LANGUAGE = r"[a-z]{2}(?:-[a-z]{2,4})?"
_IN_CONTENT = re.compile(rf"(?:({_LANGUAGE})/)?(.*?)(?:\.({_LANGUAGE}))?\.\w+", re.DOTALL)
_SETTINGS = [
    f"{name}.{end}" for name in ("hugo", "config") for end in ("toml", "yaml", "yml", "json")
]


def mask_shortcodes(masked: MaskedMarkdown) -> None:
    def ref(match: Match) -> str:
        given = {found[0] or "path": "".join(found[1:]) for found in _ARGUMENT.findall(match[2])}
        form = f"{match[1]} {given.get('lang', '')}".strip()
        return masked.as_link(match, given.get("path", ""), By.ADDRESS, form=form)

    masked.sub(_CODE, code_if_closed(masked))
    masked.sub(_REF, ref)
    masked.hide(_SHORTCODE)


class Hugo(Dialect):
    name = "hugo"
    generated = ("public", "themes", "layouts", "archetypes", "resources", "_vendor")
    habit = Habit("relref")

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        """Other programs have a `config` too, so that counts only beside Hugo's folders."""
        if not any(name in names for name in ("content", "archetypes", "layouts", "themes")):
            return any(name in names for name in _SETTINGS[:4])
        has_folder = "config" in names and os.path.isdir(folder / "config/_default")  # noqa: PTH112
        return has_folder or any(name in names for name in _SETTINGS[:6])

    @classmethod
    def is_evident(cls, files: Sequence[Path]) -> bool:
        top = os.path.commonpath(list(set(map(os.path.dirname, files))))
        return "content" in Path(top).parts[-2:] or any(f.name == "_index.md" for f in files)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings = self.settings(*_SETTINGS, *(f"config/_default/{name}" for name in _SETTINGS))
        return {name.lower(): value for name, value in settings.items()}

    @cached_property
    def _content(self) -> str:
        return text_field(self._settings, "contentdir").strip("/") or "content"

    @property
    def top(self) -> Path | None:
        return self.home and self.home / self._content

    @cached_property
    def site(self) -> str:
        return text_field(self._settings, "baseurl")

    @cached_property
    def _has_link_hook(self) -> bool:
        """The site's own template for links may give a bare word any meaning."""
        return bool(self.home and any(self.home.glob("layouts/**/render-link.html")))

    def is_draft(self, page: Page) -> bool:
        return is_set(page, "draft")

    def _place(self, page: Page) -> tuple[str, str]:
        """Its language if it names one, and its path in that language's content, without suffix."""
        _, content, inside = page.file.as_posix().rpartition(f"/{self._content}/")
        found = _IN_CONTENT.fullmatch(inside if content else page.path)
        return (found[1] or found[3] or "", found[2]) if found else ("", page.id)

    def describe(self, page: Page) -> None:
        language, path = self._place(page)
        usual, slug = route_of(f"{path}.md"), text_field(page.fields, "slug")
        paths = [posixpath.join(posixpath.dirname(usual), slug), usual] if slug else [usual]
        is_default = language in ("", text_field(self._settings, "defaultcontentlanguage") or "en")
        prefixes = ["", language or "en"] if is_default else [language]
        routes = [
            posixpath.join(p, path).lower().replace(" ", "-") for p in prefixes for path in paths
        ]
        own = text_field(page.fields, "url")
        page.routes = [own.strip("/"), *routes] if own and not page.url else routes
        add_summary(page)

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        """`ref` looks beside the page and then from the top, in the page's own language."""
        form, _, asked = link.form.partition(" ")
        if form not in ("ref", "relref") or link.target.startswith("#"):
            if _MADE_BY_HUGO.match(link.target) or (link.target.isalnum() and self._has_link_hook):
                return [replace(link, optional=True)]
            return under_site(link, self.site)
        language, path = self._place(source)
        wanted = re.sub(r"(?:(?:^|/)_?index)?\.md(?=#|$)", "", link.target)
        places = [posixpath.join(folder, wanted) for folder in (posixpath.dirname(path), "")]
        routes = [
            posixpath.normpath(f"/{asked or language}/{p}").replace("//", "/") for p in places
        ]
        return [*(replace(link, target=route, form="exact") for route in routes), link]

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        if habit.form == "rooted":
            yield from super().spellings(source, target, words, habit)
        (own, _), (language, path) = self._place(source), self._place(target)
        form, path = "ref" if habit.form == "ref" else "relref", route_of(f"{path}.md")
        if own == language:
            yield f'[{words}]({{{{< {form} "/{path}" >}}}})'
        yield f'[{words}]({{{{< {form} "/{posixpath.join(language, path)}" >}}}})'
        yield from super().spellings(source, target, words, Habit("relative"))
