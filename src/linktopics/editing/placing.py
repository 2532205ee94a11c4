"""Lists of suggestions, with the edit that each would make or the reason why it would not.

A high score says that two pages belong together, but not that one names the other. So the list for
a whole collection is chosen from a wider pool, by how clearly the source's words name the target.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, islice
from typing import TYPE_CHECKING

import numpy as np

from linktopics.base.arrays import BoolArray, IntArray
from linktopics.editing.anchor_text import Notes, Pair, editions_of
from linktopics.editing.editor import Editor, ProposedLink
from linktopics.model.fitted import FittedModel
from linktopics.notes.linked_pages import StoredPages
from linktopics.ranking.signals.mention_signals import does_mention
from linktopics.suggestions.dismissals import origin_of
from linktopics.suggestions.suggestion import Place, Suggestion

if TYPE_CHECKING:
    from linktopics.suggestions.recommender import Recommender

# The collection's best links are chosen from so many times as many pairs, and as many mentions.
# Each pair's notes must be read, so the wide search is made only if the first leaves doubts.
_SEARCHES, _MOST_EXTRA = ((4, 8), (20, 75)), 1_500
# A page's limit in one list, or the best-known page would be the target of half of it.
_FEWEST_PLACES, _SHARE_OF_PLACES = 2, 0.15
# A good pair with no words is a better offer than words with several doubts.
_DOUBTS_WITHOUT_WORDS = 1.75


def places(fitted: FittedModel, pairs: Sequence[Pair]) -> list[Place | None]:
    """For each pair, the words of its source on which a link can be written."""
    editor = Editor(Notes(fitted, pairs))
    editor.notes.warn_of_changes([source for source, _ in pairs])
    proposals = (editor.proposal_or_refusal(*pair, see_also=False) for pair in pairs)
    return [one.place if isinstance(one, ProposedLink) else None for one in proposals]


class Proposals:
    """Suggestions for a model of notes, each with its place.

    Attributes
    ----------
    groups : a list of suggestions for each row asked about, or one for the whole collection.
    editor : what writes them.
    """

    def __init__(
        self,
        recommender: "Recommender",
        rows: IntArray | None,
        n: int,
        stored: StoredPages | None = None,
    ) -> None:
        """`n` for each of `rows`, or else the collection's best `n`."""
        fitted = recommender.fitted
        stored = stored or StoredPages(origin_of(fitted), fitted.documents)
        if rows is None:
            recommender.offered = _current_pages(fitted, stored, recommender.offered)
            for widths in _SEARCHES:
                self._place(fitted, stored, [_candidates(recommender, n, widths)])
                self.groups = [self._best(n)]
                if not any(map(self._doubts, self.suggestions)):
                    break
        else:
            self._place(fitted, stored, recommender.suggest(rows, n))
        self.editor.notes.warn_of_changes([one.source for one in self.suggestions])

    def _place(
        self, fitted: FittedModel, stored: StoredPages, groups: list[list[Suggestion]]
    ) -> None:
        """Read the notes of these suggestions, drop those written since, and place the rest."""
        pairs = [one[:2] for group in groups for one in group]
        notes = Notes(fitted, pairs, stored, _mentioned(fitted, pairs))
        self.editor = Editor(notes)
        self._outcomes: dict[Pair, ProposedLink | str] = {}
        self.groups = [
            [one for one in group if not notes.were_linked_since(*one[:2])] for group in groups
        ]
        for one in self.suggestions:
            self.refresh(one)

    @property
    def suggestions(self) -> list[Suggestion]:
        return [one for group in self.groups for one in group]

    def of(self, one: Suggestion) -> ProposedLink | str:
        """What would be written, or else why nothing can be."""
        if one[:2] not in self._outcomes:
            self._outcomes[one[:2]] = self.editor.proposal_or_refusal(*one[:2], see_also=True)
        return self._outcomes[one[:2]]

    def refresh(self, one: Suggestion) -> None:
        """Find its place in the note as it is now, which an earlier link may have moved."""
        found = self.editor.proposal_or_refusal(*one[:2], see_also=False)
        one.place = found.place if isinstance(found, ProposedLink) else None
        self._outcomes.pop(one[:2], None)
        if one.place:
            self._outcomes[one[:2]] = found

    def _doubts(self, one: Suggestion) -> float:
        found = self.of(one) if one.place else None
        return found.doubts if isinstance(found, ProposedLink) else _DOUBTS_WITHOUT_WORDS

    def _best(self, n: int) -> list[Suggestion]:
        """The `n` suggestions with the fewest doubts, in the order of their scores.

        Exceeding a page's limit counts as half a doubt. Those with no edit only fill the list.
        """
        pool, places = self.suggestions, Counter[str]()

        def with_repeats(one: Suggestion) -> float:
            places.update(one[:2])
            is_excess = max(places[id_] for id_ in one[:2]) > max(
                _FEWEST_PLACES, _SHARE_OF_PLACES * n
            )
            return self._doubts(one) + is_excess / 2

        ranked = sorted(sorted(pool, key=self._doubts), key=with_repeats)
        writable = list(islice((one for one in ranked if not isinstance(self.of(one), str)), n))
        chosen = set(islice(dict.fromkeys(one[:2] for one in (*writable, *ranked)), n))
        return [one for one in pool if one[:2] in chosen]


def _mentioned(fitted: FittedModel, pairs: list[Pair]) -> list[Pair]:
    """Those whose source may have a name or a label of the target, by the model's own search."""
    if not (pairs and (mentions := fitted.index.side_info.mentions)):
        return pairs
    sources, targets = np.array([[fitted.rows[id_] for id_ in pair] for pair in pairs]).T
    is_unsearched = mentions.searched.checksums[sources] == 0
    return list(compress(pairs, does_mention(fitted.index, sources, targets) | is_unsearched))


def _candidates(recommender: "Recommender", n: int, widths: tuple[int, int]) -> list[Suggestion]:
    """The best pairs, and the best of those where one names the other. The best are first."""
    n_pairs, n_mentions = (min(times * n, n + _MOST_EXTRA) for times in widths)
    found = (*recommender.best_of_all(n_pairs, None), *recommender.best_mentions(n_mentions))
    # Without a direction, a pair is listed once, and reads from the end that has the mention.
    key = frozenset if recommender.direction == "both" else tuple
    return sorted({key(one[:2]): one for one in found}.values(), key=lambda one: -one.score)


def _current_pages(
    fitted: FittedModel, stored: StoredPages, offered: BoolArray | None
) -> BoolArray:
    """The `offered` documents, less unbuilt pages, translations and old versions."""
    offered = np.ones(len(fitted.ids), bool) if offered is None else offered.copy()
    editions = editions_of(stored.pages.values())
    pages = [page for page in stored.pages.values() if offered[fitted.rows[page.id]]]
    built = {page.id for page in pages if stored.dialects[page.format].publishes(page)}
    sizes = Counter(editions[id_] for id_ in built)

    def precedence(mark: str) -> tuple[bool, bool, list[int], int, str]:
        """Unmarked pages lead, unless they are few (a README). Then English, then the newest."""
        is_unmarked = not mark and 2 * sizes[mark] >= max(sizes.values())
        version = [int(number) for number in re.findall(r"\d+", mark)]
        return is_unmarked, mark.strip("./") == "en", version, sizes[mark], mark

    current = max(sizes, key=precedence, default=None)
    for page in pages if built else ():
        offered[fitted.rows[page.id]] = page.id in built and editions[page.id] == current
    return offered
