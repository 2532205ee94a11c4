"""`[[note]]` and `[[folder/note#heading|label]]`, where no Markdown parser finds them."""

import re

from linktopics.reading.pages.markup.masked import FILL, Masked, Match
from linktopics.reading.pages.page import By, PageLink

WIKILINK = re.compile(r"\[\[(?<!\\\[\[)(?!\[)([^\[\]\n]{1,1000})\]\]")
# `[[1]](address)` is an ordinary link, and `[[1, 2], [3, 4]]` a matrix. In `[[Fen]](wet)`, what
# follows is no address.
_LOOKALIKE = re.compile(
    r"\[\[(?!\[)(?:(?P<label>[^\[\]\n]*+)\]\]\((?=[^\s()]*[/#:]|[^\s()]*\.\w)[^\s()]+\)"
    r"|(?![^\[\]\n|]++(?:\]\]|\|[^\n]{0,999}?\]\])))"
)
_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp)\s*$", re.IGNORECASE)
_BEFORE_PARENTHESIS = re.compile(rf"{WIKILINK.pattern}(?=\()")
_EMPTY_LABEL = re.compile(r"\|\]\]")
_ROW_WITH_A_LABEL = re.compile(r"^[ >]*\|(?=.*\[\[).*", re.MULTILINE)


def link(masked: Masked, offset: int, inside: str, label_first: bool = False) -> PageLink:
    # In a table the bar is written `\|`.
    target, bar, label = masked.words(inside).replace("\\|", "|").partition("|")
    if label_first and bar and _IMAGE.search(target):
        label = ""  # Its options follow.
    elif label_first and bar:
        target, label = label, target
    return masked.link(offset, target, By.NAME, label)


def mask(masked: Masked, label_first: bool = False) -> None:
    masked.sub(WIKILINK, lambda match: _stand_in(masked, match, label_first))


def _stand_in(masked: Masked, match: Match, label_first: bool = False) -> str:
    found = link(masked, match.start(), match[1], label_first)
    return masked.stand_in(match[0], found.label, found)


def mask_lookalikes(masked: Masked) -> None:
    """Leave the parser only what is a wikilink, and keep a label's bar from ending a cell."""
    if "[[" not in masked.text:
        return
    masked.sub(_LOOKALIKE, _plain_brackets)
    masked.sub(_BEFORE_PARENTHESIS, lambda match: _stand_in(masked, match))
    masked.sub(_EMPTY_LABEL, lambda _: f"]]{FILL}")

    def row(match: Match) -> str:
        def cell(found: Match) -> str:
            is_embed = match[0][found.start() - 1] == "!"
            inside = found[1].replace("\\|", "|").partition("|")[0] if is_embed else found[1]
            wikilink = link(masked, match.start(), inside)
            return masked.stand_in(found[0], wikilink.label, wikilink)

        return WIKILINK.sub(cell, match[0])

    if "|" in masked.text:
        masked.sub(_ROW_WITH_A_LABEL, row)


def _plain_brackets(match: Match) -> str:
    if (label := match["label"]) is None:
        return f"[{FILL}"
    return f"[{FILL}{label}{FILL}{match[0][len(label) + 3 :]}"
