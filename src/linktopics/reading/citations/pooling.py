"""Grouping the spellings of each cited work (record linkage), in a reading or an update.

Spellings are compared only if they share a blocking key: an id, a place in a journal, a title or a
source. Each kind of key has its own test of identity, and those that pass are joined in a
union-find structure, the strongest kind first.
"""

import re
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.corpus.references import CitedWork, CitedWorks, References, regrouped
from linktopics.corpus.word_forms import unaccented
from linktopics.reading.citations.work import PARTICLES, database_of, squashed

_DISTINCTIVE_TITLE = 30  # Characters. A shorter title also needs its source to agree.
_MINOR_WORDS = frozenset({"a", "an", "and", "de", "for", "in", "of", "on", "the", "to", "with"})
_SAYS_NOTHING = frozenset({"", "notitlecaptured", "thesis", "communication", "preprint", "ibid"})
_WORD = re.compile(r"[^\W_]+")

# A work is compared with at most this many others that share a key, which keeps the time linear.
_MOST_NAMESAKES = 30


def pooled(spellings: References) -> tuple[References, IntArray]:
    """The references with one column for each work, and the new column of each spelling."""
    pools = _Pools(spellings)
    inside = np.flatnonzero(spellings.documents >= 0)
    for first, *others in _sharing(spellings.documents[inside], inside):
        for other in others:  # A document's earlier and later versions.
            pools.join(first, other)
    for evidence, (keys, owners) in zip(EVIDENCE, _keys(spellings.works), strict=True):
        for namesakes in _sharing(np.asarray(keys), np.asarray(owners)):
            pools.compare(namesakes, evidence)
    return pools.finish()


def is_identifiable(work: CitedWork) -> bool:
    """Whether it names one work. `[Anonymous], 2012, THESIS` would stand for many."""
    return bool(work.ids or work.author) or squashed(work.title or work.source) not in _SAYS_NOTHING


class IdentityClues(NamedTuple):
    """The blocking keys of a work, and the test for two works that share one."""

    keys: Callable[[CitedWork], tuple[object, ...]]
    confirms: Callable[[CitedWork, CitedWork], bool]
    makes_links: bool = True
    """Strong enough to say that a reference means a document."""


def _combined(work: CitedWork, other: CitedWork) -> CitedWork:
    """All that either knows, and where they differ, `work`'s version."""
    rest = (mine or theirs for mine, theirs in zip(work[1:], other[1:], strict=True))
    both = CitedWork(tuple(dict.fromkeys(work.ids + other.ids)), *rest)  # type: ignore[arg-type]
    return both._replace(source=other.source or both.source) if both.source.isupper() else both


def _id_confirmed(work: CitedWork, other: CitedWork) -> bool:
    """Guard against a DOI that different works share: one cut short, or that of a book."""
    return _surname(work.author) == _surname(other.author) or not _elsewhere(work, other)


def _place_keys(work: CitedWork) -> tuple[object, ...]:
    if not (work.page and work.year):
        return ()
    return ((_surname(work.author), work.year, work.volume.lower(), _page(work)),)


def _place_confirmed(work: CitedWork, other: CitedWork) -> bool:
    if _contradict(work, other):
        return False
    if work.source and other.source and _abbreviates(work.source, other.source):
        # Papers known only by a number all start on page 1.
        return _page(work) != "1" or _titles_agree(work, other)
    if work.title and other.title:
        return _titles_agree(work, other)
    return bool(work.author and work.volume) and not (work.source and other.source)


def _title_keys(work: CitedWork) -> tuple[object, ...]:
    return ((_surname(work.author), squashed(work.title)),) if work.title else ()


def _title_confirmed(work: CitedWork, other: CitedWork) -> bool:
    """Editions differ in year, and a paper's conference and journal versions in their place."""
    if _contradict(work, other) or _differ(work.year, other.year):
        return False
    is_distinctive = len(work.title) >= _DISTINCTIVE_TITLE
    in_one_source = bool(work.source and other.source) and _abbreviates(work.source, other.source)
    if _elsewhere(work, other):
        return is_distinctive and in_one_source and not _differ(work.volume, other.volume)
    return is_distinctive or in_one_source or not (work.source and other.source)


