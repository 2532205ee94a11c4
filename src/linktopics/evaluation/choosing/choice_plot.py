"""The plot of a comparison: a row for topics and one for blocks, with a panel for each measure."""

import math
from typing import Any

from linktopics.base.plot import Axis, Panel, Series, plot, round_axis
from linktopics.evaluation.coherence import MEASURES

_FOOTNOTE = (
    "Points are means over seeds, ± one standard error. Filled points are on the shortlist: "
    "their held-out likelihood is as good as the best, or nearly."
)

Record = dict[str, Any]


def choice_plot(rows: list[tuple[str, int, list[Record]]], coherence: str) -> str:
    """Each row is a noun, the recommended number, and the records of the numbers tried."""
    measure, drawn = MEASURES[coherence], {}
    for noun, chosen, records in rows:
        unit = "token" if noun == "topics" else "link"
        measures = {
            "likelihood": ("Held-out likelihood", f"gain in nats a {unit}", True),
            "coherence": ("Coherence", measure.label, measure.higher_is_better),
            "link_rank": ("Link ranking", "mean rank", False),
            "stability": ("Stability", "agreement of seeds", True),
        }
        drawn[f"Number of {noun}: {chosen} is recommended"] = [
            _panel(records, chosen, key, title, f"{what}; {'higher' if up else 'lower'} is better")
            for key, (title, what, up) in measures.items()
        ]
    return plot("Numbers of topics and blocks, compared", drawn, (190, 130), _FOOTNOTE)


def _panel(records: list[Record], chosen: int, key: str, title: str, label: str) -> Panel:
    numbers = [record["number"] for record in records]
    x = Axis(numbers[0], numbers[-1], [chosen, *numbers], math.log)
    known = [record for record in records if record[key]]
    if not known:
        return Panel(title, x, None, empty="Not measurable on these data")
    points = [(record["number"], record[key]["mean"]) for record in known]
    errors = [record[key]["standard_error"] for record in known]
    ends = [y + side * e for (_, y), e in zip(points, errors, strict=True) for side in (-1, 1)]
    shortlist = [point for point, r in zip(points, known, strict=True) if r["shortlisted"]]
    series = [
        Series("tried", points, radius=3, fill="white", errors=errors),
        Series("shortlisted", shortlist, dashes=None, radius=3),
    ]
    return Panel(title, x, round_axis(min(ends), max(ends), label), series, marked=chosen)
