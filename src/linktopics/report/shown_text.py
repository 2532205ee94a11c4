"""Users' text, made fit for a page that may be mailed: short, and without a home folder."""

import re
from functools import cache
from pathlib import Path

_LONGEST = 300
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)
# Anybody's, as exports such as Zotero's name attachments. A web address is matched to be kept.
_ANY_HOME = re.compile(
    r"(https?://\S+)|(?<![\w.~/\\])(?:[A-Za-z]\\?:)?(?:[/\\]++[\w.$-]++){0,3}?"
    r"[/\\]++(?:home\d*|Users)[/\\]++[^/\\;:]+"
)


def shown_id(id_: str) -> str:
    """With ~ for this user's home alone, since ids must stay distinct."""
    return _own_home().sub("~", id_)


def shown_title(title: str) -> str:
    return _cut(shown_id(title))


def shown_value(value: str) -> str:
    return _cut(_ANY_HOME.sub(lambda found: found[1] or "~", shown_id(value)))


def web_address(url: str) -> str:
    """The address if it is http(s), and else nothing: no other kind may become a link."""
    url = url.strip().replace(" ", "%20")
    return url if _WEB_ADDRESS.fullmatch(url) else ""


@cache
def _own_home() -> re.Pattern[str]:
    try:
        parts = re.split(r"[/\\]", str(Path.home()).rstrip("/\\"))
    except RuntimeError:
        parts = []
    if len(parts) < 2:  # A container's user may have no home, or the root for one.
        return re.compile("(?!)")
    return re.compile(r"(?<![\w.~])" + r"[/\\]".join(map(re.escape, parts)) + r"(?![\w.-])")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
