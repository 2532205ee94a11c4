"""Turning a suggestion into a link in its note, or into a patch.

Every edit is refused, with a reason, unless each part is known to be safe: the two files
(`Editor._check`), the words (`anchor_text`), their surroundings (`plain_prose`) and the link's
syntax (`link_forms`). The edited note is then parsed again, and only the link's bytes change.
"""

import codecs
import difflib
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from linktopics.base.atomic import rewrite
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.editing.anchor_text import AnchorFinder, Notes
from linktopics.editing.link_forms import LinkWriter, see_also_insertion, see_also_title
from linktopics.editing.plain_prose import is_ordinary, is_plain_at
from linktopics.files.findings import Tally
from linktopics.files.input_file import InputFile
from linktopics.notes.page import Page, Span
from linktopics.suggestions.suggestion import Place, Suggestion, place_of

_NO_WORDS = "no plain prose names the target"
_NO_FORM = "no known form of link is proved to lead to the target"
# Python's codecs for these would write a mark of their own, in this machine's byte order.
_MARKED = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE_END = re.compile(r"\r\n?|\n")
_NEEDS_QUOTES = re.compile(rb'[^\x20-\x7e]|["\\]')


class ProposedLink(NamedTuple):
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
    """As in `Anchor`."""

    @property
    def line(self) -> int:
        """The line on which the link would stand, from 1."""
        before = (self.page.source or "")[: self.span.start] + self.text
        return before.count("\n") + 1


class Edit(NamedTuple):
    """A file's bytes before and after one link is added."""

    file: Path
    before: bytes
    after: bytes
    page: Page
    """The page as it parses after the edit."""


class Refusal(LinkTopicsError):
    """Why a link is not written. It reads as a clause about the link's source."""


class Editor:
    """Adds links to notes in three steps: `propose`, `edit`, and then `write` or `hold`.

    Each edit starts from the note as the earlier edits left it, whether written or held.
    """

    def __init__(self, notes: Notes) -> None:
        self.notes, self._linked = notes, notes.linked
        self._anchors, self._writer = AnchorFinder(notes), LinkWriter(notes.linked)
        self._file = cache(lambda path: InputFile(path, notes.context))
        self.held: dict[Path, tuple[bytes, bytes]] = {}
        """The files with edits that were not written: as they are, and as they would be."""

    def reread(self, pages: Sequence[Page]) -> None:
        """Go on from these pages' files as they stand now, as `Notes.reread` describes."""
        self.notes.reread(pages)
        self._file.cache_clear()

    def propose(self, source: str, target: str, *, see_also: bool) -> ProposedLink:
        """A link on words that name the target, or failing that a line under "See also"."""
        page, other = self._check(source, target)
        anchors = self._anchors.anchors(page, target)
        for span, doubts in anchors:
            if link := self._writer.link(page, other, (page.source or "")[span.start : span.end]):
                return ProposedLink(page, target, link, span, link, place_of(page, span), doubts)
        if anchors or not see_also:
            raise Refusal(_NO_FORM if anchors else _NO_WORDS)
        return self._see_also(page, other)

    def propose_see_also(self, source: str, target: str) -> ProposedLink:
        """A line under "See also", even if some words name the target."""
        return self._see_also(*self._check(source, target))

    def proposal_or_refusal(
        self, source: str, target: str, *, see_also: bool
    ) -> ProposedLink | str:
        """As `propose`, but a refusal's reason is returned and not raised."""
        try:
            return self.propose(source, target, see_also=see_also)
        except Refusal as refusal:
            return str(refusal)

    def edit(self, proposal: ProposedLink) -> Edit:
        """The file's new content. It must read back with the new link and all the old ones."""
        page, target, _, span, text, *_ = proposal
        source = page.source or ""
        edited = self._linked.reread(page, source[: span.start] + text + source[span.end :])
        expected = Counter([target, *(old.page for old in page.links)])
        if Counter(new.page for new in edited.links) != expected:
            raise Refusal("the markup around the link would change its meaning")
        before = self.held[page.file][1] if page.file in self.held else page.file.read_bytes()
        try:
            after = _splice(before, self._file(page.file).codec, source, span, text)
        except LinkTopicsError as error:
            raise Refusal(str(error)) from None
        return Edit(page.file, before, after, edited)

    def write(self, edit: Edit) -> None:
        """Replace the file atomically, unless it has changed meanwhile."""
        rewrite(edit.file, edit.before, edit.after)
        self.notes.accept(edit.page)

    def hold(self, edit: Edit) -> None:
        """Keep the edit in `held`, for a patch."""
        self.held[edit.file] = (self.held.get(edit.file, [edit.before])[0], edit.after)
        self.notes.accept(edit.page)

    def add_all(
        self, suggestions: Iterable[Suggestion], apply: Callable[[Edit], None], *, see_also: bool
    ) -> list[tuple[Suggestion, ProposedLink]]:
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
        if target in notes.private and (source not in notes.private or source in notes.newer):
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

    def _see_also(self, page: Page, target: Page) -> ProposedLink:
        """A line under "See also", labelled with the first of the target's names with no markup."""
        names = [*self._linked.names(target.id), target.name]
        label = next(filter(is_ordinary, names), None)
        if not (label and (link := self._writer.link(page, target, label))):
            raise Refusal(_NO_FORM)
        is_outline = self._linked.dialects[page.format].name == "logseq"
        offset, text = see_also_insertion(page, link, self._see_also_title, is_outline)
        source = page.source or ""
        # With a plain word in the link's stead, the new line must itself be plain prose.
        trial = source[:offset] + text.removesuffix(link) + "word" + source[offset:]
        if not is_plain_at(trial, page.format, offset + len(text) - len(link)):
            raise Refusal(f'{_NO_WORDS}, and there is no safe place for a "See also" line')
        return ProposedLink(page, target.id, link, Span(offset, offset), text)

    @cached_property
    def _see_also_title(self) -> str:
        return see_also_title(self.notes.sample)


