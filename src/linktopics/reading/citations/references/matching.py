"""Which record a reference means. One that could mean two matches neither."""

import itertools
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Sequence

from linktopics.corpus.text.accents import unaccented
from linktopics.reading.citations.work import Style, Work, dois, squashed

Record = tuple[str, Work]
Match = tuple[str, str]
"""The id of the cited record, and what it was matched by."""

_ABBREVIATED = re.compile(
    r"(?P<author>[^\d]*), (?P<year>\d{4})(?:, (?P<source>[^,]*))?(?:, V(?P<volume>[^,]+))?"
    r"(?:, (?:[Pp]|ARTN )(?P<page>[^,\s]+))?"
)
_YEAR_IN_BRACKETS = re.compile(r"\((\d{4})\)")
_FIRST_PAGE = re.compile(r", pp?\. ?(\w+)", re.I)
_LETTERS = re.compile(r"[^\W\d_]+")
_DASH = re.compile("[–—“”]")
# Titles are compared a phrase at a time, and without spaces, hyphens or apostrophes.
_BREAKS = b',.:;?!()[]"'
_TO_COMMAS = bytes.maketrans(_BREAKS, b"," * len(_BREAKS))
_IGNORED = bytes(set((string.punctuation + string.whitespace).encode()) - set(_BREAKS))
_MOST_PHRASES = 20
_UNMISTAKABLE_TITLE = 40
_MOST_NAMESAKES = 50


class Matcher:
    def __init__(self, works: Sequence[Work], ids: Sequence[str], known_ids: Iterable[str]) -> None:
        self._by_id: dict[str, str | None] = {known.lower(): known for known in known_ids}
        self._by_place: dict[tuple[str, ...], dict[str, list[Record]]] = defaultdict(dict)
        self._by_title: dict[bytes, list[Record]] = defaultdict(list)
        self._title_openings: set[bytes] = set()
        own: dict[str, str | None] = {}
        for id_, work in zip(ids, works, strict=True):
            for name in set(map(str.lower, work.names)):
                own[name] = None if name in own else id_
            if surname := squashed(work.author):
                place = self._by_place[surname[:2], work.year, _page_key(work.page)]
                place.setdefault(surname, []).append((id_, work))
            if phrases := _phrases(work.title):
                self._by_title[b"".join(phrases)].append((id_, work))
                self._title_openings.add(phrases[0])
        self._by_id.update(own)

    def match(self, style: Style, reference: str) -> Match | None:
        if style is Style.DESCRIBED:
            names = reference.partition("\t")[0].split()
            return next(filter(None, (self.match(Style.ID, name) for name in names)), None)
        if style is Style.ID:
            id_ = self._by_id.get(reference.lower().removeprefix("https://openalex.org/"))
            if id_:
                return id_, "id"
        cited_dois = dois(reference)
        for doi in cited_dois:
            if id_ := self._by_id.get(doi) or self._by_id.get(doi.rstrip(")")):
                return id_, "doi"
        if style is Style.ID:
            return None
        if style is Style.ABBREVIATED:
            found, method = self._by_abbreviation(reference), "author_year_page"
        else:
            found, method = self._by_its_title(reference), "title"
            if not found:
                found, method = self._by_full_place(reference), "author_year_page"
        # The reference's own DOI matched nothing, so a record with a DOI is another work.
        if cited_dois:
            found = [(id_, work) for id_, work in found if not work.doi]
        return (found[0][0], method) if len(found) == 1 else None

    def _by_abbreviation(self, reference: str) -> list[Record]:
        cited = _ABBREVIATED.match(reference)
        if cited is None:
            return []
        volume, page, source = cited["volume"] or "", cited["page"] or "", cited["source"] or ""
        return [
            (id_, work)
            for id_, work in self._at(cited["author"], cited["year"], page)
            if work.volume.lower() == volume.lower()
            and (
                _initials_agree(source, work.abbreviation)
                if page
                else source and source == work.abbreviation
            )
        ]

    def _by_full_place(self, reference: str) -> list[Record]:
        """Physics and chemistry journals cite without titles."""
        year, page = _YEAR_IN_BRACKETS.search(reference), _FIRST_PAGE.search(reference)
        if not (year and page):
            return []
        before_page = reference[max(0, page.start() - 20) : page.start()]
        return [
            (id_, work)
            for id_, work in self._at(reference[:60], year[1], page[1])
            if work.volume and re.search(rf", {re.escape(work.volume)}\b", before_page)
        ]

    def _at(self, author: str, year: str, page: str) -> list[Record]:
        start = (
            author[:2].lower()
            if author[:2].isalpha() and author[:2].isascii()
            else squashed(author)[:2]
        )
        candidates = self._by_place.get((start, year, _page_key(page)))
        if not candidates:
            return []
        # "van der Waals JD" could have any of the surnames van, vander and vanderwaals.
        surnames = itertools.accumulate(_LETTERS.findall(unaccented(author))[:6])
        return [record for surname in surnames for record in candidates.get(surname, ())]

    def _by_its_title(self, reference: str) -> list[Record]:
        phrases = _phrases(reference)
        if self._title_openings.isdisjoint(phrases):
            return []
        titles = [
            title
            for start, phrase in enumerate(phrases)
            if phrase in self._title_openings
            for title in itertools.accumulate(phrases[start : start + _MOST_PHRASES])
            if title in self._by_title
        ]
        years = _YEAR_IN_BRACKETS.findall(reference) or re.findall(r"\b(?:19|20)\d\d\b", reference)
        for title in sorted(titles, key=len, reverse=True):
            candidates = self._by_title[title][:_MOST_NAMESAKES]
            merits = [_merit(work, title, phrases, years) for _, work in candidates]
            if best := max(merits):
                return [
                    pair for pair, merit in zip(candidates, merits, strict=True) if merit == best
                ]
        return []


def _merit(work: Work, title: bytes, phrases: list[bytes], years: list[str]) -> int:
    """How well the author and the year bear out a title: 0 if they do not."""
    surname = b"".join(_phrases(work.author))
    by_author = bool(surname) and any(surname in phrase for phrase in phrases[:3])
    gaps = [abs(int(year) - int(work.year)) for year in years if work.year]
    if by_author:
        # Early access and print are often a year apart.
        return {0: 3, 1: 2}.get(min(gaps, default=1), 0)
    # A volume of proceedings has no author, and its title is in every reference to its papers.
    stands_alone = bool(surname) or title.startswith(phrases[0]) or not work.accession
    return int(stands_alone and len(title) >= _UNMISTAKABLE_TITLE and min(gaps, default=0) == 0)


def _phrases(text: str) -> list[bytes]:
    if not text.isascii():
        text = _DASH.sub(",", unaccented(text)).replace("’", "").replace("‐", "")
    marked = text.replace(" - ", ",").encode("utf-8", "replace").lower()
    return list(filter(None, marked.translate(_TO_COMMAS, _IGNORED).split(b",")))


def _page_key(page: str) -> str:
    return page.lower().lstrip("0")


def _initials_agree(source: str, other: str) -> bool:
    """Common surnames meet on page 1 of volume 5 of different journals."""
    first, second = ("".join(word[0] for word in name.upper().split()) for name in (source, other))
    return first.startswith(second) or second.startswith(first)
