"""Grouping the editions, translations and variant titles of one work.

`pooling` keeps apart what differs in year or page. Here those of one first author are joined by
their titles, so that a book ranks by all its citers. That takes seconds, so a model stores the
groups.

Web of Science writes a book's title where it writes a journal, so the whole collection is asked
which a name is: a journal has volumes and many authors, and a book has neither.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from linktopics.corpus.references import CitedWork, References
from linktopics.reading.citations.pooling import (
    OUTVOTED,
    are_namesakes,
    consensus,
    is_placeholder,
    major_words,
    shortens,
    surname_key,
)
from linktopics.reading.citations.work import database_of

_CONTAINER = re.compile(
    r"^(?:P|J|PROC)\b|RXIV\b|\b(?:(?:INT|IEEE|ACM|ANN|EUR) (?:\w+ )?[CMS]"
    r"|CONF(?:ERENCE)?|SYMP(?:OSIUM)?|WORKSH\w*|PROCEEDINGS|PATENT|THESIS|PREPRINT)\b"
)
_EDITION = re.compile(r"\b(?:\d\w\w|second|third|fourth|rev(?:ised|\.)?) ed(?:ition|n)?\b.*", re.I)
_SUBTITLE = re.compile(r"[:?(]|[.,] | [-–—] ")
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_NUMERALS = {"x" * (n // 10) + _ONES[n % 10]: str(n) for n in range(1, 40)}
_PART = frozenset({"vol", "volume", "part", "pt", "book", "tome", "livre", "band"})
_CUT_SHORT = 19  # Characters. Web of Science cuts a title at 20, which may be a space.
_SURELY_A_BOOK = 9  # Half so many citers do not all omit an article's volume, page and DOI.
_STRAY_VOLUMES = 10  # Up to one citer in so many gives an edition or a chapter as the volume.
_LONG_TITLE = 5  # Words. One author's two works seldom share so many.
_MOST_TITLES = 60  # An author's most cited, with which the rest are compared in linear time.
# The share of letters in common. PRBLEMS has .93 with PROBLEMS, and COMUNIDADES .73 in English.
_MISSPELT, _COGNATE = 0.8, 0.7


def label(work: CitedWork) -> str:
    """A work as "Author (year). Title". Its source, or else an id, stands in for a missing title.

    >>> label(CitedWork(author="Roe, AB", year=2001, source="NATURE", volume="4", page="7"))
    'Roe (2001). NATURE, 4, 7'
    """
    # Where articles have numbers and no pages, one author may have several in a volume.
    page = work.page or (work.volume and work.doi)
    place = ", ".join(filter(None, (work.source, work.volume, page)))
    what = work.title or place or work.doi or _as_written(next(iter(work.ids), ""))
    surname = work.author.partition(",")[0]
    if not surname:
        return f"{what} ({work.year})" if work.year else what
    return f"{surname} ({work.year or 'n.d.'}). {what}".rstrip()


def _as_written(id_: str) -> str:
    """Ids are kept in lower case, but OpenAlex and Lens write theirs in capitals."""
    return id_.upper() if database_of(id_) in ("openalex", "lens", "wos", "pubmed") else id_


def with_editions(references: References) -> References:
    """The references with a row (leader, variant, column) for each work that is not by itself.

    The rows are sorted by leader, and a group's main variant comes first.
    """
    by_author, nameless = _by_author(references)
    rows = [(-1, 0, column) for column in nameless]
    for entries in by_author.values():
        for variants in _grouped(entries) if len(entries) > 1 else ():
            if sum(len(own.members) for own in variants) > 1:
                leader = _leading(variants[0].members).column
                rows += [(leader, n, e.column) for n, v in enumerate(variants) for e in v.members]
    rows.sort(key=itemgetter(0))
    return replace(references, editions=np.array(rows, np.int32).reshape(-1, 3))


class Editions:
    """Which of the works of `references` are one work.

    Attributes
    ----------
    leaders : (works,) the column that stands for each one's group: its document, or else its most
        cited edition. It is -1 for a reference that names no work, such as a newspaper alone.
    """

    def __init__(self, references: References) -> None:
        if references.editions is None:
            references = with_editions(references)
        assert references.editions is not None
        self._references, self._citers = references, references.cited_by
        self._rows, self._row_leaders = references.editions, references.editions[:, 0].tolist()
        self.leaders = np.arange(len(references.documents))
        self.leaders[self._rows[:, 2]] = self._rows[:, 0]

    def described(self, leader: int) -> CitedWork:
        """The work under its commonest title, with the year of its most cited edition."""
        main = [one for variant, one in self._members(leader) if variant == 0]
        return _described(main) if main else self._references.works[leader]

    def of(self, leader: int) -> list[tuple[CitedWork, list[int]]]:
        """Each edition's description and columns. A translation is an edition of its own."""
        editions = defaultdict(list)
        for variant, one in self._members(leader) if leader >= 0 else ():
            editions[variant, one.work.year].append(one)
        return [(_described(own), [one.column for one in own]) for own in editions.values()]

    def _members(self, leader: int) -> "Iterator[tuple[int, _Citable]]":
        start, end = (find(self._row_leaders, leader) for find in (bisect_left, bisect_right))
        for _, variant, column in self._rows[start:end].tolist():
            work, row = self._references.works[column], int(self._references.documents[column])
            yield variant, _Citable(column, work, int(self._citers[column]), row >= 0, "")


