"""From the events of a Markdown parser to a page's text, links and prose."""

from typing import Any

from linktopics.reading.pages.markup.builder import Builder
from linktopics.reading.pages.markup.commonmark import events, one_item
from linktopics.reading.pages.markup.elements import check_nesting
from linktopics.reading.pages.markup.masked import FILL, RESERVED, Masked
from linktopics.reading.pages.page import By, PageLink

_INLINE = ("Emphasis", "Strong", "Strikethrough")
_NOT_WORDS = frozenset(
    {"mermaid", "dataview", "dataviewjs", "query", "compressed-json", "math", "{math}", "base"}
)


class MarkdownWalk:
    def __init__(self, masked: Masked) -> None:
        self._masked = masked
        self._builder = Builder(masked)
        self._heading = self._code = ""
        self._in_table = False
        self._depth = 0
        self._open_links: list[tuple[PageLink | None, bool, list[str]]] = []
        """Each with whether its label is words, and the label so far."""

    def run(self) -> None:
        masked, builder = self._masked, self._builder
        for kind, tag, value, start, end in events(masked.text):
            if kind == "Text":
                self._text(value, start, end)
            elif kind == "Start":
                self._depth += 1
                check_nesting(self._depth)
                self._start(tag, value, start, end)
            elif kind == "End":
                self._depth -= 1
                self._end(tag)
            elif kind == "Code":
                self._say(RESERVED.sub("", masked.source[start:end].strip("`")))
            elif kind in ("SoftBreak", "HardBreak", "InlineMath", "DisplayMath"):
                self._say(" ")
        builder.finish()

    def _say(self, text: str) -> None:
        if self._open_links:
            self._open_links[-1][2].append(text)
        elif text.isascii():
            self._builder.add_words(text)
        else:
            self._builder.add_text(text)

    def _text(self, text: str, start: int, end: int) -> None:
        if self._code:
            if self._code not in _NOT_WORDS:
                self._builder.add_words(f" {self._masked.source[start:end]}")
            return
        self._say(text)
        is_wanted = self._masked.page.source is not None
        if is_wanted and not (self._open_links or self._heading) and len(text) == end - start:
            self._builder.add_prose(start, end, self._in_table)

    def _start(self, tag: str, value: Any, start: int, end: int) -> None:
        if tag in ("Link", "Image"):
            self._open_links.append((*self._link(value, tag == "Image", start), []))
        elif tag not in _INLINE:
            self._builder.end_block()
            if tag == "Heading":
                self._heading = value["level"]
            elif tag == "CodeBlock":
                self._code = (one_item(value)[1] or "").partition(" ")[0] or "plain"
            elif tag == "Table":
                self._in_table = True

    def _end(self, tag: str) -> None:
        if tag in ("Link", "Image"):
            self._end_link()
        elif tag not in _INLINE:
            self._builder.end_block(is_top_heading=self._heading == "H1")
            self._heading = self._code = ""
            self._in_table &= tag != "Table"

    def _link(self, tag: Any, embeds: bool, start: int) -> tuple[PageLink | None, bool]:
        masked, (kind, details) = self._masked, one_item(tag["link_type"])
        if kind == "WikiLink":
            name, is_template = masked.words(tag["dest_url"]), FILL in tag["dest_url"]
            link = masked.link(start, name.removesuffix("\\"), By.NAME, optional=is_template)
            # After an embed's bar comes its size.
            return link, details["has_pothole"] and not embeds
        link = masked.address(start, tag["dest_url"])
        is_note = link.target.partition("#")[0].lower().endswith(".md")
        if embeds and not is_note:
            masked.page.other_links.append(masked.address(start, tag["dest_url"], "image"))
        if kind == "Email" or (embeds and not is_note):
            return None, False
        return link, not embeds

    def _end_link(self) -> None:
        link, has_words, pieces = self._open_links.pop()
        label = self._masked.words("".join(pieces)).strip() if has_words else ""
        if link and link.by is By.ADDRESS and label == link.target and not label.isalpha():
            label = ""
        self._say(label)
        if link:
            self._builder.add_link(link.completed(label))
