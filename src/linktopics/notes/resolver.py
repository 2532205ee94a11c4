"""Indexes of a collection's pages by file, address, name and label.

A dialect turns a link into readings, each of which is one lookup in one of these indexes.
`Resolver.find` makes one lookup, and `follow` tries a link's readings in order.
"""

import posixpath
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from linktopics.corpus.table import DocumentTable
from linktopics.files.findings import Tally
from linktopics.notes import front_matter
from linktopics.notes.page import By, Page, PageLink

PAGE_SUFFIX = re.compile(r"\.(?:md|markdown|mdown|mkd|mdx|qmd|rmd|x?html?|te?xt|rst|org)$", re.I)
EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//|www\.", re.I)
_SCHEME = re.compile(r"^(?:https?:)?//")
_FOLDER_PAGES = ("index", "_index", "readme")
_POST_DATE = re.compile(r"^\d{4}-\d\d-\d\d-")
_SEPARATORS = re.compile(r"[\s_-]+")
_NEAREST_OF = 50  # Keeps the work for one link constant, however many notes share a name.
_LONGEST_BASE_PATH = 3  # As in /project/en/v2/.
_CACHED = 2**15  # Links repeat, and each has several readings.


def path_of(link: PageLink) -> str:
    """The decoded target, without its fragment or query."""
    return link.target if link.by is By.ANCHOR else _path(link.target, link.by is By.NAME)


@lru_cache(_CACHED)
def _path(target: str, is_name: bool) -> str:
    path = target.partition("#")[0].partition("^" if is_name else "?")[0]
    path = path if is_name else unquote(path)
    return unicodedata.normalize("NFC", path.strip().replace("\\", "/"))


class LinkTarget(NamedTuple):
    """The page that a link leads to, and how it was found."""

    page: str
    reading: PageLink
    is_primary: bool
    """It was found by the first of the resolvers."""


def follow(source: Page, readings: Iterable[PageLink], *resolvers: "Resolver") -> LinkTarget | None:
    """Find the target of a link among sets of pages, such as those read and those left out.

    Each reading is tried on every set before the next, so that a guess in the first set never
    takes a link from its exact target in a later one.
    """
    for reading in readings:
        for resolver in resolvers:
            if found := resolver.find(source, reading):
                return LinkTarget(found, reading, resolver is resolvers[0])
    return None


