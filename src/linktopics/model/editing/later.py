"""Places that are found only if they are wanted, since reading notes is slower than ranking."""

from collections.abc import Sequence
from functools import cache, partial

from linktopics.model.editing.place import Place
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggestion import Suggestion


def place_when_asked(fitted: FittedModel, suggestions: Sequence[Suggestion]) -> None:
    """The first `place` that is asked for finds them all."""
    pairs = [(one.source, one.target) for one in suggestions]

    @cache
    def all_places() -> list[Place | None]:
        from linktopics.model.editing.placing import places

        return places(fitted, pairs)

    for number, one in enumerate(suggestions):
        one._find_place = partial(lambda number: all_places()[number], number)
