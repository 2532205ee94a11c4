"""Suggestions as a Markdown list of [[wikilinks]], for Obsidian and its kin."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from linktopics.base.errors import warn
from linktopics.model.suggest.suggesting import Suggestion

_CONTROLS = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"
# A wikilink has no escapes, and a viewer that does not know wikilinks reads HTML inside one.
_ENDS_A_LINK = re.compile(f"[][|<>\\\\`{_CONTROLS}]|%%")
_ENDS_A_NAME = re.compile(r"[#^]")
_MARKUP = re.compile(r"[][\\`*_{}<>#|~^$%=&!@]")
_BREAKS = re.compile(f"[{_CONTROLS}]+")
_LIST_MARK = re.compile(r"\d*(?=[-+.)](?:[- ]|$))")


def wikilink_list(groups: Iterable[Sequence[Suggestion]], titles: Mapping[str, str]) -> str:
    """A heading for each document that has suggestions, with a list under it."""
    unlinkable: set[str] = set()

    @cache
    def link(id_: str) -> str:
        title = titles[id_]
        if _ENDS_A_LINK.search(id_) or _ENDS_A_NAME.search(id_):
            unlinkable.add(id_)
            return plain(id_)
        if title in (id_, id_.rpartition("/")[2]):
            return f"[[{id_}]]"
        return f"[[{id_}]] {plain(title)}" if _ENDS_A_LINK.search(title) else f"[[{id_}|{title}]]"

    lines = ["# Suggested links"]
    for group in filter(None, groups):
        lines += ["", f"## {link(group[0].source)}", ""]
        for _, target, _, reasons in group:
            lines.append(f"- {link(target)}" + f" ({plain('; '.join(reasons))})" * bool(reasons))
    if unlinkable:
        warn(
            f"Ids that a wikilink cannot hold, such as {min(unlinkable)!r}, are written as plain "
            f"text: {len(unlinkable):,}."
        )
    return "\n".join(lines) + "\n"


def plain(text: str) -> str:
    """Users' text on one line, with nothing in it read as Markdown or HTML."""
    text = (text if text.isprintable() else _BREAKS.sub(" ", text)).strip()
    text = _MARKUP.sub(lambda mark: f"\\{mark[0]}", text).replace(":/", "\\:/")
    # A leading "-", "+" or "1." would start a list.
    start = _LIST_MARK.match(text)
    return f"{start[0]}\\{text[start.end() :]}" if start else text