def _by_author(references: References) -> "tuple[dict[str, list[_Citable]], list[int]]":
    """The works that have a title, under their first authors' surnames; and those with no name."""
    by_author, by_name, nameless = defaultdict(list), defaultdict(list), []
    works = zip(
        references.works, references.cited_by.tolist(), references.documents.tolist(), strict=True
    )
    for column, (work, citers, row) in enumerate(works):
        if not citers and row < 0:
            continue
        entry = _Citable(column, work, citers, row >= 0, surname_key(work.author))
        if row < 0 and not work.ids and _is_nameless(work):
            nameless.append(column)
        elif work.title:
            if work.author and not (work.source and len(work.title.split()) < 2):
                by_author[entry.surname].append(entry)  # Not an "Introduction".
        elif work.source:
            by_name[work.source.upper()].append(entry)
    for name, entries in by_name.items():
        if writers := _writers(name, entries):
            for entry in entries:
                if writer := _writer_of(entry.surname, writers):
                    by_author[writer].append(entry)
        elif len({entry.surname for entry in entries} - {""}) > 2:  # A periodical.
            nameless += [entry.column for entry in entries if not entry.surname and entry.is_bare]
    return by_author, nameless


@dataclass(slots=True)
class _Citable:
    """One column of the references."""

    column: int
    work: CitedWork
    citers: int
    is_document: bool
    surname: str

    @property
    def is_placed(self) -> bool:
        """Whether it has an article's address."""
        return bool(self.work.volume and (self.work.page or self.work.ids))

    @property
    def is_bare(self) -> bool:
        return not (self.work.volume or self.work.page or self.work.ids)

    @property
    def book_volume(self) -> str:
        """Its volume in figures, or "" if it is an article or that is no volume of a book."""
        volume = _NUMERALS.get(self.work.volume.lower(), self.work.volume)
        is_small = volume.isdecimal() and len(volume) <= 2
        return volume if is_small and not (self.is_article or self.is_document) else ""

    @property
    def is_article(self) -> bool:
        return bool(self.work.title and self.work.source and self.work.volume)


