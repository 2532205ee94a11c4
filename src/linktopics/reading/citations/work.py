"""What the reader of a citation export returns for each record."""

import re
from dataclasses import dataclass, field
from enum import Enum
from urllib.parse import unquote

from linktopics.corpus.table import Value
from linktopics.corpus.text.accents import unaccented

_DOI = re.compile(r"10\.\d{4,9}/[^\s,\"]+")
_DATABASE = re.compile(
    r"(?P<doi>10\.\d+/.+)|(?P<wos>wos.+|isi\d+)|(?P<scopus>2-s2.+)|(?P<openalex>w\d+)"
    r"|(?P<pubmed>pmid:\d+)|(?P<lens>(?:\d{3}-){4}\w{3})|(?P<dimensions>pub\.\d+)"
    r"|(?P<semantic_scholar>[\da-f]{40})|(?P<wos_other>[a-z]+:.+)"
)
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())


class Style(Enum):
    """How a database writes a reference."""

    ID = "id"
    """`https://openalex.org/W1`"""
    ABBREVIATED = "abbreviated"
    """`Smith J, 2001, J PHYS, V12, P345, DOI 10.1000/x`"""
    FULL = "full"
    """Authors, title and source, in any order."""
    DESCRIBED = "described"
    """The line of a `CitedWork`, from a database that gives each part by itself."""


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
    pmid: str = ""
    """As `pmid:123`, since other databases number their records too."""
    url: str = ""
    author: str = ""
    """The first author's surname."""
    year: str = ""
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
        if lines := "\n".join(filter(str.strip, (line.strip(" \n") for line in references))):
            self.references[style] = lines.encode("utf-8", "replace")


def dois(text: str) -> list[str]:
    """Every DOI in a field or a reference, in lower case."""
    if "10." not in text:
        return []
    return [doi.rstrip(".;]}").lower() for doi in _DOI.findall(unquote(text))]


def first_doi(text: str) -> str:
    return next(iter(dois(text)), "")


def database_of(id_: str) -> str:
    """Which database gave an id, by its form. "" for a key that holds only within its file."""
    match = _DATABASE.fullmatch(id_.lower())
    return (match and match.lastgroup) or ""


def first_year(text: str) -> str:
    return match[0] if (match := _YEAR.search(text)) else ""


def first_page(pages: str) -> str:
    return re.split(r"[-–—\s,+]", pages.strip())[0]


def squashed(text: str) -> str:
    """Letters and digits alone, which is all that two databases agree on."""
    if text.isascii():
        return text.encode().translate(None, _NOT_ALPHANUMERIC).lower().decode()
    return re.sub(r"[\W_]+", "", unaccented(text))
