"""Grouping the spellings of each cited work (record linkage), in a reading or an update.

Spellings are compared only if they share a blocking key: an id, a place in a journal, a title or a
source. Each kind of key has its own test of identity, and those that pass are joined in a
union-find structure, the strongest kind first. Each work is then described by its
commonest spellings.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.processes import workers
from linktopics.corpus.references import CitedWork, CitedWorks, References, regrouped
from linktopics.corpus.word_forms import unaccented
from linktopics.reading.citations.authors import PARTICLES
from linktopics.reading.citations.work import database_of, squashed

_DISTINCTIVE_TITLE = 30  # Characters. A shorter title also needs its source to agree.
_MINOR_WORDS = frozenset(
    {"a", "an", "and", "de", "for", "in", "its", "of", "on", "the", "to", "with"}
)
_PLACEHOLDER = re.compile(
    r"\W*+(?:no title(?: captured| available)?|title (?:not available|unknown)|untitled|ibid"
    r"|op\.? cit|personal communication|private communication|communication"
    r"|unpub(?:lished)?(?: data)?|in press)\W*"
)
_NEEDS_AN_AUTHOR = frozenset({"", "thesis", "preprint", "na"})  # R writes NA for no references.
_WORD = re.compile(r"[^\W_]+")
_TO_MAJOR_WORD = rf"[\W_]*+(?:(?:{'|'.join(sorted(_MINOR_WORDS))})(?![^\W_])[\W_]*+)*+"
_OPENING = re.compile(rf"{_TO_MAJOR_WORD}(.?)[^\W_]*+{_TO_MAJOR_WORD}(.?)")

# A work is compared with at most this many others that share a key, which keeps the time linear.
_MOST_NAMESAKES = 30
# A variant is taken for a slip if the citers who agree outnumber its own this many times.
OUTVOTED = 4
_WORKS_FOR_WORKERS = 100_000


def pooled(spellings: References) -> tuple[References, IntArray]:
    """The references with one column for each work, and the new column of each spelling."""
    pools = _Pools(spellings)
    inside = np.flatnonzero(spellings.documents >= 0)
    for first, *others in _sharing(spellings.documents[inside], inside):
        for other in others:  # A document's earlier and later versions.
            pools.join(first, other)
    for evidence, (keys, owners) in zip(EVIDENCE, _keys(spellings.works, EVIDENCE), strict=True):
        for namesakes in _sharing(keys, owners):
            pools.compare(namesakes, evidence)
    return pools.finish()


def matches(
    wanted: Sequence[CitedWork], works: CitedWorks, evidence: "Sequence[IdentityClues]"
) -> Iterator[tuple[int, int, int]]:
    """Each (kind of evidence, place in `wanted`, place in `works`) that passes that kind's test."""
    if not wanted:
        return
    kinds = zip(_keys(CitedWorks.of(wanted), evidence), _keys(works, evidence), strict=True)
    for kind, ((own_keys, places), (keys, numbers)) in enumerate(kinds):
        for shared in np.flatnonzero(np.isin(keys, own_keys)):
            number = int(numbers[shared])
            for place in places[own_keys == keys[shared]].tolist():
                if evidence[kind].confirms(works[number], wanted[place]):
                    yield kind, place, number


def is_identifiable(work: CitedWork) -> bool:
    """Whether it names one work. `[Anonymous], 2012, THESIS` would stand for many."""
    if work.ids or is_placeholder(work):
        return bool(work.ids)
    return bool(work.author) or squashed(work.title or work.source) not in _NEEDS_AN_AUTHOR


def is_placeholder(work: CitedWork) -> bool:
    """Whether it has a mark such as `[No title captured]` in place of a title and a journal."""
    name = (work.title or work.source).lower()
    if not _PLACEHOLDER.fullmatch(name):
        return False
    return not ((work.volume and name == "communication") or (work.title and work.source))


