"""A note in Org. No Python library parses Org's inline markup, so this follows Org Syntax v2."""

import re

from linktopics.reading.pages import metadata
from linktopics.reading.pages.dialects.dialect import Dialect
from linktopics.reading.pages.markup.builder import Builder
from linktopics.reading.pages.markup.masked import (
    Masked,
    Match,
    blank,
    code_if_closed,
    hidden_if_closed,
    paired,
)
from linktopics.reading.pages.page import By, Page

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


def parse(source: str, page: Page, dialect: Dialect) -> None:
    masked = Masked(source, page)
    masked.sub(_CODE, code_if_closed(masked))
    masked.sub(_FIXED_WIDTH, code_if_closed(masked))
    for pattern in _UNSEEN:
        masked.sub(pattern, hidden_if_closed)
    first_heading = re.search(r"^\*+ ", masked.text, re.MULTILINE)
    top = first_heading.start() if first_heading else len(source)
    masked.sub(_FIELD, lambda match: _field(page, match, match.start() < top))
    masked.sub(_VERBATIM, code_if_closed(masked))
    masked.sub(_LINK, lambda match: _link(masked, match))
    for pattern in _NOT_TEXT:
        masked.hide(pattern)
    dialect.mask_org(masked)
    page.title = page.fields.get("title", "")
    page.aliases = metadata.listed("aliases", page.fields)
    _read_lines(masked)


def _field(page: Page, match: Match, is_the_files: bool) -> str:
    name, value = (match[1] or match[2]).lower(), match[3].strip()
    if name == "id":
        page.anchors.append(value)
    if is_the_files or (match[1] and name in ("title", "filetags")):
        if name in ("roam_aliases", "roam_alias", "roam_tags"):
            items = [quoted or bare for quoted, bare in _QUOTED.findall(value)]
            page.fields["tags" if name == "roam_tags" else "aliases"] = items
        elif name != "end":
            page.fields.setdefault(name, value.replace(":", " ") if name == "filetags" else value)
    return blank(match[0])


def _link(masked: Masked, match: Match) -> str:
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
    builder, end = Builder(masked), 0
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
