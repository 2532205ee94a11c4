"""Cutting a field of references into single ones."""

import re

from linktopics.reading.citations.work import Style, Work

_ABBREVIATED = re.compile(r"(?m)^[^\d;\n]{1,60}, \d{4}, [^a-z]{2}")
# The semicolons inside DOIs such as 10.1002/(SICI)1097-4571<391::AID-ASI1>3.0.CO;2-9 have no space.
_BETWEEN = re.compile(r";\s+|\n")
_YEAR = re.compile(r"\(\d{4}\)")
_OTHER_END = re.compile(r"://|\b10\.\d{4}|[ ,](?:19|20)\d\d\b[^-]")


def split_abbreviated(field: str) -> list[str]:
    return _BETWEEN.split(field)


def split_full(field: str) -> list[str]:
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


def add_any_style(work: Work, field: str) -> None:
    """For RIS and BibTeX, whose references are in the style of the database that wrote them."""
    if _ABBREVIATED.search(field[:1000]):
        work.cites(
            Style.ABBREVIATED, [line.strip().removesuffix(".") for line in split_abbreviated(field)]
        )
    elif all(" " not in item for item in re.split(r"[;,]\s+|\n", field.strip())):
        work.cites(Style.ID, re.split(r"[,\s]+|;(?!2-)", field))
    else:
        work.cites(
            Style.FULL, split_full(field) if "; " in field or ";\n" in field else field.split("\n")
        )
