"""A record of a citation export as a `Work`, whichever database wrote it.

Each reader gives a record's fields their standard names and calls `work_from`, then adds the
references with the `add_` function for their style. The rest of this file normalises single fields:
ids, titles and abstracts.
"""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import repeat
from typing import Any
from urllib.parse import unquote

from linktopics.corpus.references import CitedWork
from linktopics.corpus.table import Value
from linktopics.corpus.word_forms import unaccented
from linktopics.files.cells import Table, as_text, as_title, key, plain_number
from linktopics.reading.citations.authors import first_surname, split_authors, standard_name

_DOI = re.compile(r"10\.\d{4,9}/[^\s,\"]+")
_DATABASE = re.compile(
    r"(?P<doi>10\.\d+/.+)|(?P<wos>wos.+|isi\d+)|(?P<scopus>2-s2.+)|(?P<openalex>w\d+)"
    r"|(?P<pubmed>pmid:\d+)|(?P<lens>(?:\d{3}-){4}\w{3})|(?P<dimensions>pub\.\d+)"
    r"|(?P<semantic_scholar>[\da-f]{40})|(?P<wos_other>[a-z]+:.+)"
)
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_AFTER_PAGE = re.compile(r"[-–—\s,+]")
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())

_TAG = re.compile(r"</?(?:i|b|u|em|strong|sub|sup|inf|scp|span|italic|bold)\b[^<>]{0,200}>", re.I)
_BLOCK_TAG = re.compile(r"</?(?:p|br|h\d|div|title|sec|(?:jats|mml):[\w-]+)\b[^<>]{0,200}>", re.I)
_MISSING = re.compile(r"\[?(?:no abstract(?: is)?(?: available)?|n/?a|nan|null|none)\.?\]?", re.I)
_LABEL = re.compile(r"(?:Abstract|ABSTRACT)(?:[:.]\s*|\s+(?=[A-Z]))")
_CLAIM = r"(?:(?:Crown )?Copyright:? ?)?(?:[©ⓒ]|\([Cc]\)(?= ?(?:19|20)\d\d| The Author))"
_RESERVED = r"All [Rr]ights [Rr]eserved"
_NOT_PROSE = r"(?! ?(?:\d{4} )?(?!by |the )[a-z])"
# Scopus joins the abstract to a notice with no full stop: "Elsevier LtdBees sting."
_NOTICE_END = r"(?:[\w)]{2}|B\.V)\.(?= ?[A-Z]|$)|(?:Ltd|LLC|IEEE|GmbH|[a-z]{3}|\))(?=[A-Z][a-z ])"
_TRAILING_NOTICE = re.compile(
    r"(?=[©ⓒ(ACPT])(?:"  # Its first character, which is quicker to test than every branch.
    rf"(?<=\. ){_CLAIM}|{_CLAIM}{_NOT_PROSE}|(?:Crown )?Copyright:? (?:19|20)\d\d|{_RESERVED}"
    r"|\(PsycI(?:NFO|nfo) Database"
    r"|(?<=\. )Published by [A-Z]|This article is protected by copyright)"
)
_LEADING_NOTICE = re.compile(
    rf"{_CLAIM}(?:.{{0,200}}?{_RESERVED}\.?|.{{0,150}}?(?:{_NOTICE_END}))\s*"
)
_LONGEST_NOTICE = 400

ACCESSION = re.compile(r"WOS:\w+|2-s2\.0-\d+")
_TIMES_CITED = re.compile(r"[Cc]ited [Bb]y ?:? ?(\d+)|Times Cited[\w ]*: *(\d+)")
_COUNT = re.compile(r"\d{1,9}")
_PMID = re.compile(r"(?:.*/)?(\d{1,9})/?")

_ABBREVIATED = re.compile(r"(?m)^[^\d;\n]{1,60}, \d{4}, [^a-z]{2}")
# bibliometrix puts no space after a semicolon, and neither do DOIs that end as 3.0.CO;2-9 does.
_BETWEEN = re.compile(r";\s+|\n|;(?<!&(?i:amp);)(?=\D|\d{4}, )")
_INNER_SPACE = re.compile(r"[^;,\s][^\S\n]*? ")  # One that is in an item of a list.
_CITED_YEAR = re.compile(r"\(\d{4}\)")
_OTHER_END = re.compile(r"://|\b10\.\d{4}|[ ,](?:19|20)\d\d\b[^-]")
_FIRST_AUTHOR = re.compile(
    r"(?:[^\W\d][\w'’-]++ ){0,2}[^\W\d][\w'’-]++,? (?:[A-Z]\.[ -]?)++(?:,|$)"
)
_LAST_INITIAL = re.compile(r"[ .-][A-Z]{1,3}\.?$|(?i:al|jr)\.$")


