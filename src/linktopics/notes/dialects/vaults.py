"""Note-taking tools, whose links name a page wherever it lies: Obsidian, Logseq and org-roam."""

import os
import re
from collections.abc import Callable, Container, Sequence
from copy import copy
from pathlib import Path
from urllib.parse import unquote

from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import (
    Dialect,
    Readings,
    beside,
    guess,
    guesses,
    lookup,
    read_text,
    suffix,
    text_field,
    under,
    unproven,
)
from linktopics.notes.markup import commonmark, masking
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.markup.masking import (
    Masked,
    Match,
    blank,
    code_if_closed,
    hidden_if_closed,
    paired,
)
from linktopics.notes.page import By, Page, PageLink

# Obsidian
_COMMENT = paired("%%", "%%")
_CALLOUT = re.compile(r"\[(?:![\w-]{1,30}|TOC)\][+-]?(?![(\[])")
_BLOCK_ID = re.compile(r"\^(?<=\s\^)[\w-]{1,40} *$", re.MULTILINE)
_OBSIDIAN_TAG = re.compile(r"#(?<!\S#)(?=[\d/-]*+[^\W\d])([\w/-]+)(?![^\[\]\n]{0,200}\]\])")
_DRAWING = re.compile(
    r"^(?:%%\n)?(?:# Excalidraw Data\s+)?##? Text Elements\n(?P<words>.*?)"
    r"(?=^%%|^##? (?:Drawing|Element Links|Embedded [Ff]iles)|\Z).*",
    re.MULTILINE | re.DOTALL,
)
_DRAWING_NOTICE = re.compile(r"==⚠.*")

# Logseq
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
_LOGSEQ_TAG = re.compile(r"#(?<!\S#)(\w(?:[\w/.-]*\w)?)(?![^\[\]\n]{0,200}\]\])")
_HIDDEN = re.compile(r"^[^;\n]*:hidden\s*\[([^\]]*)\]", re.MULTILINE)
_PROBED = 20  # files whose start is read to recognise a graph


def mask_obsidian(masked: MaskedMarkdown) -> None:
    """Hide comments, callout markers, block ids, and all of a drawing but its words."""
    if "excalidraw-plugin" in masked.page.fields:
        masked.page.title = masked.page.title or masked.page.name
        masked.not_prose.append((0, len(masked.text)))
        masked.hide(_DRAWING_NOTICE)
        masked.restructure(_DRAWING.sub(_words_of_drawing, masked.text))
    masked.sub(_COMMENT, hidden_if_closed)
    masked.hide(_CALLOUT)
    masked.hide(_BLOCK_ID)


def _words_of_drawing(match: Match) -> str:
    start, end = (offset - match.start() for offset in match.span("words"))
    return blank(match[0][:start]) + match["words"] + blank(match[0][end:])


def collect_tags(masked: MaskedMarkdown) -> None:
    """Add the `#tags` outside code and comments to the page's fields. They stay words too."""
    fields = masked.page.fields
    if not _OBSIDIAN_TAG.search(masked.text):
        return
    shown = copy(masked)
    shown.sub(_COMMENT, hidden_if_closed)
    shown.sub(commonmark.COMMENT, hidden_if_closed)
    tags = [m[1] for m in _OBSIDIAN_TAG.finditer(shown.text) if masked.code_ends(m.start()) is None]
    if tags:
        fields["tags"] = [*front_matter.listed("tags", fields), *tags]