class Resolver:
    """The indexes of a set of pages. `ambiguous` counts the names that matched several."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self.ambiguous = Tally("links to a name that several notes share")
        self._ids: set[str] = set()
        self._by_file: dict[str, str] = {}
        self._by_path: dict[str, str] = {}
        self._by_route: dict[str, str] = {}
        self._by_other_route: dict[str, str] = {}
        self._by_url: dict[str, str] = {}
        self._by_anchor: dict[str, str] = {}
        self._by_redirect: dict[str, str] = {}
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        self._by_alias: dict[str, list[str]] = defaultdict(list)
        self._by_slug: dict[str, list[str]] = defaultdict(list)
        self._by_title: dict[str, list[str]] = defaultdict(list)
        for page in sorted(pages, key=lambda page: page.id):
            self._add(page)
        self._by_route = self._by_other_route | self._by_route

    def find(self, source: Page, reading: PageLink) -> str | None:
        """The id of the page that one of `Dialect.readings` leads to, from the page `source`."""
        if not self._ids:
            return None
        target = reading.target
        match reading.by:
            case By.FILE:
                return self._by_file.get(unicodedata.normalize("NFC", target))
            case By.ADDRESS:
                return self._by_route.get(_route_key(target))
            case By.URL:
                return self._by_url.get(url_key(target)) if self._by_url else None
            case By.ANCHOR:
                return self._by_anchor.get(target.casefold())
            case By.ID:
                return target if target in self._ids else self._by_redirect.get(target)
            case By.ENDING:
                return self._by_address_ending(target.strip("/"))
        return self._by_name(source, target, with_titles=reading.by is By.NAME)

    def _add(self, page: Page) -> None:
        """Enter a page in every index. Pages must come in order of id, for `_nearest`."""
        id_ = page.id
        self._ids.add(id_)
        # A page that is known only by its id is a note.
        path = unicodedata.normalize("NFC", page.path or f"{id_}.md").casefold()
        stem = _key(path.removesuffix(".gz"))
        folder, _, name = stem.rpartition("/")
        for spelling in dict.fromkeys((stem, path, id_.casefold())):
            self._by_path.setdefault(spelling, id_)
            for ending in endings(spelling):
                self._by_ending[ending].append(id_)
        file = unicodedata.normalize("NFC", page.file.as_posix()).removesuffix(".gz")
        self._by_file.setdefault(file, id_)
        if name in _FOLDER_PAGES:
            # Of index and README, the index wins.
            for index, key in (
                (self._by_file, posixpath.dirname(file)),
                (self._by_path, f"{folder}/"),
            ):
                if name != "readme" or key not in index:
                    index[key] = id_
            for ending in endings(folder):
                self._by_folder[ending].append(id_)
        declared = [page.fields.get(field) for field in ("url", "slug", "permalink")]
        declared += [_POST_DATE.sub("", name)] if _POST_DATE.match(name) else []
        for slug in {_slug(s) for s in (*page.aliases, *declared) if isinstance(s, str)}:
            self._by_slug[slug].append(id_)
        for alias in set(map(_slug, page.aliases)):
            self._by_alias[alias].append(id_)
        for alias in page.aliases:
            self._by_redirect.setdefault(alias, id_)
        for title in {_slug(name), _slug(page.title or page.heading)} - {""}:
            self._by_title[title].append(id_)
        for rank, route in enumerate(page.routes):
            # A page's own address wins over another's redirect from there, and over a draft's.
            index = self._by_other_route if rank or page.is_private else self._by_route
            index.setdefault(_route_key(route), id_)
        for anchor in page.anchors:
            self._by_anchor.setdefault(anchor.casefold(), id_)
        if page.url:
            self._by_url.setdefault(url_key(page.url), id_)

    def _by_name(self, source: Page, name: str, with_titles: bool) -> str | None:
        """A note of that name, or else a folder's own page, an alias or a title."""
        if name.startswith(("./", "../")):
            return self._at(join(posixpath.dirname(source.id), name))
        name = name.strip("/")
        key = name.casefold()
        namesakes = (
            self._by_ending.get(key)
            or (self._by_folder.get(key) if with_titles else None)
            or self._by_alias.get(_slug(name))
            or (self._by_title.get(_slug(name), []) if with_titles else [])
        )
        if len(namesakes) < 2:
            return namesakes[0] if namesakes else None
        found = self._nearest(source.id, name, namesakes)
        if "/" not in name:
            self.ambiguous.add(f"[[{name}]] in {source.id} → {found}")
        return found

    def _nearest(self, source: str, name: str, namesakes: list[str]) -> str:
        """Choose among namesakes: the exact path, or else the shallowest near the source."""
        if found := self._file_at(name):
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

    def _by_address_ending(self, address: str) -> str | None:
        """The one page whose path or slug ends like an address whose routing is not known."""
        key = _key(address)
        for ids in (
            self._by_slug.get(_slug(key)),
            self._by_ending.get(key),
            self._by_folder.get(key),
        ):
            if ids and len(ids) == 1:
                return ids[0]
        for ending in endings(key)[: _LONGEST_BASE_PATH + 1]:
            if found := self._by_route.get(_route_key(ending)) or self._at(ending):
                return found
        slugs = self._by_slug.get(_slug(posixpath.basename(key)), [])
        return slugs[0] if len(slugs) == 1 else None

    def _at(self, path: str) -> str | None:
        """The page at a path from the top, or the index of that folder."""
        return self._file_at(path) or self._by_path.get(f"{path.casefold()}/")

    def _file_at(self, path: str) -> str | None:
        return path if path in self._ids else self._by_path.get(path.casefold())


def stored_resolver(documents: DocumentTable) -> Callable[[str, str], str | None]:
    """A function from a source's id and a link's target to an id, using a model's metadata."""
    pages = []
    for row, id_ in enumerate(documents.ids):
        fields = documents.metadata_at(row)
        aliases = front_matter.strings(fields.get("aliases"))
        pages.append(Page(id_, title=documents.titles[row], aliases=aliases, fields=fields))
    find = Resolver(pages).find

    def find_by_name_or_address(source: str, name: str) -> str | None:
        ways = (By.ENDING,) if name.startswith("/") else (By.NAME, By.ENDING)
        return next(filter(None, (find(Page(source), PageLink(name, by)) for by in ways)), None)

    return find_by_name_or_address


def endings(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    found = [path]
    while "/" in path:
        found.append(path := path.partition("/")[2])
    return found


@lru_cache(_CACHED)
def join(folder: str, path: str) -> str:
    """A normalised POSIX path, in which the top folder is ""."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def url_key(url: str) -> str:
    """A URL without its scheme, fragment, final slash or `index.html`."""
    return _SCHEME.sub("", url).partition("#")[0].removesuffix("index.html").removesuffix("/")


@lru_cache(_CACHED)
def _key(path: str) -> str:
    return unicodedata.normalize("NFC", PAGE_SUFFIX.sub("", path.strip("/")).casefold())


@lru_cache(_CACHED)
def _route_key(route: str) -> str:
    key = unicodedata.normalize("NFC", route.strip("/").casefold()).removesuffix(".html")
    return "" if key == "index" else key.removesuffix("/index")


@lru_cache(_CACHED)
def _slug(name: str) -> str:
    return _SEPARATORS.sub("-", unicodedata.normalize("NFC", name.strip("/").casefold()))


def _folders_above(id_: str) -> Iterator[str]:
    """The folders above an id, nearest first, each with its slash. The last is ""."""
    while id_:
        id_ = id_.rpartition("/")[0]
        yield f"{id_}/" if id_ else ""
