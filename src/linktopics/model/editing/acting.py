"""The estimator's methods that act on suggestions, and the same for a bare FittedModel."""

from collections.abc import Iterable

from linktopics.base.errors import LinkTopicsError
from linktopics.model.editing import dismissals
from linktopics.model.editing.editor import Editor, Proposal
from linktopics.model.editing.notes import Notes
from linktopics.model.editing.patches import patch_of, top_of
from linktopics.model.editing.whereabouts import origin_of
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggestion import Suggestion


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
