"""The map, with every community named."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from linktopics.base.plot import COLOURS, GREY, PAGE_WIDTH
from linktopics.export.link_tables import LinkTables
from linktopics.export.tables import spelled_out
from linktopics.model.describe.profiles import CommunityProfiles
from linktopics.model.layout import polygons
from linktopics.model.layout.layout import HEIGHT, POOLED, WIDTH, Region

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_UNITS_PER_POINT = WIDTH / (72 * PAGE_WIDTH)
_TYPE_SIZES = (8, 7, 6)
_LINE_SPACING = 1.15
_MOST_VECTOR_DOTS = 10_000
_GROUND_INK, _DOT_INK = 0.08, 0.65
_KEY_WIDTH = 66  # letters
_KEY_STYLE: dict[str, Any] = {"loc": "upper center", "frameon": False, "handlelength": 0.8}


def draw_map(figure: "Figure", tables: LinkTables) -> None:
    """Colour is the area. A name that does not fit its region goes in the key, by its number."""
    from matplotlib.patches import Patch, Polygon

    layout, profiles = tables.layout, CommunityProfiles(tables.fitted.fit)
    figure.set_figheight(PAGE_WIDTH * HEIGHT / WIDTH)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, HEIGHT))
    axes.set_axis_off()
    key, colours = [], np.full(len(layout.places), GREY)
    for region in sorted(layout.regions, key=lambda one: (one.level, one.number)):
        if region.level == 0 < profiles.level:
            label = f"{_name(region)} (n\u00a0=\u00a0{len(region.rows):,})"
            key.append(Patch(color=_tint(region, _DOT_INK), label=textwrap.fill(label, _KEY_WIDTH)))
        elif region.level == profiles.level:
            ground, line = _tint(region, _GROUND_INK), _tint(region, _DOT_INK)
            axes.add_patch(Polygon(region.outline, facecolor=ground, edgecolor=line, linewidth=0.5))
            colours[region.rows] = line
            if not _write_name(axes, region):
                _write(axes, region, _number(region), _TYPE_SIZES[-1])
                label = f"{_number(region)}: {_name(region)}"
                key.append(Patch(visible=False, label=textwrap.fill(label, _KEY_WIDTH)))
    _draw_dots(axes, layout.places, colours, profiles.degrees)
    if key:
        figure.legend(handles=key, bbox_to_anchor=(0.5, -0.045), ncols=2, **_KEY_STYLE)


def _tint(region: Region, ink: float) -> str:
    """Its colour, mixed with white."""
    from matplotlib.colors import to_hex, to_rgb

    colour = to_rgb(GREY if region.number == POOLED else COLOURS[region.colour])
    return to_hex(tuple(1 - ink * (1 - np.array(colour))))


def _name(region: Region) -> str:
    return " ".join(spelled_out(region.name).split())


def _number(region: Region) -> str:
    return "…" if region.number == POOLED else str(region.number)


def _draw_dots(axes: "Axes", places: np.ndarray, colours: np.ndarray, degrees: np.ndarray) -> None:
    """A document with more links has a larger dot, as a key shows."""
    spacing = min(np.sqrt(0.6 * WIDTH * HEIGHT / len(places)), 35) / _UNITS_PER_POINT
    many = max(int(np.quantile(degrees, 0.99)), 1)

    def area(links: Any) -> Any:
        return (spacing * (0.3 + 0.45 * np.sqrt(np.minimum(links / many, 1)))) ** 2

    x, y = places.T
    axes.scatter(x, y, area(degrees), colours, lw=0, rasterized=len(places) > _MOST_VECTOR_DOTS)
    for links in sorted({0, many // 4, many}) if degrees.any() else [0]:
        label = f"{links:,} or more" if links == many else f"{links:,} link{'s' * (links != 1)}"
        axes.scatter(
            [], [], area(links), GREY, lw=0, label=label if links else "A document with no links"
        )
    axes.legend(bbox_to_anchor=(0.5, 0), ncols=3, **_KEY_STYLE)


def _write_name(axes: "Axes", region: Region) -> bool:
    """In the largest type and the fewest lines that fit, if any do."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.textpath import text_to_path

    outline, middle = Path(region.outline), polygons.centre(region.outline)
    measure = text_to_path.get_text_width_height_descent
    for size in _TYPE_SIZES:
        font = FontProperties(size=size)
        for letters in (28, 22, 17, 13):
            lines = textwrap.wrap(_name(region), letters, break_long_words=False)
            widths = [measure(line, font, ismath=False)[0] for line in lines]
            half = np.array([max(widths, default=0), _LINE_SPACING * size * len(lines)]) / 2
            corners = middle + _UNITS_PER_POINT * half * [[1, 1], [1, -1], [-1, 1], [-1, -1]]
            if outline.contains_points(corners).all():
                _write(axes, region, "\n".join(lines), size)
                return True
    return False


def _write(axes: "Axes", region: Region, text: str, size: float) -> None:
    ground = {
        "boxstyle": "round,pad=0.2",
        "facecolor": _tint(region, _GROUND_INK),
        "alpha": 0.8,
        "lw": 0,
    }
    x, y = polygons.centre(region.outline)
    axes.text(
        x, y, text, size=size, ha="center", va="center", linespacing=_LINE_SPACING, bbox=ground
    )
