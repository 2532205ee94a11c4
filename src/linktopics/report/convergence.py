"""Whether a chain had levelled off."""

from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray

# A chain is level if its last quarter moves by less than this share of its whole climb.
_LEVEL = 0.015
_NEGLIGIBLE = 0.01  # nats a token
_FEWEST_POINTS = 3
_MOST_POINTS = 500


def convergence_data(trace: FloatArray) -> dict[str, Any]:
    """The trace, and how far a line through its last quarter rises."""
    sweeps, first = np.unique(trace[:, 0], return_index=True)
    values = trace[first, 1]
    late = sweeps >= 0.75 * sweeps[-1]
    rise, verdict = None, "unknown"
    if late.sum() >= _FEWEST_POINTS:
        rise = float(np.polyfit(sweeps[late], values[late], 1)[0] * sweeps[-1] / 4)
        verdict = "level" if abs(rise) < max(_LEVEL * np.ptp(values), _NEGLIGIBLE) else "moving"
    shown = np.unique(np.linspace(0, len(sweeps) - 1, _MOST_POINTS).round().astype(int))
    points = np.column_stack([sweeps, values])[shown].round(4).tolist()
    return {"trace": points, "rise": rise, "verdict": verdict}
