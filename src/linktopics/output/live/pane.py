"""The pane: what is shown for one note, as its file stands now.

A sync takes longer the more notes there are, so the pane does not wait for one. It parses the note
and asks the model about that text as a new version, with an editor that a `Snapshot` has ready.
"""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.checking.check import judged_links
from linktopics.checking.verdicts import Verdict
from linktopics.corpus.conditions import matching
from linktopics.corpus.corpus import Corpus
from linktopics.describing.cited_works import document_label
from linktopics.editing.addresses import Addresses
from linktopics.editing.anchor_text import Notes, Pair
from linktopics.editing.editor import Editor, ProposedLink
from linktopics.files.input_file import suffix_of
from linktopics.model.fitted import FittedModel
from linktopics.model.update.sync import would_add
from linktopics.naming.profiles import standing
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.page_files import FORMAT_OF_SUFFIX, PageTexts, unread_page
from linktopics.suggestions.recommender import Recommender
from linktopics.suggestions.suggestion import place_of

Record: TypeAlias = dict[str, Any]
Where: TypeAlias = list[str] | None
"""The conditions of the page's filter, as for `--where`."""

_IN_PANE = 6  # As many as a narrow pane shows at a glance.


class Snapshot:
    """One state of the model, and whatever is worked out from it alone.

    Attributes
    ----------
    editor : None until `prepare` has run, or if there are no notes.
    judged : the links of the note that was prepared for, by its id and their targets as written.
        A broken one has its record, and any other None.
    """

    def __init__(self, fitted: FittedModel, n_jobs: int) -> None:
        self.fitted, self._n_jobs = fitted, n_jobs
        self.editor: Editor | None = None
        self.judged: dict[tuple[str, str], Record | None] = {}
        self._matching = lru_cache(8)(
            lambda own: matching(fitted.documents, own, standing(fitted.fit))
        )

    @cached_property
    def addresses(self) -> Addresses:
        return Addresses(self.fitted)

    @cached_property
    def notes(self) -> dict[Path, Page]:
        stored = self.addresses.stored
        return {page.file: page for page in stored.pages.values()} if stored else {}

    def prepare(self, note: Page) -> None:
        """Do all that takes a pass over the collection, so that no `Pane` has to."""
        stored, row = self.addresses.stored, self.fitted.rows[note.id]
        self.fitted.index.n_queries += len(self.fitted.ids)  # So that it builds whole views now.
        (found,) = self.recommender().suggest(np.array([row]), _IN_PANE, reasons=False)
        pairs = [(note.id, note.id), *(one[:2] for one in found)]
        self.editor = Editor(notes := Notes(self.fitted, pairs, stored))
        self.editor.reread([note])  # While somebody writes, it has always been saved again.
        if (page := notes.unchanged(note.id)) is None:
            return
        # `check` needs the pages that may hold a heading or a label which the note links to.
        wanted = [link.page for link in page.links if link.page and "#" in link.target]
        if any(link.by is By.ANCHOR for link in _all_links(page)):
            wanted += [self.fitted.ids[other] for other in self.fitted.fit.links[[row]].indices]
        self.editor.reread([*(notes.linked.pages[id_] for id_ in wanted), page])
        page = notes.linked.pages[page.id]
        broken = {one["target"]: one for one in judged_links(notes.linked, [page])[Verdict.BROKEN]}
        self.judged = {(page.id, one.target): broken.get(one.target) for one in _all_links(page)}
        with suppress(LinkTopicsError):  # A model with a caller's embeddings takes no new text.
            recommender, rows = self.new_version(page, None)  # This builds what it searches.
            recommender.suggest(rows, _IN_PANE)
            recommender.related(rows, _IN_PANE)

    def last_saved(self, files: Collection[Path]) -> Page | None:
        """The newest of `files` that is one of the model's notes, or that a sync would add."""
        times = {}
        for file in files:
            if file in self.notes or suffix_of(file) in FORMAT_OF_SUFFIX:
                with suppress(OSError):
                    times[file] = file.stat().st_mtime_ns
        newest = max(times, key=times.__getitem__, default=None)
        if newest and newest not in self.notes and (stored := self.addresses.stored):
            new = unread_page(newest, stored.root)
            is_like_the_rest = new.format in stored.dialects and new.id not in self.fitted.rows
            if is_like_the_rest and would_add(self.fitted, newest, new.id):
                return new
        known = max(times.keys() & self.notes.keys(), key=times.__getitem__, default=None)
        return self.notes[known] if known else None

    def recommender(self, where: Where = None, new: Any = None) -> Recommender:
        recommender = Recommender(self.fitted, new=new, n_jobs=self._n_jobs)
        if (offered := self.offered(where)) is not None:
            recommender.offered = np.pad(offered, (0, len(recommender.new_ids)))
        return recommender

    def offered(self, where: Where) -> BoolArray | None:
        """The documents that meet the conditions. A search asks again at each letter."""
        return self._matching(tuple(where)) if where else None

    def new_version(self, page: Page, where: Where) -> tuple[Recommender, IntArray]:
        """The recommender and rows for a note's present text. A blank note has no row."""
        fitted, editor = self.fitted, self.editor
        assert fitted.tokeniser and editor
        texts = list(PageTexts([page], editor.notes.linked.dialects, editor.notes.context))
        targets = {link.page for link in page.links if link.page != page.id}
        links = [(page.id, id_, 1) for id_ in fitted.rows.keys() & targets]
        if not ((counts := fitted.lexicon.count(texts)).nnz or links):
            return self.recommender(where), np.zeros(0, int)
        ids, titles, none = [page.id], [page.own_title], sparse.csr_array((1, 1), dtype=np.int32)
        parts = ids, titles, fitted.vocabulary, counts, none, fitted.tokeniser, texts
        recommender = self.recommender(where, Corpus(*parts, outside_links=links, own_links=True))
        return recommender, recommender.new_rows

    def document(self, id_: str) -> Record:
        title = document_label(self.fitted.documents, self.fitted.rows[id_])
        return {"id": id_, "title": title, "open": self.addresses.best(id_)}


