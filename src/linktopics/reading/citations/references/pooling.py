"""Pooling the spellings of each cited work. Reading and updating both do it here."""

from array import array
from collections.abc import Iterator

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.corpus.references import CitedWork, CitedWorks, References, regrouped
from linktopics.reading.citations.references.identity import EVIDENCE, IdentityClues, combined

# A work is compared with at most this many others that share a key, which keeps the time linear.
_MOST_NAMESAKES = 30


def pooled(spellings: References) -> tuple[References, IntArray]:
    """One column for each work, and the column that each spelling went to."""
    pools = _Pools(spellings)
    inside = np.flatnonzero(spellings.documents >= 0)
    for first, *others in _sharing(spellings.documents[inside], inside):
        for other in others:  # A document's earlier and later versions.
            pools.join(first, other)
    for evidence, (keys, owners) in zip(EVIDENCE, _keys(spellings.works), strict=True):
        for namesakes in _sharing(np.asarray(keys), np.asarray(owners)):
            pools.compare(namesakes, evidence)
    return pools.finish()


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
    """The owners of each key that has several, in an order that does not depend on the hashes."""
    order = np.argsort(keys, kind="stable")
    _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    shared = np.flatnonzero(sizes > 1)
    for group in shared[np.argsort(order[starts[shared]])]:
        yield owners[order[starts[group] : starts[group] + sizes[group]]].tolist()


def _without_own(cites: Sparse, documents: IntArray) -> Sparse:
    """A paper that cites its own preprint does not cite itself."""
    entries = cites.tocoo()
    entries.data[documents[entries.col] == entries.row] = 0
    entries.eliminate_zeros()
    return entries.tocsr()


class _Pools:
    """Disjoint sets of spellings, each led by its fullest and described by all of them."""

    def __init__(self, spellings: References) -> None:
        self._spellings = spellings
        self._leaders = np.arange(len(spellings.works))
        self._cited_by = spellings.cited_by
        self._lines: dict[int, str] = {}

    def compare(self, namesakes: list[int], evidence: IdentityClues) -> None:
        """A spelling that fits two works joins neither."""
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
        """A document describes itself best, and else the spelling that most papers use."""
        is_outside = self._spellings.documents[leader] < 0
        is_outvoted = is_outside and self._cited_by[pool] > self._cited_by[leader]
        work = combined(*map(self._work, (pool, leader) if is_outvoted else (leader, pool)))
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
