"""Cutting a field of references into single ones."""

import re
from collections.abc import Iterable
from typing import Any

from linktopics.corpus.references import CitedWork
from linktopics.reading.citations.work import Style, Work
from linktopics.reading.tables.cells import as_text

_ABBREVIATED = re.compile(r"(?m)^[^\d;\n]{1,60}, \d{4}, [^a-z]{2}")
# bibliometrix puts no space after a semicolon, and neither do DOIs that end as 3.0.CO;2-9 does.
_BETWEEN = re.compile(r";\s+|\n|;(?<!&amp;)(?=\D|\d{4}, )", re.I)
_YEAR = re.compile(r"\(\d{4}\)")
_OTHER_END = re.compile(r"://|\b10\.\d{4}|[ ,](?:19|20)\d\d\b[^-]")


def _split_full(field: str) -> list[str]:
    """Scopus has semicolons between references, but also in titles and, lately, between authors."""
    references, pending = [], ""
    for piece in field.replace("\n", " ").replace("\xa0", " ").split("; "):
        pending += piece
        if _YEAR.search(piece) or _OTHER_END.search(piece) or len(pending) > 1000:
            references.append(pending)
            pending = ""
        else:
            pending += "; "
    return [*references, pending.removesuffix("; ")]


def add_full(work: Work, field: Any) -> None:
    work.cites(Style.FULL, _split_full(as_text(field)))


def add_ids(work: Work, field: Any) -> None:
    work.cites(Style.ID, re.split(r"[,|\s]+|;(?!2-)", as_text(field)))


def add_abbreviated_or_full(work: Work, field: Any) -> None:
    """bibliometrix keeps Scopus's references under the tag of Web of Science."""
    text = as_text(field)
    references = _BETWEEN.split(text)
    start = references[:20]
    if len(_YEAR.findall(" ".join(start))) > sum(map(bool, map(_ABBREVIATED.match, start))):
        add_full(work, text if "; " in text else "; ".join(references))
    else:
        work.cites(Style.ABBREVIATED, references)


def add_any_style(work: Work, field: str) -> None:
    """For RIS and BibTeX, whose references are in the style of the database that wrote them."""
    if _ABBREVIATED.search(field[:1000]):
        lines = _BETWEEN.split(field)
        work.cites(Style.ABBREVIATED, [line.strip().removesuffix(".") for line in lines])
    elif all(" " not in item for item in re.split(r"[;,]\s+|\n", field.strip())):
        add_ids(work, field)
    elif "; " in field or ";\n" in field:
        add_full(work, field)
    else:
        work.cites(Style.FULL, field.split("\n"))


def add_described(work: Work, cited: Iterable[CitedWork]) -> None:
    work.cites(Style.DESCRIBED, [each.to_line() for each in cited])
