"""Markdown in a folder that shows no sign of its tool."""

import posixpath

from linktopics.reading.pages.dialects import docusaurus, jekyll, obsidian
from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Readings,
    route_of,
    text_field,
)
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import EXTERNAL, endings, join, path_of

# One or two paths that work only as in a vault are more likely the remains of a move.
_FEWEST_VAULT_PATHS = 3


class Unmarked(Dialect):
    def mask(self, masked: MaskedMarkdown) -> None:
        obsidian.note_tags(masked)

    def describe(self, page: Page) -> None:
        """It may be part of a site whose settings were not copied with it."""
        declared = [text_field(page.fields, name) for name in ("permalink", "url")]
        own = [route.strip("/") for route in declared if route and ":" not in route]
        usual = [route_of(page.path), docusaurus.route(page, page.path)]
        usual = usual[::-1] if text_field(page.fields, "slug") else usual
        post = jekyll.route(page, page.path.removeprefix("_"), page.path)
        moved = [alias for alias in page.aliases if alias.startswith("/")]
        page.routes = list(dict.fromkeys([*own, *usual, *filter(None, [post]), *moved]))

    def address(self, page: Page) -> str | None:
        is_file = page.routes[0].endswith(".html")
        return page.routes[0] if is_file else super().address(page)


class FromTheTop(Unmarked):
    """Taken for a vault that was copied without its settings."""

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        usual = super().address_readings(source, link, path)
        if path.startswith("."):
            return usual
        by_name = PageLink(path, By.FILE_NAME)
        return [by_name, *usual] if "/" in path else [usual[0], by_name, *usual[1:]]


def is_mostly_wikilinks(pages: list[Page]) -> bool:
    """As in a vault, where no path climbs out of its note's folder."""
    links = [link for page in pages for link in page.links if not EXTERNAL.match(link.target)]
    names = sum(link.by is By.NAME for link in links)
    return 2 * names > len(links) and not any(link.target.startswith("../") for link in links)


def seems_to_start_from_top(pages: list[Page]) -> str | None:
    """A path that shows the links to be written as in a vault, and not from their notes."""
    paths = {page.path for page in pages}
    names = {ending for path in paths for ending in endings(path)}
    relative, beside, as_in_vault, either = 0, 0, [], []
    for page in pages:
        folder = posixpath.dirname(page.path)
        for path in (path_of(link) for link in page.links if link.by is By.ADDRESS):
            if join(folder, path) not in paths:
                as_in_vault += [f"{path} in {page.path}"] * (path in names)
            elif folder and "/" not in path:
                beside += 1
            elif folder and path in paths:
                either.append(f"{path} in {page.path}")
            elif folder:
                relative += 1
    if len(set(as_in_vault)) >= max(_FEWEST_VAULT_PATHS, relative + 1):
        return as_in_vault[0]
    return either[0] if either and not (relative or beside) else None


class PlainText(Dialect):
    name = "text"
    formats = ("text", "html")

    def address(self, page: Page) -> str | None:
        return page.path

    def describe(self, page: Page) -> None:
        page.routes = [page.path] if page.format == "html" else []
