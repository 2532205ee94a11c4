"""Refusing an id that two documents share."""

from array import array

from linktopics.base.errors import LinkTopicsError
from linktopics.reading.findings import quoted


class UniqueIds:
    def __init__(self) -> None:
        self._files: dict[str, str] = {}
        self._rows = array("q")

    def add(self, id_: str, file: str, row: int) -> None:
        if id_ in self._files:
            first = f"row {self._rows[self.in_order().index(id_)]}"
            first = first if self._files[id_] == file else f"{self._files[id_]}, {first}"
            raise LinkTopicsError(
                f"{file}, row {row}: the id {quoted(id_)} is also that of {first}. Remove one of "
                "the two, or give each document its own id."
            )
        self._files[id_] = file
        self._rows.append(row)

    def in_order(self) -> list[str]:
        return list(self._files)
