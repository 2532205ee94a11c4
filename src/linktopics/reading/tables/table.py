"""One shape for every kind of table."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.findings import quoted

Row: TypeAlias = tuple[int, Sequence[Any]]
"""A row's number, as the user's editor shows it, and its cells."""

_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    """Reads the rows afresh. Each has one cell for each column."""
    header: Row | None = None
    """The row that was taken for the names, in files where it might be data after all."""
    sheet: str | None = None
    english: bool = True
    """Whether 1.200 has a decimal point, as it may well not between semicolons."""
    skipped: set[int] = field(default_factory=set, compare=False)
    """The numbers of the rows that its reader found to hold no document."""

    @cached_property
    def sample(self) -> list[Sequence[Any]]:
        return [cells for _, cells in itertools.islice(self.rows(), _SAMPLED_ROWS)]

    @cached_property
    def keys(self) -> list[str]:
        return [key(name) for name in self.columns]

    def error(self, message: str, row: int | None = None) -> LinkTopicsError:
        place = self.name if row is None else f"{self.name}, row {row}"
        return LinkTopicsError(f"{place}: {message}")

    def find(self, usual: Sequence[str], given: str | None = None) -> int | None:
        """The column that the user named, or else the one with the first of the usual names."""
        if given is not None and self.columns.count(given) == 1:
            return self.columns.index(given)
        for name in usual if given is None else [key(given)]:
            if self.keys.count(name) > 1:
                twice = quoted(self.columns[self.keys.index(name)])
                raise self.error(f"two columns are named {twice}. Rename or remove one.")
            if name in self.keys:
                return self.keys.index(name)
        if given is not None:
            raise self.error(f"there is no column {quoted(given)}. Use one of {self.listing()}.")
        return None

    def find_all(self, usual: Sequence[str]) -> list[int]:
        return [column for name in usual if (column := self.find([name])) is not None]

    def listing(self) -> str:
        names = [quoted(name) for name in self.columns if name]
        return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if names[12:] else "")


def key(name: object) -> str:
    """A column's name apart from letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def from_records(
    name: str, records: Callable[[], Iterable[tuple[int, Mapping[Any, Any]]]]
) -> Table:
    """A table with a column for every key of any record, which takes a pass of its own."""
    keys = list({key: None for _, record in records() for key in record})

    def rows() -> Iterator[Row]:
        for row, record in records():
            yield row, [record.get(key) for key in keys]

    return Table(name, [str(key) for key in keys], rows)
