"""Which page a wikilink or an address means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from linktopics.reading.findings import Tally
from linktopics.reading.pages.page import Mention, Page

_PAGE_SUFFIX = re.compile(r"\.(?:md|markdown|mdown|mkd|mdx|qmd|rmd|x?html?|te?xt|rst)$", re.I)
_OTHER_SUFFIX = re.compile(r"\.(?:[a-z]\w{0,3}|canvas|excalidraw|ipynb|woff2|7z)$", re.I)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//|www\.", re.I)
_FOLDER_PAGES = ("index", "_index", "readme")


class Resolver:
    def __init__(self, pages: dict[str, Page | None]) -> None:
        """`pages` are by id. One that is None is known only by its id."""
        self.ambiguous = Tally("links to a name that several notes share")
        self._ids = pages.keys()
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_alias: dict[str, list[str]] = defaultdict(list)
        self._by_title: dict[str, list[str]] = defaultdict(list)
        self._by_url: dict[str, str] = {}
        for id_ in sorted(pages, key=lambda id_: (id_.count("/"), id_)):
            self._add(id_, pages[id_])

    def resolve(self, source: str, mention: Mention) -> str | None:
        """An id, or the target as written if it is missing. None if no other page is meant."""
        if not mention.by_name and _ELSEWHERE.match(mention.target):
            return self._by_url.get(_url_key(mention.target))
        path = re.split("[#^]" if mention.by_name else "[#?]", mention.target)[0]
        if not mention.by_name:
            path = unquote(path)
        path = unicodedata.normalize("NFC", path.strip().replace("\\", "/"))
        if not path:
            return None
        found = self._by_name(source, path) if mention.by_name else self._by_address(source, path)
        # Some editors allow a # in a note's name.
        found = found or (self._at(mention.target) if "#" in mention.target else None)
        if found is not None:
            return None if found == source and "#" in mention.target else found
        if _OTHER_SUFFIX.search(path) and not _PAGE_SUFFIX.search(path):
            return None
        return path if mention.by_name else _join(posixpath.dirname(source), path)

    def _add(self, id_: str, page: Page | None) -> None:
        parts = _key(id_).split("/")
        self._by_path["/".join(parts)].append(id_)
        names = [parts, parts[:-1]] if parts[-1] in _FOLDER_PAGES else [parts]
        for ending in {"/".join(name[start:]) for name in names for start in range(len(name))}:
            self._by_ending[ending].append(id_)
        for alias in {_slug(alias) for alias in page.aliases} if page else ():
            self._by_alias[alias].append(id_)
        for title in {_slug(parts[-1]), _slug(page.title or page.heading) if page else ""} - {""}:
            self._by_title[title].append(id_)
        if page and page.url:
            self._by_url.setdefault(_url_key(page.url), id_)

    def _by_name(self, source: str, name: str) -> str | None:
        """The path from the top, then the nearest note of that name, then an alias or a title."""
        if name.startswith(("./", "../")):
            return self._at(_join(posixpath.dirname(source), name))
        name = name.strip("/")
        namesakes = self._by_ending.get(_key(name), [])
        if len(namesakes) == 1:
            return namesakes[0]
        nearest = (self._at(_join(folder, name)) for folder in ("", *_folders_above(source)))
        found = next(filter(None, nearest), None) if namesakes else None
        namesakes = (
            namesakes or self._by_alias.get(_slug(name)) or self._by_title.get(_slug(name), [])
        )
        found = found or next(iter(namesakes), None)
        if len(namesakes) > 1 and "/" not in name:
            self.ambiguous.add(f"[[{name}]] in {source} → {found}")
        return found

    def _by_address(self, source: str, path: str) -> str | None:
        if path.startswith("/"):
            return self._from_site_root(path.strip("/"))
        found = self._at(_join(posixpath.dirname(source), path))
        if found or _PAGE_SUFFIX.search(source):
            return found
        # MkDocs and Hugo serve a.md as the folder a/; Obsidian and Hugo accept a bare name.
        found = self._at(_join(source, path))
        is_bare = not path.startswith(".") and _key(path) in self._by_ending
        return found or (self._by_name(source, path) if is_bare else None)

    def _from_site_root(self, path: str) -> str | None:
        """The site's root may lie above or below the folder that was read."""
        if found := self._at(path):
            return found
        for candidates in (self._by_alias.get(_slug(path)), self._by_ending.get(_key(path))):
            if candidates and len(candidates) == 1:
                return candidates[0]
        parts = path.split("/")
        shorter = (self._at("/".join(parts[start:])) for start in range(1, min(len(parts), 4)))
        slugs = self._by_alias.get(_slug(parts[-1]), [])
        return next(filter(None, shorter), slugs[0] if len(slugs) == 1 else None)

    def _at(self, path: str) -> str | None:
        """The page at a path, spelled exactly so if there is one, or the index of that folder."""
        if (stem := _PAGE_SUFFIX.sub("", path)) in self._ids and path not in self._ids:
            return stem
        if path in self._ids:
            return path
        key = _key(path)
        for candidate in (key, *(f"{key}/{name}".lstrip("/") for name in _FOLDER_PAGES)):
            if candidate in self._by_path:
                return self._by_path[candidate][0]
        return None


def _key(path: str) -> str:
    return unicodedata.normalize("NFC", _PAGE_SUFFIX.sub("", path.strip("/")).casefold())


def _slug(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", _key(name))


def _url_key(url: str) -> str:
    return re.sub(r"^(?:https?:)?//|/?(?:index\.html)?(?:#.*)?$", "", url)


def _join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _folders_above(id_: str) -> Iterator[str]:
    while id_ := id_.rpartition("/")[0]:
        yield id_
