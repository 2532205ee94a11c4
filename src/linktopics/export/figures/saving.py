"""The style of every figure, and writing one with the same bytes each time."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.storage.atomic import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("svg", "png")
PAGE_WIDTH = 7.1  # inches: the two columns of a journal
# Okabe and Ito's, as in the report.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
GREY = "#6d7582"
_STYLE = {
    "font.size": 7,
    "savefig.dpi": 300,
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.03,
    "svg.fonttype": "none",  # Text stays text, so that it can be edited.
    "svg.hashsalt": "linktopics",  # Ids are otherwise random.
    "text.parse_math": False,  # A dollar sign in a name is no formula.
}
_METADATA = {
    "svg": {"Creator": "linktopics figure", "Date": None},
    "png": {"Software": "linktopics figure"},
}


def check_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise LinkTopicsError(
            "figures need matplotlib. Install linktopics with its `figures` extra, "
            "or run: pip install matplotlib"
        )


def save_figure(path: Path, draw: "Callable[[Figure], None]") -> None:
    """`draw` gets an empty figure of `PAGE_WIDTH`, and sets its height. `path` names the format."""
    from matplotlib import style
    from matplotlib.figure import Figure

    suffix = path.suffix[1:]
    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        draw(figure := Figure((PAGE_WIDTH, PAGE_WIDTH)))
        with atomic_write(path) as file:
            figure.savefig(file, format=suffix, metadata=_METADATA[suffix])
    others = [one for one in caught if not str(one.message).startswith("Glyph")]
    for one in others:
        warnings.warn(one.message, stacklevel=2)
    if len(others) < len(caught) and suffix == "png":
        warn(f"{path.name} lacks some letters of the names. Use the SVG, which keeps them as text.")
