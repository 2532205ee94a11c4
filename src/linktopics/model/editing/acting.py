"""The estimator's methods that act on suggestions, and the same for a bare FittedModel."""

from collections.abc import Iterable

from linktopics.base.errors import LinkTopicsError
from linktopics.model.editing import dismissals
from linktopics.model.editing.editor import Editor
from linktopics.model.editing.notes import Notes
from linktopics.model.editing.patches import patch_of, top_of
from linktopics.model.editing.placing import Placer
from linktopics.model.editing.whereabouts import origin_of
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggestion import Suggestion


def still_missing(
    fitted: FittedModel, notes: Notes, groups: list[list[Suggestion]]
) -> list[list[Suggestion]]:
    """With their places, and without the links that were written since the model read the notes."""
    placer, ways = Placer(fitted, notes), (1,) if fitted.fit.settings.directed else (1, -1)

    def is_written(record: Suggestion) -> bool:
        pairs = (record[:2][::way] for way in ways)
        return any(notes.are_linked(*pair) and not notes.unchanged(pair[0]) for pair in pairs)

    kept = [[record for record in group if not is_written(record)] for group in groups]
    for record in (record for group in kept for record in group):
        record.place = placer.place(record.source, record.target)
    return kept


def patch(notes: Notes, suggestions: Iterable[Suggestion]) -> tuple[bytes, list[Suggestion]]:
    """The diff, and the suggestions that it adds. It warns of the others."""
    editor = Editor(notes)
    made = editor.add_all(suggestions, editor.hold)
    return patch_of(editor.held, top_of(notes.origin.root)), made


class EditingMixin:
    _fitted: FittedModel

    def accept(self, suggestions: Suggestion | Iterable[Suggestion]) -> list[Suggestion]:
        """Write links into their notes, each at its `place`, and return those that were written.

        No other byte of a file changes. One that cannot be written safely, as when its note has
        changed since the model read it, is left out with a warning. `update` takes the links in.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = (bees := pathlib.Path(folder, "Bees.md")).write_text("They visit clover.")
        ...     _ = pathlib.Path(folder, "Clover.md").write_text("A legume.")
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     _ = model.accept(model.suggest("Bees", scorer="text"))
        ...     bees.read_text()
        'They visit [clover](Clover.md).'
        """
        given = _listed(suggestions)
        notes = Notes(self._fitted, [one[:2] for one in given])
        editor = Editor(notes)
        try:
            return editor.add_all(given, editor.write)
        finally:
            self._fitted.origin = notes.origin

    def patch(self, suggestions: Suggestion | Iterable[Suggestion]) -> bytes:
        """What `accept` would do, as a diff for `git apply`. No file is changed.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "Bees.md").write_bytes(b"They visit clover.\\n")
        ...     _ = pathlib.Path(folder, "Clover.md").write_bytes(b"A legume.\\n")
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     model.patch(model.suggest("Bees", scorer="text")).splitlines()[-2:]
        [b'-They visit clover.', b'+They visit [clover](Clover.md).']
        """
        given = _listed(suggestions)
        return patch(Notes(self._fitted, [one[:2] for one in given]), given)[0]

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