def _splice(content: bytes, codec: str, source: str, span: Span, text: str) -> bytes:
    """Replace a span of a file's text, and keep every other byte, line end and byte-order mark.

    `source` is `content` as the reader decoded it, with each line end as a line feed.
    """
    mark = next(filter(content.startswith, _MARKED), b"")
    codec, body = _MARKED.get(mark, codec), content[len(mark) :]
    whole = body.decode(codec, "replace")
    if _LINE_END.sub("\n", whole).rstrip("\0") != source:
        raise LinkTopicsError("the file has just changed, or is compressed")
    line_starts = (0, *(end.end() for end in _LINE_END.finditer(whole)))
    line_start = line_starts[source.count("\n", 0, span.start)]
    start = line_start + span.start - source.rfind("\n", 0, span.start) - 1
    if line_end := _LINE_END.search(whole):
        text = text.replace("\n", line_end[0])
    with suppress(UnicodeError):
        before = whole[:start].encode(codec)
        after = whole[start + span.end - span.start :].encode(codec)
        # Some encodings have two spellings for a character, and none may change.
        if body.startswith(before) and body.endswith(after):
            return mark + before + text.encode(codec) + after
    raise LinkTopicsError(f"the encoding, {codec}, cannot hold the link")


def top_of(root: Path) -> Path:
    """The folder that a patch's paths start from: the top of the Git repository, or else `root`."""
    real = root.resolve()
    return next((folder for folder in (real, *real.parents) if (folder / ".git").exists()), real)


def patch_of(files: Mapping[Path, tuple[bytes, bytes]], top: Path) -> bytes:
    """A unified diff for `git apply`, from each file's content before and after."""
    lines: list[bytes] = []
    for file, (before, after) in sorted(files.items()):
        lines += _diff(os.fsencode(file.resolve().relative_to(top).as_posix()), before, after)
    return b"".join(lines)


def _diff(path: bytes, before: bytes, after: bytes) -> Iterator[bytes]:
    old, new = _quoted(b"a/" + path), _quoted(b"b/" + path)
    yield b"diff --git %b %b\n" % (old, new)
    # For Git only \n ends a line, and a tab ends a name that has spaces.
    was, now = (io.BytesIO(content).readlines() for content in (before, after))
    tab = b"\t" * (b" " in path)
    for line in difflib.diff_bytes(difflib.unified_diff, was, now, old + tab, new + tab):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    """A path in Git's C-style quoting, if it needs that."""
    escaped = _NEEDS_QUOTES.sub(lambda byte: b"\\%03o" % byte[0][0], name)
    return name if escaped == name else b'"%b"' % escaped
