"""A model that follows its notes while they are written, and answers the live page.

The notes are the record, and the model only follows them, so a model that was not yet saved costs
nothing but another sync. What the notes do not hold, a new name, is saved before it is confirmed.

Any thread may call a `Session`. Whoever needs both takes the model file's lock before its own.
"""

import gc
import hashlib
import secrets
import threading
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from linktopics.base.atomic import keep_previous, rewrite, sole_writer
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.checking.check import judged_links
from linktopics.checking.verdicts import Verdict
from linktopics.corpus.corpus import SourceFiles
from linktopics.describing.cited_works import document_label
from linktopics.editing.addresses import Addresses
from linktopics.editing.editor import ProposedLink
from linktopics.editing.placing import Proposals
from linktopics.files.findings import Findings
from linktopics.model.fitted import FittedModel
from linktopics.model.update.changes import Changes, apply_changes, summary_of
from linktopics.model.update.sync import read_changes
from linktopics.model.update.updating import updated
from linktopics.notes.page import By, Page
from linktopics.output.report.making import report_of
from linktopics.suggestions import dismissals
from linktopics.suggestions.drafts import draft_records
from linktopics.suggestions.questions import rows_of
from linktopics.suggestions.recommender import Recommender
from linktopics.suggestions.suggestion import Suggestion

Record: TypeAlias = dict[str, Any]
_Stamp: TypeAlias = tuple[int, int, int]

_IN_PANE, _IN_LIST = 6, 10  # As many as a narrow pane, or a page of results, shows at a glance.
_MOST_UNDONE = 100  # Each step holds a note twice.
_KINDS_OF_CHANGE = ("added", "changed", "removed", "links_added", "links_removed")
_STALE = "the note has changed since this was shown, so nothing was written. Look again."


class _Step(NamedTuple):
    """A change to one file, which can be undone while the file is as that left it."""

    key: str
    label: str
    file: Path
    before: bytes
    after: bytes


class _ModelState:
    """One state of the model, and the answers that depend on nothing else."""

    def __init__(self, fitted: FittedModel, n_jobs: int) -> None:
        self.fitted, self._n_jobs = fitted, n_jobs
        self.key = secrets.token_hex(8)
        self.html: str | None = None

    @cached_property
    def addresses(self) -> Addresses:
        return Addresses(self.fitted)

    @cached_property
    def recommender(self) -> Recommender:
        return Recommender(self.fitted, n_jobs=self._n_jobs)

    @property
    def pages(self) -> dict[str, Page]:
        return self.addresses.stored.pages if self.addresses.stored else {}

    def document(self, id_: str) -> Record:
        title = document_label(self.fitted.documents, self.fitted.rows[id_])
        return {"id": id_, "title": title, "open": self.addresses.best(id_)}

    def last_saved(self, files: Collection[Path] | None = None) -> str | None:
        """The id of the newest note among `files`, or among all."""
        times = {}
        for page in self.pages.values():
            if files is None or page.file in files:
                with suppress(OSError):
                    times[page.id] = page.file.stat().st_mtime_ns
        return max(times, key=times.__getitem__, default=None)

    def broken_links(self, page: Page) -> list[Record]:
        """As `check` judges them, with only those pages read that may hold a heading or label."""
        assert self.addresses.stored
        fitted = self.fitted
        wanted = [page.id, *(link.page for link in page.links if link.page and "#" in link.target)]
        if any(link.by is By.ANCHOR for link in (*page.links, *page.other_links)):
            wanted += [fitted.ids[row] for row in fitted.fit.links[[fitted.rows[page.id]]].indices]
        linked = self.addresses.stored.read(wanted)
        return judged_links(linked, [linked.pages[page.id]])[Verdict.BROKEN]


class _Pane:
    """What is shown for one note, and the edits that it offers."""

    def __init__(self, model: _ModelState, id_: str) -> None:
        rows = rows_of(model.fitted, id_)
        self.proposals = Proposals(model.recommender, rows, _IN_PANE, model.addresses.stored)
        page = self.proposals.editor.notes.linked.pages[id_]
        self.offers: dict[str, Suggestion] = {}
        missing = []
        for one in self.proposals.suggestions:
            edit = _edit_record(self.proposals.of(one))
            # The key stands for this edit of this text, so an older tab cannot ask for another.
            key = hashlib.sha256(ascii((one[:2], page.digest, edit)).encode()).hexdigest()
            self.offers[key] = one
            missing.append(model.document(one.target) | edit | {"key": key, "reasons": one.reasons})
        self.record = model.document(id_) | {
            "path": page.path,
            "missing": missing,
            "related": [
                model.document(one.target) | {"linked": one.linked, "reasons": one.reasons}
                for one in model.recommender.related(rows, _IN_PANE)[id_]
            ],
            "broken": model.broken_links(page),
        }