def consensus(spellings: Sequence[CitedWork], citers: Sequence[int]) -> CitedWork:
    """One description of a work, in which each field is the one that most citers give.

    >>> book = CitedWork(author="Ash, B", year=1970, source="HIVE CRISIS")
    >>> consensus([book._replace(source="HIVE CRSIS", page="12"), book], [1, 9]) == book
    True
    """

    fields: list[dict[Any, int]] = [defaultdict(int) for _ in range(8)]
    authors, years, titles, sources, volumes, pages, ids, beside_title = fields
    n_bare = 0
    for work, count in zip(spellings, citers, strict=True):
        for id_ in dict.fromkeys(work.ids):
            ids[id_] += count
        for votes, value in zip(fields, work[1:], strict=False):
            votes[value] += count
        beside_title[work.title and work.source] += count
        n_bare += count if (work.title or work.source) and not work.volume else 0
    title, volume, page = map(_commonest, (titles, volumes, pages))
    # A database that gives titles also spells the journal out.
    source = _commonest(beside_title) or _commonest(sources)
    # An article's volume and page are part of its address. Those of a book are one citer's own.
    if n_bare >= OUTVOTED * volumes[volume]:
        volume = ""
    if not volume and pages[""] > pages[page]:
        page = ""
    if title and not (volume or page) and sources[""] > sources[source]:
        source = ""
    year = max(years, key=lambda one: (one is not None, years[one], -(one or 0)))
    listed = tuple(sorted(ids, key=ids.__getitem__, reverse=True))
    return CitedWork(listed, _commonest_author(authors), year, title, source, volume, page)


def _commonest(votes: Mapping[str, int]) -> str:
    """The commonest text that is not empty, in mixed case if any citer has it so."""
    texts = list(filter(None, votes))
    if len(texts) < 2:
        return "".join(texts)
    keys = {text: squashed(text) for text in texts}
    alike = dict.fromkeys(keys.values(), 0)
    for text in texts:
        alike[keys[text]] += votes[text]
    return max(texts, key=lambda text: (alike[keys[text]], not text.isupper(), votes[text]))


def _commonest_author(votes: Mapping[str, int]) -> str:
    """`Said Edward, W` has a given name in its surname, if another citer writes `Said, E`."""
    starts = {f"{surname} {given[:1]}" for surname, _, given in (n.partition(", ") for n in votes)}
    sound = {n: count for n, count in votes.items() if not any(map(n.startswith, starts))}
    return _commonest(sound or votes)


_Keys = tuple[IntArray, IntArray]
"""The hash of each blocking key, and the work that has it."""


class _Hashes:
    """The hashes of the normalised fields of a batch of works. An empty field's is 0."""

    def __init__(self, columns: list[list[str]]) -> None:
        ids, authors, years, titles, sources, volumes, pages = columns
        self.ids = _hashes(" ".join(ids).split())
        self.n_ids = np.fromiter(map(len, map(str.split, ids)), int, len(ids))
        self.surname, self.year = _hashes(map(surname_key, authors)), _hashes(years)
        self.title = _hashes(title and squashed(title) for title in titles)
        names = (source or title for source, title in zip(sources, titles, strict=True))
        self.opening = _hashes(map(_opening, names))
        self.volume, self.page = _hashes(map(str.lower, volumes)), _hashes(map(_page, pages))
        self.has_author, self.has_title, self.has_source, self.has_page = (
            np.fromiter(map(bool, texts), bool, len(texts))
            for texts in (authors, titles, sources, pages)
        )


