"""The trends, as a small panel for each topic or community."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from linktopics.base.arrays import BoolArray
from linktopics.base.plot import COLOURS, GREY
from linktopics.export.link_tables import LinkTables
from linktopics.export.tables import spelled_out
from linktopics.model.describe.summaries import Record
from linktopics.model.literature.trends import by_trend, drawn_years, trend_records

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS, _MOST_PANELS, _ROW_HEIGHT = 4, 19, 1.4
_COLOURS = {"rising": COLOURS[0], "fading": COLOURS[5]}


def draw_trends(kind: str, figure: "Figure", tables: LinkTables) -> None:
    """`kind` is "topics" or "communities". The first panel has the documents of each year."""
    from matplotlib.ticker import MaxNLocator

    result = trend_records(tables.fitted)
    records = sorted(result[kind], key=lambda r: (r["trend"] not in _COLOURS, -sum(r["sizes"])))
    records, drawn = by_trend(records[:_MOST_PANELS]), drawn_years(result["documents"])
    years, rows = np.array(result["years"])[drawn], len(records) // _COLUMNS + 1
    figure.set_figheight(_ROW_HEIGHT * rows + 0.3)
    figure.set_layout_engine("constrained")
    first, *panels = (figure.add_subplot(rows, _COLUMNS, n + 1) for n in range(len(records) + 1))
    first.bar(years, np.array(result["documents"])[drawn], color=GREY)
    first.set_title("Documents a year", loc="left", size=7)
    top = 1.25 * max(np.array(record["shares"])[drawn].max() for record in records)
    for axes, record in zip(panels, records, strict=True):
        _draw_panel(axes, record, years, drawn, min(top, 1))
    for axes in (first, *panels):
        axes.set_xlim(years[0] - 0.6, years[-1] + 0.6)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.tick_params(labelsize=6, length=2)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(textwrap.fill(_caption(result, kind, len(records), drawn), 150), size=6)


def _draw_panel(
    axes: "Axes", record: Record, years: np.ndarray, drawn: BoolArray, top: float
) -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    colour = _COLOURS.get(record["trend"], GREY)
    shares, low, high = (np.array(record[f"shares{end}"])[drawn] for end in ("", "_low", "_high"))
    axes.fill_between(years, low, high, color=colour, alpha=0.18, lw=0)
    axes.plot(years, shares, color=colour, lw=1, marker="o", markersize=1.8, clip_on=False)
    axes.set_ylim(0, top)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if top > 0.04 else 1))
    name = textwrap.fill(spelled_out(record["name"]), 28, max_lines=2, placeholder="…")
    axes.set_title(name, loc="left", size=7)
    if record["trend"] in _COLOURS:
        verdict = f"{record['trend']}, {100 * record['change']:+.2g} points a year"
        axes.text(0.04, 0.98, verdict, transform=axes.transAxes, va="top", size=6, color=colour)


def _caption(result: Record, kind: str, shown: int, drawn: BoolArray) -> str:
    parts = [f"The {kind}' shares of each year's documents, with 95% intervals."]
    if shown < len(result[kind]):
        parts.append(f"{shown} of {len(result[kind]):,}: those with a trend, then the largest.")
    if thin := int(np.array(result["documents"])[~drawn].sum()):
        parts.append(f"Documents in years too thin to draw: {thin:,}.")
    if result["undated"]:
        parts.append(f"Documents without a year: {result['undated']:,}.")
    return " ".join(parts)
