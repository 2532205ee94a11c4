"""Jekyll, and its Liquid tags."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from linktopics.reading.files.patterns import as_gitignore
from linktopics.reading.pages import metadata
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
from linktopics.reading.pages.markup.masked import Match, code_if_closed, hidden_if_closed, paired
from linktopics.reading.pages.page import By, Page, PageLink

_CODE = paired(r"\{%-? *highlight\b[^{}]*%\}", r"\{%-? *endhighlight *-?%\}")
_COMMENT = paired(r"\{%-? *comment *-?%\}", r"\{%-? *endcomment *-?%\}")
_LINK = re.compile(r"\{%-? *(link|post_url) +([^{}\n]{1,500}?) *-?%\}")
_FILTERED = re.compile(
    r"""\{\{-? *["']([^"'{}\n]{1,500})["'] *\| *"""
    r"(?:relative_url|absolute_url|prepend:)[^{}\n]*\}\}"
)
_POST = re.compile(r"(?:(.*)/)?_posts/(?:.*/)?(\d{4})-(\d\d)-(\d\d)-(.+)\.\w+")
_STYLES = {
    "date": "/:categories/:year/:month/:day/:title",
    "pretty": "/:categories/:year/:month/:day/:title",
    "none": "/:categories/:title",
}


def mask_liquid(masked: MaskedMarkdown) -> None:
    def link(match: Match) -> str:
        if match[1] == "link":
            return masked.as_link(match, f"/{match[2].lstrip('/')}", By.ADDRESS, form="link")
        return masked.as_link(match, posixpath.basename(match[2]), By.NAME, form="link")

    masked.sub(_COMMENT, hidden_if_closed)
    masked.sub(_CODE, code_if_closed(masked))
    masked.sub(_LINK, link)
    masked.sub(_FILTERED, lambda m: masked.as_link(m, f"/{m[1].lstrip('/')}", By.ADDRESS))


def route(page: Page, path: str, permalink: str = "") -> str:
    """`permalink` is the site's pattern for posts."""
    own, post = text_field(page.fields, "permalink"), _POST.fullmatch(path)
    if not post:
        return own.strip("/") or route_of(path.removeprefix("_"))
    listed = page.fields.get("categories", page.fields.get("category"))
    categories = [*(post[1] or "").split("/"), *metadata.strings(listed, r"\s+")]
    title = text_field(page.fields, "slug") or post[5]
    values = {"year": post[2], "month": post[3], "day": post[4], "title": title, "slug": title}
    values["categories"] = "/".join(categories).lower()
    pattern = own or _STYLES.get(permalink or "date", permalink)
    filled_in = re.sub(r":([a-z_]+)", lambda name: values.get(name[1], ""), pattern)
    return "/".join(filter(None, filled_in.split("/")))


class Jekyll(Dialect):
    name = "jekyll"
    marks = ("_config.yml", "_config.yaml")
    generated = ("vendor", "_sass")

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self.settings(*self.marks)

    @cached_property
    def site(self) -> str:
        url, base = (text_field(self._settings, name) for name in ("url", "baseurl"))
        return url and url.rstrip("/") + base

    def excluded(self) -> Callable[[str], bool]:
        listed = metadata.strings(self._settings.get("exclude"))
        patterns = ["_drafts/", *(f"/{pattern.lstrip('/')}" for pattern in listed)]
        return as_gitignore(patterns).match_file

    def is_draft(self, page: Page) -> bool:
        return is_set(page, "published", "false")

    def describe(self, page: Page) -> None:
        permalink = text_field(self._settings, "permalink")
        moved = metadata.strings(page.fields.get("redirect_from"))
        page.routes = [route(page, self.inside_home(page), permalink), *moved]
        add_summary(page)

    def address(self, page: Page) -> str:
        own = text_field(page.fields, "permalink")
        style = own or text_field(self._settings, "permalink")
        is_index = not own and page.name.lower() in ("index", "readme")
        if is_index or style == "pretty" or style.endswith("/"):
            return super().address(page)
        return page.routes[0] + ("" if own else ".html")

    def readings(self, source: Page, link: PageLink) -> list[PageLink]:
        return under_site(link, self.site)

    def spellings(self, source: Page, target: Page, words: str, habit: Habit) -> Iterator[str]:
        if habit.form != "relative":
            yield f"[{words}]({{% link {self.inside_home(target)} %}})"
        yield from super().spellings(source, target, words, Habit("relative"))
