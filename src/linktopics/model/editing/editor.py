"""Turning suggestions into links: what may be written, where, and the writing itself.

Everything is refused, with its reason, unless it is known to be safe: `Editor._check` for the two
files, `naming` for the words, `plain_prose` for their surroundings and `link_forms` for the link.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.model.editing import see_also
from linktopics.model.editing.link_forms import LinkWriter
from linktopics.model.editing.naming import AnchorFinder
from linktopics.model.editing.notes import Notes
from linktopics.model.editing.place import Place, place_of
from linktopics.model.editing.plain_prose import is_ordinary, is_plain_at
from linktopics.model.suggest.suggestion import Suggestion
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import Tally
from linktopics.reading.pages.page import Page, Span
from linktopics.reading.pages.splicing import spliced
from linktopics.storage.atomic import rewrite

_NO_WORDS = "no plain prose names the target"
_NO_FORM = "no known form of link is proved to lead to the target"


class Proposal(NamedTuple):
    """A link, and the characters of its source that it would replace."""

    page: Page
    target: str
    link: str
    span: Span
    text: str
    """The link, with whatever else is written, such as a new heading."""
    place: Place | None = None
    """None for a line under "See also"."""
    doubts: int = 0

    @property
    def line(self) -> int:
        """Where the link would stand."""
        before = (self.page.source or "")[: self.span.start] + self.text
        return before.count("\n") + 1


class Edit(NamedTuple):
    file: Path
    before: bytes
    after: bytes
    page: Page
    """As it reads afterwards."""


class Refusal(LinkTopicsError):
    """Why a link is not written. It reads as a clause about the link's source."""


class Editor:
    """Each edit starts from the note as the edits before it left it."""

    def __init__(self, notes: Notes) -> None:
        self.notes, self._linked = notes, notes.linked
        self._anchors, self._writer = AnchorFinder(notes), LinkWriter(notes.linked)
        self._file = cache(lambda path: InputFile(path, notes.context))
        self.held: dict[Path, tuple[bytes, bytes]] = {}
        """The files with edits that were not written: as they are, and as they would be."""

    def propose(self, source: str, target: str, *, see_also: bool) -> Proposal:
        """A link on words that name the target, or failing that a line under "See also"."""
        page, other = self._check(source, target)
        anchors = self._anchors.anchors(page, target)
        for span, doubts in anchors:
            if link := self._writer.link(page, other, (page.source or "")[span.start : span.end]):
                return Proposal(page, target, link, span, link, place_of(page, span), doubts)
        if anchors or not see_also:
            raise Refusal(_NO_FORM if anchors else _NO_WORDS)
        return self._see_also(page, other)

    def proposal_or_refusal(self, source: str, target: str, *, see_also: bool) -> Proposal | str:
        try:
            return self.propose(source, target, see_also=see_also)
        except Refusal as refusal:
            return str(refusal)

    def edit(self, proposal: Proposal) -> Edit:
        """The file's new content. It must read back with the new link and all the old ones."""
        page, target, _, span, text, *_ = proposal
        source = page.source or ""
        edited = self._linked.reread(page, source[: span.start] + text + source[span.end :])
        expected = Counter([target, *(old.page for old in page.links)])
        if Counter(new.page for new in edited.links) != expected:
            raise Refusal("the markup around the link would change its meaning")
        before = self.held[page.file][1] if page.file in self.held else page.file.read_bytes()
        try:
            after = spliced(before, self._file(page.file).codec, source, span, text)
        except LinkTopicsError as error:
            raise Refusal(str(error)) from None
        return Edit(page.file, before, after, edited)

    def write(self, edit: Edit) -> None:
        rewrite(edit.file, edit.before, edit.after)
        self.notes.accept(edit.page)

    def hold(self, edit: Edit) -> None:
        self.held[edit.file] = (self.held.get(edit.file, [edit.before])[0], edit.after)
        self.notes.accept(edit.page)

    def add_all(
        self, suggestions: Iterable[Suggestion], apply: Callable[[Edit], None], *, see_also: bool
    ) -> list[tuple[Suggestion, Proposal]]:
        """`write` or `hold` each, and return those that could be. The rest are warned of."""
        added = []
        refused: dict[str, Tally] = {}
        for one in suggestions:
            try:
                proposal = self.propose(one.source, one.target, see_also=see_also)
                apply(self.edit(proposal))
                added.append((one, proposal))
            except LinkTopicsError as error:
                reason = str(error).removesuffix(".")
                tally = refused.setdefault(reason, Tally(f"links from a note where {reason}"))
                tally.add(f"{one.source} → {one.target}")
        for tally in refused.values():
            warn(f"Left out {tally}.")
        return added

    def _check(self, source: str, target: str) -> tuple[Page, Page]:
        """Both pages, if the one may be edited and the other may be linked to."""
        notes, dialects = self.notes, self._linked.dialects
        page, other = notes.unchanged(source), self._linked.pages.get(target)
        if page is None:
            raise Refusal("the text has changed since the model read it")
        if other is None or other.source is None:
            raise Refusal("the target's file has gone")
        if notes.are_linked(source, target):
            raise Refusal("the link is there already")
        if not dialects[page.format].renders(page):
            raise Refusal("the collection's tool does not render the file")
        if not dialects[other.format].publishes(other):
            raise Refusal("the build leaves the target out")
        if target in notes.private and source not in notes.private:
            raise Refusal("the link would name a private note")
        if notes.editions[source] != notes.editions[target]:
            raise Refusal("the target is in another language or version")
        if page.file.resolve() != notes.origin.root.resolve() / page.path:
            raise Refusal("the file is reached by a symbolic link")
        if not self._file(page.file).is_safe_to_write:
            raise Refusal("the encoding is not certain (save it as UTF-8)")
        if not self._writer.knows_a_form(page):
            raise Refusal(
                "no working link or configuration file shows how to write a link (write one by "
                "hand, and update the model)"
            )
        return page, other

    def _see_also(self, page: Page, target: Page) -> Proposal:
        names = [*self._linked.names(target.id), target.name]
        label = next(filter(is_ordinary, names), None)
        if not (label and (link := self._writer.link(page, target, label))):
            raise Refusal(_NO_FORM)
        is_outline = self._linked.dialects[page.format].name == "logseq"
        offset, text = see_also.addition(page, link, self._see_also_title, is_outline)
        source = page.source or ""
        # With a plain word in the link's stead, the new line must itself be plain prose.
        trial = source[:offset] + text.removesuffix(link) + "word" + source[offset:]
        if not is_plain_at(trial, page.format, offset + len(text) - len(link)):
            raise Refusal(f'{_NO_WORDS}, and there is no safe place for a "See also" line')
        return Proposal(page, target.id, link, Span(offset, offset), text)

    @cached_property
    def _see_also_title(self) -> str:
        return see_also.usual_title(self.notes.sample)
