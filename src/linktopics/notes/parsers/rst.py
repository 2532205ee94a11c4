"""A page in reStructuredText, as Sphinx extends it.

docutils never sees a directive or a role, so nothing is included, fetched or run.
"""

import re
from functools import cache
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.notes.dialects import sphinx
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.markup import masking
from linktopics.notes.markup.masking import FILL, RESERVED, Masked, Match, PageBuilder, blank
from linktopics.notes.page import Page

SUFFIXES = (".rst",)

_DIRECTIVE = re.compile(
    r"^(?P<indent>[ \t]*)\.\. +(?P<name>[\w:.+-]+?) ?::(?!\S)(?P<argument>.*)"
    r"(?P<options>(?:\n(?P=indent)[ \t]+:[\w -]+:(?!\S).*)*)",
    re.MULTILINE,
)
_TOCTREE = re.compile(r"^([ \t]*)\.\. +toctree::.*((?:\n(?:\1[ \t]+.*|[ \t]*$))*)", re.MULTILINE)
_OTHER_DIRECTIVE = re.compile(r"(\.\.\s+(?:\|[^|]{1,200}\|\s+)?[\w:.+-]+ ?):(?=:)")
_ROLE = re.compile(r"(?<![\w`]):([\w:.+-]{1,50}):`([^`]{1,1000})`")
_UNSEEN = ("comment", "system_message", "substitution_definition", "footnote_reference", "label")


def parse(source: str, page: Page, dialect: Dialect) -> None:
    masked = Masked(source, page)
    masked.sub(_TOCTREE, lambda match: _toctree(masked, match))
    masked.sub(_DIRECTIVE, lambda match: _directive(masked, match))
    masked.sub(_OTHER_DIRECTIVE, lambda match: match[1] + FILL)
    masked.sub(_ROLE, lambda m: _indented_as(m[0], sphinx.role(masked, m, m[1], m[2])))
    masking.mask_wikilinks(masked)
    try:
        _SectionWalk(masked).run(_document(masked.text))
    except RecursionError:
        raise LinkTopicsError("its markup is nested too deeply. Repair or remove it.") from None


def _toctree(masked: Masked, match: Match) -> str:
    opening = (match[1] + FILL).ljust(match.start(2) - match.start())
    return opening + _indented_as(match[2], sphinx.toctree_links(masked, match[2], match.start(2)))


def _directive(masked: Masked, match: Match) -> str:
    """Code becomes a literal block, prose a quotation, and the rest a comment."""
    name, indent, argument = match["name"].lower(), match["indent"], match["argument"]
    sphinx.record_directive(masked, match)
    if name in sphinx.CODE_DIRECTIVES:
        return f"{indent}::{blank(match[0][len(indent) + 2 :])}"
    if name in sphinx.UNSEEN_DIRECTIVES:
        return match[0]
    # Something stays in the directive's place, or its body would join the block before it.
    opening = indent.ljust(match.start("argument") - match.start(), FILL)
    is_prose = name in (*sphinx.ADMONITIONS, "admonition")
    return opening + (argument if is_prose else blank(argument)) + blank(match["options"])


def _indented_as(text: str, mask: str) -> str:
    """Indents are structure here, so a mask keeps them."""
    lines = zip(text.split("\n"), mask.split("\n"), strict=True)
    indents = ((len(line) - len(line.lstrip()), masked) for line, masked in lines)
    return "\n".join(" " * width + masked[: len(masked) - width] for width, masked in indents)


@cache
def _settings() -> Any:
    from docutils.frontend import get_default_settings
    from docutils.parsers.rst import Parser

    settings = get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5
    settings.line_length_limit = 10**6
    return settings


def _document(text: str) -> Any:
    from docutils.parsers.rst import Parser
    from docutils.utils import new_document

    document = new_document("page", _settings())
    Parser().parse(re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", text), document)
    return document


class _SectionWalk:
    """One pass over docutils' tree, which builds the page."""

    def __init__(self, masked: Masked) -> None:
        self._masked, self._builder = masked, PageBuilder(masked)
        self._targets: dict[str, str] = {}

    def run(self, document: Any) -> None:
        for target in document.findall(lambda node: node.tagname == "target"):
            for name in target["names"]:
                if "refuri" in target:
                    self._targets[name] = target["refuri"]
                else:
                    self._masked.page.anchors.append(name)
        self._visit(document, 1)
        if self._masked.page.other_links:
            self._drop_quoted_files(document)
        self._builder.finish()

    def _drop_quoted_files(self, document: Any) -> None:
        """Drop the images and includes that stand in literal blocks, as examples."""
        quoted = {
            number
            for node in document.findall(lambda node: node.tagname == "literal_block")
            for number in range(node.line or 0, (node.line or 0) + node.astext().count("\n") + 1)
        }
        page = self._masked.page
        page.other_links = [link for link in page.other_links if link.line not in quoted]

    def _visit(self, node: Any, line: int) -> None:
        from docutils import nodes

        builder, line = self._builder, node.line or line
        if node.tagname in _UNSEEN:
            return
        if isinstance(node, nodes.Text):
            builder.add_text(node.astext())
        elif isinstance(node, nodes.literal | nodes.FixedTextElement):
            builder.add_words(RESERVED.sub("", node.astext()))
        elif node.tagname == "field" and node.parent.parent.tagname == "document":
            name, body = (self._masked.words(part.astext()) for part in node.children)
            self._masked.page.fields[name.lower()] = body
        else:
            if node.tagname == "paragraph" and node.parent.tagname != "entry":
                self._find_prose(node)
            for child in node.children:
                self._visit(child, line)
        if node.tagname == "reference":
            self._add_reference(node, line)
        elif not isinstance(node, nodes.Text | nodes.Inline):
            builder.end_block(is_top_heading=node.tagname == "title")

    def _add_reference(self, node: Any, line: int) -> None:
        if address := node.get("refuri") or self._targets.get(node.get("refname")):
            starts = self._masked.lines.starts
            link = self._masked.address(starts[min(line, len(starts)) - 1], address)
            self._builder.add_link(link)

    def _find_prose(self, paragraph: Any) -> None:
        """docutils gives a paragraph's line, but no offsets: follow its parts through the text."""
        text, starts = self._masked.text, self._masked.lines.starts
        if not paragraph.line or self._masked.page.source is None:
            return
        last = paragraph.line + paragraph.rawsource.count("\n")
        position = starts[min(paragraph.line, len(starts)) - 1]
        end = starts[last] if last < len(starts) else len(text)
        for child in paragraph.children:
            is_text = child.tagname == "#text"
            for part in (child.replace("\0", "\\") if is_text else child.rawsource).split("\n"):
                if child.tagname != "target":
                    if (start := text.find(part, position, end)) < 0:
                        return
                    position = start + len(part)
                    if is_text and "\\" not in part:
                        self._builder.add_prose(start, position)
