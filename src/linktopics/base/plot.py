"""Rows of small line plots, as SVG."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, GREEN, ORANGE, GREY = "#0072b2", "#009e73", "#d55e00", "#777777"
_HEADING = 'font-weight="bold" fill="#1c2128"'
# Pixels around a panel's axes, and for a key beside them.
_LEFT, _RIGHT, _ABOVE, _BELOW, _KEY = 62, 12, 100, 45, 220


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Sequence[float]
    """Where two labels would collide, the earlier is kept."""
    scale: Callable[[float], float] = float
    label: str = ""

    def share(self, value: float) -> float:
        """How far along the axis a value lies."""
        low, high = self.scale(self.low), self.scale(self.high)
        return (self.scale(value) - low) / (high - low) if high > low else 0.5


class Series(NamedTuple):
    name: str  # its class in the SVG
    points: Sequence[tuple[float, float]]
    colour: str = BLUE
    dashes: str | None = "none"  # None draws no line
    radius: float = 0  # of the dots
    fill: str = ""  # of the dots, where it is not the colour
    errors: Sequence[float] = ()  # half the height of each point's bar
    label: str = ""  # its entry in the key


class Panel(NamedTuple):
    """The vertical axis is labelled under the title. Without it, `empty` stands for the plot."""

    title: str
    x: Axis
    y: Axis | None
    series: Sequence[Series] = ()
    marked: float | None = None  # a place on the horizontal axis
    empty: str = ""


def round_axis(low: float, high: float, label: str = "") -> Axis:
    """A linear axis between round numbers that span the range."""
    rough = max(high - low, 1e-3 * abs(high), 1e-6) / 4
    unit = 10 ** math.floor(math.log10(rough))
    step = unit * next(times for times in (1, 2, 5, 10, 20) if times * unit >= rough)
    first = math.floor(low / step)
    ticks = [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(ticks[0], ticks[-1], ticks, label=label)


def plot(
    title: str, rows: dict[str, list[Panel]], size: tuple[int, int], footnote: str = ""
) -> str:
    """`rows` maps a heading to its panels, and `size` is that of each panel's axes in pixels."""
    keyed = any(one.label for row in rows.values() for panel in row for one in panel.series)
    across, down = _LEFT + size[0] + _RIGHT + _KEY * keyed, _ABOVE + size[1] + _BELOW
    width, height = max(map(len, rows.values())) * across + 20, len(rows) * down + 30
    lines = [
        # The class marks the file as ours, so that a later command may replace it.
        f'<svg xmlns="http://www.w3.org/2000/svg" class="linktopics" role="img" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="11" fill="#5f6671">',
        f"<title>{escape(title, quote=False)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for row, (heading, panels) in enumerate(rows.items()):
        lines.append(_text(20, row * down + 36, heading, f'font-size="18" {_HEADING}'))
        for column, panel in enumerate(panels):
            corner = f"{_LEFT + column * across} {_ABOVE + row * down}"
            lines += [f'<g transform="translate({corner})">', *_Drawing(panel, *size), "</g>"]
    return "\n".join([*lines, _text(20, height - 16, footnote), "</svg>\n"])


class _Drawing:
    """One panel's elements, in pixels from the top left of its axes."""

    def __init__(self, panel: Panel, width: int, height: int) -> None:
        self.panel, self.width, self.height = panel, width, height

    def __iter__(self) -> Iterator[str]:
        panel = self.panel
        yield _text(20 - _LEFT, -34, panel.title, f'font-size="13" {_HEADING}')
        if panel.y is None:
            yield _text(20 - _LEFT, -18, panel.empty)
            return
        yield _text(20 - _LEFT, -18, panel.y.label)
        yield from self._axes(panel.y)
        for number, series in enumerate(panel.series):
            yield from self._series(series, panel.y, key_y=8 + 22 * number)

    def _x(self, value: float) -> float:
        return round(8 + (self.width - 16) * self.panel.x.share(value), 1)

    def _y(self, axis: Axis, value: float) -> float:
        return round(self.height * (1 - axis.share(value)), 1)

    def _axes(self, vertical: Axis) -> Iterator[str]:
        for y, tick in _spaced([(self._y(vertical, t), t) for t in vertical.ticks], 14):
            yield f'<path d="M0 {y}H{self.width}" stroke="#e4e2dc"/>'
            yield _text(-6, y + 4, f"{tick:,.6g}", 'text-anchor="end"')
        for x, tick in _spaced([(self._x(t), t) for t in self.panel.x.ticks], 20):
            style = 'text-anchor="middle"'
            if tick == self.panel.marked:
                style += ' font-weight="bold" fill="#b34e00"'
                yield f'<path d="M{x} 0V{self.height + 4}" {_pen(ORANGE)} stroke-dasharray="4 3"/>'
            yield _text(x, self.height + 17, f"{tick:,.6g}", style)
        yield _text(self.width / 2, self.height + 35, self.panel.x.label, 'text-anchor="middle"')

    def _series(self, series: Series, vertical: Axis, key_y: float) -> Iterator[str]:
        points = [(self._x(x), self._y(vertical, y)) for x, y in series.points]
        key_x = self.width + 16
        yield f'<g class="{series.name}" {_pen(series.colour)} fill="none">'
        for (x, y), error in zip(series.points, series.errors, strict=False):
            low, high = (self._y(vertical, y + side * error) for side in (-1, 1))
            yield f'<path d="M{self._x(x)} {low}V{high}" stroke-width="1"/>'
        if series.dashes:
            line = "L".join(f"{x} {y}" for x, y in points)
            sample = f"M{key_x} {key_y}h24" if series.label else ""
            yield f'<path d="M{line}{sample}" stroke-dasharray="{series.dashes}"/>'
        if series.radius:
            fill = series.fill or series.colour
            for x, y in points + [(key_x + 12, key_y)] * bool(series.label):
                yield f'<circle cx="{x}" cy="{y}" r="{series.radius}" fill="{fill}"/>'
        yield "</g>" + _text(key_x + 32, key_y + 4, series.label)


def _spaced(ticks: list[tuple[float, Any]], gap: float) -> list[tuple[float, Any]]:
    kept: list[tuple[float, Any]] = []
    for place, tick in ticks:
        if all(abs(place - other) >= gap for other, _ in kept):
            kept.append((place, tick))
    return kept


def _pen(colour: str) -> str:
    return f'stroke="{colour}" stroke-width="1.5"'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return text and f'<text x="{x:g}" y="{y:g}" {style}>{escape(text, quote=False)}</text>'
