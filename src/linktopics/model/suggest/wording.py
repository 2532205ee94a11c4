"""A suggestion's reasons, with the model's own words, titles and names filled in."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

from linktopics.model.fitted import FittedModel
from linktopics.ranking.scoring import Item, Phrase

_LONGEST_TITLE = 60  # A reason may name three documents.


class Reference(NamedTuple):
    """A part of a reason that a page can draw as a link."""

    kind: str  # "document", "topic" or "community"
    key: str | int  # the document's id, or the number of the topic or community
    label: str


_Named: TypeAlias = tuple[str, Reference | None, str]  # between the texts before and after it


class Reason(str):
    """A reason as it is read, which also knows its `parts`: pieces of text, and references."""

    parts: tuple[str | Reference, ...]

    @classmethod
    def of(cls, parts: list[str | Reference]) -> Self:
        reason = cls("".join(part if isinstance(part, str) else part.label for part in parts))
        reason.parts = tuple(parts)
        return reason


class ReasonWriter:
    """Turns phrases into reasons. Each item is looked up once, however many name it."""

    def __init__(self, fitted: FittedModel, id_and_title: Callable[[int], tuple[str, str]]) -> None:
        """`id_and_title` knows the new documents' rows too."""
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
    """Quoted, since a title may hold commas. Without a title there is only the id to go by."""
    label = " ".join(title.split()) or id_
    if label == id_ and id_.isdigit():
        return "", Reference("document", id_, f"document {id_}"), ""
    if len(label) > _LONGEST_TITLE:
        label = label[: _LONGEST_TITLE - 1].rstrip() + "…"
    return "“", Reference("document", id_, label), "”"
