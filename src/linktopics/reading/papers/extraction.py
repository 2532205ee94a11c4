"""From the bytes of a PDF or Word file to a `Paper`: its description, prose and references.

Each format gives pages of lines, the first page's type sizes, and the file's own metadata. The
steps after that are shared. `extract` runs in a worker process, since PDFium is native code that a
damaged file can crash.
"""

import ctypes
import heapq
import io
import itertools
import math
import re
import statistics
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from linktopics.reading.papers import reference_lists, title_page
from linktopics.reading.papers.title_page import Line, Stated

SCANNED = "it is scanned, and has no text. Add a text layer, as `ocrmypdf` does"
GARBLED = "its fonts hide its text. Add a text layer, as `ocrmypdf --force-ocr` does"
ENCRYPTED = "it needs a password. Save a copy without one"
DAMAGED = "it is damaged or cut short. Download or copy it again"
EMPTY = "it holds no text"

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # The container in which Word saves an encrypted document.
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_BREAKS = {f"{_WORD}tab": " ", f"{_WORD}br": " ", f"{_WORD}noBreakHyphen": "-"}
_FRONT_LINES = 120  # A title that is drawn after both columns of text is still among these.
_EDGE_LINES = 3  # So many lines at each end of a page may be a running head.
_FEWEST_LETTERS = 15  # A page, on average. Even slides have more.
_FEWEST_IN_WORDS = 0.4  # Of the letters. Real papers have over 0.6, and garbled ones under 0.3.
_WORDLIKE = re.compile(
    r"\W{0,2}(?:[^\W\d_][^\W\d_A-Z]++|[A-Z]{2,}+)(?:[-\ufffe]\w++)*\W{0,2}"
    r"|.*[\u0400-\u1fff\u3000-\ud7ff].*"
)

_SOFT_HYPHEN = "\ufffe"  # PDFium's mark for a hyphen that ended a line, which it has joined.
_BROKEN_WORD = re.compile(rf"{_SOFT_HYPHEN}(\w*)")
_LAST_WORD = re.compile(r"\w*$")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\xad]")
# TeX draws an accent as a character of its own, before its letter. `´s` is an apostrophe.
_ACCENTS = dict(zip("´¨ˆ˜ˇ˘˚", "\u0301\u0308\u0302\u0303\u030c\u0306\u030a", strict=True))
_ACCENT = re.compile(rf"(?!´s\b)([{''.join(_ACCENTS)}])([^\W\d_])?")
_STRAY_ACCENT = re.compile(rf" [{''.join(_ACCENTS)}] (?=[a-z])")  # Inside another word.
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# Many fonts give a ligature an arbitrary code, which would turn "efficient" into "ecient".
_UNNAMED = re.compile(
    "[\x01\x03-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f↵\ue000-\uf8ff](?:(?=[a-z])|(?<=[a-z].))"
)
_LIGATURE_CONTEXTS = {
    ligature: re.compile(contexts)
    for ligature, contexts in {
        "fi": r"_rst|eci_|de_n|ni_c|_eld|_nal",
        "ff": r"di_er|\be_ec|e_or",
        "ffi": r"[eu]_cie|di_cu|tra_c",
        "fl": r"in_ue|re_ec|_ow\b|_exi",
        "ft": r"\ba_er|\bo_en|so_[wm]",
        "tt": r"be_er|se_in|pa_er|a_ri",
        "Th": r"\b_(?:e|is|us)\b",
        "Qu": r"\b_(?:ery|ali|est|ant)",
    }.items()
}
_SPACED_LIGATURES = re.compile(r"\b(?:fi|ﬁ) (?:rst|eld)\b|(?:fi|ﬁ) (?:cien|can[tc]|cation)")
_NAME_AND_LETTER = re.compile(r"\b[A-Z]\w* ?([a-z])\b(?! [a-z])")  # It may mark an affiliation.
_INSTITUTION = (
    r"Universit|Institut|Laborator|Department|Dept\.|Faculty of|(?:School|College) of|Academy"
    r"|Foundation|Fellowship|\bGrants?\b|Corresponding [Aa]uthor"
)
_NOTICE_LINE = re.compile(
    r"[©ⓒ] ?(?:19|20)\d\d|Copyright:? (?:©|\(c\)|19|20)|All [Rr]ights [Rr]eserved|journal homepage"
    r"|Contents lists available|ACM (?:Reference [Ff]ormat|ISBN)|Digital Object Identifier"
    r"|^(?:Article history|Received|Accepted|Available online|Published online)\b.{0,12}(?::|\d)"
)
_LICENCE = re.compile(
    r"Permission to make digital.{0,650}?\sfee\.(?:\s+Request\s+permissions\s+from)?"
    r"|Creative\s+Commons\s+Attribution.{0,450}?(?:cited|credited|were\s+made)\.",
    re.DOTALL,
)
_LONGEST_NOTICE = 200  # Characters. A longer line is a paragraph that has more to say.
_ADDRESS = re.compile(r"https?://\S+|\bwww\.\S+|(?<!\S)\S*@\S+\.\w+")


