"""The plot of a comparison: a row for topics and one for blocks, with a panel for each measure."""

from typing import TYPE_CHECKING, Any

import numpy as np

from linktopics.base.plot import BLUE, GREY, ORANGE
from linktopics.evaluation.coherence import MEASURES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FOOTNOTE = (
    "Points are means over seeds, ± one standard error. Filled points are on the shortlist: "
    "their held-out likelihood is as good as the best, or nearly."
)
_WIDTH, _ROW_HEIGHT = 8.5, 2.1  # inches
_LABEL_GAP = 0.11  # The share of an axis that a number of three digits needs.

Record = dict[str, Any]


def draw_choice(
    rows: list[tuple[str, int, list[Record]]], coherence: str, figure: "Figure"
) -> None:
    """Each row is a noun, the recommended number, and the records of the numbers tried."""
    figure.set_size_inches(_WIDTH, _ROW_HEIGHT * len(rows) + 0.2)
    figure.set_layout_engine("constrained")
    measure, strips = MEASURES[coherence], figure.subfigures(len(rows), squeeze=False).flat
    for strip, (noun, chosen, records) in zip(strips, rows, strict=True):
        unit = "token" if noun == "topics" else "link"
        measures = {
            "likelihood": ("Held-out likelihood", f"gain in nats a {unit}", True),
            "coherence": ("Coherence", measure.label, measure.higher_is_better),
            "link_rank": ("Link ranking", "mean rank", False),
            "stability": ("Stability", "agreement of seeds", True),
        }
        heading = f"Number of {noun}: {chosen} is recommended"
        strip.suptitle(heading, x=0.005, ha="left", weight="bold", size=9)
        for axes, key in zip(strip.subplots(1, len(measures)), measures, strict=True):
            title, label, higher_is_better = measures[key]
            better = "higher" if higher_is_better else "lower"
            axes.set_title(f"{title}\n({better} is better)", loc="left", size=7)
            axes.set(xlabel=noun, ylabel=label)
            _draw_panel(axes, records, chosen, key)
    figure.supxlabel(_FOOTNOTE, size=6, color=GREY)


def _draw_panel(axes: "Axes", records: list[Record], chosen: int, key: str) -> None:
    if not (known := [record for record in records if record[key]]):
        axes.text(0, 0.9, "Not measurable on these data", color=GREY)
        axes.set_axis_off()
        return
    numbers, listed = (np.array([r[name] for r in known]) for name in ("number", "shortlisted"))
    means, errors = (np.array([r[key][name] for r in known]) for name in ("mean", "standard_error"))
    axes.axvline(chosen, color=ORANGE, linestyle="--", lw=0.8)
    axes.errorbar(numbers, means, errors, fmt="o-", color=BLUE, lw=1, markersize=4, mfc="white")
    axes.plot(numbers[listed], means[listed], "o", color=BLUE, markersize=4, zorder=3)
    axes.set_xscale("log")
    axes.minorticks_off()
    ticks = _spaced([chosen, *numbers.tolist()])
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _spaced(numbers: list[int]) -> list[int]:
    """Of two labels that would collide on a logarithmic axis, the earlier is kept."""
    gap, kept = _LABEL_GAP * np.ptp(np.log(numbers)), list[int]()
    for number in numbers:
        if all(abs(np.log(number / other)) > gap for other in kept):
            kept.append(number)
    return kept
