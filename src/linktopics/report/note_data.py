"""For a report on notes or pages: the ways to open each, and where its suggested links go."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from linktopics.model.editing.addresses import Addresses
from linktopics.model.editing.placing import places
from linktopics.model.editing.whereabouts import has_files
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggestion import Suggestion

# Placing reads the notes again, which for more would take longer than all the rest.
MOST_PLACED = 1_000


class NoteData:
    """`folder` is where the report will be. It holds the words to link, but no sentence."""

    def __init__(self, fitted: FittedModel, base_url: str | None, folder: Path | None) -> None:
        self._fitted, addresses = fitted, Addresses(fitted, base_url)
        self._ways: dict[str, Callable[[str], str | None]] = {
            "site": addresses.on_site,
            "obsidian": addresses.in_obsidian,
        }
        if folder and has_files(fitted):
            self._ways["file"] = addresses.relative_to(folder)
        self._places: dict[tuple[str, str], tuple[int, str]] = {}

    def place(self, suggestions: Mapping[str, Sequence[Suggestion]]) -> None:
        if has_files(self._fitted) and 0 < len(suggestions) <= MOST_PLACED:
            pairs = [(one.source, one.target) for own in suggestions.values() for one in own]
            found = zip(pairs, places(self._fitted, pairs), strict=True)
            self._places = {pair: (place.line, place.text) for pair, place in found if place}

    def of(self, ids: Sequence[str]) -> dict[str, Any]:
        """For the documents that the report lists."""
        numbers = {id_: number for number, id_ in enumerate(ids)}
        columns = {way: list(map(address, ids)) for way, address in self._ways.items()}
        return {
            "addresses": {way: column for way, column in columns.items() if any(column)},
            "places": {
                f"{numbers[source]},{numbers[target]}": place
                for (source, target), place in self._places.items()
                if source in numbers and target in numbers
            },
        }
