"""An export that is a table, described by its columns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from linktopics.reading.citations.fields import table_fields, work_from
from linktopics.reading.citations.work import Work
from linktopics.reading.tables.cells import as_text
from linktopics.reading.tables.table import Table, key


@dataclass(frozen=True)
class ExportLayout:
    recognises: Callable[[Table], bool]
    headings: Mapping[str, str]
    """For each field of `work_from`, and `references`: its headings, with | between them."""
    add_references: Callable[[Work, Any], None] | None = None
    repairs: Mapping[str, Callable[[str], Any]] = field(default_factory=dict)
    """For fields that this export writes in a way of its own."""

    def works(self, table: Table) -> Iterator[Work]:
        headings = {name: usual.split("|") for name, usual in self.headings.items()}
        for _, fields in table_fields(table, headings):
            references = fields.pop("references", None)
            fields |= {name: repair(as_text(fields[name])) for name, repair in self.repairs.items()}
            work = work_from(fields)
            if self.add_references and references is not None:
                self.add_references(work, references)
            yield work


def headed(*headings: str) -> Callable[[Table], bool]:
    """Recognises a table by these headings, unless someone has given it a text of their own."""
    keys = set(map(key, headings))
    return lambda table: keys.issubset(table.keys) and "text" not in table.keys
