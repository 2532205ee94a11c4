"""The HTML in a Markdown note. A tag hides nothing unless it is closed, since prose names tags."""

import re
from dataclasses import replace
from html import unescape

from linktopics.reading.pages.markup.commonmark import MaskedMarkdown
from linktopics.reading.pages.markup.elements import INLINE, MEDIA
from linktopics.reading.pages.markup.masked import (
    FILL,
    Match,
    blank,
    code_if_closed,
    filled,
    hidden_if_closed,
    paired,
)

_UNSEEN = r"(?P<name>script|style|svg|math|nav|template|iframe|noscript)\b[^<>]*>"
COMMENT = paired("<!--", "-->")
_UNSEEN_BLOCK = paired(f"^[ \t]*<{_UNSEEN}", r"</(?P=name)>", re.IGNORECASE | re.MULTILINE)
_UNSEEN_IN_A_LINE = re.compile(rf"<{_UNSEEN}[^\n`]{{0,5000}}?</(?P=name)>", re.IGNORECASE)
_PREFORMATTED = paired(r"^[ \t]*<pre\b[^<>]*>(?:<code\b[^<>]*>)?", "</pre>", re.I | re.MULTILINE)
_CODE = re.compile(r"<(code|kbd|tt|samp)\b[^<>]*>(?P<body>[^<`]*)(?P<end></\1>)", re.IGNORECASE)
_ANCHOR = re.compile(r"<(a|link|h[1-6])\b[^<>]*>(?s:(.{0,2000}?))</\1>", re.IGNORECASE)
# CommonMark's grammar of tags, and the braces of JSX. After `](` comes an address.
_TAG = re.compile(
    r"<(?<!\\<)(?<!\]\(<)(?<!\]: <)/?([a-z][a-z0-9.-]*+)"
    r"""(?:\s++[^\s"'<>=`/]++(?:\s*=\s*(?:"[^"`]*+"|'[^'`]*+'|\{[^<>`]*\}|[^\s"'<>`]++))?)*+\s*/?>""",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"""\s(?:href|to)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'{>]+))""", re.I)
_SOURCE = re.compile(r"""\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_BLOCK_START = re.compile(r"<(?=[?!]|/?[a-z][a-z0-9]*(?:\s|$))(?<!\(<)(?<!: <)", re.IGNORECASE)


def mask(masked: MaskedMarkdown) -> None:
    """Only the tags go, so Markdown between them is read too, as most site generators allow."""
    if "<" not in masked.text:
        return
    masked.sub(COMMENT, hidden_if_closed)
    masked.sub(_UNSEEN_BLOCK, hidden_if_closed)
    masked.hide(_UNSEEN_IN_A_LINE)
    masked.sub(_PREFORMATTED, code_if_closed(masked))
    masked.sub(_CODE, code_if_closed(masked))
    labels = {}
    for match in _ANCHOR.finditer(masked.text):
        masked.not_prose.append(match.span())
        labels[match.start()] = masked.words(unescape(_TAG.sub("", match[2]))).strip()
    masked.sub(_TAG, lambda match: _tag(masked, match, labels.get(match.start(), "")))
    masked.sub(_BLOCK_START, lambda _: FILL)
    # Not every renderer would make a link of what is written there.
    masked.not_prose += masked.html_blocks


def _tag(masked: MaskedMarkdown, match: Match, label: str) -> str:
    name, tag = match[1].lower(), match[0]
    if name in ("a", "link") and (found := _ADDRESS.search(tag)):
        address = unescape(found[1] or found[2] or found[3] or "")
        link = masked.address(match.start(), address, "html")
        return masked.stand_in(tag, link=replace(link, label=label))
    if name in MEDIA and (found := _SOURCE.search(tag)):
        address = unescape(found[1] or found[2] or "")
        masked.page.other_links.append(masked.address(match.start(), address, "html"))
    if name == "h1" and label and match.string[match.start() - 1 : match.start()] in ("", "\n"):
        return "# " + blank(tag[2:])
    return filled(tag) if name in INLINE else f"{FILL} {filled(tag[2:])}"
