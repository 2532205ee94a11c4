"""The record that `suggest` and `related` return."""

from typing import Any, NamedTuple, Self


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
        were hidden. None unless a trained ranker gave the score, and for one from release 0.1.0.

    Examples
    --------
    >>> source, target, score, reasons = Suggestion("bees", "clover", -1.5, ["mentions “clover”"])
    """

    strength: float | None = None
    place: Any = None

    def _replace(self, **values: Any) -> Self:  # type: ignore[misc, override]
        changed = super()._replace(**values)
        vars(changed).update(vars(self))
        return changed
