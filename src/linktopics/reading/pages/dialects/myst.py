"""MyST: Sphinx's roles and directives in Markdown, as in Jupyter Book."""

import re
from collections.abc import Container
from pathlib import Path

from linktopics.reading.pages.dialects import sphinx
from linktopics.reading.pages.dialects.dialect import (
    Readings,
    look,
    suffix,
    unproven,
)
from linktopics.reading.pages.dialects.site import Site
from linktopics.reading.pages.markup.commonmark import MaskedMarkdown, events
from linktopics.reading.pages.markup.masked import Masked, Match, blank, filled, paired
from linktopics.reading.pages.page import By, Page, PageLink
from linktopics.reading.pages.resolver import EXTERNAL

_PROSE_DIRECTIVES = sphinx.ADMONITIONS | {
    *("admonition", "toctree", "figure", "margin", "sidebar", "topic", "epigraph", "dropdown"),
    *("card", "grid", "grid-item", "grid-item-card", "tab-set", "tab-item", "list-table", "table"),
    *("versionadded", "versionchanged", "deprecated", "glossary", "only", "container"),
}
_MAY_HAVE_DIRECTIVES = ("```{", "``` {", "~~~{", "~~~ {")
_OPTIONS = r"\n *---+ *(?:\n.*){0,50}?\n *---+|(?:\n *:[\w-]+:.*)*"
_DIRECTIVE = re.compile(
    r"(?P<opening>(?P<fence>[`~]+) ?\{(?P<name>[\w-]+)\})(?P<argument>.*)"
    rf"(?P<options>{_OPTIONS})(?P<body>(?s:.*?))(?P<closing>(?:(?P=fence)[`~]*\s*)?)\Z"
)
_COLON_TOCTREE = paired(rf":::+ ?\{{toctree\}}(?:{_OPTIONS})", ":::")
_ROLE = re.compile(r"\{([\w:.+-]{1,50})\}`([^`\n]{1,1000})`")
_TARGET = re.compile(r"^\(([^()\n]{1,200})\)= *$", re.MULTILINE)
_PROJECT = re.compile(r"<project:([^<>\s]+)>|(?<=\]\()project:([^()\s]+)")
_COMMENT = re.compile(r"^%.*", re.MULTILINE)
_DEEPEST = 5


def mask_directives(masked: MaskedMarkdown) -> None:
    """A fence whose directive holds prose is taken away, from the outermost inwards."""
    seen = set()
    for _ in range(_DEEPEST):
        text = masked.text
        if "{" not in text or not any(opening in text for opening in _MAY_HAVE_DIRECTIVES):
            return
        pieces, done = [], 0
        for kind, tag, _, start, end in events(text):
            is_code = (kind, tag) == ("Start", "CodeBlock")
            found = _DIRECTIVE.match(text, start, end) if is_code else None
            if found and found.start() not in seen:
                seen.add(found.start())
                sphinx.note_directive(masked, found)
            if found and found["name"] in _PROSE_DIRECTIVES:
                pieces += [text[done:start], _unfenced(masked, found)]
                done = end
        if not pieces:
            return
        masked.restructure("".join([*pieces, text[done:]]))


def _unfenced(masked: Masked, match: Match) -> str:
    body = match["body"]
    if match["name"] == "toctree":
        body = sphinx.toctree(masked, body, match.start("body"))
    masked.not_prose.append(match.span("argument"))
    opening = filled(match["opening"] + match["argument"])
    if match["name"] in (*sphinx.ADMONITIONS, "admonition"):
        opening = filled(match["opening"]) + match["argument"]
    elif not match["argument"].strip():
        opening = blank(opening)
    return opening + blank(match["options"]) + body + blank(match["closing"])


def mask_roles(masked: MaskedMarkdown) -> None:
    def target(match: Match) -> str:
        masked.page.anchors.append(match[1])
        return blank(match[0])

    def toctree(match: Match) -> str:
        opening = blank(match[0][: match.start("body") - match.start()])
        entries = sphinx.toctree(masked, match["body"], match.start("body"))
        return opening + entries + (match["end"] or "")

    masked.sub(_COLON_TOCTREE, toctree)
    masked.sub(_ROLE, lambda match: sphinx.role(masked, match, match[1], match[2]))
    if ")=" in masked.text:
        masked.sub(_TARGET, target)
    if "project:" in masked.text:
        masked.sub(_PROJECT, lambda match: masked.as_link(match, match[1] or match[2], By.ADDRESS))


class Myst(sphinx.Sphinx):
    name = "myst"
    formats = ("markdown",)
    menu_files = ("_toc.yml", "myst.yml")

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        return "myst.yml" in names or "_toc.yml" in names or super().is_home(folder, names)

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.hide(_COMMENT)

    def renders(self, page: Page) -> bool:
        """Sphinx reads Markdown only with an extension for it."""
        extensions = " ".join(self._settings.get("extensions", ["myst"]))
        return self.holds(page) and bool(re.search("myst|recommonmark|m2r", extensions))

    def in_navigation(self, page: Page) -> bool:
        return super().in_navigation(page) or Site.in_navigation(self, page)

    def readings(self, source: Page, link: PageLink) -> Readings:
        """An address may also be a label, with or without its #, or a document's name."""
        if link.by is not By.ADDRESS or link.form or EXTERNAL.match(link.target):
            return super().readings(source, link)
        label = look(By.ANCHOR, link.target.lstrip("#"))
        if link.target.startswith("#") or suffix(link.target.partition("#")[0]):
            return unproven(label) + super().readings(source, link)
        document = super().readings(source, PageLink(link.target, By.ADDRESS, form="doc"))
        return unproven(label + document + super().readings(source, link))
