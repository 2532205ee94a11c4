"""The style of every figure, and rendering one for a file or for a notebook.

matplotlib is imported only when a figure is drawn. The same figure always gives the same bytes.
"""

import colorsys
import io
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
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
_COMMUNITY_COLOURS = (
    *COLOURS,
    *("#8a5cd0", "#8fa31e", "#a5683a", "#e0407b", "#17b8be", "#4f7a5a", "#b3261e"),
    *("#4450b0", "#b02cb8", "#f0917e", "#58cf6c", "#a99cf2", "#85751a"),
)
_GOLDEN_ANGLE = 0.381966  # of a turn
_SCREEN_DPI = 130  # A page's width then fills a notebook's.
_NO_FONT = "Install a font that has them, such as one of Noto's."
_STYLE: dict[Any, Any] = {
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


def community_colour(number: int) -> str:
    """Its colour in the report and in figures. Past a list, hues step by the golden angle."""
    if number < len(_COMMUNITY_COLOURS):
        return GREY if number < 0 else _COMMUNITY_COLOURS[number]
    parts = colorsys.hls_to_rgb(number * _GOLDEN_ANGLE % 1, (0.38, 0.62, 0.5)[number % 3], 0.5)
    return "#" + bytes(round(255 * part) for part in parts).hex()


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
    format_ = format_of(path)
    program, time = _METADATA[format_]
    metadata: dict[str, Any] = {program: f"linktopics {kind}", time: None}
    _, content, missing = _drawn(draw, format=format_, metadata=metadata)
    if missing and format_ != "svg":
        name = Path(path).name
        warn(f"{name} lacks some letters of the names. {_NO_FONT} The SVG keeps them as text.")
    return content


def inline_figure(draw: "Callable[[Figure], None]") -> "Figure":
    """A figure that a notebook shows as a cell's result. `draw` is as in `render`."""
    figure, _, missing = _drawn(draw, format="png", dpi=_SCREEN_DPI)
    if missing:
        warn(f"The figure lacks some letters of the names. {_NO_FONT}")
    return figure


def _drawn(draw: "Callable[[Figure], None]", **saving: Any) -> "tuple[Figure, bytes, set[int]]":
    """The figure, its saved bytes, and the code points that no font on this machine has.

    Other fonts are looked for only if matplotlib's own lacks a letter, since that reads them all.
    """
    first = _attempt(draw, [], saving)
    fonts = _fonts_with(first[2])
    return _attempt(draw, fonts, saving) if fonts else first


def _attempt(
    draw: "Callable[[Figure], None]", fonts: list[str], saving: dict[str, Any]
) -> "tuple[Figure, bytes, set[int]]":
    from matplotlib import style

    own = _STYLE | {"font.family": ["sans-serif", *fonts]}
    with style.context(["default", own]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        draw(figure := _figure_class()((PAGE_WIDTH, PAGE_WIDTH)))
        figure.savefig(content := io.BytesIO(), **saving)
    missing = set()
    for one in caught:
        if glyph := re.match(r"Glyph (\d+)", str(one.message)):
            missing.add(int(glyph[1]))
        else:
            warnings.warn(one.message, stacklevel=2)
    return figure, content.getvalue(), missing


def _fonts_with(letters: set[int]) -> list[str]:
    """Installed font families that together have these code points, plain sans-serif ones first."""
    from matplotlib import font_manager, ft2font

    found = []
    # matplotlib's own list of fonts is cached, and misses any that were installed since.
    for path in font_manager.findSystemFonts() if letters else ():
        with suppress(OSError, RuntimeError):  # A damaged font, or one of bitmaps.
            font = ft2font.FT2Font(path)
            if has := set(filter(font.get_char_index, letters)):
                entry = font_manager.ttfFontProperty(font)
                styled = entry.weight != 400, entry.style != "normal", "Serif" in entry.name
                found.append((styled, -len(has), path, entry.name, has))
    families, left = [], set(letters)
    for *_, path, name, has in sorted(found):
        if has & left and "lastresort" not in name.lower().replace(" ", ""):  # It draws only boxes.
            font_manager.fontManager.addfont(path)
            families.append(name)
            left -= has
    return families


@cache
def _figure_class() -> "type[Figure]":
    from matplotlib import figure, rc_context

    class StyledFigure(figure.Figure):
        """It keeps our style when it is saved later, and shows itself without pyplot."""

        def savefig(self, *arguments: Any, **options: Any) -> None:
            with rc_context(_STYLE):
                super().savefig(*arguments, **options)

        def _repr_png_(self) -> bytes:
            self.savefig(content := io.BytesIO(), format="png", dpi=_SCREEN_DPI)
            return content.getvalue()

    return StyledFigure
