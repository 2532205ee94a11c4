"""A suggestion's evidence, with the model's own words, titles and names filled in."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

from linktopics.model.fitted import FittedModel
from linktopics.ranking.features.evidence import Item, Phrase

_LONGEST_TITLE = 60


class Reference(NamedTuple):
    """A part of a reason that a page can draw as a link."""

    kind: str  # "document", "topic" or "community"
    key: str | int  # the document's id, or the number of the topic or community
    label: str


class Reason(str):
    """A reason as it is read, which also knows its `parts`: pieces of text, and references."""

    parts: tuple[str | Reference, ...]

    @classmethod
    def of(cls, parts: list[str | Reference]) -> Self:
        reason = cls("".join(part if isinstance(part, str) else part.label for part in parts))
        reason.parts = tuple(parts)
        return reason


def reason(
    phrase: Phrase, fitted: FittedModel, id_and_title: Callable[[int], tuple[str, str]]
) -> Reason:
    """`id_and_title` knows the new documents' rows too."""

    def named(item: Item) -> Iterator[str | Reference]:
        if item.kind == "word":
            yield fitted.vocabulary[item.number]
        elif item.kind == "phrase":
            assert fitted.ranker and fitted.ranker.mentions
            yield fitted.ranker.mentions.phrases[item.number]
        elif item.kind == "document":
            yield from _document(*id_and_title(item.number))
        else:
            names = fitted.names.topics if item.kind == "topic" else fitted.names.communities
            yield Reference(item.kind, item.number, names[item.number])

    parts: list[str | Reference] = []
    for item in phrase:
        for part in (item,) if isinstance(item, str) else named(item):
            if isinstance(part, str) and parts and isinstance(parts[-1], str):
                parts[-1] += part
            else:
                parts.append(part)
    return Reason.of(parts)


def _document(id_: str, title: str) -> list[str | Reference]:
    """Quoted, since a title may hold commas. Without a title there is only the id to go by."""
    label = " ".join(title.split()) or id_
    if label == id_ and id_.isdigit():
        return [Reference("document", id_, f"document {id_}")]
    if len(label) > _LONGEST_TITLE:
        label = label[: _LONGEST_TITLE - 1].rstrip() + "…"
    return ["“", Reference("document", id_, label), "”"]
