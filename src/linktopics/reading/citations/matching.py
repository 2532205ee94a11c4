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
from functools import lru_cache, partial
from typing import NamedTuple

from linktopics.corpus.references import CitedWork
from linktopics.corpus.table import as_text
from linktopics.corpus.word_forms import unaccented
from linktopics.reading.citations.authors import PARTICLES, standard_name, with_initials
from linktopics.reading.citations.pooling import abbreviates, is_placeholder
from linktopics.reading.citations.work import Style, Work, dois, squashed
from linktopics.reading.papers.reference_lists import parts_of

_LONGEST = 2000
_LONGEST_ISSUE = 25  # Characters. An issue may be words, as "2 SUPPL." and "SUMMER" are.
_BY_ID_ALONE = (Style.ID, Style.DESCRIBED)
_OPENALEX = "https://openalex.org/"
_VOLUME, _PAGE_NUMBER = r"\w*\d[^,]*", r"[^,\s]*\d[^,\s]*"
_PLACE = rf"V{_VOLUME} | (?:[Pp]|ARTN\ ){_PAGE_NUMBER}"
_ROMAN_PLACE = r"V[IVX]+\b | p(?i:[ivxl]+)\b"
_ABBREVIATED = re.compile(
    rf"""
    (?: (?:([^\d]*),\ )? (\d{{4}}) (?:,\ |$) | (.*?),\ | )   # Author and year, or author alone
    ( (?!{_PLACE}) [^,]*+ (?: ,(?!\ (?:{_PLACE}|{_ROMAN_PLACE})) [^,]*+ )*+ | )   # Source
    (?= (?:.*?,\ )?? V ({_VOLUME} | [IVX]+\b) | )
    (?= (?:.*?,\ )?? (?:[Pp]|ARTN\ ) ({_PAGE_NUMBER} | (?<=p)(?i:[ivxl]+)\b) | )
    """,
    re.VERBOSE | re.DOTALL,
)
_VANCOUVER = re.compile(
    r"(?P<author>[^,.]{2,60})[^.]*\. (?:(?P<title>.+?)[.?] )?(?P<source>[^.]+?)\.? "
    r"(?P<year>\d{4})[\w -]{0,12}; ?(?P<volume>\w+)[^:]{0,20}: ?(?P<page>\w+)"
)
_LAST_YEAR = re.compile(r"(.*)\(((?:1[5-9]|20)\d\d)[a-z]?\)")  # A title may hold a year too.
_PAGE = re.compile(r"(?:^|, )pp?\. ?(\w+)", re.I)
_AFTER_SOURCE = re.compile(r", (\d+)\b|\.? ?, ,|\. ,|, (?i:pp?)\. ")
_NUMBER = re.compile(r"[A-Z]?\d[\w-]{0,10}(?: \w+)?$|(?i:part|suppl)\b.{0,6}$")
_VOLUME_ALONE = re.compile(r"\d{1,3}$")
# "Interest and Money"
_END_OF_LIST = re.compile(r"(?!The |.*(?:Journal|Review))[A-Z]\w+(?: [A-Z]\w+)? (?:and|&) ")
_BETWEEN_AUTHORS = re.compile(r"; (?<=[A-Z.]; )")
_CAPITAL = r"[^\W\d_a-z]"
_SURNAME = rf"(?: (?i:{'|'.join(sorted(PARTICLES))}) \ )* [^,\ ]++"
_NAME = rf"""(?:
    [^,]{{2,40}}+ (?: (?<={_CAPITAL}\.) | (?<=\ {_CAPITAL}) | (?<=\b(?i:al|jr)\.) )  # Roe A.B.
  | {_SURNAME} \ {_CAPITAL} (?:-?{_CAPITAL}){{1,2}}                               # Roe AB
  | [^,]{{1,40}}+ ,\ (?: {_CAPITAL}[a-z]?\.[\ -]? ){{1,4}}                         # Roe, A.B.
) (?:,\ |$)"""
# Roe, Ann B. A surname of two words could start a title, so it needs an article's volume.
_FULL_NAME = rf"""{_SURNAME} (?: \ {_CAPITAL}[^,\ ]++ (?=(?:,[^,]++){{3,}},\ \d) )?
    , (?:\ {_CAPITAL}[^,\s\d]*+){{1,3}} ,\ """
