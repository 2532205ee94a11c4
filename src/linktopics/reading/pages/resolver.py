"""Which page a wikilink, an address or an anchor means."""

import posixpath
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from linktopics.corpus.table import DocumentTable
from linktopics.reading.findings import Tally
from linktopics.reading.pages import metadata
from linktopics.reading.pages.page import By, Page, PageLink

_PAGE_SUFFIX = re.compile(r"\.(?:md|markdown|mdown|mkd|mdx|qmd|rmd|x?html?|te?xt|rst|org)$", re.I)
_OTHER_SUFFIX = re.compile(r"\.(?:[a-z]\w{0,3}|canvas|excalidraw|ipynb|woff2|7z|3gp)$", re.I)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//|www\.", re.I)
_FOLDER_PAGES = ("index", "_index", "readme")
_NEAREST_OF = 50
_REMEMBERED = 2**15  # Links repeat, and each is tried in several ways.
_folder_of = lru_cache(_REMEMBERED)(posixpath.dirname)
_SEPARATORS = re.compile(r"[\s_-]+")


def path_of(link: PageLink) -> str:
    """The target without its heading or query."""
    return link.target if link.by is By.ANCHOR else _path(link.target, link.by is By.NAME)


@lru_cache(_REMEMBERED)
def _path(target: str, is_name: bool) -> str:
    path = target.partition("#")[0].partition("^" if is_name else "?")[0]
    path = path if is_name else unquote(path)
    return unicodedata.normalize("NFC", path.strip().replace("\\", "/"))


def wants_a_page(link: PageLink) -> bool:
    """Whether a link that leads to no page is broken, and not to another site or an attachment."""
    if link.optional or (link.by is By.ADDRESS and _ELSEWHERE.match(link.target)):
        return False
    path = path_of(link)
    is_attachment = _OTHER_SUFFIX.search(path) and not _PAGE_SUFFIX.search(path)
    return bool(path) and (link.by is By.ANCHOR or not is_attachment)