class Obsidian(Dialect):
    """An Obsidian vault."""

    name = "obsidian"
    links_by_name = True
    marks = (".obsidian",)

    def excluded(self) -> Callable[[str], bool]:
        """Its templates and "Excluded files", each the start of a path or a /regex/."""
        filters = self.settings(".obsidian/app.json").get("userIgnoreFilters")
        templater = self.settings(".obsidian/plugins/templater-obsidian/data.json")
        folders = [
            text_field(self.settings(".obsidian/templates.json"), "folder"),
            text_field(templater, "templates_folder"),
        ]
        starts = [f"{folder.strip('/')}/" for folder in folders if folder.strip("/")]
        patterns = []
        for text in (*front_matter.strings(filters), *starts):
            is_pattern = len(text) > 2 and text[0] == text[-1] == "/"
            try:
                patterns.append(
                    re.compile(text[1:-1] if is_pattern else f"^{re.escape(text)}", re.I)
                )
            except re.error:
                self.findings.warn(f"The vault's excluded files {text} cannot be understood.")
        return lambda path: any(pattern.search(path) for pattern in patterns)

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.page.title = masked.page.title or masked.page.name
        collect_tags(masked)

    def is_navigation(self, page: Page) -> bool:
        return False

    def address(self, page: Page) -> str | None:
        """Where Obsidian Publish serves a page."""
        return text_field(page.fields, "permalink") or self.inside_home(page).rpartition(".")[0]

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        """A link names a file. The title inside a note does not count."""
        if link.form or name.lower() in ("toc", "_toc_"):
            return super().name_readings(source, link, name)
        return lookup(By.FILE_NAME, self._clamped(source, name)) + guess(By.NAME, name)

    def _clamped(self, source: Page, path: str) -> str:
        """A relative path stops climbing at the top of the vault."""
        depth = self.inside_home(source).count("/")
        return re.sub(rf"^(?:\.\./){{{depth + 1},}}", "../" * depth or "./", path)

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """A path is looked up as a name is. With no suffix, it may be for a published copy."""
        if link.form not in ("", "image"):
            return unproven(super().address_readings(source, link, path))
        is_placed = path.startswith(("./", "../", "/"))
        names = [self._clamped(source, path)] if is_placed else [path, f"./{path}"]
        readings = lookup(By.FILE_NAME, *names) + lookup(By.FILE, beside(source, path))
        if suffix(path) in ("", ".html") or path.startswith("/"):
            return unproven(readings + guesses(source, path) + guess(By.NAME, path))
        return readings


class Logseq(Dialect):
    """A Logseq graph, in Markdown or Org. Tags and properties are links too."""

    name = "logseq"
    links_by_name = True
    formats = ("markdown", "org")
    creates_named_pages = True
    generated_folders = ("logseq",)
    checks_headings = False

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        return "logseq" in names and os.path.isfile(folder / "logseq/config.edn")  # noqa: PTH113

    @classmethod
    def is_evident(cls, files: Sequence[Path]) -> bool:
        """Whether the files are outlines, in the folders where Logseq keeps them."""
        if not all(file.parent.name in ("pages", "journals") for file in files):
            return False
        outlines = [bool(_OPENING.match(read_text(file, 200))) for file in files[:_PROBED]]
        return 2 * sum(outlines) >= len(outlines)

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
        masked.sub(_LOGSEQ_TAG, lambda match: masked.as_link(match, match[1], By.NAME, match[1]))

    def describe(self, page: Page) -> None:
        page.title = text_field(page.fields, "title") or _title(page)
        page.aliases = front_matter.listed("aliases", page.fields)

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        return lookup(By.ANCHOR, link.target)

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        """A page has no file until it has text."""
        return unproven(lookup(By.NAME, name))

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """Assets are found from any folder, and `[label](Page)` names a page."""
        _, assets, name = path.partition("assets/")
        if assets and self.home:
            return lookup(By.FILE, under(self.home, assets + name))
        return unproven(super().address_readings(source, link, path) + guess(By.NAME, path))


def _title(page: Page) -> str:
    """A page's title from its file name. A journal's is its date, in the default format."""
    if not re.fullmatch(r"\d{4}_\d\d_\d\d", page.name):
        return unquote(page.name.replace("___", "/"))
    year, month, day = map(int, page.name.split("_"))
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < day < 14 else day % 10, "th")
    return f"{'JanFebMarAprMayJunJulAugSepOctNovDec'[3 * month - 3 :][:3]} {day}{ending}, {year}"


def _property(masked: Masked, match: Match, is_page_property: bool) -> str:
    """The mask of a `name:: value` line, which gives no words but links the pages it names."""
    name, value = match[1].lower(), (match[2] or "").strip()
    if name == "id":
        masked.page.anchors.append(value)
    elif is_page_property:
        is_list = name in ("tags", "alias")
        masked.page.fields[name] = front_matter.strings(value) if is_list else value
    names = [*masking.WIKILINK.findall(value), *_LOGSEQ_TAG.findall(value)]
    if name in ("tags", "alias", "title"):
        names = front_matter.listed("tags", {"tags": f"{value},"}) if name == "tags" else []
    links = (masked.link(match.start(), page, By.NAME) for page in names)
    return masked.only_links(match[0], links)


def _labelled(masked: Masked, match: Match) -> str:
    return masked.as_link(match, match[2] or match[3], By.NAME if match[2] else By.ANCHOR, match[1])


class OrgRoam(Dialect):
    """Org, with the links by id that org-roam keeps."""

    name = "org-roam"
    formats = ("org",)

    def readings(self, source: Page, link: PageLink) -> Readings:
        """Bare words between brackets are searched for in the same file."""
        return [] if link.form == "search" else super().readings(source, link)

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        return lookup(By.ANCHOR, link.target)
