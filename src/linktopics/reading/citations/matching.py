"""Parsing a reference, and finding the record that it means.

`Matcher` tries a database's id, then a DOI, then the title, then author, year and page. A reference
that could mean two records matches neither. `parse` takes a reference apart, so that one which
matches no record can still be counted as a cited work.
"""

import itertools
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from linktopics.corpus.references import CitedWork
from linktopics.corpus.table import as_text
from linktopics.corpus.word_forms import unaccented
from linktopics.reading.citations.authors import standard_name, with_initials
from linktopics.reading.citations.pooling import abbreviates, is_placeholder
from linktopics.reading.citations.work import Style, Work, dois, squashed
from linktopics.reading.papers.reference_lists import parts_of

_LONGEST = 2000
_DATED = re.compile(r"(?:(?P<author>[^\d]*), )?(?P<year>\d{4})(?:, |$)")
_PLACE = re.compile(
    r"(?:^|, )(?:V(?P<volume>\w*\d[^,]*|(?<=, V)[IVX]+\b)"
    r"|(?:[Pp]|ARTN )(?P<page>[^,\s]*\d[^,\s]*|(?<=, p)(?i:[ivxl]+)\b))"
)
_VANCOUVER = re.compile(
    r"(?P<author>[^,.]{2,60})[^.]*\. (?:(?P<title>.+?)[.?] )?(?P<source>[^.]+?)\.? "
    r"(?P<year>\d{4})[\w -]{0,12}; ?(?P<volume>\w+)[^:]{0,20}: ?(?P<page>\w+)"
)
_LAST_YEAR = re.compile(r"(.*)\(((?:1[5-9]|20)\d\d)[a-z]?\)")  # A title may hold a year too.
_PAGE = re.compile(r"(?:^|, )pp?\. ?(\w+)", re.I)
_AFTER_SOURCE = re.compile(r", (\d+)\b|\.? ?, ,|\. ,|, (?i:pp?)\. ")
_NUMBER = re.compile(r"[A-Z]?\d[\w-]{0,10}(?: \w+)?$|(?i:part|suppl)\b.{0,6}$")
_CAPITAL = r"[^\W\d_a-z]"
_NAME = rf"""(?:
    [^,]{{2,40}}+ (?: (?<={_CAPITAL}\.) | (?<=\ {_CAPITAL}) | (?<=\b(?i:al|jr)\.) )  # Roe A.B.
  | [^,\ ]++ \ {_CAPITAL}{{2,3}}                                                  # Roe AB
  | [^,]{{1,40}}+ ,\ (?: {_CAPITAL}[a-z]?\.[\ -]? ){{1,4}}                         # Roe, A.B.
) (?:,\ |$)"""
_FULL_NAME = rf"[^,\ ]++ , (?:\ {_CAPITAL}[^,\s\d]*+){{1,3}} ,\ "  # Roe, Ann B.
_AUTHORS = re.compile(rf"(?: ({_NAME} | {_FULL_NAME}) (?:{_NAME})*+ )?", re.VERBOSE)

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
_ANY_PAGE = "*"
_UNMISTAKABLE_TITLE = 40  # Letters. So long a title needs no author to confirm it.
_MOST_NAMESAKES = 50  # Records compared under one title, which keeps the time linear.


def parse(style: Style, reference: str) -> CitedWork:
    """The ids, author, year, title, source, volume and page that a reference gives."""
    if style is Style.DESCRIBED:
        return CitedWork.from_line(reference)
    ids = tuple(dict.fromkeys(map(_closed, dois(reference))))
    if style is Style.ID:
        return CitedWork(ids or (reference.lower().removeprefix("https://openalex.org/"),))
    if style is Style.PRINTED:
        parts = parts_of(reference)
        return CitedWork(ids, with_initials(standard_name(parts.author)), *parts[1:])
    reference = reference[:_LONGEST]
    work = (_abbreviated if style is Style.ABBREVIATED else _full)(reference, ids)
    is_known_otherwise = ids or (work.volume and work.page)
    return (
        work._replace(title="", source="") if is_known_otherwise and is_placeholder(work) else work
    )


class Matcher:
    """An index of records by id, title and place. `known_ids`, of a model, match by id alone."""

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
                in_year = self._by_place[surname[:2], work.year, _ANY_PAGE]
                in_year.setdefault(surname, []).append((id_, work))
            if phrases := _phrases(work.title):
                self._by_title[b"".join(phrases)].append((id_, work))
                self._title_openings.add(phrases[0])
        self._by_id.update(own)

    def match(self, style: Style, reference: str) -> Match | None:
        """The id of the one record that a reference means and the method, or None."""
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
        if style is Style.PRINTED:  # Its DOI may be broken over two lines, so rules nothing out.
            found = self._by_its_title(reference, partial(_printed_merit, reference))
            return (found[0][0], "title") if len(found) == 1 else None
        if style is Style.ABBREVIATED:
            found, method = self._by_abbreviation(reference), "author_year_page"
        else:
            found, method = self._by_its_title(reference, _merit), "title"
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
        """Match by author, year, volume and page, for journals that cite without titles."""
        year, page = _YEAR_IN_BRACKETS.search(reference), _FIRST_PAGE.search(reference)
        if not year:
            return []
        if not page:
            return self._by_volume(reference, year[1])
        before_page = reference[max(0, page.start() - 20) : page.start()]
        return [
            (id_, work)
            for id_, work in self._at(reference[:60], year[1], page[1])
            if work.volume and re.search(rf", {re.escape(work.volume)}\b", before_page)
        ]

    def _by_volume(self, reference: str, year: str) -> list[Record]:
        """Match by authors, year, journal and volume, since Scopus leaves out article numbers."""
        candidates = self._at(reference[:60], year, _ANY_PAGE)
        if not candidates or (cited := parse(Style.FULL, reference)).title or not cited.source:
            return []
        return [
            (id_, work)
            for id_, work in candidates
            if cited.volume
            and work.volume == cited.volume
            and abbreviates(cited.source, as_text(work.metadata.get("source")))
            and _coauthors_agree(reference, work)
        ]

    def _at(self, author: str, year: str, page: str) -> list[Record]:
        """The records with this first author, year and first page."""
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

    def _by_its_title(self, reference: str, merit_of: Callable[..., int]) -> list[Record]:
        """The records with the longest title in the reference that its author or year confirms."""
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
            merits = [merit_of(work, title, phrases, years) for _, work in candidates]
            if best := max(merits):
                return [
                    pair for pair, merit in zip(candidates, merits, strict=True) if merit == best
                ]
        return []