def _source_keys(work: CitedWork) -> tuple[object, ...]:
    start = _opening(work.source or work.title)
    return ((_surname(work.author), work.year, work.volume.lower(), start),) if start else ()


def _source_confirmed(work: CitedWork, other: CitedWork) -> bool:
    """A book, or an article whose page is left out: `Richter HJ, 2006, APPL PHYS LETT, V88`."""
    if _contradict(work, other) or _elsewhere(work, other) or (work.title and other.title):
        return False
    names = work.source or work.title, other.source or other.title
    if not work.author:
        return squashed(names[0]) == squashed(names[1]) and work.page == other.page
    return _abbreviates(*names)


EVIDENCE = (
    IdentityClues(lambda work: work.ids, _id_confirmed),
    IdentityClues(_place_keys, _place_confirmed),
    IdentityClues(_title_keys, _title_confirmed),
    IdentityClues(_source_keys, _source_confirmed, makes_links=False),
)
"""The strongest first."""


def _contradict(work: CitedWork, other: CitedWork) -> bool:
    """The authors have no initial in common, or one database has an id for each work."""
    mine, theirs = (set(each.author.partition(", ")[2]) for each in (work, other))
    if mine and theirs and mine.isdisjoint(theirs):
        return True
    if not (work.ids and other.ids) or not set(work.ids).isdisjoint(other.ids):
        return False
    return bool(set(map(database_of, work.ids)) & set(map(database_of, other.ids)) - {""})


def _elsewhere(work: CitedWork, other: CitedWork) -> bool:
    """Whether the years, volumes or pages differ."""
    return (
        _differ(work.year, other.year)
        or _differ(work.volume.lower(), other.volume.lower())
        or _differ(_page(work), _page(other))
    )


def _titles_agree(work: CitedWork, other: CitedWork) -> bool:
    """Most words of the shorter are in the longer."""
    shorter, longer = sorted((set(_words(each.title)) for each in (work, other)), key=len)
    return len(shorter & longer) >= 0.75 * len(shorter)


def _abbreviates(name: str, other: str) -> bool:
    """`J APPL PHYS` and `Journal of Applied Physics`. Either may be cut short."""
    mine, theirs = _words(name), _words(other)
    # One word more makes another journal: NATURE, NAT PHYS.
    if len(mine) != len(theirs) and min(len(mine), len(theirs)) < 2:
        return False
    return all(_shortens(a, b) or _shortens(b, a) for a, b in zip(mine, theirs, strict=False))


def _shortens(short: str, word: str) -> bool:
    """`HDB` is `handbook`: its letters come in order."""
    letters = iter(word)
    return short[0] == word[0] and all(letter in letters for letter in short)


def _differ(first: object, second: object) -> bool:
    return bool(first and second) and first != second


def _page(work: CitedWork) -> str:
    return work.page.lower().lstrip("0")


def _words(name: str) -> list[str]:
    return [word for word in _WORD.findall(unaccented(name)) if word not in _MINOR_WORDS]


@lru_cache(maxsize=2**16)
def _opening(name: str) -> str:
    return "".join(word[0] for word in _words(name[:60])[:2])


@lru_cache(maxsize=2**16)
def _surname(author: str) -> str:
    """The surname, up to its first word that is no particle: the next may be a given name."""
    words = author.partition(",")[0].lower().split()
    if len(words) == 1:
        return squashed(words[0])
    end = next((n for n, word in enumerate(words, 1) if word not in PARTICLES), len(words))
    return squashed("".join(words[:end] if "," in author else words))


def _keys(works: CitedWorks) -> "list[tuple[array[int], array[int]]]":
    """For each kind of evidence, every key's hash and the work that has it."""
    found = [(array("q"), array("i")) for _ in EVIDENCE]
    kinds = [(e.keys, k.append, o.append) for e, (k, o) in zip(EVIDENCE, found, strict=True)]
    for number, work in enumerate(works):
        for keys_of, add_key, add_owner in kinds:
            for key in keys_of(work):
                add_key(hash(key))
                add_owner(number)
    return found


