"""How `suggest` and `review` show suggestions."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linktopics.cli.terminal import note, say

if TYPE_CHECKING:
    from linktopics.model.editing.addresses import Addresses
    from linktopics.model.suggest.suggester import Suggester, Suggestion

_PLACE = ("path", "line", "column", "text", "sentence")


@dataclass
class SuggestionLines:
    suggester: "Suggester"
    addresses: "Addresses"
    say: Callable[..., None] = say

    def named(self, id_: str) -> str:
        from linktopics.model.literature.labels import heading

        return heading(self._document(id_))

    def print(self, rank: int, record: "Suggestion", ends: list[tuple[str, str]]) -> None:
        """`ends` are the ids to name, each after its arrow."""
        lead = f"{rank:3}. {record.score if record.strength is None else record.strength:6.2f}  "
        indent = " " * (len(lead) + 2)
        for arrow, id_ in ends:
            self.say(lead + arrow + self.named(id_), address=self.addresses.best(id_))
            if on_site := self.addresses.on_site(id_):
                self.say(indent + on_site)
            lead = " " * len(lead)
        for reason in record.reasons:
            self.say(indent + reason)
        if (place := record.place) and (origin := self.suggester.fitted.origin):
            where = f"{from_here(origin.root / place.path)}:{place.line}:{place.column}"
            address = self.addresses.best(record.source)
            link = "link" if place.names_target else "no mention, but you could link"
            self.say(f"{indent}{where}: {link} “{place.text}” in", address=address)
            self.say(f"{indent}  {place.sentence}")

    def explain_strength(self, records: Iterable["Suggestion"]) -> None:
        from linktopics.ranking.strength import STRENGTH

        if any(record.strength is not None for record in records):
            note(f"The number is a link's strength: {STRENGTH}.")

    def json(self, record: "Suggestion") -> dict[str, Any]:
        source, target = map(self._document, record[:2])
        return {
            **record._asdict(),
            "strength": record.strength,
            "source_title": source["title"],
            "target_title": target["title"],
            "source_metadata": source["metadata"],
            "target_metadata": target["metadata"],
            "place": record.place and {key: getattr(record.place, key) for key in _PLACE},
            "source_address": self.addresses.best(record.source),
            "target_address": self.addresses.best(record.target),
        }

    @cached_property
    def _rows(self) -> dict[str, int]:
        new = zip(self.suggester.new_ids, self.suggester.new_rows.tolist(), strict=True)
        return self.suggester.fitted.rows | dict(new)

    def _document(self, id_: str) -> dict[str, Any]:
        row = self._rows[id_]
        title = self.suggester.id_and_title(row)[1]
        return {"id": id_, "title": title, "metadata": self.suggester.metadata_of(row)}


def from_here(path: Path) -> str:
    return os.fspath(path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path)
