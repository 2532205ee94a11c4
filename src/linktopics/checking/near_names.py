"""The page that a broken link most likely meant: one of the same name, or a typing slip away."""

import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cache

from linktopics.reading.pages.dialects.dialect import route_of
from linktopics.reading.pages.resolver import PAGE_SUFFIX

# The name lengths from which one and two wrong letters are a slip. "Mean" is none for "Meat".
_ONE_SLIP, _TWO_SLIPS = 5, 14
# Limits that keep the work for one link the same in a collection of any size.
_MOST_NAMES_A_TRIGRAM = 200
_TRIGRAMS, _RANKED, _COMPARED = 12, 30, 3
_LONGEST = 80


class NearNames:
    """Names are indexed by their trigrams, and only the likeliest are compared."""

    def __init__(self, names: Mapping[str, Iterable[str]]) -> None:
        """`names` are those of each page, by its id."""
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._names: dict[str, list[str]] = defaultdict(list)
        self._nearest = cache(self._nearest_name)
        for id_, own in names.items():
            for name in set(map(_plain, own)) - {""}:
                self._ids[name].append(id_)
        for name in sorted(self._ids):
            for trigram in _trigrams(name):
                self._names[trigram].append(name)

    def likely(self, target: str, source: str) -> str | None:
        ids = self._ids.get(self._nearest(_plain(target)), [])
        others = [id_ for id_ in ids[:_MOST_NAMES_A_TRIGRAM] if id_ != source]
        named, own = (set(path.casefold().split("/")) for path in (target, source))

        def shared_folders(id_: str) -> tuple[int, int]:
            folders = set(id_.casefold().split("/"))
            return len(named & folders), len(own & folders)

        return max(others, key=shared_folders, default=None)

    def _nearest_name(self, wanted: str) -> str:
        if wanted in self._ids or len(wanted) < _ONE_SLIP:
            return wanted
        rarest = sorted(filter(None, map(self._names.get, _trigrams(wanted))), key=len)[:_TRIGRAMS]
        lists = (names[:_MOST_NAMES_A_TRIGRAM] for names in rarest)
        shared = Counter(itertools.chain.from_iterable(lists))
        # A long name shares many trigrams with any other.
        close = sorted(shared.most_common(_RANKED), key=lambda n: -n[1] / (len(n[0]) + len(wanted)))
        # "Chapter 7" is no slip for "Chapter 1".
        numbers = re.findall(r"\d+", wanted)
        names = [name for name, _ in close if re.findall(r"\d+", name) == numbers][:_COMPARED]
        best = min(names, key=lambda name: _slips(wanted, name), default="")
        return best if _slips(wanted, best) <= 1 + (len(wanted) >= _TWO_SLIPS) else ""


def _slips(typed: str, name: str) -> int:
    """The letters that were added, dropped, changed or swapped with a neighbour."""
    blocks = SequenceMatcher(None, typed, name).get_matching_blocks()
    return max(len(typed), len(name)) - sum(block.size for block in blocks)


def _plain(path: str) -> str:
    name = posixpath.basename(route_of(PAGE_SUFFIX.sub("", path.strip("/")) + ".md"))
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()[:_LONGEST]


def _trigrams(name: str) -> list[str]:
    return list(dict.fromkeys(f"  {name} "[start : start + 3] for start in range(len(name) + 1)))
