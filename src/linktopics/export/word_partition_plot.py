"""An LPMRF's normaliser against the length, as SVG (after Inouye et al. 2015, Figure 5)."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np

from linktopics.storage.atomic import write_text
from linktopics.words.normaliser.profile import NormaliserTable

_WIDTH, _HEIGHT = 860, 460
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 590, 50, 405
_TITLE = "Log partition function, less the multinomial's"
# A field of the profile, its label, its colour, and its dashes or None for dots.
_SERIES = (
    ("eigenvalue_bound", "Upper bound, eigenvalue (eq 13)", "#777777", "2 4"),
    ("upper_bound", "Upper bound, largest entry", "#777777", "7 4"),
    ("estimate", "Estimate from all modes, ± 2 SE", "#0072b2", None),
    ("lower_bound", "Lower bound, highest mode", "#009e73", "7 4"),
    ("local_curve", "Published curve, a·ω(L)·L²", "#d55e00", "none"),
    ("local_estimate", "Annealed from the multinomial", "#d55e00", None),
)


def write_partition_plot(path: str | PathLike[str], profile: NormaliserTable) -> None:
    frame = _Frame(profile)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="13">',
        f"<title>{_TITLE}</title>",
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>',
        f'<text x="{_LEFT}" y="28" font-size="16" font-weight="bold">{_TITLE}</text>',
        *_axes(frame),
        *_series(frame, profile),
        "</svg>\n",
    ]
    write_text(path, "\n".join(lines))


class _Frame:
    """From data to pixels. The bounds dwarf the estimates, so the vertical scale is asinh."""

    def __init__(self, profile: NormaliserTable) -> None:
        values = np.concatenate([getattr(profile, name) for name, *_ in _SERIES])
        self.longest = int(profile.length.max())
        self.low, self.high = min(1.3 * values.min(), -0.2), max(1.3 * values.max(), 1.0)

    def x(self, length: Any) -> Any:
        return _LEFT + (_RIGHT - _LEFT - 10) * length / self.longest

    def y(self, value: Any) -> Any:
        return np.interp(np.arcsinh(value), np.arcsinh([self.low, self.high]), [_BOTTOM, _TOP])


def _axes(frame: _Frame) -> Iterator[str]:
    powers = [10**power for power in range(24)]
    for value in (0, *powers, *(-power for power in powers)):
        if frame.low <= value <= frame.high:
            y = frame.y(float(value))
            yield f'<path d="M{_LEFT} {y:.1f}H{_RIGHT}" stroke="#e2e2e2"/>'
            yield f'<text x="{_LEFT - 8}" y="{y + 4:.1f}" text-anchor="end">{value:,.5g}</text>'
    steps = (factor * power for power in powers for factor in (1, 2, 5))
    for length in range(0, frame.longest + 1, next(s for s in steps if 6 * s >= frame.longest)):
        x = frame.x(length)
        yield f'<path d="M{x:.1f} {_BOTTOM}v5" stroke="black"/>'
        yield f'<text x="{x:.1f}" y="{_BOTTOM + 20}" text-anchor="middle">{length:,}</text>'
    yield f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" stroke="black" fill="none"/>'
    middle = (_LEFT + _RIGHT) // 2
    yield f'<text x="{middle}" y="{_HEIGHT - 12}" text-anchor="middle">Length L</text>'
    place = f"translate(18 {(_TOP + _BOTTOM) // 2}) rotate(-90)"
    yield f'<text transform="{place}" text-anchor="middle">Nats (asinh scale)</text>'


def _series(frame: _Frame, profile: NormaliserTable) -> Iterator[str]:
    xs = frame.x(profile.length)
    ends = (frame.y(profile.estimate + side * profile.standard_error) for side in (-2, 2))
    for x, low, high in zip(xs, *ends, strict=True):
        yield f'<path d="M{x:.1f} {low:.1f}V{high:.1f}" stroke="#0072b2"/>'
    for number, (name, label, colour, dashes) in enumerate(_SERIES):
        points = list(zip(xs, frame.y(getattr(profile, name)), strict=True))
        key_x, key_y = _RIGHT + 16, _TOP + 12 + 24 * number
        yield f'<g class="{name}" stroke="{colour}" fill="none" stroke-width="1.6">'
        if dashes is None:
            fill, radius = (colour, 2.5) if name == "estimate" else ("none", 5.5)
            for x, y in (*points, (key_x + 12, key_y)):
                yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{fill}"/>'
        else:
            line = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
            yield f'<path d="M{line}M{key_x} {key_y}h24" stroke-dasharray="{dashes}"/>'
        yield f'</g><text x="{key_x + 32}" y="{key_y + 4}">{label}</text>'
