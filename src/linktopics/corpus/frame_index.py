"""The index of a pandas frame, in a form that a model file can hold and that needs no pandas."""

import datetime
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self
from uuid import UUID

import numpy as np


class FrameIndex(NamedTuple):
    names: list[Any]
    """One for each level."""
    labels: list[Any]
    """One for each document: a JSON scalar, or a list of a type's name and its arguments."""

    @classmethod
    def of(cls, frame: Any) -> Self | None:
        """None for anything but a pandas frame or series."""
        if not hasattr(frame, "iloc"):
            return None
        return cls([*map(_encoded, frame.index.names)], [*map(_encoded, frame.index.tolist())])

    def take(self, rows: Sequence[int]) -> Self:
        return self._replace(labels=[self.labels[row] for row in rows])

    def to_pandas(self) -> Any:
        import pandas as pd

        types: dict[str, Any] = {
            "tuple": lambda *parts: tuple(map(decoded, parts)),
            "datetime": lambda time, zone: pd.Timestamp(time, tz=zone),
            "date": datetime.date.fromisoformat,
            "timedelta": pd.Timedelta,
            "period": pd.Period,
            "interval": lambda low, high, closed: pd.Interval(decoded(low), decoded(high), closed),
            "uuid": UUID,
        }

        def decoded(label: Any) -> Any:
            return types[label[0]](*label[1:]) if isinstance(label, list) else label

        labels, names = [*map(decoded, self.labels)], [*map(decoded, self.names)]
        if len(names) > 1 and all(isinstance(label, tuple) for label in labels):
            return pd.MultiIndex.from_tuples(labels, names=names)
        return pd.Index(labels, name=names[0], tupleize_cols=False)


def _encoded(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    kind = type(label).__name__
    if label is None or isinstance(label, str | int):
        return label
    if kind in ("NAType", "NaTType"):
        return None
    if isinstance(label, float):
        return label if math.isfinite(label) else None
    if isinstance(label, tuple):
        return ["tuple", *map(_encoded, label)]
    if isinstance(label, datetime.datetime):
        zone = getattr(label.tzinfo, "key", None) or getattr(label.tzinfo, "zone", None)
        return ["datetime", label.isoformat(), zone]
    if isinstance(label, datetime.date | datetime.timedelta | UUID):
        return [kind.lower(), str(label)]
    if kind == "Period":
        return ["period", str(label), label.freqstr]
    if kind == "Interval":
        return ["interval", _encoded(label.left), _encoded(label.right), label.closed]
    return str(label)
