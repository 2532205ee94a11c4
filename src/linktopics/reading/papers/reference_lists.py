"""Finding a paper's reference list, splitting it into references, and taking one apart.

A list starts at its heading, or at a run of numbered references where a journal prints no heading.
Numbered references are split at their labels. Others are split where a line starts with names and
the reference before it is complete. What follows the last reference, such as an appendix, is prose.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_HEADING = re.compile(
    r"(?:[\dIVX]{1,4}\.?)?(?:references?(?:andnotes|cited|list)?|bibliograph(?:y|ie)|workscited"
    r"|literature?(?:cited|verzeichnis)?|références|referencias|referências|bibliograf[ií]a"
    r"|(?:список)?литератур[аы]|参考文献|참고문헌)[:.]?",
    re.IGNORECASE,
)
_AFTER_LIST = re.compile(
    r"(?:[A-Z\d]\.? )?(?:appendi(?:x|ces)|supplementary (?:material|information)"
    r"|acknowledge?ments?)\b",
    re.IGNORECASE,
)
_LABEL = re.compile(r"\[ ?(\d{1,3}) ?\] ?|\(?(\d{1,3})[.)] ?(?=[^\W\d])|\[[A-Z][^\]]{1,40}\] ")
_YEAR = re.compile(r"(?<![\d/–-])(?<!\d[.:])(1[6-9]\d\d|20[0-4]\d)[a-z]?(?![\d–-]|\.\d)")
_YEAR_OR_PAGES_LAST = re.compile(r"(?:\b(?:19|20)\d\d[a-z]?\)?|: \d+[-–]\d+)\.$")
_OPEN_ADDRESS = re.compile(r"(?:https?:|\b10\.\d{4})\S*[/_-]$|\b10\.(?:\d{4}\S*\.)?$")
_LONGEST = 700  # Characters. A longer piece has run on into other text.
_MOST_LINES = 8
# Lines of figures and tables that may interrupt a list. Labels make it safe to look further.
_LONGEST_GAP, _LONGEST_LABELLED_GAP = 80, 600
_FEWEST_UNHEADED = 5

_CAPITAL = r"[^\W\d_a-z]"
_PARTICLE = r"(?:(?i:d[aeiu]|de[lnr]|dos|v[ao]n|l[ae]|te[nr]) )"
_WORD = rf"{_PARTICLE}*{_CAPITAL}['’]?[^\W\d_]++(?:['’-][^\W\d_]++)*+"
_INITIALS = rf"(?:-?{_CAPITAL}(?:-\w)?\.(?:-[a-z]\.)? ?){{1,4}}"
_AND = r"(?:[,;]? (?:and|AND|&) |[,;] ?)"


def _name_list(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<first>{name})(?:(?:,? Jr\.?)?{_AND}{name})*+(?:,? (?:and )?et\.? al\b)?"
    )


_NAME_LISTS = (
    # Roe, A. B.
    _name_list(rf"(?:{_WORD} ){{0,2}}{_WORD}, (?:{_CAPITAL}\.[ -]?){{0,3}}{_CAPITAL}\b\.?"),
    # Roe AB
    _name_list(
        rf"(?:{_WORD} ){{1,2}}{_CAPITAL}{{1,3}}(?=[,:]|\. (?!{_WORD}(?:[,.]| and))| \(| et)"
    ),
    # Roe A.B.
    _name_list(rf"{_WORD} (?:{_CAPITAL}\.-?){{1,3}}(?=,| \(| and| \d| {_WORD} [a-z])"),
    # A. B. Roe, or Ann B. Roe
    _name_list(
        rf"(?:(?:{_INITIALS}|{_CAPITAL} |{_WORD} ){{1,3}}{_WORD})"
        r"(?=[,.;:]| \(| and| AND| &| et| \d)"
    ),
    # Roe, Ann B., and Bo Poe
    re.compile(
        rf"(?P<first>{_WORD}, {_WORD})(?: {_CAPITAL}\b\.?)*"
        rf"(?:{_AND}(?:{_INITIALS}|{_WORD} ){{0,3}}{_WORD}(?=[,.;]| and| \())*+(?:,? et al\b)?"
    ),
)
_NOT_AUTHORS = re.compile(
    r"In\b|.*\b(?:Proc|Journal|Conference|Association|Press|University|Transactions|Report|Springer"
    r"|Linguistics|Learning|Systems|Research|Review|Science|Table|Figure|IEEE|ACM)"
)
_YEAR_FIRST = re.compile(r"\.?,? ?(?:\((?:eds?|Eds?)\.?\)\.? )?[(\[]?(\d{4})[a-z]?[)\]]?[.,:]? ")
# The rest of a list of authors, after a name that is misprinted or that its font has spoilt: words
# with capitals, as far as the year or the end of the name after "and".
_NAME_LIKE = r"(?: [^a-z\s\d“\"(]\S*+)"
_MORE_NAMES = re.compile(
    rf"[^\s.:]*+(?:{_NAME_LIKE}| and| &){{1,60}}+(?= \(?\d{{4}}[a-z]?\)?\.? [A-Z“])"
    rf"|[^\s.:]*+(?:(?= [^,]{{1,30}},){_NAME_LIKE}){{1,60}}(?<=,) (?:and|&)"
    rf"{_NAME_LIKE}{{1,3}}? [^a-z\s\d]\w+(?=\. )"
)
_QUOTED = re.compile(r"[“\"‘`]+(.{8,}?)[,.]?(?:[”\"]|’’|''|[’'](?=[,.]| \w+\.))")
_SENTENCE_END = re.compile(
    r"(?<!\bvs)(?<!\b[A-Z])\.(?: |$|(?=In ))|(?<=[?!]) (?=[A-Z])|, in:? [A-Z]"
)
_VOLUME = r"(?P<volume>\d{1,4})(?:[–-]\d+)?(?: ?\([\d–-]{1,3}(?:[–-]\d+)?\))?"
_PAGE = r"(?P<page>[A-Z]?\d+)"
# An article's numbers, as the journals of physics and chemistry print them.
_PLACES = tuple(
    re.compile(pattern)
    for pattern in (
        rf",? {_VOLUME} ?[,:] ?{_PAGE}\S* \((?P<year>\d{{4}})\)",  # 12, 345 (2001)
        rf",? {_VOLUME},? \((?P<year>\d{{4}})\),? {_PAGE}",  # 12 (2001) 345
        rf"(?<=[A-Za-z.]) (?P<year>(?:19|20)\d\d), {_VOLUME}, {_PAGE}",  # 2001, 12, 345
    )
)
_JOURNAL = re.compile(r"(?=.{3,50}$)[A-Z][\w:.–-]*+(?: (?:[A-Z][\w:.–-]*+|&|and|o[fn]|the))*+")
_JOURNAL_LAST = re.compile(rf", ({_JOURNAL.pattern})$")
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.;](?: |$))", re.MULTILINE)  # Wiley's
_RAISED_LABEL = re.compile(r"(?:^|(?<=\)\.) )(\d{1,3})\n?(?=[A-Z]\.[ -])", re.MULTILINE)  # AIP's
_SOURCE = re.compile(r"[\W_]*(?:[Ii]n:? )?([^\d,(:]*)")


class Parts(NamedTuple):
    """What a printed reference tells. An unknown part is empty."""

    author: str = ""
    """The first, as printed."""
    year: int | None = None
    title: str = ""
    source: str = ""
    volume: str = ""
    page: str = ""


def split(lines: list[str], *, are_paragraphs: bool = False) -> tuple[list[str], list[str]]:
    """The lines of prose, and the references. With `are_paragraphs`, no reference spans lines."""
    text = _SPACE_BEFORE_STOP.sub("", "\n".join(lines))
    lines = list(filter(None, _RAISED_LABEL.sub(r"\n[\1] ", text).split("\n")))
    prose, references, number = [], list[str](), 0
    while number < len(lines):
        line = lines[number]
        is_heading = _is_heading(line)
        found: list[tuple[str, range]] = []
        if is_heading or (_number(line) == 1 and _names(_unlabelled(line))):
            found = list(_references(lines, number + is_heading, are_paragraphs))
        if found and (is_heading or _are_references([text for text, _ in found])):
            for reference, span in found:
                # A few lines between references are one that was not recognised. More are prose.
                prose += lines[number : span.start] if span.start - number > _MOST_LINES else []
                references.append(reference)
                number = span.stop
        else:
            prose.append(line)
            number += 1
    return prose, references


def years_of(references: Sequence[str]) -> list[int]:
    return [year for reference in references if (year := parts_of(reference).year)]


def parts_of(reference: str) -> Parts:
    """The first author, year and title of a reference in any of the usual styles."""
    reference = reference[:_LONGEST]
    if not (names := _names(reference)):
        return Parts()
    author, rest = names["first"].strip(), reference[names.end() :]
    if not rest.startswith(". ") and (more := _MORE_NAMES.match(rest)):
        rest = rest[more.end() :]
    year: int | None
    if dated := _YEAR_FIRST.match(rest):
        year, rest = int(dated[1]), rest[dated.end() :]
    else:
        year = int(years[-1]) if (years := _YEAR.findall(rest)) else None
    after_comma, rest = rest.startswith((",", ".,")), rest.lstrip(".,:; ")
    start, volume, page = len(reference) - len(rest), "", ""
    places = (pattern.search(reference, names.end()) for pattern in _PLACES)
    if place := next(filter(None, places), None):
        year, volume, page = int(place["year"]), place["volume"], place["page"]
        # A comma alone ends the title, if there is one. `Nano Lett.` looks like one more author.
        journal = _JOURNAL_LAST.search(reference, 0, place.start())
        if journal and not _QUOTED.match(rest) and ("," not in author or journal.start(1) >= start):
            title = reference[start : journal.start()]
            if not title or (after_comma and not _SENTENCE_END.search(title)):
                return Parts(author, year, title, journal[1], volume, page)
        elif _JOURNAL.fullmatch(source := reference[start : place.start()]):
            return Parts(author, year, "", source, volume, page)
    if quoted := _QUOTED.match(rest):
        title, rest = quoted[1], rest[quoted.end() :]
    else:
        end = found.start() if (found := _SENTENCE_END.search(rest)) else len(rest)
        title, rest = re.sub(r",? \(?\d{4}\)?$", "", rest[:end]), rest[end:]
    if not (year and 2 * sum(map(str.isalpha, title)) > max(len(title), 8)):
        return Parts()
    source = _SOURCE.findall(rest)[0].strip(" .")
    is_named = len(source) > 2 and not re.match(r"(?i)https?|url|doi|pages|pp\b", source)
    return Parts(author, year, title, source if is_named else "", volume, page)


def _references(lines: list[str], start: int, are_paragraphs: bool) -> Iterator[tuple[str, range]]:
    """Each reference of the list that starts at a line, without its label, and its lines."""
    is_labelled = any(map(_LABEL.match, lines[start : start + 2]))
    first, gap, label = start, 0, 0
    longest_gap = _LONGEST_LABELLED_GAP if is_labelled else _LONGEST_GAP
    longest_gap = 2 * _MOST_LINES if are_paragraphs else longest_gap
    while first < len(lines) and gap <= (longest_gap if first - gap > start else _MOST_LINES):
        if _is_heading(lines[first]) and gap:
            return
        if _AFTER_LIST.match(lines[first]) and not is_labelled:
            return
        end = first + 1
        if is_labelled:
            number = _number(lines[first])
            # Columns are not always drawn in order, but a numbered list in prose starts anew.
            is_start = bool(_LABEL.match(lines[first])) and (
                number > label or lines[first][0] == "["
            )
            if is_start and not are_paragraphs:
                end = _labelled_end(lines, first, number)
        else:
            is_start = bool(_names(" ".join(lines[first : first + 2]))) or not gap
            if is_start and not are_paragraphs:
                end = _unlabelled_end(lines, first)
        text = _joined(lines[first:end])
        is_dated = bool(_YEAR.search(text)) and len(text) <= 2 * _LONGEST
        if is_labelled:
            is_next = number == label + 1 and gap < _MOST_LINES
            is_like = is_dated and (not gap or bool(_names(_unlabelled(text))))
            is_reference = is_start and (is_next or is_like)
        else:
            is_reference = is_start and is_dated and (not gap or bool(parts_of(text).author))
            is_reference &= bool(_names(text) or _YEAR.search(text[:80]))
        if is_reference:
            yield _unlabelled(text), range(first, end)
            gap, label = 0, number if is_labelled else 0
        else:
            end = first + 1
            gap += 1
        first = end


def _labelled_end(lines: list[str], first: int, number: int) -> int:
    """The next label, or for the last reference, the end of its last sentence."""
    following = range(first + 1, min(first + 2 * _MOST_LINES, len(lines)))
    for end in following:
        if _LABEL.match(lines[end]) and (
            lines[end][0] == "[" or 0 < _number(lines[end]) - number < 4
        ):
            return end
    for end in following:
        is_whole = parts_of(_unlabelled(_joined(lines[first:end]))).author
        if (is_whole and lines[end - 1].endswith(".")) or _AFTER_LIST.match(lines[end]):
            return end
    return min(first + 3, len(lines))


def _unlabelled_end(lines: list[str], first: int) -> int:
    """The start of the next reference, or for the last, the end of its last sentence."""
    stops: list[int] = []
    for end in range(first + 1, min(first + 2 * _MOST_LINES, len(lines)) + 1):
        last = lines[end - 1]
        if end == len(lines) or _AFTER_LIST.match(lines[end]):
            if end - first <= _MOST_LINES // 2 or not stops:
                return end
            break
        if not _YEAR.search(" ".join(lines[first:end])) or last.endswith((",", " and", "&")):
            continue
        if _starts_reference(" ".join(lines[end : end + 4]), last):
            return end
        if last.endswith(".") and not lines[end][:1].islower():
            stops.append(end)
    return next((end for end in stops if end > first + 1), stops[0] if stops else first + 1)


def _starts_reference(text: str, previous: str) -> bool:
    """Whether a text starts with authors, and not with a publisher, a place or editors."""
    if not (names := _names(text)) or re.search(r"\b[Ii]n:?$", previous):
        return False
    rest = text[names.end() :]
    if re.match(r"[,.]? \(?(?:[Ee]ds?\b|[Ee]ditor)", rest):
        return False
    if _YEAR_FIRST.match(rest) and (rest[0] != "," or "." in names[0]):
        return True
    is_plain = bool(re.search(r"\b\w\b| and |et al", names[0]))
    has_ended = previous.endswith((".", ")")) or previous[-1:].isdigit() or "/" in previous
    is_closed = bool(_YEAR_OR_PAGES_LAST.search(previous)) or rest[2:3] in ("“", '"')
    return has_ended and (is_plain or (is_closed and rest[:1] == "."))


def _names(text: str) -> re.Match[str] | None:
    """The authors at the start of a text, in the style that accounts for the most of it."""
    matches = filter(None, (pattern.match(text, 0, _LONGEST) for pattern in _NAME_LISTS))
    people = (match for match in matches if not _NOT_AUTHORS.match(match["first"]))
    return max(people, key=lambda match: match.end(), default=None)


def _are_references(items: list[str]) -> bool:
    """Whether numbered items are references, and not steps or footnotes among prose."""
    n_cited = sum(bool(parts_of(item).author) for item in items)
    return n_cited >= max(_FEWEST_UNHEADED, len(items) / 2)


def _is_heading(line: str) -> bool:
    return len(line) < 40 and bool(_HEADING.fullmatch(line.replace(" ", "")))


def _number(line: str) -> int:
    """The number in a line's label, or 0."""
    return int(label[1] or label[2] or 0) if (label := _LABEL.match(line)) else 0


def _unlabelled(reference: str) -> str:
    return reference[label.end() :] if (label := _LABEL.match(reference)) else reference


def _joined(lines: list[str]) -> str:
    """Lines as one, with no space inside a broken address or range of pages."""
    ends = (
        "" if line.endswith(("-", "–")) or _OPEN_ADDRESS.search(line) else " " for line in lines
    )
    return " ".join("".join(map(str.__add__, lines, ends)).split())