class _Variant:
    """The entries that have one title, in one language. The first speaks for them."""

    def __init__(self, entry: _Citable, title: "_Title", group: int) -> None:
        self.first, self.first_title, self.group = entry, title, group
        self.members, self.years, self.titles = [entry], {entry.work.year}, {title}

    def admits(self, entry: _Citable, title: "_Title") -> bool:
        """Whether all but the spelling of the title allows that the entry is of this work."""
        first, mine, theirs = self.first, self.first.work, entry.work
        is_slip = title in self.titles and self.outvotes(entry)
        if entry.is_document or (are_namesakes(mine, theirs) and not is_slip):
            return False
        if first.is_article == entry.is_article:
            if not (mine.title or theirs.title or first.is_bare or entry.is_bare):
                return False  # They may be two papers of one conference.
            if first.is_article and mine.page and theirs.page not in ("", mine.page):
                # An article and its sequel or erratum, unless the page is a slip.
                is_as_long = len(title.words) == len(self.first_title.words)
                return mine.volume == theirs.volume and is_as_long
            # An author may give two articles one title, but not in one volume.
            return not (mine.volume and theirs.volume) or mine.volume == theirs.volume
        # A preprint is about a year older than its article. A book may take up an article's title.
        gap = abs(mine.year - theirs.year) if mine.year and theirs.year else 0
        lengths = len(title.words), len(self.first_title.words)
        is_near = gap == 0 or (gap == 1 and lengths[0] == lengths[1])
        return bool(mine.title and theirs.title) and (is_near or min(lengths) >= _LONG_TITLE)

    def outvotes(self, entry: _Citable) -> bool:
        return self.first.citers >= OUTVOTED * entry.citers

    def is_spelt(self, entry: _Citable, title: "_Title", years: set[int | None]) -> bool:
        """Whether the entry has this title. One that runs on or stops short needs more evidence."""
        in_one_year = not entry.work.year or not self.years.isdisjoint(years)
        n_shared = min(len(title.words), len(self.first_title.words))
        is_likely = in_one_year or (n_shared > 1 and self.outvotes(entry))
        return title in self.titles or self.first_title.spells(title, is_likely)


def _is_nameless(work: CitedWork) -> bool:
    return not (work.title or work.source or work.volume) or is_placeholder(work)


def _writers(name: str, entries: list[_Citable]) -> list[str]:
    """The surnames of those who wrote a book of this name. A journal has none."""
    if len(entries) == 1:  # As most are.
        only = entries[0]
        is_book = only.surname and not only.is_placed and not _CONTAINER.search(name)
        return [only.surname] if is_book else []
    bare: dict[str, int] = defaultdict(int)
    authored: dict[str, int] = defaultdict(int)
    placed = 0
    for entry in entries:
        if entry.surname:
            authored[entry.surname] += entry.citers
            placed += entry.citers * entry.is_placed
            if entry.is_bare:
                bare[entry.surname] += entry.citers
    total = sum(authored.values())
    writers = [
        surname
        for surname, count in authored.items()
        if 2 * count > total > 2 * placed or 2 * bare[surname] > max(count, _SURELY_A_BOOK)
    ]
    return [] if not writers or _CONTAINER.search(name) else writers


def _writer_of(surname: str, writers: list[str]) -> str:
    """Which writer a citer meant. Web of Science often leaves a book's author out."""
    if surname in writers:
        return surname
    meant = [one for one in writers if not surname or _share(one, surname) >= _MISSPELT]
    return meant[0] if len(meant) == 1 else ""


