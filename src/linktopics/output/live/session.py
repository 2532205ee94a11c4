"""A model that follows its notes while they are written, and answers the live page.

The notes are the record, and the model only follows them, so a model that was not yet saved costs
nothing but another sync. What the notes do not hold, a new name, is saved before it is confirmed.

A save is answered at once, by a `Pane`. Syncing, saving and building the report come behind, and
hold no lock that an answer needs. Any thread may call a `Session`. Whoever needs several locks
takes the model file's first, then `_updating`, then `_lock`.
"""

import gc
import secrets
import threading
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from linktopics.base.atomic import keep_previous, rewrite, sole_writer
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import SourceFiles
from linktopics.editing.anchor_text import Pair
from linktopics.editing.editor import Editor
from linktopics.files.findings import Findings
from linktopics.model.fitted import FittedModel
from linktopics.model.update.changes import Changes, apply_changes, summary_of
from linktopics.model.update.sync import read_changes
from linktopics.model.update.updating import updated
from linktopics.notes.page import Page
from linktopics.output.live.pane import Pane, Record, Snapshot, Where
from linktopics.output.report.document_data import KnownPlaces
from linktopics.output.report.making import report_of
from linktopics.suggestions import dismissals
from linktopics.suggestions.drafts import draft_records
from linktopics.suggestions.text_search import Search, check_query

_Stamp: TypeAlias = tuple[int, int, int]

_IN_LIST = 10  # As many as a page of results shows at a glance.
_WORKS_FILTERED = 200  # A filter chooses among so many of a draft's best works.
_RANKED_AT_FIRST = 200  # So many documents get their suggestions in about a second.
_MOST_UNDONE = 100  # Each step holds a note twice.
_KINDS_OF_CHANGE = ("added", "changed", "removed", "links_added", "links_removed")
_STALE = "the note has changed since this was shown, so nothing was written. Look again."


class _Step(NamedTuple):
    """A change to one file, which can be undone while the file is as that left it."""

    key: str
    label: str
    note: str
    """The id of the note that it was made for."""
    file: Path
    before: bytes
    after: bytes


