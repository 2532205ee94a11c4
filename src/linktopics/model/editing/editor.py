"""Turning placed suggestions into links."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.model.editing import dismissals
from linktopics.model.editing.notes import Notes, Pair
from linktopics.model.editing.place import Place
from linktopics.model.suggest.suggestion import Suggestion
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.findings import Tally
from linktopics.reading.pages.markup.masked import Lines
from linktopics.reading.pages.page import Page, Span
from linktopics.reading.pages.splicing import spliced
from linktopics.storage.atomic import rewrite


class Edit(NamedTuple):
    file: Path
    link: str
    before: bytes
    after: bytes
    page: Page
    """As it reads afterwards."""


class Editor:
    """Each edit starts from the note as the edits before it left it."""

    def __init__(self, notes: Notes) -> None:
        self._notes, self._linked = notes, notes.linked
        self.held: dict[Path, tuple[bytes, bytes]] = {}
        """The files with edits that were not written: as they are, and as they would be."""

    def edit(self, source: str, target: str, place: Place | None) -> Edit:
        """What linking the words would do. It raises if that cannot be done safely."""
        page = self._notes.unchanged(source)
        try:
            if page is None:
                raise LinkTopicsError("it has changed since the model read it")
            if self._notes.are_linked(source, target):
                raise LinkTopicsError("it has that link already")
            return self._edit(page, target, place)
        except LinkTopicsError as error:
            known = self._linked.pages.get(source)
            raise file_error(
                known.path if known else source, f"not linked to {target}, since {error}."
            ) from None

    def write(self, edit: Edit) -> None:
        rewrite(edit.file, edit.before, edit.after)
        self._notes.accept(edit.page)

    def hold(self, edit: Edit) -> None:
        self.held[edit.file] = (self.held.get(edit.file, [edit.before])[0], edit.after)
        self._notes.accept(edit.page)

    def add_all(
        self, suggestions: Iterable[Suggestion], apply: Callable[[Edit], None]
    ) -> list[Suggestion]:
        """`write` or `hold` each, and return those that could be. The rest are warned of."""
        added, refused = [], Tally("links that could not be added")
        for one in suggestions:
            try:
                apply(self.edit(one.source, one.target, one.place))
                added.append(one)
            except LinkTopicsError as error:
                refused.add(str(error).removesuffix("."))
        if refused.count:
            warn(f"Left out {refused}.")
        return added

    def dismiss(self, pairs: Iterable[Pair]) -> None:
        dismissals.dismiss(self._notes.origin.root, pairs)

    def _edit(self, page: Page, target: str, place: Place | None) -> Edit:
        span, source = place and _span_at(page, place), page.source or ""
        if not (span and (link := self._linked.link_text(page.id, target, span))):
            raise LinkTopicsError("it has no words that suit the link")
        edited = self._linked.reread(page, source[: span.start] + link + source[span.end :])
        expected = Counter([target, *(old.page for old in page.links)])
        if Counter(new.page for new in edited.links) != expected:
            raise LinkTopicsError("the markup around the words would change its meaning")
        file = InputFile(page.file, self._notes.context)
        before = self.held[page.file][1] if page.file in self.held else page.file.read_bytes()
        return Edit(
            page.file, link, before, spliced(before, file.codec, source, span, link), edited
        )


def _span_at(page: Page, place: Place) -> Span | None:
    """An earlier link on the same line has pushed the words to the right, if anywhere."""
    source = page.source or ""
    starts = [*Lines(source).starts, len(source)]
    if place.line >= len(starts):
        return None
    first, last = starts[place.line - 1] + place.column - 1, starts[place.line]
    # Scripts from U+0E00 on mostly have no spaces between their words.
    letter = r"[^\W_\u0e00-\U0010ffff]"
    edges = (f"(?<!{letter})", place.text[0]), (f"(?!{letter})", place.text[-1])
    left, right = (edge if re.match(letter, end) else "" for edge, end in edges)
    for found in re.compile(left + re.escape(place.text) + right).finditer(source, first, last):
        for prose in page.prose:
            if prose.start <= found.start() and found.end() <= prose.end:
                return prose._replace(start=found.start(), end=found.end())
    return None
