"""The estimator's methods that act on suggestions, and the same for a bare FittedModel."""

from collections import Counter
from collections.abc import Iterable

from linktopics.base.arrays import IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.model.editing import dismissals
from linktopics.model.editing.editor import Editor, Proposal
from linktopics.model.editing.notes import Notes, Pair
from linktopics.model.editing.patches import patch_of, top_of
from linktopics.model.editing.whereabouts import origin_of
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggester import Suggester
from linktopics.model.suggest.suggestion import Suggestion
from linktopics.reading.pages.stored import StoredPages

# The collection's best links are chosen from so many times as many pairs, within a limit, since
# each pair's notes must be read.
_CANDIDATES, _MOST_EXTRA = 8, 400
# Or the best-known page would be the target of half the list.
_FEWEST_PLACES, _SHARE_OF_PLACES = 2, 0.1


class Proposals:
    """Lists of suggestions, each with its place, and what could be written for each."""

    def __init__(
        self, suggester: Suggester, rows: IntArray | None, n: int, stored: StoredPages | None = None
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


def patch(
    editor: Editor, suggestions: Iterable[Suggestion], *, see_also: bool
) -> tuple[bytes, list[Proposal]]:
    """The diff, and the links that it adds. It warns of the others."""
    added = editor.add_all(suggestions, editor.hold, see_also=see_also)
    return patch_of(editor.held, top_of(editor.notes.origin.root)), [one for _, one in added]


class EditingMixin:
    _fitted: FittedModel

    def accept(
        self, suggestions: Suggestion | Iterable[Suggestion], *, see_also: bool = False
    ) -> list[Suggestion]:
        """Write links into their notes, each at its `place`, and return those that were written.

        No other byte of a file changes. One that cannot be written safely, as when its note has
        changed since the model read it, is left out with a warning. `update` takes the links in.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.
        see_also : list the target under "See also" where the note has no words that name it.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = (bees := pathlib.Path(folder, "Bees.md")).write_text("They visit clover.")
        ...     _ = pathlib.Path(folder, "Clover.md").write_text("A legume.")
        ...     pathlib.Path(folder, ".obsidian").mkdir()
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     _ = model.accept(model.suggest("Bees", scorer="text"))
        ...     bees.read_text()
        'They visit [[clover]].'
        """
        given = _listed(suggestions)
        editor = Editor(Notes(self._fitted, [one[:2] for one in given]))
        try:
            return [one for one, _ in editor.add_all(given, editor.write, see_also=see_also)]
        finally:
            self._fitted.origin = editor.notes.origin

    def patch(
        self, suggestions: Suggestion | Iterable[Suggestion], *, see_also: bool = False
    ) -> bytes:
        """What `accept` would do, as a diff for `git apply`. No file is changed.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.
        see_also : list the target under "See also" where the note has no words that name it.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "Bees.md").write_bytes(b"They visit clover.\\n")
        ...     _ = pathlib.Path(folder, "Clover.md").write_bytes(b"A legume.\\n")
        ...     pathlib.Path(folder, ".obsidian").mkdir()
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     model.patch(model.suggest("Bees", scorer="text")).splitlines()[-2:]
        [b'-They visit clover.', b'+They visit [[clover]].']
        """
        given = _listed(suggestions)
        editor = Editor(Notes(self._fitted, [one[:2] for one in given]))
        return patch(editor, given, see_also=see_also)[0]

    def dismiss(self, suggestions: Suggestion | Iterable[Suggestion]) -> None:
        """Never suggest these again. They are kept in `.linktopics-dismissed`, with the notes.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "Bees.md").write_text("They visit clover.")
        ...     _ = pathlib.Path(folder, "Clover.md").write_text("A legume.")
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     model.dismiss(model.suggest("Bees", scorer="text"))
        ...     model.suggest("Bees", scorer="text")
        []
        """
        dismissals.dismiss(origin_of(self._fitted).root, [one[:2] for one in _listed(suggestions)])


def _listed(given: Suggestion | Iterable[Suggestion]) -> list[Suggestion]:
    listed = [given] if isinstance(given, Suggestion) else list(given)
    if not all(isinstance(one, Suggestion) for one in listed):
        raise LinkTopicsError("these are not suggestions. Give some of those that suggest gave.")
    return listed
