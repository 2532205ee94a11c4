"""The record that `suggest` and `related` return."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

from linktopics.model.editing.place import Place


class _Values(NamedTuple):
    source: str
    target: str
    score: float
    reasons: list[str]


class Suggestion(_Values):
    """A link from `source` to `target` that the collection lacks.

    It unpacks into its first four attributes.

    Attributes
    ----------
    source, target : the ids of the two documents.
    score : higher is likelier. Scores of one model and scorer can be compared with each other.
    reasons : what raised the score, the strongest first.
    strength : from 0 to 1, the share of the collection's own links that scored lower when they
        were hidden. None unless a trained ranker gave the score.
    place : in a model of notes or pages, the words of the source that name the target: their
        `path`, `line`, `column`, `text` and `sentence`. None if there are none on which a link can
        safely be written. The notes are read when a place is first asked for.

    Examples
    --------
    >>> source, target, score, reasons = Suggestion("bees", "clover", -1.5, ["mentions “clover”"])
    """

    strength: float | None = None
    _find_place: Callable[[], Place | None] | None = None

    @cached_property
    def place(self) -> Place | None:
        return self._find_place() if self._find_place else None

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes the place with it, and not the model that would find it."""
        return {**vars(self), "place": self.place, "_find_place": None}

    def _replace(self, **values: Any) -> Self:
        changed = super()._replace(**values)
        vars(changed).update(vars(self))
        return changed