class Session:
    """The model in the file `path`, kept up to date.

    Attributes
    ----------
    version : goes up whenever `state` has something new.
    on_change : called, on any thread, at each new version.
    is_behind : set while a `sync` is due.
    """

    def __init__(self, path: Path, collection: Path | None = None, n_jobs: int = 1) -> None:
        self.path, self._collection, self._n_jobs = path.expanduser(), collection, n_jobs
        self.version, self.is_behind = 0, threading.Event()
        self.on_change: Callable[[], object] = lambda: None
        self._lock, self._updating = threading.RLock(), threading.RLock()
        self._open()
        if (origin := self._saved.origin) and not dismissals.has_files(self._saved):
            raise LinkTopicsError(dismissals.gone(origin))
        self._model = Snapshot(self._saved, n_jobs)
        self._changed = set[Path]()  # since the last sync began
        self._own_edit: dict[Path, _Stamp | None] = {}
        self._is_synced, self._problem = self.root is None, ""
        self._note: Page | None = None
        self._shown: Record | None = None
        self._offers: dict[str, Pair] = {}
        self._steps = deque[_Step](maxlen=_MOST_UNDONE)
        self._edition = 0  # goes up whenever the report would come out differently
        self._building, self._page, self._page_edition = threading.Lock(), "", -1
        self._places: KnownPlaces = {}
        self._renames: list[Record] = []  # that the built page lacks

    @property
    def root(self) -> Path | None:
        """The folder of the model's notes, or None if it has none to follow."""
        return self._saved.origin.root if self._saved.origin else None

    # Following the notes and the model's file.

    def notice(self, files: Collection[Path]) -> None:
        """Turn to the newest of these changed files, and leave the rest to a `sync`.

        `root` among them stands for any note.
        """
        with self._lock:
            own, self._own_edit = self._own_edit, {}
            if own == {file: _stamp(file) for file in files}:
                return  # The watcher reports our own edit too, which was noticed at once.
            if only_dismissals := {file.name for file in files} == {dismissals.FILE}:
                self._edition += 1
            else:
                self._changed.update(files)
                self._is_synced = False
            self._show(files)
            if not only_dismissals:
                self.is_behind.set()

    def sync(self) -> None:
        """Take in the notes and the model's file as they are now.

        If they cannot be read, the model stays as it is, and `state` says why.
        """
        with self._updating:
            with self._lock:
                self.is_behind.clear()
                files, self._changed = self._changed, set()
            fitted, problem = self._model.fitted, ""
            try:
                fitted = self._open() if self._is_replaced() else fitted
                fitted = self._synced(fitted) if self.root else fitted
            except (LinkTopicsError, OSError) as error:
                problem = str(error)
            if problem and problem == self._problem and self._is_synced:
                return  # A damaged model file is tried again at each rest, with no other news.
            self._adopt(fitted, files, problem)
        gc.collect()  # An older model's index and pages hold cycles.

    def _synced(self, old: FittedModel) -> FittedModel:
        changes = read_changes(old, SourceFiles(), Changes(sync=True), Findings())
        changed = apply_changes(old, changes)
        summary = summary_of(old, changed)
        if changed.origin != old.origin or any(summary[kind] for kind in _KINDS_OF_CHANGE):
            return updated(old, changed, None, self._n_jobs)
        return old

    def _adopt(self, fitted: FittedModel, files: Collection[Path], problem: str) -> None:
        """Prepare this model, and only then answer from it. `files` are those that led to it."""
        model, note = Snapshot(fitted, self._n_jobs), None
        try:
            known = model.notes.keys()
            recent = {*files, self._note.file} if self._note and self.root not in files else set()
            if note := model.last_saved(known & recent) or model.last_saved(known):
                model.prepare(note)
        except (LinkTopicsError, OSError) as error:
            problem = problem or str(error)
        with self._lock:
            self._edition += fitted is not self._model.fitted
            self._model, self._note, self._problem = model, note, problem
            self._is_synced = not self.is_behind.is_set()
            self._show(self._changed)

    def _show(self, changed: Collection[Path]) -> None:
        """Work out the pane afresh, for the newest of the `changed` files if any is a note."""
        self._shown, self._offers = None, {}
        try:
            if self._model.editor:
                for note in filter(None, (self._model.last_saved(changed), self._note)):
                    if (pane := Pane(self._model, note)).record:
                        self._note, self._shown, self._offers = note, pane.record, pane.offers
                        break
        except (LinkTopicsError, OSError) as error:
            self._problem = str(error)
        self.version += 1
        self.on_change()

    def save(self) -> None:
        """Write what is new to the model's file, on top of whatever another command wrote."""
        if self._model.fitted is not self._saved or self._is_replaced():
            with sole_writer(self.path), self._updating:
                if self._is_replaced():
                    self.sync()
                self._write(self._model.fitted)

    def _open(self) -> FittedModel:
        stamp = _stamp(self.path)  # First, so that a change during the reading is seen later.
        fitted = FittedModel.open(self.path, self._collection)
        fitted.check_whole("Serving")
        self._saved, self._stamp = fitted, stamp
        return fitted

    def _is_replaced(self) -> bool:
        return _stamp(self.path) not in (self._stamp, None)

    def _write(self, fitted: FittedModel) -> None:
        """The caller holds the file's lock, and `_updating`."""
        if fitted is self._saved:
            return
        if self._is_replaced():
            raise LinkTopicsError(f"{self.path} now holds something else, so it was not saved.")
        # A checkout of another branch may take most notes away, or the subject of a user's name.
        old = self._saved
        loses_names = not set(old.names.given) <= set(self._model.fitted.names.given)
        is_much = loses_names or 2 * len(old.rows.keys() - fitted.rows.keys()) > len(old.ids)
        if is_much and self.path.exists():
            old.save(previous := keep_previous(self.path))
            warn(
                "Most notes have gone, or all those of a group that you named. The previous model "
                f"is {previous}. Delete it if they are to be forgotten."
            )
        fitted.save(self.path)
        self._saved, self._stamp = fitted, _stamp(self.path)

    # Questions.

    def state(self) -> Record:
        """All that the pane shows, and what a page needs to know of changes since it was built."""
        with self._lock:
            step, embedded = self._steps[-1] if self._steps else None, self._model.fitted.embedded
            return {
                "version": self.version,
                "synced": self._is_synced,
                "edition": self._edition,
                "renames": self._renames,
                "watching": self.root is not None,
                "meaning": bool(embedded and embedded.encoder),
                "problem": self._problem,
                "note": self._shown,
                "undo": step and {"key": step.key, "label": step.label, "note": step.note},
            }

    def note(self, where: Where = None) -> Record | None:
        """The pane of the note that was saved last."""
        with self._lock:
            if not (self._note and self._model.editor):
                return None
            pane = Pane(self._model, self._note, where)
            self._offers |= pane.offers
            return pane.record

    def page(self) -> str:
        """The report as it was last built, with any private notes that the model has."""
        return self._page or self._built(is_first=True)

    def rebuild(self) -> None:
        """Bring the report up to date."""
        self._built(is_first=False)

    def _built(self, is_first: bool) -> str:
        """The pane waits for the first page, so a large one lacks suggestions, as if outdated."""
        with self._building:
            with self._lock:
                fitted, edition, n_renames = self._model.fitted, self._edition, len(self._renames)
            if not self._page or not (is_first or edition == self._page_edition):
                is_cut = is_first and fitted.origin and len(fitted.ids) > _RANKED_AT_FIRST
                edition, suggest_for = (-1, 0) if is_cut else (edition, None)
                arguments = fitted, self.path.stem, suggest_for, None, None, self._n_jobs
                places = self._places
                html = report_of(
                    *arguments, include_private=True, live=True, known_places=places
                ).html
                self._page = html.replace("<html ", f'<html data-edition="{edition}" ', 1)
                with self._lock:
                    self._page_edition, self._renames = edition, self._renames[n_renames:]
                gc.collect()
            return self._page

    def search(self, query: str, passages: bool, where: Where = None) -> list[Record]:
        """With `passages` the files are read, for those and for terms that the model lacks."""
        model = self._model
        check_query(model.fitted, query)
        embedded = model.fitted.embedded
        vector = embedded.more([query], None, 1)[0] if embedded and embedded.encoder else None
        search = Search(model.fitted, query, vector, passages, model.addresses.stored)
        hits = search.hits(_IN_LIST, model.offered(where), passages)
        return [model.document(hit.id) | {"reasons": [hit.passage or ""]} for hit in hits]

    def draft(self, text: str, where: Where = None) -> list[Record]:
        """What a text should cite, in a literature, and otherwise what it should link to."""
        model = self._model
        if model.fitted.references:
            n = _WORKS_FILTERED if where else _IN_LIST
            works = draft_records(model.fitted, text, None, n, True, None)["works"]
            if (offered := model.offered(where)) is not None:
                passing = set(compress(model.fitted.ids, offered))
                works = [work for work in works if work["id"] in passing][:_IN_LIST]
            return [{"id": w["id"], "title": w["label"], "reasons": w["reasons"]} for w in works]
        recommender = model.recommender(where, text)
        (found,) = recommender.suggest(recommender.new_rows, _IN_LIST)
        return [model.document(one.target) | {"reasons": one.reasons} for one in found]

    # Changes.

    def accept(self, key: str, see_also: bool) -> Record:
        """Write the link that was offered under `key`, or else list it under "See also"."""
        with self._lock:
            editor, pair = self._offer(key)
            if see_also:
                proposal = editor.propose_see_also(*pair)
            else:
                proposal = editor.propose(*pair, see_also=True)
            editor.write(edit := editor.edit(proposal))
            where = "" if proposal.place else " under “See also”"
            label = f"Wrote {proposal.link}{where}"
            return self._done(label, pair[0], edit.file, edit.before, edit.after)

    def dismiss(self, key: str) -> Record:
        """Never suggest the link that was offered under `key` again."""
        with self._lock:
            editor, pair = self._offer(key)
            root = editor.notes.origin.root
            with sole_writer(file := root / dismissals.FILE):
                before = file.read_bytes() if file.exists() else b""
                dismissals.dismiss(root, [pair])
                after = file.read_bytes()
            title = self._model.document(pair[1])["title"]
            return self._done(f"Dismissed “{title}”", pair[0], file, before, after)

    def undo(self, key: str) -> Record:
        """Take back the last step, which `key` names, unless its file has changed since."""
        with self._lock:
            if not (self._steps and self._steps[-1].key == key):
                raise LinkTopicsError("that is no longer the last step, so nothing was undone.")
            step = self._steps.pop()
            try:
                rewrite(step.file, step.after, step.before)
            finally:
                self._notice_own(step.file)
            return self.state()

    def rename(self, kind: str, number: int, level: int, old: str, name: str) -> None:
        """Name a topic or a community, if that number still has the name `old`."""
        with sole_writer(self.path), self._updating:
            if self._is_replaced():
                self.sync()
            fitted = self._model.fitted
            asked = ({number: name}, {}) if kind == "topic" else ({}, {number: name})
            names = fitted.names.changed(fitted.fit, *asked, level)
            was, now = ((n.topics if asked[0] else n.levels[level]) for n in (fitted.names, names))
            if was[number] != old:
                raise LinkTopicsError("it has changed since this page was loaded. Reload the page.")
            self._write(renamed := replace(fitted, names=names))
            renamed.index = fitted.index  # Neither it nor the snapshot depends on names.
            rename = {"kind": kind, "number": number, "level": level, "old": old}
            with self._lock:
                self._model.fitted, self._edition = renamed, self._edition + 1
                self._renames = [*self._renames, rename | {"name": now[number]}]
                self._show(())

    def _offer(self, key: str) -> tuple[Editor, Pair]:
        """The editor and the pair, if the note still has the text that the offer was made for."""
        editor, pair = self._model.editor, self._offers.get(key)
        if not (editor and pair and key.startswith(editor.notes.linked.pages[pair[0]].digest)):
            raise LinkTopicsError(_STALE)
        return editor, pair

    def _done(self, label: str, note: str, file: Path, before: bytes, after: bytes) -> Record:
        self._steps.append(_Step(secrets.token_hex(8), label, note, file, before, after))
        self._notice_own(file)
        return self.state()

    def _notice_own(self, file: Path) -> None:
        stamp, self._own_edit = _stamp(file), {}
        self.notice([file])
        self._own_edit = {file: stamp}


def _stamp(path: Path) -> _Stamp | None:
    """A value that changes whenever the file is replaced, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