_AUTHORS = re.compile(rf"(?: ({_NAME} | {_FULL_NAME}) (?:{_NAME})*+ )?", re.VERBOSE)

Match = tuple[int, str]
"""The row of the cited record, and what it was matched by."""

_YEAR_IN_BRACKETS = re.compile(r"\((\d{4})\)")
_FIRST_PAGE = re.compile(r", [Pp]{1,2}\. ?(\w+)")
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
    ids = tuple(dict.fromkeys(map(_closed, dois(reference)))) if "10." in reference else ()
    if style is Style.ID:
        return CitedWork(ids or (reference.lower().removeprefix(_OPENALEX),))
    if style is Style.PRINTED:
        parts = parts_of(reference)
        return CitedWork(ids, with_initials(standard_name(parts.author)), *parts[1:])
    reference = reference[:_LONGEST]
    work = (_abbreviated if style is Style.ABBREVIATED else _full)(reference, ids)
    if (ids or (work.volume and work.page)) and is_placeholder(work):
        return work._replace(title="", source="")  # It is known without them.
    return work


class _Target(NamedTuple):
    """What matching needs of a `Work`, which is too large to send to a worker."""

    row: int
    surname: bytes
    authors: str
    year: int | None
    source: str
    abbreviation: str
    volume: str
    has_doi: bool
    has_accession: bool