def _hashes(texts: Iterable[str]) -> IntArray:
    """Multilinear hashing: a random weight for each position. `hash` differs between processes."""
    data = np.frombuffer("\n".join([*texts, ""]).encode("utf-8", "replace"), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    lengths = np.diff(ends, prepend=-1)
    starts = ends + 1 - lengths
    weights = np.random.PCG64(0).random_raw(lengths.max(initial=0)).view(np.int64)
    terms = weights[np.arange(len(data)) - np.repeat(starts, lengths)] * data
    terms[ends] = 0
    return np.add.reduceat(terms, starts)


def _keyed(*fields: IntArray, where: Sequence[np.ndarray]) -> _Keys:
    """A key of these fields, for each work that has all of `where`."""
    owners = np.flatnonzero(np.logical_and.reduce(where))
    keys = np.zeros(len(owners), np.int64)
    for field in fields:
        keys = keys * 1_000_003 + field[owners]
    return keys, owners


class IdentityClues(NamedTuple):
    """The blocking keys of works, and the test for two works that share one."""

    keys: Callable[[_Hashes], _Keys]
    confirms: Callable[[CitedWork, CitedWork], bool]
    makes_links: bool = True
    """Strong enough to say that a reference means a document."""
    forgives: Callable[[CitedWork, CitedWork], bool] | None = None
    """A looser test, for a spelling that the others with its key outvote."""


def _combined(work: CitedWork, other: CitedWork) -> CitedWork:
    """All that either knows, and where they differ, `work`'s version."""
    if (source := work.source or other.source).isupper() and other.source:
        is_spelt_out = other.title or abbreviates(source, other.source)
        source = other.source if is_spelt_out else source
    return CitedWork(
        tuple(dict.fromkeys(work.ids + other.ids)),
        work.author or other.author,
        work.year or other.year,
        work.title or other.title,
        source,
        work.volume or other.volume,
        work.page or other.page,
    )


def _id_keys(works: _Hashes) -> _Keys:
    return works.ids, np.repeat(np.arange(len(works.n_ids)), works.n_ids)


def _id_confirmed(work: CitedWork, other: CitedWork) -> bool:
    """Guard against a DOI that different works share: one cut short, or that of a book."""
    return surname_key(work.author) == surname_key(other.author) or not _elsewhere(work, other)


def _place_keys(w: _Hashes) -> _Keys:
    return _keyed(w.surname, w.year, w.volume, w.page, where=(w.has_page, w.year))


def _place_confirmed(work: CitedWork, other: CitedWork) -> bool:
    if _contradict(work, other):
        return False
    if work.source and other.source and abbreviates(work.source, other.source):
        # Papers known only by a number all start on page 1.
        return _page(work.page) != "1" or _titles_agree(work, other)
    if work.title and other.title:
        return _titles_agree(work, other)
    return bool(work.author and work.volume) and not (work.source and other.source)


def _but_for_ids(work: CitedWork, other: CitedWork) -> bool:
    return _place_confirmed(work, other._replace(ids=()))


def _page_keys(w: _Hashes) -> _Keys:
    return _keyed(
        w.surname, w.page, where=(w.has_author, w.volume, w.has_page, w.page != _hashes(["1"]))
    )


def _but_for_year_or_volume(work: CitedWork, other: CitedWork) -> bool:
    """One page of one journal, with a slip in either the year or the volume."""
    is_near = work.year == other.year or work.volume == other.volume
    is_near = is_near and bool(work.source and other.source) and not other.ids
    return is_near and _place_confirmed(work, other) and _titles_agree(work, other)


def _title_keys(w: _Hashes) -> _Keys:
    return _keyed(w.surname, w.title, where=(w.has_title,))


def _title_confirmed(work: CitedWork, other: CitedWork) -> bool:
    """Editions differ in year, and a paper's conference and journal versions in their place."""
    if _contradict(work, other) or _differ(work.year, other.year):
        return False
    is_distinctive = len(work.title) >= _DISTINCTIVE_TITLE
    in_one_source = bool(work.source and other.source) and abbreviates(work.source, other.source)
    if _elsewhere(work, other):
        return is_distinctive and in_one_source and not _differ(work.volume, other.volume)
    return is_distinctive or in_one_source or not (work.source and other.source)


def _source_keys(w: _Hashes) -> _Keys:
    return _keyed(w.surname, w.year, w.volume, w.opening, where=(w.opening,))


def _source_confirmed(work: CitedWork, other: CitedWork) -> bool:
    """A book, or an article whose page is left out: `Richter HJ, 2006, APPL PHYS LETT, V88`."""
    if _contradict(work, other) or _elsewhere(work, other) or (work.title and other.title):
        return False
    names = work.source or work.title, other.source or other.title
    if not work.author:
        return squashed(names[0]) == squashed(names[1]) and work.page == other.page
    return abbreviates(*names)


def _series_keys(w: _Hashes) -> _Keys:
    is_placed = w.has_page | (w.volume != 0)
    return _keyed(
        w.surname, w.year, w.opening, where=(w.has_author, w.year, w.has_source, is_placed)
    )


def _series_confirmed(work: CitedWork, other: CitedWork) -> bool:
    """One gives a page and no volume, as Web of Science does for a series of monographs."""
    unnumbered = [one for one in (work, other) if not one.volume]
    return len(unnumbered) == 1 and bool(unnumbered[0].page) and _source_confirmed(work, other)


EVIDENCE = (
    IdentityClues(_id_keys, _id_confirmed),
    IdentityClues(_place_keys, _place_confirmed, forgives=_but_for_ids),
    IdentityClues(_title_keys, _title_confirmed),
    IdentityClues(_page_keys, lambda work, other: False, False, _but_for_year_or_volume),
    IdentityClues(_source_keys, _source_confirmed, makes_links=False),
    IdentityClues(_series_keys, _series_confirmed, makes_links=False),
)
"""The strongest first."""


def _title_alone(w: _Hashes) -> _Keys:
    return _keyed(w.title, where=(w.has_title,))


LONG_TITLE = IdentityClues(
    _title_alone, lambda work, other: min(len(work.title), len(other.title)) >= _DISTINCTIVE_TITLE
)
"""Too weak to pool by, but with it a draft that cites a preprint counts as citing its paper."""


def _contradict(work: CitedWork, other: CitedWork) -> bool:
    """The authors have no initial in common, or one database has an id for each work."""
    if are_namesakes(work, other):
        return True
    if not (work.ids and other.ids) or not set(work.ids).isdisjoint(other.ids):
        return False
    shared = set(map(database_of, work.ids)) & set(map(database_of, other.ids)) - {""}
    return bool(shared) and not (shared == {"doi"} and _may_be_one_doi(work, other))


def are_namesakes(work: CitedWork, other: CitedWork) -> bool:
    """Whether the first authors have no initial in common, and so are different people."""
    if work.author == other.author:
        return False
    mine, theirs = _initials(work.author), _initials(other.author)
    return bool(mine and theirs) and mine.isdisjoint(theirs)


@lru_cache(maxsize=2**16)
def _initials(author: str) -> frozenset[str]:
    """Every capital after the first word, since `Haraway Donna, J` is also `Haraway, D`."""
    words = author.split()
    start = next((n for n, word in enumerate(words, 1) if word.lower() not in PARTICLES), 0)
    return frozenset(filter(str.isupper, "".join(words[start:])) if ", " in author else ())


def _may_be_one_doi(work: CitedWork, other: CitedWork) -> bool:
    """One is cut short or run on, or an archive such as JSTOR gave the same page a second DOI."""
    short, long = sorted((squashed(work.doi), squashed(other.doi)), key=len)
    if not (work.page and _page(work.page) == _page(other.page)):
        return short == long
    return long.startswith(short) or work.doi.partition("/")[0] != other.doi.partition("/")[0]


def _elsewhere(work: CitedWork, other: CitedWork) -> bool:
    """Whether the years, volumes or pages differ."""
    return (
        _differ(work.year, other.year)
        or _differ(work.volume.lower(), other.volume.lower())
        or _differ(_page(work.page), _page(other.page))
    )


def _titles_agree(work: CitedWork, other: CitedWork) -> bool:
    """Most words of the shorter are in the longer."""
    shorter, longer = sorted((set(major_words(each.title)) for each in (work, other)), key=len)
    return len(shorter & longer) >= 0.75 * len(shorter)


def abbreviates(name: str, other: str) -> bool:
    """`J APPL PHYS` and `Journal of Applied Physics`. Either may be cut short."""
    if name == other:
        return True
    mine, theirs = major_words(name), major_words(other)
    # One word more makes another journal: NATURE, NAT PHYS.
    if len(mine) != len(theirs) and min(len(mine), len(theirs)) < 2:
        return False
    return all(shortens(a, b) or shortens(b, a) for a, b in zip(mine, theirs, strict=False))


def shortens(short: str, word: str) -> bool:
    """`HDB` is `handbook`: its letters come in order."""
    letters = iter(word)
    return word.startswith(short) or (short[0] == word[0] and all(one in letters for one in short))


def _differ(first: object, second: object) -> bool:
    return bool(first and second) and first != second


def _page(page: str) -> str:
    """The number alone, since many citers leave out the S of a supplement's page."""
    return page.lower().lstrip("s0")


def major_words(name: str) -> list[str]:
    return [word for word in _WORD.findall(unaccented(name)) if word not in _MINOR_WORDS]


def _opening(name: str) -> str:
    """The initials of the first two major words."""
    initials = _OPENING.match(unaccented(name[:60]))
    return initials[1] + initials[2] if initials else ""


def surname_key(author: str) -> str:
    """The surname, up to its first word that is no particle: the next may be a given name."""
    surname, comma, _ = author.partition(",")
    if comma and " " in surname:
        words = surname.lower().split()
        end = next((n for n, word in enumerate(words, 1) if word not in PARTICLES), len(words))
        surname = "".join(words[:end])
    return squashed(surname)


def _keys(works: CitedWorks, evidence: Sequence[IdentityClues]) -> Iterator[_Keys]:
    """The blocking keys for each kind of evidence."""
    batches, is_long = works.batches(), len(works) > _WORKS_FOR_WORKERS
    with workers() as pool:
        found = list(pool.map(partial(_keys_of, [e.keys for e in evidence]), batches, is_long))
    starts = np.cumsum([0, *map(len, batches)], dtype=np.int32)
    for kind in zip(*found, strict=True):
        keys, owners = zip(*kind, strict=True)
        yield np.concatenate(keys), np.concatenate(list(map(np.add, owners, starts)))


def _keys_of(kinds: list[Callable[[_Hashes], _Keys]], works: CitedWorks) -> list[_Keys]:
    hashes = _Hashes(works.columns())
    return [(keys, owners.astype(np.int32)) for keys, owners in (kind(hashes) for kind in kinds)]


def _sharing(keys: IntArray, owners: IntArray) -> Iterator[list[int]]:
    """The owners of each key that has several, in an order independent of the hashes."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(sizes[groups] > 1)
    _, firsts, groups = np.unique(groups[shared], return_index=True, return_inverse=True)
    order = np.argsort(firsts[groups], kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1))
    members = owners[shared[order]]
    return (members[start:end].tolist() for start, end in pairwise(starts.tolist()))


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
        # Memory views give plain integers, several times faster than arrays do.
        self._leaders = np.arange(len(spellings.works)).data
        self._cited_by, self._rows = spellings.cited_by.data, spellings.documents.data
        self._lines: dict[int, str] = {}

    def compare(self, namesakes: list[int], evidence: IdentityClues) -> None:
        """Join the spellings that pass the test. One that fits two like works joins neither."""
        if len(pools := dict.fromkeys(map(self._leader, namesakes))) < 2:
            return
        works, rows, cited_by = {p: self._work(p) for p in pools}, self._rows, self._cited_by
        fullness = {pool: (rows[pool] >= 0, sum(map(bool, work))) for pool, work in works.items()}
        n_citers = sum(map(cited_by.__getitem__, pools))
        first, *others = sorted(pools, key=lambda p: (fullness[p], cited_by[p]), reverse=True)
        apart = [first]
        for pool in others:
            rivals = apart[-_MOST_NAMESAKES:] if rows[pool] < 0 else []
            fitting = [other for other in rivals if evidence.confirms(works[other], works[pool])]
            if evidence.forgives and not fitting:
                fitting = [
                    other
                    for other in rivals
                    if n_citers > OUTVOTED * min(cited_by[pool], cited_by[other])
                    and rows[other] < 0
                    and evidence.forgives(works[other], works[pool])
                ]
            if len(fitting) > 1 and all(rows[other] < 0 for other in fitting):
                most = max(cited_by[other] for other in fitting)
                fitting = [other for other in fitting if OUTVOTED * cited_by[other] > most]
            if len(fitting) > 1 or (fitting and rows[fitting[0]] >= 0 and not evidence.makes_links):
                fitting = [other for other in fitting if fullness[other] == fullness[pool]]
            if len(fitting) == 1:
                works[fitting[0]] = self.join(fitting[0], pool)
            else:
                apart.append(pool)

    def join(self, leader: int, pool: int) -> CitedWork:
        """Merge `pool` into `leader`. A document's own fields win, and else the most cited's."""
        is_outvoted = self._rows[leader] < 0 and self._cited_by[pool] > self._cited_by[leader]
        work = _combined(*map(self._work, (pool, leader) if is_outvoted else (leader, pool)))
        self._leaders[pool] = leader
        self._cited_by[leader] += self._cited_by[pool]
        self._lines[leader] = work.to_line()
        self._lines.pop(pool, None)
        return work

    def finish(self) -> tuple[References, IntArray]:
        """Works that nothing changed keep their order, and the others follow."""
        leaders, spellings = np.asarray(self._leaders), self._spellings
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
            members = np.flatnonzero(~unchanged)
            pools = {int(leaders[own[0]]): own for own in _sharing(leaders[members], members)}
            citers = spellings.cited_by.data
            described = (self._described(pool, pools[pool], citers) for pool in changed)
            works = works.where(unchanged) + CitedWorks.of(described)
        cites = regrouped(spellings.cites, columns[leaders], len(kept))
        rows = spellings.documents[kept]
        return References(_without_own(cites, rows), works, rows), columns[leaders]

    def _described(self, pool: int, members: list[int], citers: memoryview) -> CitedWork:
        """A document as its record has it, and any other work as most of its citers do."""
        if self._rows[pool] >= 0:
            return self._work(pool)
        return consensus([self._spellings.works[n] for n in members], [citers[n] for n in members])

    def _leader(self, pool: int) -> int:
        while self._leaders[pool] != pool:
            pool = self._leaders[pool]
        return pool

    def _work(self, pool: int) -> CitedWork:
        line = self._lines.get(pool)
        return self._spellings.works[pool] if line is None else CitedWork.from_line(line)
