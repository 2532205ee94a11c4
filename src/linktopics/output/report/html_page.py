"""The report's page: a template with its styles, scripts and data inside.

The page may be mailed or published, so users' text is shortened and loses the names of home
folders. Its content security policy allows only its own style and script, by their hashes.
"""

import base64
import gzip
import hashlib
import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from linktopics.base.atomic import write_text

_LONGEST = 300  # characters of a title or a value
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)
# Anybody's, as exports such as Zotero's name attachments. A web address is matched to be kept.
_ANY_HOME = re.compile(
    r"(https?://\S+)|(?<![\w.~/\\])(?:[A-Za-z]\\?:)?(?:[/\\]++[\w.$-]++){0,3}?"
    r"[/\\]++(?:home\d*|Users)[/\\]++[^/\\;:]+"
)

_STYLES = ("base.css", "parts.css", "figures.css", "map.css", "trends.css")
# The scripts share one scope, so each may use what those before it define.
_SHARED_SCRIPTS = (
    *("dom.js", "data.js", "parts.js", "trail.js", "router.js"),
    *("layout.js", "network.js", "download.js", "words/graph.js"),
)
# Smaller data stays readable in the page's source.
_PACKED_FROM = 4_000_000


@dataclass(frozen=True, repr=False)
class Report:
    """A page that needs no network, as `make_report` returns it. It shows itself in a notebook.

    Attributes
    ----------
    html : str
        The whole page.
    left_out : tuple of str
        What the page omits to stay small, as it says itself.

    Examples
    --------
    >>> from linktopics import LinkTopicModel, make_report
    >>> model = LinkTopicModel(2, n_sweeps=5).fit([[3, 1, 0], [0, 1, 4]])
    >>> make_report(model).left_out
    ()
    """

    html: str
    left_out: tuple[str, ...] = ()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page to `path`, whole or not at all."""
        write_text(path, self.html)

    def __repr__(self) -> str:
        return f"<Report: {len(self.html) / 1e6:.1f} MB of HTML>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles, scripts and fragments apart from the notebook's.
        return (
            f'<div><iframe srcdoc="{html.escape(self.html)}" title="linktopics report" '
            'sandbox="allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox" '
            'style="width: 100%; height: 760px; border: 0"></iframe></div>'
        )


class PageData(NamedTuple):
    """The report's data, encoded for a script element."""

    text: str
    packed: bool  # gzip and base64, instead of JSON

    @classmethod
    def of(cls, data: dict[str, Any]) -> "PageData":
        text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        encoded = text.encode("utf-8", "replace")
        if len(encoded) >= _PACKED_FROM:
            return cls(base64.b64encode(gzip.compress(encoded, 5, mtime=0)).decode(), True)
        # Without "<", no text can close the script element or open a comment in it.
        return cls(encoded.decode().replace("<", "\\u003c"), False)


def render(
    title: str, data: PageData, scripts: Sequence[str], left_out: Sequence[str], live: bool = False
) -> Report:
    """Fill the template. `scripts` are files in assets/, which run after the shared ones.

    A `live` page also has the views that ask a server. They come before the last script, which
    starts the page.
    """
    style = _joined([*_STYLES, *["live.css"] * live])
    script = _joined([*_SHARED_SCRIPTS, *scripts[:-1], *["live.js"] * live, scripts[-1]])
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(_joined(["page.html"])).render(
        title=title,
        style=Markup(style),
        script=Markup(script),
        style_hash=_digest(style),
        script_hash=_digest(script),
        data=Markup(data.text),
        packed=data.packed,
        live=live,
    )
    return Report(page, tuple(left_out))


def rounded(value: float, digits: int = 4) -> float:
    """Round to significant digits, to keep the JSON short."""
    return float(f"{value:.{digits}g}")


def _joined(names: Sequence[str]) -> str:
    assets = files("linktopics.output.report") / "assets"
    return "\n".join(assets.joinpath(*name.split("/")).read_text("utf-8") for name in names)


def _digest(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def shown_id(id_: str) -> str:
    """The id with ~ for this user's home folder. Others' homes stay, to keep ids distinct."""
    return _own_home().sub("~", id_)


def shown_title(title: str) -> str:
    return _cut(shown_id(title))


def shown_value(value: str) -> str:
    """A metadata value, shortened, with ~ for anybody's home folder."""
    return _cut(_ANY_HOME.sub(lambda found: found[1] or "~", shown_id(value)))


def web_address(url: str) -> str:
    """The address if it is http(s), and otherwise "": no other scheme may become a link."""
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