class Resolver:
    def __init__(self, pages: Iterable[Page]) -> None:
        self.ambiguous = Tally("links to a name that several notes share")
        self._ids: set[str] = set()
        self._by_path: dict[str, str] = {}
        self._by_route: dict[str, str] = {}
        self._by_url: dict[str, str] = {}
        self._by_anchor: dict[str, str] = {}
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        self._by_alias: dict[str, list[str]] = defaultdict(list)
        self._by_title: dict[str, list[str]] = defaultdict(list)
        for page in sorted(pages, key=lambda page: page.id):
            self._add(page)
        self._index_of = {
            path.rpartition("/")[0]: id_
            for name in reversed(_FOLDER_PAGES)
            for path, id_ in self._by_path.items()
            if path.endswith(name) and path.rpartition("/")[2] == name
        }

    def find(self, source: Page, link: PageLink) -> str | None:
        if not self._ids:
            return None
        if link.by is By.ANCHOR:
            return self._by_anchor.get(link.target.casefold())
        if link.by is By.ADDRESS and _ELSEWHERE.match(link.target):
            return self._by_url.get(url_key(link.target))
        if not (path := path_of(link)):
            return None
        if link.form == "exact":
            return self._by_route.get(_key(path))
        by = self._by_name if link.by is By.NAME else self._by_address
        # Some editors allow a # in a note's name.
        whole = self._by_name(source, link.target) if "#" in link.target else None
        return whole or by(source, path)

    def _add(self, page: Page) -> None:
        id_, parts = page.id, _key(page.id).split("/")
        self._ids.add(id_)
        self._by_path.setdefault("/".join(parts), id_)
        for start in range(len(parts)):
            self._by_ending["/".join(parts[start:])].append(id_)
            if parts[-1] in _FOLDER_PAGES:
                self._by_folder["/".join(parts[start:-1])].append(id_)
        slugs = (page.fields.get(name) for name in ("url", "slug", "permalink"))
        for alias in {_slug(name) for name in (*page.aliases, *slugs) if isinstance(name, str)}:
            self._by_alias[alias].append(id_)
        for title in {_slug(parts[-1]), _slug(page.title or page.heading)} - {""}:
            self._by_title[title].append(id_)
        for route in page.routes:
            self._by_route.setdefault(_key(route), id_)
        for anchor in page.anchors:
            self._by_anchor.setdefault(anchor.casefold(), id_)
        if page.url:
            self._by_url.setdefault(url_key(page.url), id_)

    def _by_name(self, source: Page, name: str) -> str | None:
        """A note of that name, or else a folder's own page, an alias or a title."""
        if name.startswith(("./", "../")):
            return self._at(_join(posixpath.dirname(source.id), name))
        name = name.strip("/")
        key = _key(name)
        namesakes = (
            self._by_ending.get(key)
            or self._by_folder.get(key)
            or self._by_alias.get(_slug(name))
            or self._by_title.get(_slug(name), [])
        )
        if len(namesakes) < 2:
            return namesakes[0] if namesakes else None
        found = self._nearest(source.id, name, namesakes)
        if "/" not in name:
            self.ambiguous.add(f"[[{name}]] in {source.id} → {found}")
        return found

    def _nearest(self, source: str, name: str, namesakes: list[str]) -> str:
        """The path from the top, or else the shortest under the nearest folder that has one."""
        if _key(name) in self._by_path and (found := self._at(name)):
            return found
        for folder in _folders_above(source):
            if found := self._file_at(folder + name):
                return found
            first = bisect_left(namesakes, folder)
            under = [
                id_ for id_ in namesakes[first : first + _NEAREST_OF] if id_.startswith(folder)
            ]
            if under:
                return min(under, key=lambda id_: id_.count("/"))
        return namesakes[0]

    def _by_address(self, source: Page, path: str) -> str | None:
        if path.startswith("/"):
            return self._from_site_root(path.strip("/"))
        found = self._at(_join(_folder_of(source.id), path))
        if found or source.format != "markdown":
            return found
        # A browser starts from where the page is served, which may be the folder a/ for a.md.
        found = self._at(_join(source.id, path))
        is_served = _PAGE_SUFFIX.sub("", path) == path.removesuffix(".html")
        for route in source.routes if is_served else ():
            for folder in (_folder_of(route), route):
                found = found or self._by_route.get(_key(_join(folder, path)))
        # Obsidian, Hugo and wikis accept a bare name.
        is_bare = not path.startswith(".") and (
            _key(path) in self._by_ending or _key(path) in self._by_folder
        )
        return found or (self._by_name(source, path) if is_bare else None)

    def _from_site_root(self, path: str) -> str | None:
        """The site's root may lie above or below the folder that was read."""
        if found := self._served_at(path):
            return found
        endings = self._by_ending.get(_key(path)) or self._by_folder.get(_key(path))
        for candidates in (self._by_alias.get(_slug(path)), endings):
            if candidates and len(candidates) == 1:
                return candidates[0]
        parts = path.split("/")
        shorter = (self._served_at("/".join(parts[n:])) for n in range(1, min(len(parts), 4)))
        slugs = self._by_alias.get(_slug(parts[-1]), [])
        return next(filter(None, shorter), slugs[0] if len(slugs) == 1 else None)

    def _served_at(self, path: str) -> str | None:
        return self._by_route.get(_key(path)) or self._at(path)

    def _at(self, path: str) -> str | None:
        """The page at a path, or the index of that folder."""
        return self._file_at(path) or self._index_of.get(_key(path))

    def _file_at(self, path: str) -> str | None:
        """Spelled exactly so, if there is one."""
        exact = path if path in self._ids else _PAGE_SUFFIX.sub("", path)
        return exact if exact in self._ids else self._by_path.get(_key(path))


def stored_resolver(documents: DocumentTable) -> Callable[[str, str], str | None]:
    """Finds the page for a source's id and a name, by what a model remembers of its pages."""
    pages = []
    for row, id_ in enumerate(documents.ids):
        fields = documents.metadata_at(row)
        aliases = metadata.strings(fields.get("aliases"))
        pages.append(Page(id_, title=documents.titles[row], aliases=aliases, fields=fields))
    find = Resolver(pages).find
    return lambda source, name: find(
        Page(source), PageLink(name, By.ADDRESS if name.startswith("/") else By.NAME)
    )


@lru_cache(_REMEMBERED)
def _key(path: str) -> str:
    return unicodedata.normalize("NFC", _PAGE_SUFFIX.sub("", path.strip("/")).casefold())


@lru_cache(_REMEMBERED)
def _slug(name: str) -> str:
    return _SEPARATORS.sub("-", _key(name))


def url_key(url: str) -> str:
    return re.sub(r"^(?:https?:)?//|/?(?:index\.html)?(?:#.*)?$", "", url)


@lru_cache(_REMEMBERED)
def _join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _folders_above(id_: str) -> Iterator[str]:
    """Each with its slash, and last the top as ""."""
    while id_:
        id_ = id_.rpartition("/")[0]
        yield f"{id_}/" if id_ else ""
