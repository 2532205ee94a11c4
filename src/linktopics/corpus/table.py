"""The table of documents: their ids, titles, addresses and metadata.

All selecting, joining and storing of documents goes through `DocumentTable`, so that its columns
stay aligned.
"""

import datetime
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, NamedTuple, Self, TypeAlias
from uuid import UUID

import numpy as np

from linktopics.base.fields import Converted, Length

Value: TypeAlias = str | int | float | bool | list[str] | None
Metadata: TypeAlias = dict[str, list[Value]]
"""Name → one value a document, None where it is unknown."""

KNOWN_NAMES: dict[str, type] = {
    "year": int,
    "authors": list,
    "source": str,
    "keywords": list,
    "cited_by": int,
    "doi": str,
    "tags": list,
    "folder": str,
    "path": str,
}
"""Names that mean the same, and hold the same type, whichever reader gave them."""

# A user's column may be named like one of the container's marks, so no name is stored as a key.
_AS_PAIRS = Converted(list[Any], dict.items, dict)


def metadata_of(records: Iterable[Mapping[str, Value]]) -> Metadata:
    """Turn one mapping for each document into columns. "", [] and NaN become None."""
    columns: Metadata = {}
    size = 0
    for size, record in enumerate(records, 1):
        for name, value in record.items():
            if value is not None and value != "" and value != [] and _is_finite(value):
                column = columns.setdefault(name, [])
                column += [None] * (size - 1 - len(column))
                column.append(value)
    return {name: column + [None] * (size - len(column)) for name, column in columns.items()}


def numbers(count: int, first: int = 0) -> list[str]:
    """Positions, as the names of documents or words that have none."""
    return [str(position) for position in range(first, first + count)]


def as_text(value: Value) -> str:
    """A value as one cell or line."""
    if isinstance(value, list):
        return "; ".join(value)
    return "" if value is None else str(value)


class FrameIndex(NamedTuple):
    """The index of a pandas frame, in a form that a model file can hold without pandas."""

    names: list[Any]
    """One for each level."""
    labels: Annotated[list[Any], Length("D")]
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
        """The pandas index, with labels of their original types."""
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
    """One label as JSON. A label of an unknown type becomes its text."""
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


@dataclass(frozen=True, eq=False)
class DocumentTable:
    """Columns with one value for each document."""

    ids: Annotated[list[str], Length("D")]
    titles: Annotated[list[str], Length("D")]
    urls: Annotated[list[str] | None, Length("D")] = None
    metadata: Annotated[Metadata, _AS_PAIRS] = field(default_factory=dict)
    frame_index: FrameIndex | None = None
    """The index of the data frame that the documents came from."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def rows(self) -> dict[str, int]:
        """The row of each id."""
        return {id_: row for row, id_ in enumerate(self.ids)}

    def metadata_at(self, row: int, names: Iterable[str] | None = None) -> dict[str, Value]:
        """What is known of one document, or only under these names."""
        columns = self.metadata
        if names is not None:
            columns = {name: columns[name] for name in names if name in columns}
        return {name: _copied(own[row]) for name, own in columns.items() if own[row] is not None}

    def record(self, row: int, names: Iterable[str] | None = None) -> dict[str, Any]:
        """One document's id, title and metadata, as they appear in results."""
        known = self.metadata_at(row, names)
        return {"id": self.ids[row], "title": self.titles[row], "metadata": known}

    def take(self, rows: Sequence[int]) -> "DocumentTable":
        """A copy of these rows. A metadata column with no value among them is dropped."""

        def chosen(column: list[Any]) -> list[Any]:
            values = [column[row] for row in rows]
            return list(map(_copied, values)) if list in set(map(type, values)) else values

        columns = {name: chosen(column) for name, column in self.metadata.items()}
        return DocumentTable(
            chosen(self.ids),
            chosen(self.titles),
            self.urls and chosen(self.urls),
            {name: c for name, c in columns.items() if c.count(None) < len(c)},
            self.frame_index and self.frame_index.take(rows),
        )

    def followed_by(self, other: "DocumentTable") -> "DocumentTable":
        """The rows of both tables, with the columns of either."""

        def joined(first: list[Any] | None, second: list[Any] | None, blank: Any) -> list[Any]:
            return (first or [blank] * len(self)) + (second or [blank] * len(other))

        return DocumentTable(
            self.ids + other.ids,
            self.titles + other.titles,
            joined(self.urls, other.urls, "") if self.urls or other.urls else None,
            {
                name: joined(self.metadata.get(name), other.metadata.get(name), None)
                for name in self.metadata | other.metadata
            },
            self._index_followed_by(other),
        )

    def _index_followed_by(self, other: "DocumentTable") -> FrameIndex | None:
        """Documents that came from no frame are labelled by their ids."""
        if not (either := self.frame_index or other.frame_index):
            return None
        first, second = (t.frame_index.labels if t.frame_index else t.ids for t in (self, other))
        return either._replace(labels=[*first, *second])

    def check_stored(self) -> None:
        if fault := self._metadata_fault():
            raise ValueError(fault)

    def fault(self) -> str | None:
        """What is wrong, if anything, with a table that a caller put together."""
        texts = {"ids": self.ids, "titles": self.titles}
        texts |= {} if self.urls is None else {"urls": self.urls}
        labels = {"frame_index": self.frame_index.labels} if self.frame_index else {}
        if fault := self._length_fault(texts | labels):
            return fault
        for name, column in texts.items():
            if not _all_text(column):
                return f"the {name} are not all text"
        return self._metadata_fault()

    def _length_fault(self, columns: Mapping[str, Any]) -> str | None:
        for name, column in columns.items():
            if not isinstance(name, str) or not isinstance(column, list):
                return f"{name!r} is not a list under a name"
            if len(column) != len(self):
                return f"{name!r} has {len(column):,} values for {len(self):,} documents"
        return None

    def _metadata_fault(self) -> str | None:
        if fault := self._length_fault(self.metadata):
            return fault
        for name, column in self.metadata.items():
            allowed = KNOWN_NAMES.get(name, (str, int, float, list))
            kinds = set(map(type, column)) - {type(None)}
            lists = (value for value in column if isinstance(value, list)) if list in kinds else ()
            is_allowed = all(issubclass(kind, allowed) for kind in kinds)
            if not (is_allowed and _all_text(chain.from_iterable(lists))):
                return f"{name!r} holds a value of the wrong type"
            if any(issubclass(kind, float) for kind in kinds) and not all(map(_is_finite, column)):
                return f"{name!r} holds NaN or infinity, where None would mean unknown"
        return None


def _is_finite(value: Value) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def _all_text(values: Iterable[Any]) -> bool:
    return all(issubclass(kind, str) for kind in set(map(type, values)))


def _copied(value: Any) -> Any:
    return list(value) if isinstance(value, list) else value
