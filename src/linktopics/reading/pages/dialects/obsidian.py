"""Obsidian vaults."""

import re
from collections.abc import Callable
from copy import copy

from linktopics.reading.pages import metadata
from linktopics.reading.pages.dialects.dialect import (
    Dialect,
    Readings,
    beside,
    guess,
    guesses,
    look,
    suffix,
    text_field,
    unproven,
)
from linktopics.reading.pages.markup import inline_html
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.masked import Match, blank, hidden_if_closed, paired
from linktopics.reading.pages.page import By, Page, PageLink

_COMMENT = paired("%%", "%%")
_CALLOUT = re.compile(r"\[(?:![\w-]{1,30}|TOC)\][+-]?(?![(\[])")
_BLOCK_ID = re.compile(r"\^(?<=\s\^)[\w-]{1,40} *$", re.MULTILINE)
_TAG = re.compile(r"#(?<!\S#)(?=[\d/-]*+[^\W\d])([\w/-]+)(?![^\[\]\n]{0,200}\]\])")
_DRAWING = re.compile(
    r"^(?:%%\n)?(?:# Excalidraw Data\s+)?##? Text Elements\n(?P<words>.*?)"
    r"(?=^%%|^##? (?:Drawing|Element Links|Embedded [Ff]iles)|\Z).*",
    re.MULTILINE | re.DOTALL,
)
_DRAWING_NOTICE = re.compile(r"==⚠.*")


def mask_syntax(masked: MaskedMarkdown) -> None:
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


def note_tags(masked: MaskedMarkdown) -> None:
    """Tags in the text join those of the front matter, and stay words."""
    fields = masked.page.fields
    if "#" not in masked.text:
        return
    shown = copy(masked)
    shown.sub(_COMMENT, hidden_if_closed)
    shown.sub(inline_html.COMMENT, hidden_if_closed)
    tags = [m[1] for m in _TAG.finditer(shown.text) if masked.code_ends(m.start()) is None]
    if tags:
        fields["tags"] = [*metadata.listed("tags", fields), *tags]


class Obsidian(Dialect):
    name = "obsidian"
    links_by_name = True
    marks = (".obsidian",)

    def excluded(self) -> Callable[[str], bool]:
        """A filter is the start of a path, or a regular expression between slashes."""
        filters = self.settings(".obsidian/app.json").get("userIgnoreFilters")
        templater = self.settings(".obsidian/plugins/templater-obsidian/data.json")
        folders = [
            text_field(self.settings(".obsidian/templates.json"), "folder"),
            text_field(templater, "templates_folder"),
        ]
        starts = [f"{folder.strip('/')}/" for folder in folders if folder.strip("/")]
        patterns = []
        for text in (*metadata.strings(filters), *starts):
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
        note_tags(masked)

    def is_navigation(self, page: Page) -> bool:
        return False

    def address(self, page: Page) -> str | None:
        """As Obsidian Publish has it."""
        return text_field(page.fields, "permalink") or self.inside_home(page).rpartition(".")[0]

    def name_readings(self, source: Page, link: PageLink, name: str) -> Readings:
        """A link names a file. The title inside a note does not count."""
        if link.form or name.lower() in ("toc", "_toc_"):
            return super().name_readings(source, link, name)
        return look(By.FILE_NAME, name) + guess(By.NAME, name)

    def address_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        """A path is looked up as a name is. With no suffix, it may be for a published copy."""
        if link.form not in ("", "image"):
            return unproven(super().address_readings(source, link, path))
        names = [path] if path.startswith(("./", "../", "/")) else [path, f"./{path}"]
        readings = look(By.FILE_NAME, *names) + look(By.FILE, beside(source, path))
        if suffix(path) in ("", ".html") or path.startswith("/"):
            return unproven(readings + guesses(source, path) + guess(By.NAME, path))
        return readings
