"""The `Suggestion` record, with its place in a note and its reasons."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from linktopics.model.fitted import FittedModel
from linktopics.ranking.scorer import Item, Phrase

if TYPE_CHECKING:
    from linktopics.notes.page import Page, Span

# A full stop that does not end an abbreviation such as "e.g.", with any closing marks.
_SENTENCE_END = re.compile(r"""(?<!\b\w\.\w)[.!?]["'”’)*_]*+(?=\s)|[。！？]""")
# A line break with the indent, quote marks and list marker that follow it.
_LINE_START = re.compile(r"(?:\A|[ \t]*\n)(?:[ \t>]|[-*+] |\d+[.)] )*")
_MOST_AROUND = 200  # Characters on each side of a place, in case its sentence runs on.
_LONGEST_TITLE = 60  # A reason may name three documents.


class Place(NamedTuple):
    """The words of a suggestion's source that would become the link."""

    path: str
    """From the top of the collection."""
    line: int
    column: int
    """Both count from 1, the column in characters."""
    text: str
    sentence: str
    """As it is written, markup included, on one line."""
    names_target: bool = True
    """Always true, since no other words are linked."""


def place_of(page: "Page", span: "Span") -> Place:
    """The position of `span` in the page's source, and the sentence around it."""
    source = page.source or ""
    block = [other for other in page.prose if other.block == span.block]
    first, last = source.rfind("\n", 0, block[0].start) + 1, source.find("\n", block[-1].end)
    last = len(source) if last < 0 else last
    if first < (far := span.start - _MOST_AROUND):
        first = max(far, source.find(" ", far, span.start))
    if last > (far := span.end + _MOST_AROUND):
        last = space if (space := source.rfind(" ", span.end, far)) > 0 else far
    first = max([first, *(end.end() for end in _SENTENCE_END.finditer(source, first, span.start))])
    last = end.end() if (end := _SENTENCE_END.search(source, span.end, last)) else last
    return Place(
        page.path,
        source.count("\n", 0, span.start) + 1,
        span.start - source.rfind("\n", 0, span.start),
        source[span.start : span.end],
        _LINE_START.sub(" ", source[first:last]).strip(),
    )


class _Values(NamedTuple):
    source: str
    target: str
    score: float
    reasons: list[str]


class Suggestion(_Values):
    """A link from `source` to `target` that the collection lacks.

    It unpacks into its first four attributes.

    Attributes
    ----------
    source, target : the ids of the two documents.
    score : higher is likelier. Scores of one model and scorer can be compared with each other.
    reasons : what raised the score, the strongest first.
    strength : from 0 to 1, the share of the collection's own links that scored lower when they
        were hidden. None unless a trained ranker gave the score.
    place : in a model of notes or pages, the words of the source that name the target: their
        `path`, `line`, `column`, `text` and `sentence`. None if there are none on which a link can
        safely be written. The notes are read when a place is first asked for.

    Examples
    --------
    >>> source, target, score, reasons = Suggestion("bees", "clover", -1.5, ["mentions “clover”"])
    """

    strength: float | None = None
    _find_place: Callable[[], Place | None] | None = None

    @cached_property
    def place(self) -> Place | None:
        return self._find_place() if self._find_place else None

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes the place with it, and not the model that would find it."""
        return {**vars(self), "place": self.place, "_find_place": None}

    def _replace(self, **values: Any) -> Self:
        changed = super()._replace(**values)
        vars(changed).update(vars(self))
        return changed


class Reference(NamedTuple):
    """A part of a reason that a page can draw as a link."""

    kind: str  # "document", "topic" or "community"
    key: str | int  # the document's id, or the number of the topic or community
    label: str


_Named: TypeAlias = tuple[str, Reference | None, str]  # between the texts before and after it


class Reason(str):
    """The text of a reason. Its `parts` split it into plain text and references, for the report."""

    parts: tuple[str | Reference, ...]

    @classmethod
    def of(cls, parts: list[str | Reference]) -> Self:
        reason = cls("".join(part if isinstance(part, str) else part.label for part in parts))
        reason.parts = tuple(parts)
        return reason


class ReasonWriter:
    """Turns a scorer's phrases, which number their words and documents, into text."""

    def __init__(self, fitted: FittedModel, id_and_title: Callable[[int], tuple[str, str]]) -> None:
        """`id_and_title` names the document at a row, which may be that of a new document."""
        self._fitted, self._id_and_title = fitted, id_and_title
        self._known: dict[Item, _Named] = {}

    def reason(self, phrase: Phrase) -> Reason:
        known, parts, text, whole = self._known, list[str | Reference](), "", ""
        for item in phrase:
            if isinstance(item, str):
                text += item
                continue
            before, reference, after = known.get(item) or known.setdefault(item, self._named(item))
            text += before
            if reference:
                parts += (text, reference) if text else (reference,)
                whole, text = whole + text + reference.label, after
        reason = Reason(whole + text)
        reason.parts = (*parts, text) if text else tuple(parts)
        return reason

    def _named(self, item: Item) -> _Named:
        fitted = self._fitted
        if item.kind == "word":
            return fitted.vocabulary[item.number], None, ""
        if item.kind == "phrase":
            assert fitted.ranker and fitted.ranker.mentions
            return fitted.ranker.mentions.phrases[item.number], None, ""
        if item.kind == "document":
            return _document(*self._id_and_title(item.number))
        names = fitted.names.topics if item.kind == "topic" else fitted.names.communities
        return "", Reference(item.kind, item.number, names[item.number]), ""


def _document(id_: str, title: str) -> _Named:
    """A document's title, or else its id. It is quoted, since it may hold commas."""
    label = " ".join(title.split()) or id_
    if label == id_ and id_.isdigit():
        return "", Reference("document", id_, f"document {id_}"), ""
    if len(label) > _LONGEST_TITLE:
        label = label[: _LONGEST_TITLE - 1].rstrip() + "…"
    return "“", Reference("document", id_, label), "”"
