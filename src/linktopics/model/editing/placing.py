"""Lists of suggestions with their places, and which of a collection's pairs lead its list."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from linktopics.base.arrays import IntArray
from linktopics.model.editing.editor import Editor, Proposal
from linktopics.model.editing.notes import Notes, Pair
from linktopics.model.editing.place import Place
from linktopics.model.editing.whereabouts import origin_of
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggestion import Suggestion
from linktopics.reading.pages.stored import StoredPages

if TYPE_CHECKING:
    from linktopics.model.suggest.suggester import Suggester

# The collection's best links are chosen from so many times as many pairs, within a limit, since
# each pair's notes must be read.
_CANDIDATES, _MOST_EXTRA = 8, 400
# Or the best-known page would be the target of half the list.
_FEWEST_PLACES, _SHARE_OF_PLACES = 2, 0.1


def places(fitted: FittedModel, pairs: Sequence[Pair]) -> list[Place | None]:
    """For each pair, the words of its source on which a link can be written."""
    editor = Editor(Notes(fitted, pairs))
    editor.notes.warn_of_changes([source for source, _ in pairs])
    proposals = (editor.proposal_or_refusal(*pair, see_also=False) for pair in pairs)
    return [one.place if isinstance(one, Proposal) else None for one in proposals]


class Proposals:
    """Lists of suggestions, each with its place, and what could be written for each."""

    def __init__(
        self,
        suggester: "Suggester",
        rows: IntArray | None,
        n: int,
        stored: StoredPages | None = None,
    ) -> None:
        """`n` for each of `rows`, or else the collection's best `n`."""
        origin_of(suggester.fitted)  # Fails before the search does its work.
        if rows is None:
            groups = [suggester.best_of_all(min(_CANDIDATES * n, n + _MOST_EXTRA), None)]
        else:
            groups = suggester.best(rows, n)
        notes = Notes(suggester.fitted, [one[:2] for group in groups for one in group], stored)
        self.editor = Editor(notes)
        self._outcomes: dict[Pair, Proposal | str] = {}
        self.groups = [
            [one for one in group if not notes.were_linked_since(*one[:2])] for group in groups
        ]
        for one in self.suggestions:
            self.refresh(one)
        notes.warn_of_changes([one.source for one in self.suggestions])
        if rows is None:
            self.groups = [self._best(n)]

    @property
    def suggestions(self) -> list[Suggestion]:
        return [one for group in self.groups for one in group]

    def of(self, one: Suggestion) -> Proposal | str:
        """What would be written, or else why nothing can be."""
        if one[:2] not in self._outcomes:
            self._outcomes[one[:2]] = self.editor.proposal_or_refusal(*one[:2], see_also=True)
        return self._outcomes[one[:2]]

    def refresh(self, one: Suggestion) -> None:
        """Find its place in the note as it is now, which an earlier link may have moved."""
        found = self.editor.proposal_or_refusal(*one[:2], see_also=False)
        one.place = found.place if isinstance(found, Proposal) else None
        self._outcomes.pop(one[:2], None)
        if one.place:
            self._outcomes[one[:2]] = found

    def _best(self, n: int) -> list[Suggestion]:
        """Those with clear words to go on are preferred. They stay in the order of scores."""
        pool, editions = self.suggestions, self.editor.notes.editions
        sizes = Counter(editions.values())
        main = max(sizes, key=lambda mark: (mark.strip("./") == "en", not mark, sizes[mark]))
        places: Counter[str] = Counter()

        def tier(one: Suggestion) -> tuple[bool, ...]:
            found = self._outcomes.get(one[:2])
            is_clear = isinstance(found, Proposal) and found.is_clear
            return editions.get(one.source) != main, one.place is None, not is_clear

        def is_excess(one: Suggestion) -> bool:
            if max(places[id_] for id_ in one[:2]) >= max(_FEWEST_PLACES, _SHARE_OF_PLACES * n):
                return True
            places.update(one[:2])
            return False

        ranked = sorted(pool, key=tier)
        ranked.sort(key=lambda one: (tier(one)[:2], is_excess(one)))
        chosen = {one[:2] for one in ranked[:n]}
        return [one for one in pool if one[:2] in chosen]
