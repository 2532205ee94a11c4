"""The parts of a reference that is written as one text."""

import re

from linktopics.corpus.references import CitedWork
from linktopics.reading.citations.authors import standard_name
from linktopics.reading.citations.work import Style, dois

_LONGEST = 2000
_DATED = re.compile(r"(?:(?P<author>[^\d]*), )?(?P<year>\d{4})(?:, |$)")
_PLACE = re.compile(r"(?:^|, )(?:V(?P<volume>\w*\d[^,]*)|(?:[Pp]|ARTN )(?P<page>[^,\s]*\d[^,\s]*))")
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


def parse(style: Style, reference: str) -> CitedWork:
    if style is Style.DESCRIBED:
        return CitedWork.from_line(reference)
    ids = tuple(dict.fromkeys(map(_closed, dois(reference))))
    if style is Style.ID:
        return CitedWork(ids or (reference.lower().removeprefix("https://openalex.org/"),))
    reference = reference[:_LONGEST]
    return (_abbreviated if style is Style.ABBREVIATED else _full)(reference, ids)


def _closed(doi: str) -> str:
    """Without the bracket of the sentence around it."""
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
    return CitedWork(ids, standard_name(author.lstrip("*"), True), year, "", source, volume, page)


def _full(reference: str, ids: tuple[str, ...]) -> CitedWork:
    """Scopus's `Authors, Title (Year) Source, 12, pp. 3-4`, lately with the year at the end."""
    dated = _LAST_YEAR.match(reference)
    if dated is None and ":" in reference and (cited := _VANCOUVER.match(reference)):
        author, title, source, year, volume, page = cited.groups("")
        return CitedWork(ids, standard_name(author, True), int(year), title, source, volume, page)
    head, tail = (dated[1], reference[dated.end() :]) if dated else (reference, "")
    head = head.rstrip(", ").replace(".; ", "., ")
    authors = _AUTHORS.match(head)
    assert authors  # It may match nothing.
    author = standard_name((authors[1] or "").removesuffix(", "), True)
    pieces = head[authors.end() :].split(", ")
    if tail := tail.strip(" .,"):
        source, *after = _AFTER_SOURCE.split(tail, maxsplit=1)
        volume = (after and after[0]) or ""
        page = paged[1] if (paged := _PAGE.search(tail)) else ""
    else:
        source, volume, page = _take_place(pieces)
    title = ", ".join(pieces).strip("“”")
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