class Matcher:
    """An index of records by id, title and place. `known_ids`, of a model, match by id alone.

    A match is a row of `names`, which are the records' ids and then any other known ones.
    """

    def __init__(self, works: Sequence[Work], names: list[str], known_ids: Iterable[str]) -> None:
        self._by_place: dict[tuple[int | None, str], dict[str, list[_Target]]] = defaultdict(dict)
        self._by_title: dict[bytes, list[_Target]] = defaultdict(list)
        self._title_openings: set[bytes] = set()
        self._addresses: set[tuple[int | None, str, str]] = set()
        own: dict[str, int] = {}
        for row, work in enumerate(works):
            authors = work.metadata.get("authors")
            record = _Target(
                row,
                b"".join(_phrases(work.author)),
                " ".join(authors) if isinstance(authors, list) else "",
                int(work.year) if work.year else None,
                as_text(work.metadata.get("source")),
                work.abbreviation,
                work.volume,
                bool(work.doi),
                bool(work.accession),
            )
            for name in set(map(str.lower, work.names)):
                own[name] = -1 if name in own else row
            if record.year and (surname := squashed(work.author)):
                self._addresses.add((record.year, work.volume.lower(), _page_key(work.page)))
                for page in (_page_key(work.page), _ANY_PAGE):
                    self._by_place[record.year, page].setdefault(surname, []).append(record)
            if phrases := _phrases(work.title):
                self._by_title[b"".join(phrases)].append(record)
                self._title_openings.add(phrases[0])
        rows = {name: row for row, name in enumerate(names)}
        by_id = {id_.lower(): rows[id_] for id_ in known_ids} | own
        self._by_id = {name: row for name, row in by_id.items() if row >= 0}

    def match(self, style: Style, reference: str, cited: CitedWork) -> Match | None:
        """The one record that a reference means and the method. `cited` is its parts."""
        if style in _BY_ID_ALONE:
            for name in cited.ids if style is Style.DESCRIBED else (reference,):
                if (row := self._by_id.get(name.lower().removeprefix(_OPENALEX))) is not None:
                    return row, "id"
        for doi in cited.ids:
            if (row := self._by_id.get(doi, self._by_id.get(doi.rstrip(")")))) is not None:
                return row, "doi"
        if style is Style.ABBREVIATED:
            found, method = self._by_abbreviation(cited), "author_year_page"
        elif style is Style.FULL:
            found, method = self._by_its_title(reference, _merit), "title"
            if not found:
                found, method = self._by_full_place(reference, cited), "author_year_page"
        elif style is Style.PRINTED:  # Its DOI may be broken over two lines, so rules nothing out.
            found = self._by_its_title(reference, partial(_printed_merit, reference))
            return (found[0].row, "title") if len(found) == 1 else None
        else:
            return None
        # The reference's own DOI matched nothing, so a record with a DOI is another work.
        if found and cited.ids:
            found = [record for record in found if not record.has_doi]
        return (found[0].row, method) if len(found) == 1 else None

    def _by_abbreviation(self, cited: CitedWork) -> list[_Target]:
        _, author, year, _, source, volume, page = cited
        if (year, volume.lower(), _page_key(page)) not in self._addresses or "," in source:
            return []  # A source with a comma is spelt out, and pooling compares such names.
        return [
            record
            for record in self._at(author, year, page)
            if record.volume.lower() == volume.lower()
            and (
                _initials_agree(source, record.abbreviation)
                if page
                else source and source == record.abbreviation
            )
        ]

    def _by_full_place(self, reference: str, cited: CitedWork) -> list[_Target]:
        """Match by author, year, volume and page, for journals that cite without titles."""
        if not (year := _YEAR_IN_BRACKETS.search(reference)):
            return []
        if not (page := _FIRST_PAGE.search(reference)):
            return self._by_volume(reference, int(year[1]), cited)
        return [
            record
            for record in self._at(reference[:60], int(year[1]), page[1])
            if record.volume
            and re.search(rf", {re.escape(record.volume)}\b", reference[: page.start()][-20:])
        ]

    def _by_volume(self, reference: str, year: int, cited: CitedWork) -> list[_Target]:
        """Match by authors, year, journal and volume, since Scopus leaves out article numbers."""
        if cited.title or not (cited.source and cited.volume):
            return []
        return [
            record
            for record in self._at(reference[:60], year, _ANY_PAGE)
            if record.volume == cited.volume
            and abbreviates(cited.source, record.source)
            and _coauthors_agree(reference, record)
        ]

    def _at(self, author: str, year: int | None, page: str) -> list[_Target]:
        """The records with this first author, year and first page."""
        if not (candidates := self._by_place.get((year, _page_key(page)))):
            return []
        # "van der Waals JD" could have any of the surnames van, vander and vanderwaals.
        surnames = itertools.accumulate(_LETTERS.findall(unaccented(author))[:6])
        return [record for surname in surnames for record in candidates.get(surname, ())]

    def _by_its_title(self, reference: str, merit_of: Callable[..., int]) -> list[_Target]:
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
            merits = [merit_of(record, title, phrases, years) for record in candidates]
            if best := max(merits):
                return [one for one, merit in zip(candidates, merits, strict=True) if merit == best]
        return []


@lru_cache(maxsize=2**16)
def _first_author(name: str) -> str:
    return with_initials(standard_name(name, True))


def _coauthors_agree(reference: str, record: _Target) -> bool:
    """Whether the record has every author whom a full reference names."""
    listed = _AUTHORS.match(_BETWEEN_AUTHORS.sub(", ", reference))
    surnames = re.findall(r"(?:^|, )([^\W\d_]{2,})(?![\w.])", listed[0] if listed else "")
    known = squashed(record.authors)
    return all(squashed(surname) in known for surname in surnames if surname.lower() != "et")


def _closed(doi: str) -> str:
    """A DOI without the closing bracket of the sentence around it."""
    return doi[:-1] if doi.endswith(")") and doi.count(")") > doi.count("(") else doi


def _abbreviated(reference: str, ids: tuple[str, ...]) -> CitedWork:
    """`Smith J, 2001, J PHYS, V12, P345, DOI 10.1000/x`, where any part may be missing."""
    parts = _ABBREVIATED.match(reference.partition(", DOI ")[0])
    assert parts  # Every part is optional.
    author, year, undated_author, source, volume, page = parts.groups("")
    author = _first_author((author or undated_author).lstrip("*"))
    return CitedWork(ids, author, int(year) if year else None, "", source, volume, page)


