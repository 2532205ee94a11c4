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
    from linktopics.model.editing.placing import Proposals
    from linktopics.model.suggest.suggester import Suggester, Suggestion

_PLACE = ("column", "text", "sentence")


@dataclass
class SuggestionLines:
    suggester: "Suggester"
    addresses: "Addresses"
    proposals: "Proposals | None" = None
    """For a model of notes, what could be written for each suggestion."""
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
        if not self.proposals:
            return
        if isinstance(proposal := self.proposals.of(record), str):
            self.say(f"{indent}no edit, since {proposal}")
            return
        where, address = from_here(proposal.page.file), self.addresses.best(record.source)
        if place := proposal.place:
            where = f"{where}:{place.line}:{place.column}"
            self.say(f"{indent}{where}: link “{place.text}” in", address=address)
            self.say(f"{indent}  {place.sentence}")
        else:
            self.say(f"{indent}{where}:{proposal.line}: list it under “See also”", address=address)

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
            **self._edit_as_json(record),
            "source_address": self.addresses.best(record.source),
            "target_address": self.addresses.best(record.target),
        }

    def _edit_as_json(self, record: "Suggestion") -> dict[str, Any]:
        """For a model of notes, exactly one of the three is not null."""
        keys: dict[str, Any] = {"place": None, "see_also": None, "no_edit": None}
        proposal = self.proposals.of(record) if self.proposals else None
        if proposal is None or isinstance(proposal, str):
            return keys | {"no_edit": proposal}
        page, place = proposal.page, proposal.place
        where = {"id": page.id, "path": page.path, "line": proposal.line, "link": proposal.link}
        if place:
            return keys | {"place": where | {key: getattr(place, key) for key in _PLACE}}
        return keys | {"see_also": where}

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
