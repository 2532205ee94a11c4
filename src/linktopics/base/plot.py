"""The style of every figure, and rendering one in the format that its file's name says.

matplotlib is imported only when a figure is drawn. The same figure always gives the same bytes.
"""

import io
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linktopics.base.errors import file_error, warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE_WIDTH = 7.1  # inches: the two columns of a journal
# Okabe and Ito's, which stay apart under the common kinds of colour blindness. The report's too.
COLOURS = BLUE, AMBER, GREEN, PINK, SKY, ORANGE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
GREY = "#6d7582"
_STYLE = {
    "font.size": 7,
    "savefig.dpi": 300,
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.03,
    "svg.fonttype": "none",  # Text stays text, so that it can be edited.
    "svg.hashsalt": "linktopics",  # Ids are otherwise random.
    "pdf.fonttype": 42,  # TrueType: many publishers refuse Type 3 fonts.
    "text.parse_math": False,  # A dollar sign in a name is no formula.
}
# For each format, the field that names the program, and the one that would hold the time.
_METADATA = {
    "svg": ("Creator", "Date"),
    "png": ("Software", "Creation Time"),
    "pdf": ("Creator", "CreationDate"),
}


def format_of(path: str | PathLike[str]) -> str:
    """A name with no extension gets SVG."""
    format_ = Path(path).suffix[1:].lower() or "svg"
    if format_ not in _METADATA:
        raise file_error(
            path, f"a plot cannot be written as .{format_}. End the name in .svg, .png or .pdf."
        )
    return format_


def render(draw: "Callable[[Figure], None]", path: str | PathLike[str], kind: str) -> bytes:
    """The content for a file at `path`, marked as our output of this `kind`.

    `draw` gets an empty figure of `PAGE_WIDTH`, and sets its height.
    """
    from matplotlib import style
    from matplotlib.figure import Figure

    format_, content = format_of(path), io.BytesIO()
    program, time = _METADATA[format_]
    metadata: dict[str, Any] = {program: f"linktopics {kind}", time: None}
    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        draw(figure := Figure((PAGE_WIDTH, PAGE_WIDTH)))
        figure.savefig(content, format=format_, metadata=metadata)
    others = [one for one in caught if not str(one.message).startswith("Glyph")]
    for one in others:
        warnings.warn(one.message, stacklevel=2)
    if len(others) < len(caught) and format_ != "svg":
        name = Path(path).name
        warn(f"{name} lacks some letters of the names. Use the SVG, which keeps them as text.")
    return content.getvalue()
