"""When a chain ends, and which of its sweeps are averaged.

Both follow from the settings and the trace alone, so they are the same on any number of threads
and after a resumption.
"""

from collections.abc import Sequence

import numpy as np

Trace = Sequence[tuple[int, float]]

MOST_TO_SETTLE = 200
MOST_SWEEPS = 300
# A chain has settled when three points of its trace in a row lie within this many nats a token.
_LEVEL, _POINTS = 0.03, 3
_FEWEST_SWEEPS = 40  # to settle, and then to average
# A small collection's trace is level by chance, and its sweeps cost little, so it has more of them.
_FEWEST_DRAWS = 5_000_000
_AVERAGED_SHARE = 0.2
_MOST_SAMPLES = 20


def averaged_sweeps(n_sweeps: int | None, n_tokens: int, trace: Trace) -> range | None:
    """From the last sweep backwards; None while a chain without `n_sweeps` is still settling."""
    if n_sweeps is not None:
        return _thinned(n_sweeps, max(round(n_sweeps * _AVERAGED_SHARE), 1))
    fewest = max(_FEWEST_SWEEPS, _FEWEST_DRAWS // max(n_tokens, 1))
    if (settled := _settled_at(fewest, trace)) is None:
        return None
    last = min(settled + fewest, MOST_SWEEPS)
    return _thinned(last, last - settled)


def _settled_at(fewest: int, trace: Trace) -> int | None:
    for stop, (sweep, _) in enumerate(trace, 1):
        values = [value for _, value in trace[max(stop - _POINTS, 0) : stop]]
        if sweep >= MOST_TO_SETTLE or (sweep >= fewest and np.ptp(values) < _LEVEL):
            return sweep
    return None


def _thinned(last: int, span: int) -> range:
    return range(last, last - span, -span // _MOST_SAMPLES)
