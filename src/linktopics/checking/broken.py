"""Links that lead nowhere, each with the page that it most likely meant."""

import itertools
import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

from linktopics.reading.pages.dialects.dialect import route_of
from linktopics.reading.pages.linked_pages import LinkedPages
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import path_of

_LEAST_SIMILARITY = 0.75
# Limits that keep the work for one link the same in a collection of any size.
_MOST_NAMES_A_PIECE = 200
_PIECES, _RANKED, _COMPARED = 12, 30, 3
_LONGEST = 80


def broken_links(linked: LinkedPages, pages: list[Page]) -> Iterator[dict[str, Any]]:
    guesser = None
    for page in pages:
        broken = (link for link in page.links if link.page is None)
        for link in sorted(broken, key=lambda link: link.line):
            if not _is_on_disk(link, page, linked):
                guesser = guesser or _Guesser(linked)
                yield {
                    "id": page.id,
                    "path": page.path,
                    "line": link.line,
                    "target": link.target,
                    "likely": guesser.likely(path_of(link), page.id),
                }


def _is_on_disk(link: PageLink, page: Page, linked: LinkedPages) -> bool:
    """An address may lead to a folder, or to a file that is no page or lies outside."""
    if link.by is not By.ADDRESS:
        return False
    path, home = path_of(link), linked.dialects[page.format].home
    starts: list[Path] = [page.file.parent]
    if path.startswith("/"):
        starts = [linked.root, *([home, home / "static"] if home else [])]
    return any(os.path.exists(start / path.lstrip("/")) for start in starts)  # noqa: PTH110


class _Guesser:
    """Names are indexed by their pieces of three letters, and only the likeliest are compared."""

    def __init__(self, linked: LinkedPages) -> None:
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._names: dict[str, list[str]] = defaultdict(list)
        self._nearest = cache(self._nearest_name)
        for id_, page in linked.pages.items():
            for name in {
                _plain(n) for n in (page.path, page.own_title, *page.aliases, *page.anchors)
            }:
                self._ids[name].append(id_)
        for name in sorted(self._ids):
            for piece in _pieces(name):
                self._names[piece].append(name)

    def likely(self, target: str, source: str) -> str | None:
        ids = self._ids.get(self._nearest(_plain(target)), []) if _plain(target) else []
        others = [id_ for id_ in ids[:_MOST_NAMES_A_PIECE] if id_ != source]
        folders = set(target.casefold().split("/"))
        return max(
            others, key=lambda id_: len(folders & {*id_.casefold().split("/")}), default=None
        )

    def _nearest_name(self, wanted: str) -> str:
        if wanted in self._ids:
            return wanted
        rarest = sorted(filter(None, map(self._names.get, _pieces(wanted))), key=len)[:_PIECES]
        lists = (names[:_MOST_NAMES_A_PIECE] for names in rarest)
        shared = Counter(itertools.chain.from_iterable(lists))
        # A long name shares many pieces with any other.
        close = sorted(shared.most_common(_RANKED), key=lambda n: -n[1] / (len(n[0]) + len(wanted)))
        # "Chapter 7" is no slip for "Chapter 1".
        numbers = re.findall(r"\d+", wanted)
        names = [name for name, _ in close if re.findall(r"\d+", name) == numbers][:_COMPARED]
        scores = {name: SequenceMatcher(None, wanted, name).ratio() for name in names}
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] >= _LEAST_SIMILARITY else "/"


def _plain(path: str) -> str:
    name = posixpath.basename(
        route_of(re.sub(r"(?:\.[a-z]{2,4})?$", ".md", path.strip("/"), count=1))
    )
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()[:_LONGEST]


def _pieces(name: str) -> list[str]:
    return list(dict.fromkeys(f"  {name} "[start : start + 3] for start in range(len(name) + 1)))
