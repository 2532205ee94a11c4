"""What a kind of signal declares. The signals themselves are in `ranking/signals`."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.ranking.features.evidence import Explain
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.index.index import Index

Columns = Iterator[tuple[str, FloatArray]]


class Signal(NamedTuple):
    """Some features of a pair of a query and a target, and the reason that speaks for them.

    A feature's name is `kind.name`, and it is shaped like the targets. The kind `query` is one
    column instead: it is the same for all of a query's targets, and tells the network how far to
    trust the others.
    """

    features: Callable[[Queries, IntArray], Columns]
    kinds: tuple[str, ...] = ()  # of the features whose part in a score `explain` accounts for
    explain: Explain | None = None  # signals with the same one give a single reason
    applies: Callable[[Index], bool] = lambda index: True


def features(
    signals: Iterable[Signal], queries: Queries, targets: IntArray
) -> dict[str, FloatArray]:
    used = (signal for signal in signals if signal.applies(queries.index))
    return {name: column for signal in used for name, column in signal.features(queries, targets)}


def gains_by_reason(
    signals: Iterable[Signal], names: list[str], gains: FloatArray
) -> dict[Explain, FloatArray]:
    """From what each named feature (rows) added to each pair's score, what each reason did."""
    reasons = {kind: signal.explain for signal in signals for kind in signal.kinds}
    totals: dict[Explain, FloatArray] = {}
    for name, gain in zip(names, gains, strict=True):
        if explain := reasons.get(kind_of(name)):
            totals[explain] = totals.get(explain, 0) + gain
    return totals


def kind_of(name: str) -> str:
    return name.partition(".")[0]


def squashed(values: FloatArray, scale: float = 1.0) -> FloatArray:
    """Linear below `scale`, and logarithmic above. NumPy vectorises `log`, and not `log1p`."""
    return np.log(values * np.float32(1 / scale) + np.float32(1))
