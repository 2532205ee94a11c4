"""Menus, headers and footers that no markup identifies, found by how they repeat across pages.

Left in, they would give every page the same words and links. The thresholds are high, since what is
removed in error is lost.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from linktopics.files.findings import Findings
from linktopics.notes.page import Block, Page, PageLink

# Two pages can share a paragraph by chance, and a site's frame is on most of its pages.
_FEWEST_PAGES = 3
_SHARE_FOR_A_BLOCK = 0.6
# A link on its own must be nearly everywhere: a popular page is not a menu item.
_SHARE_FOR_A_LINK = 0.9
# So many bare links in the same order are a menu, even on the few pages of one section.
_RUN = 6
_FEWEST_PAGES_FOR_A_RUN = 6
_SHARE_FOR_A_RUN = 0.1
_TITLE_SEPARATOR = re.compile(r"( [|·»—–-] | :: )")


def remove_repeats(pages: Sequence[Page], findings: Findings) -> None:
    """Remove the blocks and links that most pages share.

    The links must be resolved first, since each folder spells the same menu differently.
    """
    texts = Counter(text for page in pages for text in {block.text for block in page.blocks})
    placed = Counter(
        key for page in pages for key in {(b.text, m) for b in page.blocks for m in b.links}
    )
    links = Counter(m for page in pages for m in {m for b in page.blocks for m in b.links})
    often = max(_FEWEST_PAGES, _SHARE_FOR_A_BLOCK * len(pages))
    # A menu seldom links a page to itself.
    everywhere = max(_FEWEST_PAGES, _SHARE_FOR_A_LINK * (len(pages) - 1))

    def is_menu_item(block: Block, link: PageLink, labels: int) -> bool:
        if texts[block.text] >= often and placed[block.text, link] >= often - 1:
            return True
        return links[link] >= everywhere and 2 * labels >= len(block.text)

    def without_repeats(block: Block) -> Block:
        labels = sum(len(link.label) for link in block.links)
        menu = {m for m in block.links if is_menu_item(block, m, labels)}
        text = "" if texts[block.text] >= often else block.text
        for link in menu:
            text = text.replace(link.label, "", 1)
        if menu or text != block.text:
            findings.leave_out("navigation", block.text)
        return Block(text, tuple(link for link in block.links if link not in menu))

    _remove_section_menus(pages, findings)
    for page in pages:
        page.blocks = [without_repeats(block) for block in page.blocks]


def _remove_section_menus(pages: Sequence[Page], findings: Findings) -> None:
    """A long run of bare links that recurs is a menu, even if only one section has it."""
    runs = [list(_runs_of_links(page.blocks)) for page in pages]
    uses = Counter(run for found in runs for run in {run for _, run in found})
    often = max(_FEWEST_PAGES_FOR_A_RUN, _SHARE_FOR_A_RUN * len(pages))
    for page, found in zip(pages, runs, strict=True):
        menu = {start + n for start, run in found if uses[run] >= often for n in range(_RUN)}
        for position in sorted(menu):
            findings.leave_out("navigation", page.blocks[position].text)
        page.blocks = [block for position, block in enumerate(page.blocks) if position not in menu]


def _runs_of_links(blocks: list[Block]) -> Iterator[tuple[int, int]]:
    """The start and the hash of each `_RUN` blocks in a row that are a link and nothing else."""
    length = 0
    for end, block in enumerate(blocks, 1):
        is_bare = len(block.links) == 1 and len(block.text) <= len(block.links[0].label) + 2
        length = length + 1 if is_bare else 0
        if length >= _RUN:
            yield end - _RUN, hash(tuple(blocks[end - _RUN : end]))


def remove_site_name(pages: Sequence[Page]) -> None:
    """`Install | Acme docs` becomes `Install`. A title that is only the site's name goes."""
    titles = [_TITLE_SEPARATOR.split(page.title) for page in pages]
    ends = Counter(end for parts in titles for end in {parts[0], parts[-1]})
    often = max(_FEWEST_PAGES, _SHARE_FOR_A_BLOCK * len(pages))
    for page, parts in zip(pages, titles, strict=True):
        if ends[parts[-1]] >= often:
            page.title = "".join(parts[:-2])
        elif ends[parts[0]] >= often:
            page.title = "".join(parts[2:])