def _sharing(keys: IntArray, owners: IntArray) -> Iterator[list[int]]:
    """The owners of each key that has several, in an order independent of the hashes."""
    order = np.argsort(keys, kind="stable")
    _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    shared = np.flatnonzero(sizes > 1)
    for group in shared[np.argsort(order[starts[shared]])]:
        yield owners[order[starts[group] : starts[group] + sizes[group]]].tolist()


def _without_own(cites: Sparse, documents: IntArray) -> Sparse:
    """Drop each paper's references to itself, such as to its own preprint."""
    entries = cites.tocoo()
    entries.data[documents[entries.col] == entries.row] = 0
    entries.eliminate_zeros()
    return entries.tocsr()


class _Pools:
    """Disjoint sets of spellings. Each has a leader, and a description merged from them all."""

    def __init__(self, spellings: References) -> None:
        self._spellings = spellings
        self._leaders = np.arange(len(spellings.works))
        self._cited_by = spellings.cited_by
        self._lines: dict[int, str] = {}

    def compare(self, namesakes: list[int], evidence: IdentityClues) -> None:
        """Join the spellings that pass the test. One that fits two works joins neither."""
        works = {pool: self._work(pool) for pool in map(self._leader, namesakes)}
        rows = self._spellings.documents
        fullness = {pool: (rows[pool] >= 0, sum(map(bool, work))) for pool, work in works.items()}
        apart: list[int] = []
        for pool in sorted(works, key=lambda p: (fullness[p], self._cited_by[p]), reverse=True):
            fitting = [
                other
                for other in (apart[-_MOST_NAMESAKES:] if rows[pool] < 0 else ())
                if evidence.confirms(works[other], works[pool])
            ]
            if len(fitting) > 1 or (fitting and rows[fitting[0]] >= 0 and not evidence.makes_links):
                fitting = [other for other in fitting if fullness[other] == fullness[pool]]
            if len(fitting) == 1:
                works[fitting[0]] = self.join(fitting[0], pool)
            else:
                apart.append(pool)

    def join(self, leader: int, pool: int) -> CitedWork:
        """Merge `pool` into `leader`. A document's own fields win, and else the most cited's."""
        is_outside = self._spellings.documents[leader] < 0
        is_outvoted = is_outside and self._cited_by[pool] > self._cited_by[leader]
        work = _combined(*map(self._work, (pool, leader) if is_outvoted else (leader, pool)))
        self._leaders[pool] = leader
        self._cited_by[leader] += self._cited_by[pool]
        self._lines[leader] = work.to_line()
        self._lines.pop(pool, None)
        return work

    def finish(self) -> tuple[References, IntArray]:
        """Works that nothing changed keep their order, and the others follow."""
        leaders, spellings = self._leaders, self._spellings
        while (leaders != leaders[leaders]).any():
            leaders = leaders[leaders]
        changed = sorted(self._lines)
        unchanged = leaders == np.arange(len(leaders))
        unchanged[changed] = False
        kept = np.concatenate([np.flatnonzero(unchanged), changed]).astype(int)
        columns = np.zeros(len(leaders), np.int32)
        columns[kept] = np.arange(len(kept))
        works = spellings.works
        if changed:
            works = works.where(unchanged) + CitedWorks.of(map(self._work, changed))
        cites = regrouped(spellings.cites, columns[leaders], len(kept))
        rows = spellings.documents[kept]
        return References(_without_own(cites, rows), works, rows), columns[leaders]

    def _leader(self, pool: int) -> int:
        while self._leaders[pool] != pool:
            pool = int(self._leaders[pool])
        return pool

    def _work(self, pool: int) -> CitedWork:
        line = self._lines.get(pool)
        return self._spellings.works[pool] if line is None else CitedWork.from_line(line)