def _first_author(name: str) -> str:
    return with_initials(standard_name(name, True))


def _coauthors_agree(reference: str, work: Work) -> bool:
    """Whether the record has every author whom a full reference names."""
    listed = _AUTHORS.match(reference.replace(".; ", "., "))
    surnames = re.findall(r"(?:^|, )([^\W\d_]{2,})(?![\w.])", listed[0] if listed else "")
    known = squashed(as_text(work.metadata.get("authors")))
    return all(squashed(surname) in known for surname in surnames if surname.lower() != "et")


def _closed(doi: str) -> str:
    """A DOI without the closing bracket of the sentence around it."""
    return doi[:-1] if doi.endswith(")") and doi.count(")") > doi.count("(") else doi


def _abbreviated(reference: str, ids: tuple[str, ...]) -> CitedWork:
    """`Smith J, 2001, J PHYS, V12, P345, DOI 10.1000/x`, where any part may be missing."""
    text = reference.partition(", DOI ")[0]
    if dated := _DATED.match(text):
        author, year, rest = dated["author"] or "", int(dated["year"]), text[dated.end() :]
    else:
        author, _, rest = text.partition(", ") if ", " in text else ("", "", text)
        year = None
    source, volume, page = rest, "", ""
    for place in _PLACE.finditer(rest):
        source = source[: place.start()]
        volume, page = volume or place["volume"] or "", page or place["page"] or ""
    return CitedWork(ids, _first_author(author.lstrip("*")), year, "", source, volume, page)


def _full(reference: str, ids: tuple[str, ...]) -> CitedWork:
    """Scopus's `Authors, Title (Year) Source, 12, pp. 3-4`, lately with the year at the end."""
    dated = _LAST_YEAR.match(reference)
    if dated is None and ":" in reference and (cited := _VANCOUVER.match(reference)):
        author, title, source, year, volume, page = cited.groups("")
        return CitedWork(ids, _first_author(author), int(year), title, source, volume, page)
    head, tail = (dated[1], reference[dated.end() :]) if dated else (reference, "")
    head = head.rstrip(", ").replace(".; ", "., ")
    authors = _AUTHORS.match(head)
    assert authors  # It may match nothing.
    author = _first_author((authors[1] or "").removesuffix(", "))
    pieces = head[authors.end() :].split(", ")
    if tail := tail.strip(" .,"):
        source, *after = _AFTER_SOURCE.split(tail, maxsplit=1)
        volume = (after and after[0]) or ""
        page = paged[1] if (paged := _PAGE.search(tail)) else ""
    else:
        source, volume, page = _take_place(pieces)
    title = ", ".join(pieces).strip("“”, ")
    if not (title or volume):  # A book.
        title, source = source, ""
    return CitedWork(ids, author, int(dated[2]) if dated else None, title, source, volume, page)


def _take_place(pieces: list[str]) -> tuple[str, str, str]:
    """Removes the source, the volume and the page from the end of `pieces`."""
    volume = page = ""
    if paged := _PAGE.match(pieces[-1]):
        page = paged[1]
        pieces.pop()
    while len(pieces) > 1 and _NUMBER.match(pieces[-1]):
        volume = pieces.pop()
    # What follows a comma in lower case is more of a book's title.
    has_source = len(pieces) > 1 and (page or not pieces[-1].split(" ", 1)[0].islower())
    return pieces.pop() if has_source or volume else "", volume, page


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


def _printed_merit(
    reference: str, work: Work, title: bytes, phrases: list[bytes], years: list[str]
) -> int:
    """As `_merit`, but the year only breaks ties: a PDF is often another version than is cited."""
    surname = b"".join(_phrases(work.author))
    if surname and surname in b"".join(phrases).rpartition(title)[0]:
        gaps = [abs(int(year) - int(work.year)) for year in years if work.year]
        return max(2, 10 - min(gaps, default=1))
    is_its_title = b"".join(_phrases(parts_of(reference).title)) == title
    return int(is_its_title and len(title) >= _UNMISTAKABLE_TITLE)


def _phrases(text: str) -> list[bytes]:
    """The parts of a text between punctuation, in lower case and without spaces."""
    if not text.isascii():
        text = _DASH.sub(",", unaccented(text)).replace("’", "").replace("‐", "")
    marked = text.replace(" - ", ",").encode("utf-8", "replace").lower()
    return list(filter(None, marked.translate(_TO_COMMAS, _IGNORED).split(b",")))


def _page_key(page: str) -> str:
    return page.lower().lstrip("0")


def _initials_agree(source: str, other: str) -> bool:
    """Whether two journals' names have the same initials, as far as the shorter goes."""
    first, second = ("".join(word[0] for word in name.upper().split()) for name in (source, other))
    return first.startswith(second) or second.startswith(first)
