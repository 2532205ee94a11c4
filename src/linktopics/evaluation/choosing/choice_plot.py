"""The plot of a comparison: a row for topics and one for blocks, with a panel for each measure."""

import math
from typing import Any

import numpy as np

from linktopics.evaluation.coherence import MEASURES
from linktopics.report.page import template

_WIDTH, _HEIGHT = 190, 130  # of a panel's axes
_LABEL_GAP = 20

Record = dict[str, Any]


def choice_plot(rows: list[tuple[str, int, list[Record]]], coherence: str) -> str:
    """Each row is a noun, the recommended number, and the records of the numbers tried."""
    measure = MEASURES[coherence]
    drawn = []
    for noun, chosen, records in rows:
        unit = "token" if noun == "topics" else "link"
        titles = {
            "likelihood": ("Held-out likelihood", f"gain in nats a {unit}", True),
            "coherence": ("Coherence", measure.label, measure.higher_is_better),
            "link_rank": ("Link ranking", "mean rank", False),
            "stability": ("Stability", "agreement of seeds", True),
        }
        x = _positions([record["number"] for record in records])
        panels = [
            {"title": title, "unit": what, "higher": higher, **_panel(records, key, x)}
            for key, (title, what, higher) in titles.items()
        ]
        labels = _spaced(x, chosen)
        drawn.append({"noun": noun, "chosen": chosen, "x": x, "labels": labels, "panels": panels})
    return template("choice.svg").render(rows=drawn, width=_WIDTH, height=_HEIGHT)


def _positions(numbers: list[int]) -> dict[int, float]:
    """On a logarithmic axis."""
    span = math.log(numbers[-1] / numbers[0])
    shares = (math.log(number / numbers[0]) / span if span else 0.5 for number in numbers)
    return {
        n: round(8 + (_WIDTH - 16) * share, 1) for n, share in zip(numbers, shares, strict=True)
    }


def _spaced(x: dict[int, float], chosen: int) -> list[int]:
    labelled = [chosen]
    for number in x:
        if all(abs(x[number] - x[other]) >= _LABEL_GAP for other in labelled):
            labelled.append(number)
    return labelled


def _panel(records: list[Record], key: str, x: dict[int, float]) -> Record:
    known = [(r, r[key]["mean"], r[key]["standard_error"]) for r in records if r[key]]
    if not known:
        return {"points": [], "levels": []}
    levels = _ticks(min(m - e for _, m, e in known), max(m + e for _, m, e in known))

    def y(value: float) -> float:
        return round(_HEIGHT * (levels[-1] - value) / (levels[-1] - levels[0]), 1)

    points = [
        {
            "x": x[record["number"]],
            "y": y(mean),
            "low": y(mean - error),
            "high": y(mean + error),
            "shortlisted": record["shortlisted"],
        }
        for record, mean, error in known
    ]
    return {"points": points, "levels": [(f"{level:.6g}", y(level)) for level in levels]}


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that span the range."""
    rough = max(high - low, 1e-3 * abs(high), 1e-6) / 4
    unit = 10 ** math.floor(math.log10(rough))
    step = unit * next(times for times in (1, 2, 5, 10, 20) if times * unit >= rough)
    first = math.floor(low / step)
    return (step * np.arange(first, max(math.ceil(high / step), first + 1) + 1.0)).tolist()
