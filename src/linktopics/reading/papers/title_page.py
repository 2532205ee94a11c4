"""A paper's title, authors, year and DOI, from its first page.

A file's own metadata is usually missing or junk ("paper.dvi", the typesetter's login), so it is
believed only where the page bears it out. Otherwise the title is the largest type that is no
journal's banner, and the authors are the names beneath it.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_BANNER = re.compile(
    r"arxiv:|https?:|www\.|doi\b|©|copyright\b|proceedings\b|.{0,40}\(\d{4}\) \d+:\d"
    r"|(?:[\w&]+ ){0,3}journal (?:of|on)\b"
    r"|(?:ieee|acm) trans|contents lists|available online|this (?:paper|article) (?:is|was)\b"
    r"|see discussions|university of|hal id|(?:published|under review) as\b|vol(?:ume|\.) ?\d"
    r"|(?:(?:original|research|review|regular|invited|working|technical|short|full|open|brief"
    r"|articles?|papers?|reports?|letters?|access|communications?|abstract|introduction|contents"
    r"|preprint|draft|untitled|slide|title|(?:nih|hhs) public|(?:author|accepted) manuscript"
    r"|sciencedirect|elsevier|springer|citations|reads)\b[\W\d]*|[\W\d]+)++$",
    re.IGNORECASE,
)
_BELOW_JOURNAL = re.compile(r"journal homepage|www\.elsevier", re.IGNORECASE)
_COVER_SHEET = re.compile(
    r"researchgate\.net/publication|HAL is a multi|JSTOR is a not-for|This paper is included in"
    r"|^Citable Link\b",
)
_FOOTNOTE_MARKS = "∗*†‡§¶⋆⇤✩☆★ "
_OPEN_ENDED = re.compile(r"(?:[:,–-]|\b(?:a|an|and|by|for|from|in|of|on|the|to|via|with))$", re.I)
_LONGEST_TITLE = 300
_SIZE_TOLERANCE = 0.06  # The lines of one title differ this much after OCR.

_END_OF_AUTHORS = re.compile(r"\W*(?:abstract|summary|key ?words|(?:1\W*)?introduction)\b", re.I)
_NOT_A_PERSON = re.compile(
    r"\b(?:univ|institut|depart|dept|school|college|facult|laborat|cent(?:er|re)\b|research|scien"
    r"|engineer|technolog|comput|corporat|academy|division|hospital|national|informati|system"
    r"|(?:inc|ltd|labs?|group|team|street|st|road|paper|avenue|usa|ieee|member|fellow|user|the|of|for)\b)",
    re.IGNORECASE,
)
_AFFILIATION = re.compile(r"Univ|Institut|Depart|Laborat|@")
_BETWEEN_NAMES = re.compile(r"\S*@\S*|[^\w .'’‐()/:-]+|\d+|\b(?:and|AND|by)\b|\b(?:Dr|Prof)\.")
_NAME_WORD = r"[^\W\d_a-z][^\W\d_]*(?:[.'’-]+[^\W\d_]*)*+"
_PERSON = re.compile(
    rf"{_NAME_WORD}(?: (?:(?:d[aeiu]|de[lnr]|v[ao]n|l[ae]|im) )*{_NAME_WORD}){{1,3}}"
)
_AUTHOR_LINES = 40

_YEAR = r"(?<![\d./–-])((?:19|20)\d\d)(?![\d–-]|\.\d)"
_MONTH = r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\b"
# The surest first.
_DATES = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"(?:©|ⓒ|⃝|Copyright|COPYRIGHT|^c ?(?=\d))[^\n\d]{{0,30}}{_YEAR}",
        rf"^arXiv:[^\n]* {_YEAR}",
        rf"(?:Published|Proceedings|Conference|Journal|\bV(?:ol|OL)\b)[^\n]{{0,100}}?{_YEAR}",
        rf"\d,? \({_YEAR}\),? \d|\d[–-]\d+, {_YEAR}$",
        rf"^(?![^\n]*Received)[^\n]{{0,50}}{_MONTH}[\d ,.–-]{{1,10}}{_YEAR}[^\n]{{0,40}}$",
    )
)
_DOI = re.compile(r"\b10\.\d{4,9}/\n?[^\s,\"]+(?:(?<=[./-])\n\d[\d.]+$)?", re.MULTILINE)
# What publishers' templates print until a DOI is assigned.
_PLACEHOLDER = re.compile(r"nnnn|xxxx|/123_4|/1235$|1122445\.1122456|/[0.]+$|/$")


class Line(NamedTuple):
    """A line of the first page, with its type."""

    text: str
    size: float
    font: str
    paragraph: int = 0
    """Its number, where the format knows paragraphs. A title is one paragraph."""


class Stated(NamedTuple):
    """The file's own metadata."""

    title: str
    author: str
    subject: str
    created: str
    """The year."""


def title_and_authors(
    pages: Sequence[list[Line]], stated: Stated, heads: Sequence[str]
) -> tuple[str, list[str]]:
    """From the first of `pages`, or the second after a cover sheet.

    `heads` are the first and last lines of the later pages, which name the journal.
    """
    is_covered = len(pages) > 1 and any(_COVER_SHEET.search(line.text) for line in pages[0])
    lines = pages[is_covered] if pages else []
    title, end = _largest_type(lines, heads)
    page, own = letters(" ".join(line.text for line in lines)), letters(stated.title)
    is_needless = own == letters(title) and not title.isupper()
    if _is_title(stated.title) and " " in stated.title and own in page and not is_needless:
        # A title in the metadata may be cut short, or be the journal's name.
        is_fuller = own.startswith(letters(title)) or own.endswith(letters(title))
        if is_fuller or (len(own) >= 30 and own not in letters(title)):
            ends = itertools.accumulate(letters(line.text) for line in lines)
            title, end = stated.title, next((n for n, t in enumerate(ends, 1) if own in t), end)
    authors = _authors(lines[end : end + _AUTHOR_LINES])
    named = _names(stated.author)
    if len(named) >= len(authors) and all(letters(name) in page for name in named):
        authors = named
    title = " ".join(title.split())
    title = re.sub(r"(?<=[a-z]{5})1$", "", title)  # A footnote's number.
    return title.strip(_FOOTNOTE_MARKS), authors