def _edit_record(proposal: ProposedLink | str) -> Record:
    if isinstance(proposal, str):
        return {"refusal": proposal}
    return {"link": proposal.link, "place": proposal.place and proposal.place._asdict()}


class Session:
    """The model in the file `path`, kept up to date.

    Attributes
    ----------
    version : goes up whenever `state` has something new.
    on_change : called, on any thread, at each new version.
    """

    def __init__(self, path: Path, collection: Path | None = None, n_jobs: int = 1) -> None:
        self.path, self._collection, self._n_jobs = path.expanduser(), collection, n_jobs
        self.on_change: Callable[[], object] = lambda: None
        self._lock = threading.RLock()
        self._steps = deque[_Step](maxlen=_MOST_UNDONE)
        self._note: str | None = None
        self._pane: _Pane | None = None
        self._problem: str | None = None
        self._own_edit: dict[Path, _Stamp | None] = {}
        self.version = 0
        self._open()
        origin = self._saved.origin
        if origin and not dismissals.has_files(self._saved):
            raise LinkTopicsError(dismissals.gone(origin))

    @property
    def root(self) -> Path | None:
        """The folder of the model's notes, or None if it has none to follow."""
        return self._saved.origin.root if self._saved.origin else None

    # Following the notes and the model's file.

    def follow(self, files: Collection[Path] | None = None) -> None:
        """Take in the notes as they are now, and turn to the newest of `files`, or of all.

        If they cannot be read, the model stays as it is, and `state` says why.
        """
        with self._lock:
            own, self._own_edit = self._own_edit, {}
            if files and own == {file: _stamp(file) for file in files}:
                return  # The watcher reports our own edit too, which was taken in at once.
            try:
                if self._is_replaced():
                    self._open()
                if self.root:
                    self._sync()
                self._problem = None
            except (LinkTopicsError, OSError) as error:
                self._problem = str(error)
            self._note = self._model.last_saved(files) or self._note
            self._pane = None
            # An older model's index and pages hold cycles, whose size the collector does not see.
            gc.collect()
            self._announce()

    def save(self) -> None:
        """Write what is new to the model's file, on top of whatever another command wrote."""
        if self._model.fitted is not self._saved or self._is_replaced():
            with sole_writer(self.path), self._lock:
                if self._is_replaced():
                    self.follow()
                self._write(self._model.fitted)

    def _open(self) -> None:
        stamp = _stamp(self.path)  # First, so that a change during the reading is seen later.
        self._saved = FittedModel.open(self.path, self._collection)
        self._stamp, self._model = stamp, _ModelState(self._saved, self._n_jobs)

    def _is_replaced(self) -> bool:
        return _stamp(self.path) not in (self._stamp, None)

    def _sync(self) -> None:
        old = self._model.fitted
        changes = read_changes(old, SourceFiles(), Changes(sync=True), Findings())
        changed = apply_changes(old, changes)
        summary = summary_of(old, changed)
        if changed.origin != old.origin or any(summary[kind] for kind in _KINDS_OF_CHANGE):
            self._model = _ModelState(updated(old, changed, None, self._n_jobs), self._n_jobs)

    def _write(self, fitted: FittedModel, renaming: bool = False) -> None:
        """The caller holds both locks."""
        if fitted is self._saved:
            return
        if self._is_replaced():
            raise LinkTopicsError(f"{self.path} now holds something else, so it was not saved.")
        # A checkout of another branch may take most notes away, or the subject of a user's name.
        old = self._saved
        loses_names = not (renaming or set(old.names.given) <= set(fitted.names.given))
        is_much = loses_names or 2 * len(old.rows.keys() - fitted.rows.keys()) > len(old.ids)
        if is_much and self.path.exists():
            old.save(previous := keep_previous(self.path))
            warn(
                "Most notes have gone, or all those of a group that you named. The previous model "
                f"is {previous}. Delete it if they are to be forgotten."
            )
        fitted.save(self.path)
        self._saved, self._stamp = fitted, _stamp(self.path)

    def _announce(self) -> None:
        self.version += 1
        self.on_change()

    # Questions.

    def state(self) -> Record:
        """All that the pane shows."""
        with self._lock:
            pane, problem = None, self._problem
            try:
                pane = self._current_pane()
            except (LinkTopicsError, OSError) as error:
                problem = str(error)
            step = self._steps[-1] if self._steps else None
            return {
                "version": self.version,
                "model": self._model.key,
                "watching": self.root is not None,
                "problem": problem,
                "note": pane and pane.record,
                "undo": step and {"key": step.key, "label": step.label},
            }

    def _current_pane(self) -> _Pane | None:
        if self._pane is None and self.root:
            if self._note not in self._model.pages:
                self._note = self._model.last_saved()
            if self._note is not None:
                self._pane = _Pane(self._model, self._note)
        return self._pane

    def page(self) -> str:
        """The report, with any private notes that the model has: only their owner sees it."""
        model = self._model
        if model.html is None:
            arguments = model.fitted, self.path.stem, None, None, None, self._n_jobs
            model.html = report_of(*arguments, include_private=True, live=True).html
        return model.html

    def search(self, query: str, passages: bool) -> list[Record]:
        """`passages` are slower, since they are read from the files."""
        model = self._model
        hits = model.recommender.search(query, _IN_LIST, passages=passages)
        return [model.document(hit.id) | {"reasons": [hit.passage or ""]} for hit in hits]

    def draft(self, text: str) -> list[Record]:
        """What a text should cite, in a literature, and otherwise what it should link to."""
        model = self._model
        if model.fitted.references:
            works = draft_records(model.fitted, text, None, _IN_LIST, True, None)["works"]
            return [{"id": w["id"], "title": w["label"], "reasons": w["reasons"]} for w in works]
        recommender = Recommender(model.fitted, new=text, n_jobs=self._n_jobs)
        (found,) = recommender.suggest(recommender.new_rows, _IN_LIST)
        return [model.document(one.target) | {"reasons": one.reasons} for one in found]

    # Changes.

    def accept(self, key: str, see_also: bool) -> Record:
        """Write the link that was offered under `key`, or else list it under "See also"."""
        with self._lock:
            proposals, one = self._offer(key)
            editor = proposals.editor
            proposal = editor.propose_see_also(*one[:2]) if see_also else proposals.of(one)
            if isinstance(proposal, str):
                raise LinkTopicsError(f"no link was written, since {proposal}.")
            editor.write(edit := editor.edit(proposal))
            where = "" if proposal.place else " under “See also”"
            return self._done(f"Wrote {proposal.link}{where}", edit.file, edit.before, edit.after)

    def dismiss(self, key: str) -> Record:
        """Never suggest the link that was offered under `key` again."""
        with self._lock:
            proposals, one = self._offer(key)
            root = proposals.editor.notes.origin.root
            with sole_writer(file := root / dismissals.FILE):
                before = file.read_bytes() if file.exists() else b""
                dismissals.dismiss(root, [one[:2]])
                after = file.read_bytes()
            title = self._model.document(one.target)["title"]
            return self._done(f"Dismissed “{title}”", file, before, after)

    def undo(self, key: str) -> Record:
        """Take back the last step, which `key` names, unless its file has changed since."""
        with self._lock:
            if not (self._steps and self._steps[-1].key == key):
                raise LinkTopicsError("that is no longer the last step, so nothing was undone.")
            step = self._steps.pop()
            try:
                rewrite(step.file, step.after, step.before)
            finally:
                self._follow_own(step.file)
            return self.state()

    def rename(self, kind: str, number: int, level: int, old: str, name: str) -> None:
        """Name a topic or a community, if that number still has the name `old`."""
        with sole_writer(self.path), self._lock:
            self.save()
            fitted = self._model.fitted
            asked = ({number: name}, {}) if kind == "topic" else ({}, {number: name})
            names = fitted.names.changed(fitted.fit, *asked, level)
            if (fitted.names.topics if asked[0] else fitted.names.levels[level])[number] != old:
                raise LinkTopicsError("it has changed since this page was loaded. Reload the page.")
            self._write(renamed := replace(fitted, names=names), renaming=True)
            self._model, self._pane = _ModelState(renamed, self._n_jobs), None
            self._announce()

    def _offer(self, key: str) -> tuple[Proposals, Suggestion]:
        pane = self._current_pane()
        if pane is None or key not in pane.offers:
            raise LinkTopicsError(_STALE)
        return pane.proposals, pane.offers[key]

    def _done(self, label: str, file: Path, before: bytes, after: bytes) -> Record:
        self._steps.append(_Step(secrets.token_hex(8), label, file, before, after))
        self._follow_own(file)
        return self.state()

    def _follow_own(self, file: Path) -> None:
        stamp, self._own_edit = _stamp(file), {}
        self.follow([file])
        self._own_edit = {file: stamp}


def _stamp(path: Path) -> _Stamp | None:
    """A value that changes whenever the file is replaced, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