class Paper(NamedTuple):
    """What a file says. An unknown field is empty."""

    title: str
    authors: list[str]
    year: str
    doi: str
    text: str
    """The prose, without the reference list."""
    references: list[str]


class _Unreadable(Exception):
    """Its message is the cause and the remedy."""


def extract(content: bytes) -> Paper | str:
    """The paper in a file, or why there is none."""
    is_word = content.startswith((b"PK", _OLD_OFFICE))
    try:
        pages, fronts, stated = _word_pages(content) if is_word else _pdf_pages(content)
    except _Unreadable as fault:
        return str(fault)
    lines = _dehyphenated("\n".join(_without_running_heads(pages))).split("\n")
    prose, references = reference_lists.split(lines, are_paragraphs=is_word)
    years = reference_lists.years_of(references)
    opening = "\n".join(pages[0][:_FRONT_LINES] + pages[0][_FRONT_LINES:][-10:])
    opening = opening.partition(references[0][:30])[0] if references else opening
    heads = [line for page in pages[1:] for line in (*page[:1], *page[-1:])]
    title, authors = title_page.title_and_authors(fronts, stated, heads)
    text = "\n".join(prose)
    return Paper(
        title,
        authors,
        title_page.year(opening, stated, years),
        title_page.doi(opening, stated),
        _ADDRESS.sub(" ", _without_credits(text, authors) if references else text),
        references,
    )


def _without_credits(text: str, authors: list[str]) -> str:
    """A paper's text without bylines, affiliations, funders and the publisher's notices.

    One group's papers share those, so they would name its community. Prose that mentions a
    university stays, since most of its words are in lower case.
    """
    credit = re.compile("|".join([_INSTITUTION, *map(re.escape, authors)]))

    def is_credit(line: str) -> bool:
        if len(line) <= _LONGEST_NOTICE and _NOTICE_LINE.search(line):
            return True
        if not credit.search(line):
            return False
        words = re.findall(r"[^\W\d_]{4,}", line)
        return 2 * sum(map(str.islower, words)) <= len(words)

    return "\n".join(itertools.filterfalse(is_credit, _LICENCE.sub("", text).split("\n")))


def _pdf_pages(content: bytes) -> tuple[list[list[str]], list[list[Line]], Stated]:
    """The lines of each page with text, the first two pages with their type, and the metadata."""
    import pypdfium2 as pdfium

    texts, typeset = [], list[list[Line]]()
    try:
        with pdfium.PdfDocument(content) as document:
            fields, n_pages = document.get_metadata_dict(), len(document)
            for page in document:
                text_page = page.get_textpage()
                if (text := text_page.get_text_range(errors="replace")).strip():
                    texts.append(text)
                    if len(typeset) < 2:
                        typeset.append(list(_typeset_lines(text_page.raw)))
                page.close()
    except pdfium.PdfiumError as error:
        locked = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise _Unreadable(ENCRYPTED if error.err_code in locked else DAMAGED) from None
    whole = "".join(texts)
    lost, is_spaced = _lost_ligatures(whole), bool(_SPACED_LIGATURES.search(whole))

    def clean(text: str) -> str:
        text = _clean(text, lost)
        return re.sub(r"(?<=f[il]) (?=[a-z])", "", text) if is_spaced else text

    split = (clean(text).splitlines() for text in texts)
    pages = [page for lines in split if (page := list(filter(None, map(str.strip, lines))))]
    fronts = [
        [line._replace(text=_dehyphenated(clean(line.text)).strip()) for line in front]
        for front in typeset
    ]
    letters = sum(sum(map(str.isalpha, line)) for page in pages[:20] for line in page[:50])
    # A library's cover sheet, or its stamp on every page, does not make a scan readable.
    has_text = 5 * len(pages) > n_pages and letters >= _FEWEST_LETTERS * len(pages[:20])
    if not (has_text and any(_without_running_heads(pages))):
        raise _Unreadable(SCANNED)
    if _is_garbled(" ".join(texts[:5])):
        raise _Unreadable(GARBLED)
    title, author, subject, created = (
        _clean(" ".join(fields.get(name, "").split()))
        for name in ("Title", "Author", "Subject", "CreationDate")
    )
    return pages, fronts, Stated(title, author, subject, created.removeprefix("D:")[:4])


