"""A suggestion's evidence, put into the model's own words and names."""

from collections.abc import Callable

from linktopics.model.fitted import FittedModel
from linktopics.ranking.features.evidence import Evidence

_PLAIN = {
    "back": "the link back exists",
    "meaning": "close in meaning",
}


def reason(evidence: Evidence, fitted: FittedModel, subject: str) -> str:
    """`subject` names the document that was found, as against the one that was asked about."""
    kind, items, _ = evidence
    return _PLAIN[kind] if kind in _PLAIN else _PHRASES[kind](items, fitted, subject)


def _words(words: list[int], fitted: FittedModel, subject: str) -> str:
    return "shared words: " + ", ".join(fitted.vocabulary[word] for word in words)


def _titles(words: list[int], fitted: FittedModel, subject: str) -> str:
    return "one uses words of the other's title: " + ", ".join(fitted.vocabulary[w] for w in words)


def _topics(topics: list[int], fitted: FittedModel, subject: str) -> str:
    names = "; ".join(fitted.names.topics[topic] for topic in topics)
    return f"shared topic{'s' * (len(topics) > 1)}: {names}"


def _blocks(blocks: list[int], fitted: FittedModel, subject: str) -> str:
    own, theirs = (fitted.names.communities[block] for block in blocks)
    same = blocks[0] == blocks[1]
    return f"same community: {own}" if same else f"linked communities: {own}; {theirs}"


def _similar(rows: list[int], fitted: FittedModel, subject: str) -> str:
    if not rows:
        return "their words place them in the same part of the link graph"
    return f"similar documents are linked with {subject}: {_documents(rows, fitted)}"


def _neighbours(items: list[int], fitted: FittedModel, subject: str) -> str:
    count, *rows = items
    if not count:
        return f"the existing links lead near {subject}"
    more = f" and {count - len(rows):,} more" if count > len(rows) else ""
    return f"neighbour{'s' * (count > 1)} in common: {_documents(rows, fitted)}{more}"


def _degree(items: list[int], fitted: FittedModel, subject: str) -> str:
    if not items[0]:
        return f"{subject} has no links yet"
    return f"{subject} is linked with many documents ({items[0]:,})"


def _documents(rows: list[int], fitted: FittedModel) -> str:
    return ", ".join(fitted.ids[row] for row in rows)


_PHRASES: dict[str, Callable[[list[int], FittedModel, str], str]] = {
    "words": _words,
    "titles": _titles,
    "topics": _topics,
    "blocks": _blocks,
    "similar": _similar,
    "neighbours": _neighbours,
    "degree": _degree,
}
