"""The parts of a reference that is written as one text."""

import re
from functools import lru_cache

from linktopics.corpus.references import CitedWork
from linktopics.reading.citations.authors import is_initials, standard_name
from linktopics.reading.citations.work import Style, dois

_LONGEST = 2000
_DATED = re.compile(r"(?:(?P<author>[^\d]*), )?(?P<year>\d{4})(?:, |$)")
_PLACE = re.compile(r"(?:^|, )(?:V(?P<volume>\w*\d[^,]*)|(?:[Pp]|ARTN )(?P<page>[^,\s]*\d[^,\s]*))")
_VANCOUVER = re.compile(
    r"(?P<author>[^,.]{2,60})[^.]*\. (?:(?P<title>.+?)[.?] )?(?P<source>[^.]+?)\.? "
    r"(?P<year>\d{4})[\w -]{0,12}; ?(?P<volume>\w+)[^:]{0,20}: ?(?P<page>\w+)"
)
_YEAR = re.compile(r"\(((?:1[5-9]|20)\d\d)[a-z]?\)")
_PAGE = re.compile(r"(?:^|, )pp?\. ?(\w+)", re.I)
_SOURCE_AND_VOLUME = re.compile(r"(.*?)(?:, (\d+)\b|\.? ?, ,|\. ,|, (?i:pp?)\. |$)")
_NUMBER = re.compile(r"[A-Z]?\d[\w-]{0,10}(?: \w+)?$|(?i:part|suppl)\b.{0,6}$")
_GIVEN_NAMES = re.compile(r"(?:[^\W\d_a-z][^\s\d]*(?: |$)){1,3}$")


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
    *_, dated = None, *_YEAR.finditer(reference)  # The last, since a title may hold a year too.
    if dated is None and ":" in reference and (cited := _VANCOUVER.match(reference)):
        author, title, source, year, volume, page = cited.groups("")
        return CitedWork(ids, standard_name(author, True), int(year), title, source, volume, page)
    head, tail = (
        (reference[: dated.start()], reference[dated.end() :]) if dated else (reference, "")
    )
    author, pieces = _after_authors(head.rstrip(", ").replace(".; ", "., ").split(", "))
    if tail := tail.strip(" .,"):
        source, volume = _SOURCE_AND_VOLUME.match(tail).groups("")  # type: ignore[union-attr]
        page = paged[1] if (paged := _PAGE.search(tail)) else ""
    else:
        source, volume, page = _take_place(pieces)
    title = ", ".join(pieces).strip("“”")
    if not (title or volume):  # A book.
        title, source = source, ""
    return CitedWork(ids, author, int(dated[1]) if dated else None, title, source, volume, page)


def _take_place(pieces: list[str]) -> tuple[str, str, str]:
    """Removes the source, the volume and the page from the end of `pieces`."""
    volume = page = ""
    if pieces and (paged := _PAGE.match(pieces[-1])):
        page = paged[1]
        pieces.pop()
    while len(pieces) > 1 and _NUMBER.match(pieces[-1]):
        volume = pieces.pop()
    # What follows a comma in lower case is more of a book's title.
    has_source = len(pieces) > 1 and (page or not pieces[-1].split(" ", 1)[0].islower())
    return pieces.pop() if has_source or volume else "", volume, page


def _after_authors(pieces: list[str]) -> tuple[str, list[str]]:
    """The first author, and the pieces that follow the last."""
    first, position = "", 0
    while position < len(pieces):
        piece = pieces[position]
        following = pieces[position + 1] if position + 1 < len(pieces) else ""
        if len(piece) > 40:
            break
        if _ends_a_name(piece):
            first, position = first or piece, position + 1
        elif len(following) < 12 and _is_all_initials(following):
            first, position = first or f"{piece}, {following}", position + 2
        elif not first and len(pieces) > 2 and " " not in piece and _GIVEN_NAMES.match(following):
            first, position = f"{piece}, {following}", 2
        else:
            break
    return standard_name(first, True), pieces[position:]


def _ends_a_name(piece: str) -> bool:
    """`Smith J.A.`, `Smith JA`, `Jr.` or `et al.`, but not a title such as `How to teach AI`."""
    before, _, last = piece.rpartition(" ")
    if last.lower() in ("al.", "jr.", "jr", "iii"):
        return True
    is_plain = last[-1:] == "." or len(last) == 1 or " " not in before
    return bool(before) and is_initials(last) and is_plain


@lru_cache(maxsize=2**12)
def _is_all_initials(piece: str) -> bool:
    return "." in piece and all(map(is_initials, piece.split()))