def _grouped(entries: list[_Citable]) -> Iterator[list[_Variant]]:
    """One author's entries as works, each a list of its variants. Lone entries are left out."""
    titled = defaultdict(list)
    entries.sort(key=lambda one: (not one.is_document, -one.citers, one.work.year or np.inf))
    for entry in entries:
        titled[_title(entry.work)].append(entry)
    years = {title: {one.work.year for one in own} for title, own in titled.items()}
    citers = {title: sum(one.citers for one in own) for title, own in titled.items()}
    pairs = [(entry, title) for title, own in titled.items() if title.words for entry in own]
    pairs.sort(key=lambda pair: (not pair[0].is_document, -citers[pair[1]]))
    variants: list[_Variant] = []
    by_initial: dict[str, list[_Variant]] = defaultdict(list)
    for entry, title in pairs:
        # A translation may order its words in another way, but one of them starts as this does.
        rivals = by_initial[title.words[0][0]]
        related = [v for v in rivals if v.first_title.may_be(title) and v.admits(entry, title)]
        if variant := next(
            (one for one in related if one.is_spelt(entry, title, years[title])), None
        ):
            variant.members.append(entry)
            variant.years.add(entry.work.year)
            variant.titles.add(title)
            continue
        originals = (one.group for one in related if one.first_title.translates(title))
        variants.append(_Variant(entry, title, next(originals, entry.column)))
        for initial in title.initials if len(variants) <= _MOST_TITLES else ():
            by_initial[initial].append(variants[-1])
    groups = defaultdict(list)
    for variant in variants:
        groups[variant.group].append(variant)
    several = (group for group in groups.values() if len(group) > 1 or len(group[0].members) > 1)
    for own in (volume for group in several for volume in _volumes(group)):
        own.sort(key=lambda v: (not v.first.is_document, -sum(one.citers for one in v.members)))
        yield own


def _volumes(variants: list[_Variant]) -> Iterable[list[_Variant]]:
    """The volumes of a series, or the whole if its citers do not show that it is one.

    A citer who gives no volume means the first, if that is the one that most others give.
    Otherwise only the same title and year make the same work.
    """
    entries = [one for own in variants for one in own.members]
    numbered: Counter[str] = Counter()
    for entry in entries:
        if entry.book_volume:
            numbered[entry.book_volume] += entry.citers
    others = numbered.total() - max(numbered.values(), default=0)
    if others <= max(1, sum(entry.citers for entry in entries) / _STRAY_VOLUMES):
        return [variants]
    usual = "1" if 2 * numbered["1"] > numbered.total() else ""
    volumes = defaultdict[object, dict[_Variant, _Variant]](dict)
    for variant in variants:
        for entry in variant.members:
            title = _title(entry.work)
            volume = volumes[entry.book_volume or usual or (title, entry.work.year)]
            if variant in volume:
                volume[variant].members.append(entry)
            else:
                volume[variant] = _Variant(entry, title, variant.group)
    return [list(volume.values()) for volume in volumes.values()]


def _leading(entries: list[_Citable]) -> _Citable:
    """The document, or else the first entry of the most cited year. A tie goes to the earliest."""
    years: dict[int, int] = defaultdict(int)
    for one in entries:
        years[one.work.year or 0] += one.citers
    year = max(years, key=lambda year: (year > 0, years[year], -year))
    return next(one for one in entries if one.is_document or (one.work.year or 0) == year)


def _described(entries: list[_Citable]) -> CitedWork:
    if (leading := _leading(entries)).is_document:
        return leading.work
    work = consensus([one.work for one in entries], [one.citers for one in entries])
    work = work._replace(year=leading.work.year)
    if leading.is_article:
        return work
    # The pages that citers of a book give are their own, and a DOI is that of one edition.
    pages, ids = (
        {one.work.page for one in entries},
        (one.work.ids for one in entries if one.work.year == work.year),
    )
    page = work.page if work.title or len(pages) == 1 else ""
    return work._replace(page=page, ids=next(filter(None, ids), ()))