class Style(Enum):
    """How a database writes a reference."""

    ID = "id"
    """`https://openalex.org/W1`"""
    ABBREVIATED = "abbreviated"
    """`Smith J, 2001, J PHYS, V12, P345, DOI 10.1000/x`"""
    FULL = "full"
    """Authors, title and source, in any order."""
    PRINTED = "printed"
    """As a paper's own list has it, in any journal's style."""
    DESCRIBED = "described"
    """The line of a `CitedWork`, from a database that gives each part by itself."""


@dataclass(slots=True, eq=False)
class Work:
    """One record. A field that the export lacks is empty."""

    title: str = ""
    abstract: str = ""
    keywords: str = ""
    accession: str = ""
    """The id that its database gives it, the same in every export."""
    key: str = ""
    """An id that holds only within its file."""
    doi: str = ""
    pmid: str = ""
    """As `pmid:123`, since other databases number their records too."""
    url: str = ""
    author: str = ""
    """The first author's surname."""
    year: str = ""
    date: tuple[int, ...] = ()
    """The numbers of its date, if that has a day."""
    abbreviation: str = ""
    """The journal, as Web of Science abbreviates it."""
    volume: str = ""
    page: str = ""
    """The first page, or else the article number."""
    references: dict[Style, bytes] = field(default_factory=dict)
    """One a line, in UTF-8: they outweigh all else, and must wait until every record is read."""
    other_ids: list[str] = field(default_factory=list)
    metadata: dict[str, Value] = field(default_factory=dict)
    """All but the year and the DOI, which are above."""

    @property
    def names(self) -> list[str]:
        """Every id by which it may be cited."""
        names = (self.doi, self.accession, self.pmid, self.key, *self.other_ids)
        return list(dict.fromkeys(filter(None, names)))

    def cites(self, style: Style, references: list[str]) -> None:
        """Set its references of one style."""
        if lines := "\n".join(filter(str.strip, map(str.strip, references, repeat(" \n")))):
            self.references[style] = lines.encode("utf-8", "replace")


def work_from(fields: Mapping[str, Any]) -> Work:
    """A `Work` from fields with standard names. Any other field becomes metadata.

    `keywords` are the authors' own, and count as text. `subjects` stand in for them, as metadata
    only.
    """
    rest = dict(fields)

    def take(name: str) -> str:
        return plain_number(as_text(rest.pop(name, "")))

    authors = split_authors(rest.pop("authors", ""))
    keywords, subjects, cited_by = take("keywords"), take("subjects"), take("cited_by")
    pmid, date = _PMID.fullmatch(take("pmid")), take("year")
    numbers = tuple(sorted(map(int, _COUNT.findall(date))))
    work = Work(
        title=take("title"),
        abstract=take("abstract"),
        keywords=keywords,
        accession=take("accession").replace("ISI:", "WOS:").replace("2-S2.0", "2-s2.0"),
        key=take("key"),
        doi=_first_doi(take("doi")),
        pmid=f"pmid:{pmid[1]}" if pmid else "",
        url=take("url"),
        author=first_surname(authors[0]) if authors else "",
        year=first_year(date),
        date=numbers if len(numbers) == 3 else (),
        abbreviation=take("abbreviation"),
        volume=take("volume"),
        page=first_page(take("page")),
    )
    metadata: dict[str, Value] = {
        "authors": list(filter(None, map(standard_name, authors))),
        "keywords": _keywords(keywords or subjects),
        "type": _keywords(clean_title(take("type")) + ";"),
        "cited_by": int(cited_by) if _COUNT.fullmatch(cited_by) else None,
        **{name: clean_title(take(name)) for name in list(rest)},
    }
    work.metadata = {name: value for name, value in metadata.items() if value or value == 0}
    return work


def dois(text: str) -> list[str]:
    """Every DOI in a field or a reference, in lower case."""
    if "10." not in text:
        return []
    return [doi.rstrip(".;]}").lower() for doi in _DOI.findall(unquote(text))]


def _first_doi(text: str) -> str:
    return next(iter(dois(text)), "")


def database_of(id_: str) -> str:
    """Which database gave an id, by its form. "" for a key that holds only within its file."""
    match = _DATABASE.fullmatch(id_.lower())
    return (match and match.lastgroup) or ""


def first_year(text: str) -> str:
    return match[0] if (match := _YEAR.search(text)) else ""


def first_page(pages: str) -> str:
    return _AFTER_PAGE.split(pages.strip())[0]


def squashed(text: str) -> str:
    """The letters and digits alone, in lower case: all that two databases agree on."""
    text = unaccented(text)
    if text.isalnum():
        return text
    if text.isascii():
        return text.encode().translate(None, _NOT_ALPHANUMERIC).decode()
    return re.sub(r"[\W_]+", "", text)


def cleaned(work: Work) -> Work:
    work.title, work.abstract = clean_title(work.title), clean_abstract(work.abstract)
    return work


