"""Logseq graphs, in Markdown or Org."""

import os
import re
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from urllib.parse import unquote

from linktopics.reading.pages import metadata
from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Readings,
    guess,
    look,
    read_text,
    text_field,
    under,
    unproven,
)
from linktopics.reading.pages.markup import wikilinks
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.masked import (
    FILL,
    Masked,
    Match,
    code_if_closed,
    hidden_if_closed,
    paired,
)
from linktopics.reading.pages.page import By, Page, PageLink

_OPENING = re.compile(r"\s*(?:-(?:\s|$)|[\w-]+:: )")
_BULLET = re.compile(r"(?:\n|\A)[ \t]*-(?: |$)", re.MULTILINE)
_PROPERTY = re.compile(r"^ *([\w.-]+)::(?: (.*))?$", re.MULTILINE)
_UNSEEN = paired(r"^ *(?::LOGBOOK:|#\+BEGIN_QUERY)", r":END:|#\+END_QUERY", re.MULTILINE)
_CODE = paired(r"^ *#\+BEGIN_(?:SRC|EXAMPLE).*", r"#\+END_(?:SRC|EXAMPLE)", re.MULTILINE)
_MARKERS = re.compile(
    r"^ *(?:#\+(?:BEGIN|END)_\w+|(?:SCHEDULED|DEADLINE): <.*|(?:TODO|DONE|DOING|LATER|NOW)\b)", re.M
)
_EMBED = re.compile(r"\{\{embed |(?<=\]\]|\)\)) ?\}\}")
_LABELLED = re.compile(r"\[([^\[\]\n]*)\]\((?:\[\[([^\[\]\n]+)\]\]|\(\(([\w-]{36})\)\))\)")
_BLOCK_REFERENCE = re.compile(r"\(\(([0-9a-f-]{36})\)\)")
_TAG = re.compile(r"#(?<!\S#)(\w(?:[\w/.-]*\w)?)(?![^\[\]\n]{0,200}\]\])")
_HIDDEN = re.compile(r"^[^;\n]*:hidden\s*\[([^\]]*)\]", re.MULTILINE)
_PROBED = 20


class Logseq(Dialect):
    name = "logseq"
    links_by_name = True
    formats = ("markdown", "org")
    creates_named_pages = True

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        return "logseq" in names and os.path.isfile(folder / "logseq/config.edn")  # noqa: PTH113

    @classmethod
    def is_evident(cls, files: Sequence[Path]) -> bool:
        """Outlines, in the folders where Logseq keeps them."""
        if not all(file.parent.name in ("pages", "journals") for file in files):
            return False
        outlines = [bool(_OPENING.match(read_text(file, 200))) for file in files[:_PROBED]]
        return 2 * sum(outlines) >= len(outlines)

    @property
    def generated(self) -> tuple[str, ...]:
        return ("logseq",)

    @property
    def checks_headings(self) -> bool:
        return False

    def in_navigation(self, page: Page) -> bool:
        return page.file.parent.name == "journals"

    def excluded(self) -> Callable[[str], bool]:
        listed = _HIDDEN.search(read_text(self.home / "logseq/config.edn") if self.home else "")
        paths = re.findall(r'"/?([^"]+?)/?"', listed[1]) if listed else []
        starts = tuple(f"{path}/" for path in paths)
        return lambda path: f"{path}/".startswith(starts)

    def mask(self, masked: MaskedMarkdown) -> None:
        # Each bullet is a block of its own, however deep.
        masked.restructure(
            _BULLET.sub(lambda m: "\n\n".rjust(len(m[0]))[-len(m[0]) :], masked.text)
        )
        masked.unindent()
        masked.sub(_UNSEEN, hidden_if_closed)
        masked.sub(_CODE, code_if_closed(masked))
        opening = re.match(r"\s*(?:[\w.-]+::.*\n?)*", masked.text)
        top = opening.end() if opening else 0
        masked.sub(_PROPERTY, lambda match: _property(masked, match, match.start() < top))
        masked.hide(_MARKERS)
        masked.sub(_LABELLED, lambda match: _labelled(masked, match))
        self.mask_org(masked)
        masked.page.title = masked.page.title or _title(masked.page)

    def mask_org(self, masked: Masked) -> None:
        masked.hide(_EMBED)
        masked.sub(_BLOCK_REFERENCE, lambda match: masked.as_link(match, match[1], By.ANCHOR))
        masked.sub(_TAG, lambda match: masked.as_link(match, match[1], By.NAME, match[1]))

    def describe(self, page: Page) -> None:
        page.title = text_field(page.fields, "title") or _title(page)
        page.aliases = metadata.listed("aliases", page.fields)

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        return look(By.ANCHOR, link.target)

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        """A page has no file until it has text."""
        return unproven(look(By.NAME, name))

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """Assets are found from any folder, and `[label](Page)` names a page."""
        _, assets, name = path.partition("assets/")
        if assets and self.home:
            return look(By.FILE, under(self.home, assets + name))
        return unproven(super().address_readings(source, link, path) + guess(By.NAME, path))


def _title(page: Page) -> str:
    """A journal is known by its date, in the default format."""
    if not re.fullmatch(r"\d{4}_\d\d_\d\d", page.name):
        return unquote(page.name.replace("___", "/"))
    year, month, day = map(int, page.name.split("_"))
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < day < 14 else day % 10, "th")
    return f"{'JanFebMarAprMayJunJulAugSepOctNovDec'[3 * month - 3 :][:3]} {day}{ending}, {year}"


def _property(masked: Masked, match: Match, is_the_pages: bool) -> str:
    """A property is not words, but the pages that it names are linked."""
    name, value = match[1].lower(), (match[2] or "").strip()
    if name == "id":
        masked.page.anchors.append(value)
    elif is_the_pages:
        is_list = name in ("tags", "alias")
        masked.page.fields[name] = metadata.strings(value) if is_list else value
    names = [*wikilinks.WIKILINK.findall(value), *_TAG.findall(value)]
    if name in ("tags", "alias", "title"):
        names = metadata.listed("tags", {"tags": f"{value},"}) if name == "tags" else []
    links = (masked.link(match.start(), page, By.NAME) for page in names)
    return "".join(masked.stand_in(" ", link=link) for link in links).ljust(len(match[0]), FILL)


def _labelled(masked: Masked, match: Match) -> str:
    return masked.as_link(match, match[2] or match[3], By.NAME if match[2] else By.ANCHOR, match[1])
