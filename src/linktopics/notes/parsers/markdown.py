"""A note in Markdown: CommonMark, with what the tools add to it."""

import re

from linktopics.notes import front_matter
from linktopics.notes.dialects import docusaurus, hugo, jekyll, mkdocs, site, sphinx, vaults
from linktopics.notes.dialects.dialect import Dialect
from linktopics.notes.markup import commonmark, masking
from linktopics.notes.markup.commonmark import MarkdownWalk, MaskedMarkdown, events
from linktopics.notes.markup.masking import JOINED_SPACE, TEMPLATE, blank
from linktopics.notes.page import Block, Page

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")

# One folder is often kept with one tool and published with another, and often has no mark of
# either. So the syntax that can mean nothing else is known in every dialect.
_BLOCKS = (mkdocs.mask_blocks, sphinx.mask_directives, docusaurus.mask_mdx)
_INLINES = (
    vaults.mask_syntax,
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


def parse(source: str, page: Page, dialect: Dialect) -> None:
    masked = MaskedMarkdown(source, page)
    properties = _read_front_matter(masked)
    for mask in (*_BLOCKS, dialect.mask, *_INLINES):
        mask(masked)
    for pattern in _NOT_TEXT:
        masked.hide(pattern)
    commonmark.mask(masked)
    masked.sub(_SPACED_PATH, lambda match: match[0].replace(" ", JOINED_SPACE))
    masking.mask_lookalikes(masked)
    _mask_prices(masked)
    MarkdownWalk(masked).run()
    if properties.links:
        page.blocks.append(properties)


def _read_front_matter(masked: MaskedMarkdown) -> Block:
    page = masked.page
    page.fields, end = front_matter.split(masked.source)
    header, masked.text = masked.text[:end], blank(masked.text[:end]) + masked.text[end:]
    title, url = page.fields.get("title"), page.fields.get("url")
    page.title = " ".join(title.split()) if isinstance(title, str) else ""
    page.aliases = front_matter.listed("aliases", page.fields)
    if isinstance(url, str) and url.startswith(("http://", "https://")):
        page.url = url
    names = [masking.link(masked, m.start(), m[1]) for m in masking.WIKILINK.finditer(header)]
    paths = [masked.address(m.start(), m[1]) for m in _PROPERTY_LINK.finditer(header)]
    # Two brackets also open a table of TOML's.
    return Block("", (*paths,) if header.lstrip().startswith("+++") else (*names, *paths))


def _mask_prices(masked: MaskedMarkdown) -> None:
    """As in Pandoc and Obsidian, a dollar before a digit does not close maths."""
    if _MAY_END_IN_A_PRICE.search(masked.text):
        characters = list(masked.text)
        for kind, _, _, start, end in events(masked.text):
            if kind == "InlineMath" and masked.text[end : end + 1].isdigit():
                characters[start] = characters[end - 1] = JOINED_SPACE
        masked.text = "".join(characters)