def clean_title(title: str) -> str:
    return as_title(_without_markup(title))


def clean_abstract(abstract: str) -> str:
    """The abstract without markup, a leading label or the publisher's copyright notice."""
    text = clean_title(abstract)
    if _MISSING.fullmatch(text):
        return ""
    for start in (_LEADING_NOTICE, _LABEL):
        if match := start.match(text):
            text = text[match.end() :]
    notice = _TRAILING_NOTICE.search(text, max(0, len(text) - _LONGEST_NOTICE))
    return text[: notice.start()].rstrip() if notice else text


def _without_markup(text: str) -> str:
    text = html.unescape(text) if ";" in text and "&" in text else text
    return _BLOCK_TAG.sub(" ", _TAG.sub("", text)) if "<" in text else text


def _keywords(field: str) -> list[str]:
    """The distinct keywords, without the star that marks a main subject."""
    parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", field) else ", ", field)
    keywords = (clean_title(part).strip("*") for part in parts if part)
    return list(dict.fromkeys(word for word in keywords if word.lower() not in ("", "n/a")))


def times_cited(note: str) -> str:
    """The citation count in a note, where RIS and BibTeX exports put it."""
    match = "ited" in note and _TIMES_CITED.search(note)  # The note may hold every reference.
    return (match[1] or match[2]) if match else ""


def table_fields(
    table: Table, headings: Mapping[str, Sequence[str]]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's fields, from the first of their headings that has a value.

    A heading with dots is a column, or else a path into the nested values of one.
    """

    def places(heading: str) -> Iterator[tuple[int, list[str]]]:
        top, *path = heading.split(".")
        if (column := table.find([key(heading)])) is not None:
            yield column, []
        elif path and (column := table.find([key(top)])) is not None:
            yield column, path

    found = {name: [p for h in usual for p in places(h)] for name, usual in headings.items()}
    for row, cells in table.rows():
        values = ((at_path(cells[c], path) for c, path in each) for each in found.values())
        yield row, dict(zip(found, map(first_filled, values), strict=True))


def first_filled(values: Iterable[Any]) -> Any:
    """The first value that is not empty, NaN or "NA", as R writes a missing one."""
    return next((v for v in values if v == v and v not in (None, "", "NA", [])), None)


def at_path(value: Any, path: list[str]) -> Any:
    """What lies under these keys of nested JSON, in each item of any list on the way."""
    if not path:
        return value
    if isinstance(value, list):
        return [at_path(item, path) for item in value if isinstance(item, dict)]
    return at_path(value.get(path[0]), path[1:]) if isinstance(value, dict) else None


def _split_full(field: str) -> list[str]:
    """Split at semicolons, but not at those that Scopus has in titles and between authors."""
    references, pending = [], ""
    for piece in field.replace("\n", " ").replace("\xa0", " ").replace("\xad", "").split("; "):
        if pending and not _LAST_INITIAL.search(pending[-8:-2]) and _FIRST_AUTHOR.match(piece):
            references.append(pending[:-2])  # It has no year.
            pending = ""
        pending += piece
        if _CITED_YEAR.search(piece) or _OTHER_END.search(piece) or len(pending) > 1000:
            references.append(pending)
            pending = ""
        else:
            pending += "; "
    return [*references, pending.removesuffix("; ")]


def add_full(work: Work, field: Any) -> None:
    """Add references that are written out in full, between semicolons."""
    work.cites(Style.FULL, _split_full(as_text(field)))


def add_ids(work: Work, field: Any) -> None:
    """Add references that are ids or DOIs."""
    work.cites(Style.ID, re.split(r"[,|\s]+|;(?!2-)", as_text(field)))


def add_abbreviated_or_full(work: Work, field: Any) -> None:
    """Add Web of Science's references, or Scopus's, which bibliometrix puts in their place."""
    text = as_text(field)
    references = _BETWEEN.split(text)
    start = references[:20]
    if len(_CITED_YEAR.findall(" ".join(start))) > sum(map(bool, map(_ABBREVIATED.match, start))):
        add_full(work, text if "; " in text else "; ".join(references))
    else:
        work.cites(Style.ABBREVIATED, references)


def add_any_style(work: Work, field: str) -> None:
    """Add references in a style that is detected, as RIS and BibTeX need."""
    if _ABBREVIATED.search(field[:1000]):
        lines = _BETWEEN.split(field)
        work.cites(Style.ABBREVIATED, [line.strip().removesuffix(".") for line in lines])
    elif not _INNER_SPACE.search(field.strip()):
        add_ids(work, field)
    elif "; " in field or ";\n" in field:
        add_full(work, field)
    else:
        work.cites(Style.FULL, field.split("\n"))


def add_described(work: Work, cited: Iterable[CitedWork]) -> None:
    """Add references whose parts the export gives separately."""
    work.cites(Style.DESCRIBED, [each.to_line() for each in cited])