def _is_garbled(text: str) -> bool:
    """Whether the letters are a font's arbitrary codes, as in `GIHKJ2=LNM`, and not words."""
    in_words = sum(len(token) for token in text.split() if _WORDLIKE.fullmatch(token))
    return in_words < _FEWEST_IN_WORDS * sum(map(str.isalpha, text))


def _typeset_lines(page: Any) -> Iterator[Line]:
    """The first lines of PDFium's text page. A tab marks a wide gap or a raised letter."""
    from pypdfium2 import raw

    codes = (raw.FPDFText_GetUnicode(page, i) for i in range(raw.FPDFText_CountChars(page)))
    text = "".join(chr(c) if c < 0xD800 or 0xE000 <= c < 0x110000 else "\ufffd" for c in codes)
    matrix, box, name = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.create_string_buffer(200)

    def type_of(index: int) -> tuple[float, bytes]:
        raw.FPDFText_GetMatrix(page, index, matrix)
        raw.FPDFText_GetFontInfo(page, index, name, len(name), None)
        size = raw.FPDFText_GetFontSize(page, index) * math.hypot(matrix.c, matrix.d)
        return abs(size), name.value

    def height(index: int) -> float:
        left, right, bottom, top = (ctypes.c_double() for _ in range(4))
        raw.FPDFText_GetCharBox(page, index, left, right, bottom, top)
        return top.value - bottom.value

    def baseline(index: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        return y.value

    def edges(index: int) -> tuple[float, float]:
        raw.FPDFText_GetLooseCharBox(page, index, box)
        return box.left, box.right

    for _, line in zip(range(_FRONT_LINES), re.finditer(r"[^\r\n]+", text), strict=False):
        letters = [index for index in range(*line.span()) if text[index].isalpha()]
        if not letters:
            continue
        sizes, fonts = zip(*map(type_of, letters[:: max(1, len(letters) // 9)]), strict=True)
        size, characters = statistics.median_low(sizes), list(line[0])
        if size < 2:  # Old TeX's bitmap fonts state no size. An ascender is about 0.7 em.
            size = statistics.median(heapq.nlargest(5, map(height, letters))) / 0.7
        for space in re.finditer(r"(?<=\S) +(?=\S)", line[0]):
            before, after = line.start() + space.start() - 1, line.start() + space.end()
            if edges(after)[0] - edges(before)[1] > 0.8 * size:  # A space is about 0.3 em.
                characters[space.start()] = "\t"
        for word in _NAME_AND_LETTER.finditer(text, *line.span()):
            if baseline(word.start(1)) - baseline(word.start()) > 0.2 * size:
                characters[word.start(1) - line.start()] = f"\t{word[1]}"
        yield Line("".join(characters), size, statistics.mode(fonts).decode("latin-1"))


def _word_pages(content: bytes) -> tuple[list[list[str]], list[list[Line]], Stated]:
    """A Word file as one page of paragraphs, without heads, comments, deleted or hidden text."""
    from lxml import etree

    if content.startswith(_OLD_OFFICE):
        raise _Unreadable(ENCRYPTED)
    parser = etree.XMLParser(resolve_entities=False)
    names = ("word/footnotes.xml", "word/endnotes.xml", "docProps/core.xml")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            # Word for the web may number the main part.
            main = min(n for n in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", n))
            present = set(archive.namelist())
            body, *notes, core = (
                etree.fromstring(archive.read(name) if name in present else b"<none/>", parser)
                for name in (main, *names)
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, etree.XMLSyntaxError):
        raise _Unreadable(DAMAGED) from None
    etree.strip_elements(body, "{*}Fallback", f"{_WORD}moveFrom")  # Both repeat other text.
    for run in [run for part in (body, *notes) for run in part.iter(f"{_WORD}r")]:
        hidden = run.find(f"{_WORD}rPr/{_WORD}vanish")
        if hidden is not None and hidden.get(f"{_WORD}val") not in ("0", "false", "off"):
            run.clear()
    lines, noted = list(_paragraphs(body)), [line for part in notes for line in _paragraphs(part)]
    if not lines:
        raise _Unreadable(EMPTY)
    fields = (core.findtext(f"{{*}}{name}") or "" for name in ("title", "creator", "subject"))
    stated = Stated(*fields, (core.findtext("{*}created") or "")[:4])  # type: ignore[call-arg]
    return [[line.text for line in (*lines, *noted)]], [lines[:12]], stated


def _paragraphs(part: Any) -> Iterator[Line]:
    """Each paragraph, with a size that ranks it as a title: its style's, or else its own."""
    for number, paragraph in enumerate(part.iter(f"{_WORD}p")):
        pieces = paragraph.iter(f"{_WORD}t", *_WORD_BREAKS)
        own = (piece for piece in pieces if next(piece.iterancestors(f"{_WORD}p")) is paragraph)
        text = _clean("".join(_WORD_BREAKS.get(piece.tag) or piece.text or "" for piece in own))
        style, half_points = (
            "" if (found := paragraph.find(path)) is None else found.get(f"{_WORD}val", "")
            for path in (f"{_WORD}pPr/{_WORD}pStyle", f"{_WORD}r/{_WORD}rPr/{_WORD}sz")
        )
        size = int(half_points) / 2 if half_points.isdecimal() else 11
        is_title = style.lower() in ("title", "titel", "titre", "ttulo", "titolo")
        if text.strip():
            yield Line(text.strip(), 99 if is_title else size, style, paragraph=number + 1)


def _lost_ligatures(text: str) -> dict[str, str]:
    """The letters of each ligature that its font left unnamed, from the common words it is in."""
    votes = Counter[tuple[str, str]]()
    for odd in _UNNAMED.finditer(text):
        before, after = text[max(0, odd.start() - 3) : odd.start()], text[odd.end() : odd.end() + 3]
        for ligature, context in _LIGATURE_CONTEXTS.items():
            votes[odd[0], ligature] += bool(context.search(f"{before}_{after}"))
    return {code: ligature for (code, ligature), n in reversed(votes.most_common()) if n}


def _clean(text: str, lost: Mapping[str, str] | None = None) -> str:
    """Text with ligatures spelled out, accents on their letters, and no control characters."""
    if lost:
        text = _UNNAMED.sub(lambda odd: lost.get(odd[0], ""), text)
    text = _CONTROL.sub("", text.replace("\x02", _SOFT_HYPHEN))
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = text.replace("‘‘", "“").replace("’’", "”").replace("\xa0", " ")
    text = _STRAY_ACCENT.sub("", text)
    text = _ACCENT.sub(lambda m: m[2].replace("ı", "i") + _ACCENTS[m[1]] if m[2] else "", text)
    return unicodedata.normalize("NFC", text)


def _dehyphenated(text: str) -> str:
    """Join the words that line ends broke. A hyphen stays if the text has that compound whole."""
    text = re.sub(r"-\n(?<=[^\W\d_]-\n)(?=[a-z])", _SOFT_HYPHEN, text)
    compounds = {
        word.strip(".,;:()") for word in text.lower().split() if "-" in word and word[0] != "-"
    }

    def joined(broken: re.Match[str]) -> str:
        before = _LAST_WORD.findall(text[max(0, broken.start() - 20) : broken.start()])[0]
        is_compound = f"{before}-{broken[1]}".lower() in compounds
        keeps = is_compound or (broken[1][:1].isupper() and not before.isupper())
        return "-" * keeps + broken[1]

    return _BROKEN_WORD.sub(joined, text)


def _without_running_heads(pages: list[list[str]]) -> Iterator[str]:
    """The lines, less page numbers and those at a page's edge that recur but for their digits."""

    def edges(page: list[str]) -> dict[int, str]:
        places = range(len(page))
        ends = {*places[:_EDGE_LINES], *places[-_EDGE_LINES:]}
        return {place: re.sub(r"[\d\s]+", "", page[place]) for place in ends}

    uses = Counter(head for page in pages for head in set(edges(page).values()))
    # Left and right pages often have different heads, and the first page has none.
    fewest = max(2 if len(pages) < 7 else 3, min(len(pages) // 4, 5))
    for page in pages:
        heads = {p for p, head in edges(page).items() if uses[head] >= fewest or not head}
        yield from page if len(pages) == 1 else (t for p, t in enumerate(page) if p not in heads)
