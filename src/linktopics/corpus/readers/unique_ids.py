"""Refusing an id that two documents share."""

from linktopics.corpus.findings import quoted
from linktopics.errors import LinkTopicsError


class UniqueIds:
    def __init__(self) -> None:
        self._places: dict[str, tuple[str, int]] = {}

    def add(self, id_: str, file: str, row: int) -> None:
        if id_ in self._places:
            first_file, first_row = self._places[id_]
            first = f"row {first_row}" if first_file == file else f"{first_file}, row {first_row}"
            raise LinkTopicsError(
                f"{file}, row {row}: the id {quoted(id_)} is also that of {first}. Remove one of "
                "the two, or give each document its own id."
            )
        self._places[id_] = file, row

    def in_order(self) -> list[str]:
        return list(self._places)