def _full(reference: str, ids: tuple[str, ...]) -> CitedWork:
    """Scopus's `Authors, Title (Year) Source, 12, pp. 3-4`, lately with the year at the end."""
    dated = _LAST_YEAR.match(reference)
    if dated is None and ":" in reference and (cited := _VANCOUVER.match(reference)):
        author, title, source, year, volume, page = cited.groups("")
        return CitedWork(ids, _first_author(author), int(year), title, source, volume, page)
    head, tail = (dated[1], reference[dated.end() :]) if dated else (reference, "")
    ends_in_comma = head.endswith(", ")  # As authors do before the year, and a title does not.
    head = (_BETWEEN_AUTHORS.sub(", ", head) if ";" in head else head).rstrip(", ")
    authors = _AUTHORS.match(head)
    assert authors  # It may match nothing.
    author = _first_author((authors[1] or "").removesuffix(", "))
    pieces = head[authors.end() :].split(", ")
    if tail := tail.strip(" .,"):
        source, *after = _AFTER_SOURCE.split(tail, maxsplit=1)
        volume = (after and after[0]) or ""
        if ends_in_comma and author and source and all(one.count(" ") < 3 for one in pieces):
            pieces = []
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
    if len(pieces) > 3 and _VOLUME_ALONE.match(pieces[-2]) and len(pieces[-1]) <= _LONGEST_ISSUE:
        pieces.pop()
    while len(pieces) > 1 and _NUMBER.match(pieces[-1]):
        volume = pieces.pop()
    if len(pieces) < 2:
        return pieces.pop() if volume else "", volume, page
    last, before = pieces[-1], pieces[-2]
    ends_list = _END_OF_LIST.match(last) and before.rpartition(" ")[2].istitle()
    if not (volume or page) and (ends_list or last.split(" ", 1)[0].islower()):
        return "", "", ""  # More of a book's title.
    source = pieces.pop()
    if ends_list and len(pieces) > 1 and (" " not in before or "Journal" in before):
        source = f"{pieces.pop()}, {source}"  # Work, Employment and Society
    return source, volume, page


def _merit(record: _Target, title: bytes, phrases: list[bytes], years: list[str]) -> int:
    """How well the author and the year bear out a title: 0 if they do not."""
    surname, gaps = record.surname, [abs(int(year) - record.year) for year in years if record.year]
    if surname and any(surname in phrase for phrase in phrases[:3]):
        # Early access and print are often a year apart.
        return {0: 3, 1: 2}.get(min(gaps, default=1), 0)
    # A volume of proceedings has no author, and its title is in every reference to its papers.
    stands_alone = bool(surname) or title.startswith(phrases[0]) or not record.has_accession
    return int(stands_alone and len(title) >= _UNMISTAKABLE_TITLE and min(gaps, default=0) == 0)


def _printed_merit(
    reference: str, record: _Target, title: bytes, phrases: list[bytes], years: list[str]
) -> int:
    """As `_merit`, but the year only breaks ties: a PDF is often another version than is cited."""
    if record.surname and record.surname in b"".join(phrases).rpartition(title)[0]:
        gaps = [abs(int(year) - record.year) for year in years if record.year]
        return max(2, 10 - min(gaps, default=1))
    is_its_title = b"".join(_phrases(parts_of(reference).title)) == title
    return int(is_its_title and len(title) >= _UNMISTAKABLE_TITLE)


def _phrases(text: str) -> list[bytes]:
    """The parts of a text between punctuation, in lower case and without spaces."""
    if not text.isascii():
        text = _DASH.sub(",", unaccented(text)).replace("’", "").replace("‘", "").replace("‐", "")
    marked = text.replace(" - ", ",").encode("utf-8", "replace").lower()
    return list(filter(None, marked.translate(_TO_COMMAS, _IGNORED).split(b",")))


def _page_key(page: str) -> str:
    return page.lower().lstrip("0")


def _initials_agree(source: str, other: str) -> bool:
    """Whether two journals' names have the same initials, as far as the shorter goes."""
    first, second = ("".join(word[0] for word in name.upper().split()) for name in (source, other))
    return first.startswith(second) or second.startswith(first)