class _Title(NamedTuple):
    """A title's words, without the minor ones and any mention of the edition."""

    words: tuple[str, ...]
    n_main: int
    """How many come before the subtitle."""
    is_abbreviated: bool
    is_cut_short: bool
    initials: frozenset[str]
    parts: frozenset[str]
    """Its numbers."""

    def may_be(self, other: "_Title") -> bool:
        """A quick test that most pairs fail. Parts 1 and 2 are different works."""
        is_near = self.initials <= other.initials or other.initials <= self.initials
        is_near = is_near or self.words[0] == other.words[0]
        return is_near and (self.parts <= other.parts or other.parts <= self.parts)

    def spells(self, other: "_Title", is_likely: bool) -> bool:
        """Whether the words agree in order, but for abbreviations, slips and a subtitle."""
        if "".join(self.words) == "".join(other.words):
            return True
        short, long = sorted((self, other), key=lambda title: len(title.words))
        n = len(short.words)
        is_whole = n in (len(long.words), long.n_main) or (n > 1 and short.is_cut_short)
        # An abbreviated title does not show where its subtitle starts.
        # Nor does a long one whose publisher follows it.
        may_run_on = short.is_abbreviated or long.is_abbreviated or n >= _LONG_TITLE
        if not (is_whole or (is_likely and may_run_on)):
            return False
        pairs = list(zip(self.words, other.words, strict=False))
        agree = [
            self._abbreviates(a, b) or other._abbreviates(b, a) or _share(a, b) >= _MISSPELT
            for a, b in pairs
        ]
        return all(agree) and any(min(len(a), len(b)) > 3 for a, b in pairs)

    def translates(self, other: "_Title") -> bool:
        """Whether the main words are cognates, in any order."""
        short, long = sorted((self, other), key=lambda title: title.n_main)
        if short.n_main < 2 or not (short.n_main == long.n_main or short.is_cut_short):
            return False
        is_abbreviated = short.is_abbreviated and long.is_abbreviated
        if not is_abbreviated and set(short.words[: short.n_main]) == set(
            long.words[: long.n_main]
        ):
            return False  # One language: the order differs, or the subtitle, as in a series.
        # The longest first, or a lone initial would take another word's partner.
        left, evidence = sorted(long.words[: long.n_main], key=len, reverse=True), 0
        for word in sorted(short.words[: short.n_main], key=len, reverse=True):
            cognates = (
                own
                for own in left
                if short._abbreviates(word, own)
                or long._abbreviates(own, word)
                or _share(word, own) >= _COGNATE
            )
            if (cognate := next(cognates, None)) is None:
                return False
            left.remove(cognate)
            evidence = max(evidence, min(len(word), len(cognate)))
        return evidence > 5  # Initials and short stems alone would fit many titles.

    def _abbreviates(self, word: str, other: str) -> bool:
        if word == other or not self.is_abbreviated:
            return word == other
        return other.startswith(word) or (len(word) <= 4 and shortens(word, other))


def _title(work: CitedWork) -> _Title:
    return _parsed(work.title or work.source, not work.title and work.source.isupper())


@lru_cache(maxsize=2**14)
def _parsed(name: str, is_abbreviated: bool) -> _Title:
    text = _EDITION.sub("", name) if " ed" in name.lower() else name
    main, *subtitle = _SUBTITLE.split(text.replace("'", "").replace("’", ""), maxsplit=1)
    words = major_words(main)
    n_main, initials = len(words), frozenset([word[0] for word in words])
    words += major_words(subtitle[0]) if subtitle else ()
    # A lone I, V or X is more often an initial, or short for a word.
    parts = frozenset(
        _NUMERALS.get(word, word)
        for before, word in zip(["", *words], words, strict=False)
        if word.isdigit() or (word in _NUMERALS and (len(word) > 1 or before in _PART))
    )
    is_cut_short = is_abbreviated and len(name) >= _CUT_SHORT
    return _Title(tuple(words), n_main, is_abbreviated, is_cut_short, initials, parts)


@lru_cache(maxsize=2**16)
def _share(word: str, other: str) -> float:
    """The share of letters in common. Other first letters make another word: MICRO, MACRO."""
    if word[:2] != other[:2] or min(len(word), len(other)) < 5:
        return 0.0
    return SequenceMatcher(None, min(word, other), max(word, other)).ratio()
