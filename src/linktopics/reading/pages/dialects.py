"""Rewriting what MkDocs, Hugo, Jekyll and Obsidian add to Markdown as plain CommonMark."""

import re
from urllib.parse import quote

_ADMONITION = re.compile(r'^([ \t]*)(?:!!!|\?\?\?\+?|===) +(?:[\w -]*)(?:"(.*)")? *$', re.MULTILINE)
_PAGE_TAG = re.compile(
    r"""\{\{[<%] *(?:rel)?ref +(?:path=)?["'`]?([^"'`{}\n]{1,500}?)["'`]? *[>%]\}\}"""
    r"|\{% *(?:link|post_url) +([^\s{}]{1,500}) *%\}"
)
# Apart, and each with a fixed start, they are several times faster than as one pattern.
_NOT_TEXT = [
    re.compile(r"\{(?:\{[^{}]{0,2000}\}|%[^{}]{0,2000}%)\}"),  # shortcodes and template tags
    re.compile(r"\{(?:: ?| ?[#.])[\w.#-][^{}\n]{0,200}\}"),  # attribute lists
    re.compile(r"\[(?:![\w-]{1,30}|TOC)\][+-]?(?![(\[])"),  # the kind of a callout
    re.compile(r"\^(?<=\s\^)[\w-]{1,40} *$", re.MULTILINE),  # block ids
    re.compile(r":::+[\w-]*"),  # the kind of a container
]
_SPACED_PATH = re.compile(r"\]\(([^()<>\n\"]{1,300}\.md(?:#[^()<>\n\"]{0,200})?)\)", re.IGNORECASE)


def to_commonmark(text: str) -> str:
    if any(mark in text for mark in ("!!!", "???", "=== ")):
        text = _unindent_admonitions(text)
    text = _PAGE_TAG.sub(lambda match: quote(match[1] or match[2], "/#"), text)
    text = _SPACED_PATH.sub(r"](<\1>)", text)
    for pattern in _NOT_TEXT:
        text = pattern.sub("", text)
    return text


def _unindent_admonitions(text: str) -> str:
    """The body of `!!! note` is indented, which CommonMark takes for code."""
    lines = []
    open_at: list[int] = []
    for line in text.expandtabs(4).split("\n"):
        indent = len(line) - len(line.lstrip(" "))
        while open_at and line.strip() and indent < open_at[-1] + 4:
            open_at.pop()
        line = line[4 * len(open_at) :]
        if match := _ADMONITION.match(line):
            open_at.append(indent)
            line = f"\n{match[1]}{match[2] or ''}\n"
        lines.append(line)
    return "\n".join(lines)
