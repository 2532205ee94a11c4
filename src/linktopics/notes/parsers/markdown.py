"""A note in Markdown: CommonMark, with what the tools add to it.

The tools' syntax is masked first, and then one walk over the CommonMark parser's events collects
the text, links and prose.
"""

import re
from collections.abc import Callable
from typing import Any

from linktopics.notes import front_matter
from linktopics.notes.dialects import docusaurus, hugo, jekyll, mkdocs, site, sphinx, vaults
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.markup import commonmark, masking
from linktopics.notes.markup.commonmark import MaskedMarkdown, one_item
from linktopics.notes.markup.masking import (
    FILL,
    JOINED_SPACE,
    RESERVED,
    TEMPLATE,
    PageBuilder,
    blank,
    check_nesting,
)
from linktopics.notes.page import Block, By, Page, PageLink

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")

# One folder is often kept with one tool and published with another, and often has no mark of
# either. So the syntax that can mean nothing else is known in every dialect.
_BLOCKS = (mkdocs.mask_blocks, sphinx.mask_directives, docusaurus.mask_mdx)
_INLINES = (
    vaults.mask_obsidian,
    sphinx.mask_roles,
    hugo.mask_shortcodes,
    jekyll.mask_liquid,
    site.mask_cross_references,
)
# Apart, and each with a fixed start, they are several times faster than as one pattern.
_NOT_TEXT = [
    TEMPLATE,
    re.compile(r"\{(?:: ?| ?[#.])[\w.#-][^{}\n`]{0,200}\}"),  # attribute lists
    re.compile(r":::+(?:[\w-]+|\{[\w:-]+\})?"),  # the kind of a container
]
_SPACED_PATH = re.compile(r"\]\((?=[^()<>\n\"]* )[^()<>\n\"]{1,300}\.md(?:#[^()<>\n\"]*)?\)", re.I)
_PROPERTY_LINK = re.compile(r"\]\(<?([^()<>\n]{1,500})>?\)")
_MAY_END_IN_A_PRICE = re.compile(r"\$(?<=\S\$)\d")

_INLINE = frozenset({"Emphasis", "Strong", "Strikethrough"})
_NOT_WORDS = frozenset(
    {"mermaid", "dataview", "dataviewjs", "query", "compressed-json", "math", "{math}", "base"}
)


def parse(source: str, page: Page, dialect: Dialect) -> None:
    masked = MaskedMarkdown(source, page)
    properties = _read_front_matter(masked)
    for mask in (*_BLOCKS, dialect.mask, *_INLINES):
        mask(masked)
    for pattern in _NOT_TEXT:
        masked.hide(pattern)
    commonmark.mask_reserved_entities(masked)
    commonmark.mask_html(masked)
    masked.sub(_SPACED_PATH, lambda match: match[0].replace(" ", JOINED_SPACE))
    masking.mask_lookalikes(masked)
    _mask_prices(masked)
    _MarkdownWalk(masked).run()
    if properties.links:
        page.blocks.append(properties)


def _read_front_matter(masked: MaskedMarkdown) -> Block:
    """Set the page's fields and blank its header. Returns the header's links, as a block."""
    page = masked.page
    page.fields, end = front_matter.split(masked.source)
    header, masked.text = masked.text[:end], blank(masked.text[:end]) + masked.text[end:]
    title, url = page.fields.get("title"), page.fields.get("url")
    page.title = " ".join(title.split()) if isinstance(title, str) else ""
    page.aliases = front_matter.listed("aliases", page.fields)
    if isinstance(url, str) and url.startswith(("http://", "https://")):
        page.url = url
    names = []
    for match in masking.WIKILINK.finditer(header):
        names.append(masking.wikilink(masked, match.start(), match[1]))
        # Outside quotes, two brackets may open a list of lists.
        names[-1].optional |= "," in match[1] and header[match.start() - 1] not in "\"'"
    paths = [masked.address(m.start(), m[1]) for m in _PROPERTY_LINK.finditer(header)]
    # Two brackets also open a table of TOML's.
    return Block("", (*paths,) if header.lstrip().startswith("+++") else (*names, *paths))


def _mask_prices(masked: MaskedMarkdown) -> None:
    """As in Pandoc and Obsidian, a dollar before a digit does not close maths."""
    if _MAY_END_IN_A_PRICE.search(masked.text):
        text, pieces, done = masked.text, [], 0
        for kind, _, _, start, end in masked.events():
            if kind == "InlineMath" and text[end : end + 1].isdigit():
                pieces += [text[done:start], text[start + 1 : end - 1]]
                done = end
        masked.text = JOINED_SPACE.join([*pieces, text[done:]])


class _MarkdownWalk:
    """One pass over the parser's events, which builds the page."""

    def __init__(self, masked: MaskedMarkdown) -> None:
        self._masked = masked
        self._builder = PageBuilder(masked)
        self._open_links: list[tuple[PageLink | None, bool, list[str]]] = []
        """Each with whether its label is words, and the label so far."""
        self._add_text: Callable[[str], None] = self._builder.add_text
        """Adds to the innermost open link's label, or else to the block."""

    def run(self) -> None:
        masked, builder, open_links = self._masked, self._builder, self._open_links
        source, wants_prose = masked.source, masked.page.source is not None
        heading, code, depth = "", "", 0
        for kind, tag, value, start, end in masked.events():
            if kind == "Text" and not code:
                self._add_text(value)
                if wants_prose and not (open_links or heading) and len(value) == end - start:
                    builder.add_prose(start, end)
            elif kind == "Start":
                check_nesting(depth := depth + 1)
                if tag in ("Link", "Image"):
                    open_links.append((*self._link(value, tag == "Image", start), []))
                    self._add_text = open_links[-1][2].append
                elif tag not in _INLINE:
                    builder.end_block()
                    if tag == "Heading":
                        heading = value["level"]
                    elif tag == "CodeBlock":
                        code = (one_item(value)[1] or "").partition(" ")[0] or "plain"
            elif kind == "End":
                depth -= 1
                if tag in ("Link", "Image"):
                    self._end_link()
                elif tag not in _INLINE:
                    builder.end_block(heading == "H1")
                    heading = code = ""
            elif kind == "Code":
                words = source[start:end].strip("`")
                self._add_text(RESERVED.sub("", words) if masked.has_reserved else words)
            elif kind in ("SoftBreak", "HardBreak", "InlineMath", "DisplayMath"):
                self._add_text(" ")
            elif kind == "Text" and code not in _NOT_WORDS:
                builder.add_words(f" {source[start:end]}")
        builder.finish()

    def _link(self, tag: Any, embeds: bool, start: int) -> tuple[PageLink | None, bool]:
        """The link that opens here, if it can lead to a page, and whether its label is words."""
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
        is_nested = bool(self._open_links)
        self._add_text = self._open_links[-1][2].append if is_nested else self._builder.add_text
        label = self._masked.words("".join(pieces)).strip() if has_words else ""
        if link and link.by is By.ADDRESS and label == link.target and not label.isalpha():
            label = ""
        self._add_text(label)
        if link:
            self._builder.add_link(link.completed(label))