def year(opening: str, stated: Stated, cited_years: Sequence[int]) -> str:
    """The year printed on the first page, or else the file's, if its references bear that out."""
    # The very latest may be a page number, or a work in press.
    latest = sorted(cited_years)[-2] if len(cited_years) > 1 else 0
    for pattern in _DATES:
        for found in pattern.finditer(opening):
            if int(printed := found[found.lastindex or 0]) >= latest - 1:
                return printed
    # A file is often made long after its paper, by a scanner or a download.
    created = int(stated.created) if stated.created.isdecimal() else 0
    return stated.created if created > 1990 and (not latest or 0 <= created - latest <= 2) else ""


def doi(opening: str, stated: Stated) -> str:
    """The DOI in the metadata, or the only one on the first page."""
    for text in (f"{stated.subject} {stated.title}", opening):
        found = {doi.replace("\n", "").rstrip(".;)]").lower() for doi in _DOI.findall(text)}
        found = {doi for doi in found if not _PLACEHOLDER.search(doi)}
        # The DOIs of a paper's figures and supplements extend its own.
        if found and all(doi.startswith(min(found)) for doi in found):
            return min(found)
    return ""


def letters(text: str) -> str:
    """The letters alone, in lower case and without accents."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text))).lower()


def _largest_type(lines: list[Line], heads: Sequence[str]) -> tuple[str, int]:
    """The title, and the number of the line after it. Of equal sizes, the first wins."""
    best, title, after = 0.0, "", 0
    for start, end in _blocks(lines):
        text = "\n".join(line.text.rstrip(_FOOTNOTE_MARKS) for line in lines[start:end])
        text = text.replace("\n:", ":").replace("\n", " ")  # PDFium ends a line at such a mark.
        is_larger = lines[start].size > best * (1 + _SIZE_TOLERANCE)
        if is_larger and _is_title(text) and not _is_journal(text, lines[end : end + 1], heads):
            best, title, after = lines[start].size, text, end
    return title, after


def _blocks(lines: list[Line]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of lines in one type."""
    start = 0
    for end, (last, line) in enumerate(itertools.pairwise(lines), 1):
        is_alike = abs(line.size - last.size) <= _SIZE_TOLERANCE * last.size
        runs_on = bool(_OPEN_ENDED.search(last.text)) or line.text.startswith(":")
        if last.paragraph != line.paragraph or _BANNER.match(lines[start].text):
            continues = False
        elif is_alike:
            continues = runs_on or (line.font == last.font and not _is_byline(line.text))
        else:  # A subtitle in smaller type.
            continues = last.text.endswith(":") and 0.6 < line.size / last.size < 1
        if not continues:
            yield start, end
            start = end
    if lines:
        yield start, len(lines)


def _is_byline(text: str) -> bool:
    """Whether a line is surely not more of a title, although it is in the same type."""
    has_initial = re.search(r"\b[A-Z]\. [A-Z]", text)
    return bool("@" in text or _END_OF_AUTHORS.fullmatch(text) or (has_initial and _names(text)))


def _is_title(text: str) -> bool:
    n_letters = len(letters(text))
    is_words = n_letters >= 3 and 2 * n_letters > len(text.replace(" ", ""))
    return is_words and len(text) <= _LONGEST_TITLE and not _BANNER.match(text.strip())


def _is_journal(text: str, following: list[Line], heads: Sequence[str]) -> bool:
    """Whether a text stands above a journal's address, or in running heads before its volume."""
    with_volume = re.compile(rf"{re.escape(text)}\W+(?:vol\D*\d|\d+ ?\(\d|\(\d{{4}}\))", re.I)
    above_address = any(_BELOW_JOURNAL.search(line.text) for line in following)
    return above_address or any(map(with_volume.search, heads))


def _authors(lines: list[Line]) -> list[str]:
    """The names before the abstract that are set like the first, as affiliations seldom are."""
    authors, first = list[str](), None
    for number, line in enumerate(lines):
        is_prose = sum(word.islower() and word.isalpha() for word in line.text.split()) > 6
        names = _names(line.text)
        # If the authors were not recognised, a street beneath their affiliation is not one.
        is_past = not (first or names) and (number > 2 or _AFFILIATION.search(line.text))
        if _END_OF_AUTHORS.match(line.text) or is_prose or is_past:
            break
        first = first or (line if names else None)
        if first and line.font == first.font and abs(line.size - first.size) < 0.03 * first.size:
            authors += names
    return list(dict.fromkeys(authors))


def _names(text: str) -> list[str]:
    """The people in a line, up to the first affiliation."""
    parts = (" ".join(part.split()) for part in _BETWEEN_NAMES.split(text))
    people = (part for part in parts if "ieee" not in part.lower() and "Member" not in part)
    before = itertools.takewhile(lambda part: not _NOT_A_PERSON.search(part), people)
    return [part for part in before if _PERSON.fullmatch(part)]