class Pane:
    """A note's missing, related and broken links. The first two lead to what meets `where`.

    Attributes
    ----------
    record : what the page shows. It is None if the file is gone, unreadable or now private.
    offers : the pair that each offered edit would link. Its key starts with the note's digest.
    """

    def __init__(self, model: Snapshot, note: Page, where: Where = None) -> None:
        self.record: Record | None = None
        self.offers: dict[str, Pair] = {}
        fitted, editor = model.fitted, model.editor
        assert editor and fitted.origin
        editor.reread([note])
        notes, pages, id_ = editor.notes, editor.notes.linked.pages, note.id
        if (page := notes.unchanged(id_)) is None:
            return
        is_read = page.digest == fitted.origin.digests.get(id_)
        if is_read and fitted.fit.counts[[fitted.rows[id_]]].nnz:
            recommender, rows = model.recommender(where), np.array([fitted.rows[id_]])
        else:
            recommender, rows = model.new_version(page, where)
        found = [one for own in recommender.suggest(rows, _IN_PANE) for one in own]
        related = recommender.related(rows, _IN_PANE).get(id_, [])
        # The note comes last, since it may link to a label that only a target's text declares.
        editor.reread([*(pages[one.target] for one in found if one.target in pages), note])
        missing = []
        for one in found:
            is_linked_back = not notes.is_directed and notes.are_linked(one.target, id_)
            is_gone = one.target in pages and pages[one.target].source is None
            if not (is_gone or is_linked_back or notes.are_linked(*one[:2])):
                edit = _edit_record(editor.proposal_or_refusal(*one[:2], see_also=True))
                # The key stands for this edit of this text, so an older tab cannot ask for another.
                offer = hashlib.sha256(ascii((one[:2], edit)).encode()).hexdigest()
                self.offers[key := pages[id_].digest + offer] = one[:2]
                edit |= {"key": key, "reasons": one.reasons}
                missing.append(model.document(one.target) | edit)
        # Judging takes a pass over the collection, so only a link that is new has to wait for it.
        links = [((id_, link.target), link.line) for link in _all_links(page)]
        self.record = {
            "id": id_,
            "title": page.own_title,
            "open": model.addresses.best(id_),
            "path": page.path,
            "missing": missing,
            "related": [
                model.document(one.target) | {"linked": one.linked, "reasons": one.reasons}
                for one in related
            ],
            "broken": [
                fault | {"line": line} for link, line in links if (fault := model.judged.get(link))
            ],
            "checked": all(link in model.judged for link, _ in links),
        }


def _all_links(page: Page) -> list[PageLink]:
    return sorted((*page.links, *page.other_links), key=lambda link: link.line)


def _edit_record(proposal: ProposedLink | str) -> Record:
    if isinstance(proposal, str):
        return {"refusal": proposal}
    record = {"link": proposal.link, "place": proposal.place and proposal.place._asdict()}
    if not proposal.place:
        return record
    # The words may be in the sentence twice, so those of the link are masked to find them again.
    source, span = proposal.page.source or "", proposal.span
    mask = "\0" * (span.end - span.start)
    masked = replace(proposal.page, source=source[: span.start] + mask + source[span.end :])
    return record | {"around": place_of(masked, span).sentence.partition(mask)[::2]}
