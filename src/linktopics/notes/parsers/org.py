"""A note in Org. No Python library parses Org's inline markup, so this follows Org Syntax v2."""

import re
from itertools import pairwise

from linktopics.corpus.privacy import is_marked
from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.markup.masking import (
    Masked,
    Match,
    PageBuilder,
    blank,
    code_if_closed,
    hidden_if_closed,
    paired,
)
from linktopics.notes.page import By, Page

SUFFIXES = (".org",)

_LINES = re.MULTILINE | re.IGNORECASE
_CODE = paired(r"^[ \t]*#\+begin_(?P<kind>src|example)\b.*", r"#\+end_(?P=kind)", _LINES)
_UNSEEN = [
    paired(r"^[ \t]*#\+begin_(?P<kind>comment|export|query)\b", r"#\+end_(?P=kind)", _LINES),
    paired(r"^[ \t]*:logbook:", ":end:", _LINES),
    paired(r"\\begin\{(?P<kind>[a-z*]+)\}", r"\\end\{(?P=kind)\}"),
    paired(r"\\\[", r"\\\]"),
    paired(r"\\\(", r"\\\)"),
    paired(r"\$\$", r"\$\$"),
]
_FIELD = re.compile(r"^[ \t]*(?:#\+([\w-]+):|:([\w-]+)\+?:(?!\S))(.*)", re.MULTILINE)
_NOT_TEXT = [
    re.compile(r"^[ \t]*(?:#(?:\+| |$)|(?:SCHEDULED|DEADLINE|CLOSED|CLOCK):).*", re.MULTILINE),
    re.compile(r"\$(?<![\w$]\$)[^\s$.,;][^$\n]{0,500}(?<![\s,.])\$(?![\w$])"),
    re.compile(r"\[(?:cite[/\w]*|fn):[^\[\]\n]*\]|\bcite[a-z]*:[\w&,:-]+"),
]
_VERBATIM = re.compile(
    r"""(?<![^\s({'"-])([=~])(?P<body>\S(?:[^\n]{0,500}?\S)?)(?P<end>\1)(?![^\s.,;:!?'")}\[-])"""
)
_FIXED_WIDTH = re.compile(r"^[ \t]*(?P<end>: )(?P<body>.*)", re.MULTILINE)
_LINK = re.compile(r"\[\[([^\[\]]{1,1000})\](?:\[([^\[\]]{1,1000})\])?\]")
_HEADING = re.compile(r"\*+ +(?:(?:TODO|DONE|DOING|LATER|NOW) )?(.*?)(?: :[\w@:]+:)? *$")
_ITEM = re.compile(r"\s*(?:[-+|]|\d+[.)]) ")
_QUOTED = re.compile(r'"([^"]+)"|(\S+)')
# A line of stars is a heading even inside a block, where Org has it escaped with a comma.
_HEADING_LINE = re.compile(r"^(\*+)[ \t]+(.*)", re.MULTILINE)
_COMMENTED = re.compile(r"(?:[A-Z_-]+[ \t]+)?(?:\[#\w+\][ \t]+)?COMMENT(?!\S)")
_TAGS = re.compile(r"(?<!\S):([\w@#%:-]+):[ \t]*$")
_EXCLUDE_TAGS = re.compile(r"^[ \t]*#\+(?:export_)?exclude_tags:(.*)", _LINES)
_FILE_TAGS = re.compile(r"^[ \t]*#\+filetags:(.*)", _LINES)
_DRAWER = re.compile(r"(?:.*\n)?[ \t]*:properties:[ \t]*\n(?:[ \t]*:.*\n?)*", re.IGNORECASE)
# As in `#+PROPERTY: private t` and `#+HUGO_CUSTOM_FRONT_MATTER: :private true`.
_SETTING = re.compile(r"^[ \t]*#\+(?:property|hugo_custom_front_matter):(.*)", _LINES)


def parse(source: str, page: Page, dialect: Dialect) -> None:
    """Subtrees that Org would not export are parsed apart, into `page.private_part`."""
    excluded = {"noexport", *_words(_EXCLUDE_TAGS, source)}
    public = Masked(source, page)
    if subtrees := _private_subtrees(public.text, excluded):
        page.private_part = page.unread()
        private = Masked(source, page.private_part)
        public.text, private.text = _split(public.text, subtrees)
        _parse(private, dialect)
    _parse(public, dialect)
    settings = _words(_SETTING, source)
    page.is_private |= is_marked(dict(pairwise(settings)))
    page.is_private |= not excluded.isdisjoint(_words(_FILE_TAGS, source))
    # With only private subtrees, all that would be left is the name of its file.
    page.is_private |= bool(subtrees) and not (page.blocks or page.title)


