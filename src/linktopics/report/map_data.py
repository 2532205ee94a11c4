"""The map, as a report holds it: in whole numbers, with y running downwards."""

from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.model.layout.layout import HEIGHT, Layout

_STEPS_PER_UNIT = 10


def map_data(layout: Layout, rows: IntArray) -> dict[str, Any]:
    """A region names its parent, and a document its finest region, by a place in `regions`."""
    regions, finest = [], np.full(len(layout.places), -1)
    for place, region in enumerate(layout.regions):
        regions.append(
            {
                **{key: getattr(region, key) for key in ("level", "number", "name", "colour")},
                "size": len(region.rows),
                "parent": int(finest[region.rows[0]]),
                "outline": _on_page(region.outline).tolist(),
            }
        )
        finest[region.rows] = place
    x, y = _on_page(layout.places[rows]).T.tolist()
    return {"regions": regions, "finest": finest[rows].tolist(), "x": x, "y": y}


def _on_page(points: FloatArray) -> IntArray:
    return np.rint(_STEPS_PER_UNIT * (points * [1, -1] + [0, HEIGHT])).astype(int)
