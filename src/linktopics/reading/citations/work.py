"""What the reader of a citation export returns for each record."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import Enum
from urllib.parse import unquote

_DOI = re.compile(r"10\.\d{4,9}/[^\s,\"]+")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_ACCENT = re.compile("[\u0300-\u036f]")


class Style(Enum):
    """How a database writes a reference."""

    ID = "id"
    """`https://openalex.org/W1`"""
    ABBREVIATED = "abbreviated"
    """`Smith J, 2001, J PHYS, V12, P345, DOI 10.1000/x`"""
    FULL = "full"
    """Authors, title and source, in any order."""


@dataclass(slots=True, eq=False)
class Work:
    title: str = ""
    abstract: str = ""
    keywords: str = ""
    accession: str = ""
    """The id that its database gives it, the same in every export."""
    key: str = ""
    """An id that holds only within its file."""
    doi: str = ""
    url: str = ""
    author: str = ""
    """The first author's surname."""
    year: str = ""
    source: str = ""
    """The journal, as Web of Science abbreviates it."""
    volume: str = ""
    page: str = ""
    """The first page, or else the article number."""
    references: dict[Style, bytes] = field(default_factory=dict)
    """One a line, in UTF-8: they outweigh all else, and must wait until every record is read."""
    other_ids: list[str] = field(default_factory=list)

    def cites(self, style: Style, references: list[str]) -> None:
        if lines := "\n".join(filter(None, map(str.strip, references))):
            self.references[style] = lines.encode("utf-8", "replace")


def dois(text: str) -> list[str]:
    """Every DOI in a field or a reference, in lower case."""
    if "10." not in text:
        return []
    return [doi.rstrip(".;]}").lower() for doi in _DOI.findall(unquote(text))]


def first_doi(text: str) -> str:
    return next(iter(dois(text)), "")


def first_year(text: str) -> str:
    return match[0] if (match := _YEAR.search(text)) else ""


def first_page(pages: str) -> str:
    return re.split(r"[-–—\s,+]", pages.strip())[0]


def first_surname(authors: str) -> str:
    """From `Smith, J.; Doe, A.`, `Smith J.A., Doe A.` or `Jo Smith and Al Doe`."""
    if authors.startswith("["):  # [Anonymous], [No author name available]
        return ""
    name, comma, _ = re.split(r";|\n| and ", authors)[0].partition(",")
    words = name.split()
    while len(words) > 1 and words[-1].isupper() and ("." in words[-1] or len(words[-1]) < 3):
        words.pop()
    return " ".join(words if comma or len(words) < len(name.split()) else words[-1:])


def unaccented(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_UNDECOMPOSED)


def squashed(text: str) -> str:
    """Letters and digits alone, which is all that two databases agree on."""
    return re.sub(r"[\W_]+", "", unaccented(text))