def _words(keyword: re.Pattern[str], source: str) -> list[str]:
    """The lower-case words in the values of all the lines of one keyword."""
    return " ".join(keyword.findall(source)).lower().replace(":", " ").split()


def _private_subtrees(text: str, excluded: set[str]) -> list[tuple[int, int]]:
    """The start and end of each section that is commented or excluded, or under one that is."""
    spans, level = [], 0
    headings = list(_HEADING_LINE.finditer(text))
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    for heading, end in zip(headings, ends, strict=False):
        if len(heading[1]) <= level or not level:
            tags = found[1].lower().split(":") if (found := _TAGS.search(heading[2])) else []
            drawer = _DRAWER.match(text, heading.end() + 1, end)
            fields = _FIELD.findall(drawer[0]) if drawer else []
            is_private = (
                _COMMENTED.match(heading[2])
                or not excluded.isdisjoint(tags)
                or is_marked({name.lower(): value for _, name, value in fields})
            )
            level = len(heading[1]) if is_private else 0
        if level:
            spans.append((heading.start(), end))
    return spans


def _split(text: str, spans: list[tuple[int, int]]) -> tuple[str, str]:
    """The text with the spans blanked, and with all else blanked, so that no word moves."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    outside, inside = (
        "".join(
            piece if number % 2 == kept else blank(piece) for number, piece in enumerate(pieces)
        )
        for kept in (0, 1)
    )
    return outside, inside


def _parse(masked: Masked, dialect: Dialect) -> None:
    page = masked.page
    masked.sub(_CODE, code_if_closed(masked))
    masked.sub(_FIXED_WIDTH, code_if_closed(masked))
    for pattern in _UNSEEN:
        masked.sub(pattern, hidden_if_closed)
    first_heading = re.search(r"^\*+ ", masked.text, re.MULTILINE)
    top = first_heading.start() if first_heading else len(masked.text)
    masked.sub(_FIELD, lambda match: _field(page, match, match.start() < top))
    masked.sub(_VERBATIM, code_if_closed(masked))
    masked.sub(_LINK, lambda match: _link(masked, match))
    for pattern in _NOT_TEXT:
        masked.hide(pattern)
    dialect.mask_org(masked)
    page.title = page.fields.get("title", "")
    page.aliases = front_matter.listed("aliases", page.fields)
    _read_lines(masked)


def _field(page: Page, match: Match, is_file_level: bool) -> str:
    """Keep a keyword or property of the file as a field and an id as an anchor, and hide it."""
    name, value = (match[1] or match[2]).lower(), match[3].strip()
    if name == "id":
        page.anchors.append(value)
    if is_file_level or (match[1] and name in ("title", "filetags")):
        if name in ("roam_aliases", "roam_alias", "roam_tags"):
            items = [quoted or bare for quoted, bare in _QUOTED.findall(value)]
            page.fields["tags" if name == "roam_tags" else "aliases"] = items
        elif name != "end":
            page.fields.setdefault(name, value.replace(":", " ") if name == "filetags" else value)
    return blank(match[0])


def _link(masked: Masked, match: Match) -> str:
    """The mask of `[[target][label]]`, whose kind depends on the target's scheme."""
    target, label = " ".join(match[1].split()), " ".join((match[2] or "").split())
    scheme, _, rest = target.partition(":")
    if scheme == "id":
        return masked.as_link(match, rest.partition("::")[0], By.ANCHOR, label, form="id")
    if scheme == "roam":
        return masked.as_link(match, rest, By.NAME, label)
    if scheme == "file" or target.startswith(("./", "../", "/")):
        path = target.removeprefix("file:").partition("::")[0]
        outside = path.startswith(("/", "~"))
        return masked.as_link(match, path, By.ADDRESS, label, form="file", optional=outside)
    if rest and not rest.startswith(" ") and scheme.isalpha():
        return masked.as_link(match, target, By.ADDRESS, label)
    return masked.as_link(match, target, By.NAME, label, form="search")


def _read_lines(masked: Masked) -> None:
    builder, end = PageBuilder(masked), 0
    for line in masked.text.split("\n"):
        start, end = end, end + len(line) + 1
        heading = _HEADING.match(line)
        if heading or not line.strip() or _ITEM.match(line):
            builder.end_block()
        builder.add_text(f"{heading[1] if heading else line} ")
        if heading:
            builder.end_block()
        elif not line.lstrip().startswith("|"):
            builder.add_prose(start, end - 1)
    builder.finish()
