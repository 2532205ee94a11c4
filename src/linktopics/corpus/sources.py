"""The files and options of a reading, which a corpus hands on to its model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from linktopics.base.arrays import Sparse


@dataclass(frozen=True)
class SourceFiles:
    """All that is needed to repeat one reading. What came from memory or a pipe has no path."""

    docs: tuple[Path, ...] = ()
    links: tuple[Path, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """The reading options that the user gave, by their names in `Options`."""

    @property
    def paths(self) -> list[Path]:
        """Those of the options too, such as a file of stop words."""
        named = (value for value in self.options.values() if isinstance(value, Path))
        return [*self.docs, *self.links, *named]

    def with_paths(self, change: Callable[[Path], Path]) -> "SourceFiles":
        options = {n: change(v) if isinstance(v, Path) else v for n, v in self.options.items()}
        return SourceFiles(tuple(map(change, self.docs)), tuple(map(change, self.links)), options)


NO_FILES = SourceFiles()


class Reading(NamedTuple):
    """What the files gave. A caller's later changes to the corpus show as differences from it."""

    source: SourceFiles
    ids: list[str]
    """The documents, followed by the known ids that links may name."""
    links: Sparse
    """Among the documents."""
    listed: Sparse | None
    """Among all of `ids`: the links from edge lists, where they must be told from the others."""
    listed_in_memory: bool
    """No file holds the `listed` links."""
    for_model: bool
    """The words are a model's, and were not pruned."""
