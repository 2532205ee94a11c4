"""An LPMRF's normaliser against the length, as SVG (after Inouye et al. 2015, Figure 5)."""

import math
from os import PathLike

from linktopics.base.plot import BLUE, GREEN, GREY, ORANGE, Axis, Panel, Series, plot, round_axis
from linktopics.storage.atomic import write_text
from linktopics.words.normaliser import NormaliserTable

_TITLE = "Log partition function, less that without pairs"


def write_normaliser_plot(path: str | PathLike[str], table: NormaliserTable) -> None:
    def column(name: str, label: str, colour: str, dashes: str | None) -> Series:
        points = list(zip(table.length.tolist(), getattr(table, name).tolist(), strict=True))
        return Series(name, points, colour, dashes, label=label)

    estimate = column("estimate", "Estimate, ± 2 SE", BLUE, None)
    annealed = column("local_estimate", "Annealed from one start", ORANGE, None)
    series = [
        column("eigenvalue_bound", "Upper bound, eigenvalue (eq 13)", GREY, "2 4"),
        column("upper_bound", "Upper bound, largest entry", GREY, "7 4"),
        estimate._replace(radius=2.5, errors=(2 * table.standard_error).tolist()),
        column("lower_bound", "Lower bound", GREEN, "7 4"),
        column("local_curve", "Published curve, a·ω(L)·L²", ORANGE, "none"),
        annealed._replace(radius=5.5, fill="none"),
    ]
    lengths = round_axis(0, int(table.length.max()), "Length L")
    nats = _nats([value for one in series for _, value in one.points])
    panel = Panel("Estimates and bounds", lengths, nats, series)
    write_text(path, plot(_TITLE, {_TITLE: [panel]}, (520, 340)))


def _nats(values: list[float]) -> Axis:
    """The bounds dwarf the estimates, so the scale is asinh."""
    low, high = min(1.3 * min(values), -0.2), max(1.3 * max(values), 1.0)
    powers = (sign * 10.0**power for power in range(24) for sign in (1, -1))
    ticks = [0, *(power for power in powers if low <= power <= high)]
    return Axis(low, high, ticks, math.asinh, "nats (asinh scale)")
