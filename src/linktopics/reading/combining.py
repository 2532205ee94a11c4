"""The documents of several readings as one collection, as a sync needs.

A later document replaces an earlier one with the same id. Texts or counts, metadata, links and
references are all carried over, before any word is counted.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Origin
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.word_counts import WordCounts, widened
from linktopics.files.context import Documents, Link


def combined(parts: Sequence[Documents], left_out: Collection[str]) -> Documents:
    """Join `parts` in order, without the ids in `left_out` and the links to and from them."""
    if len(parts) == 1 and not left_out:
        return parts[0]
    cells = [(part, row) for part in parts for row in range(len(part.ids))]
    latest = {part.ids[row]: place for place, (part, row) in enumerate(cells)}
    places = [place for id_, place in latest.items() if id_ not in left_out]
    chosen = [cells[place] for place in places]
    tables = (DocumentTable(p.ids, p.titles, list(p.urls) or None, p.metadata) for p in parts)
    table = reduce(DocumentTable.followed_by, tables).take(places)
    owner = {part.ids[row]: part for part, row in chosen}
    documents = Documents(
        table.ids,
        table.titles,
        pretokenised=all(part.pretokenised for part in parts),
        urls=table.urls or (),
        links=_combined_links(parts, owner, left_out),
        numbered=all(part.numbered for part in parts),
        own_links=any(part.own_links for part in parts),
        aliases={name: id_ for p in parts for name, id_ in p.aliases.items() if id_ in owner},
        metadata=table.metadata,
        origin=_origin(parts, owner),
        link_labels=[one for p in parts for one in p.link_labels if owner.get(one.source) is p],
        unchecked_links=[one for p in parts for one in p.unchecked_links if owner.get(one[0]) is p],
        unchanged=frozenset(id_ for id_, part in owner.items() if id_ in part.unchanged),
    )
    for part in parts:
        if part.references:  # All the exports were read together, so this is the only one.
            rows = np.array([table.rows.get(id_, -1) for id_ in part.ids])
            documents.references = part.references.moved(rows, len(table))
    if all(part.texts is not None for part in parts):
        texts = _ChosenTexts(chosen)
        documents.texts = texts if documents.unchanged else list(texts)
    else:
        counts, documents.words = _counts(parts)
        documents.counts = counts[places]
    return documents


class _ChosenTexts(Sequence[str]):
    """The texts at (part, row) pairs. An unchanged note is parsed only if it is asked for."""

    def __init__(self, cells: list[tuple[Documents, int]]) -> None:
        self._cells = cells

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, place: Any) -> Any:
        part, row = self._cells[place]
        return (part.texts or ())[row]


def _combined_links(
    parts: Sequence[Documents], owner: dict[str, Documents], left_out: Collection[str]
) -> Iterator[Link]:
    """Every part's links, but those of a document whose later version lists its own."""
    for part in parts:
        for link in part.links:
            latest = owner.get(link[0], part)
            is_replaced = latest is not part and latest.own_links
            if not (is_replaced or link[0] in left_out or link[1] in left_out):
                yield link


def _origin(parts: Sequence[Documents], owner: dict[str, Documents]) -> Origin | None:
    """The record of parsed notes, which is the first folder's. Others are parsed every time."""
    origins = [
        part.origin.without({id_ for id_ in part.ids if owner.get(id_) is not part})
        for part in parts
        if part.origin
    ]
    return reduce(Origin.followed_by, origins) if origins else None


def _counts(parts: Sequence[Documents]) -> tuple[Any, list[str] | None]:
    """The parts' counts stacked over all their words, and those words if any part names them."""
    matrices = [part.counts for part in parts if part.counts is not None]
    if len(matrices) < len(parts):
        raise LinkTopicsError(
            "some of the model's files hold text and others hold word counts, so they cannot be "
            "read as one collection. Update it without --sync."
        )
    named = next((part.words for part in parts if part.words), None)
    width = max(len(named or ()), *(matrix.shape[1] for matrix in matrices))
    by_position = [*(named or ()), *(f"word{n}" for n in range(len(named or ()), width))]
    each = (
        WordCounts(matrix, part.words)
        if part.words
        else WordCounts(widened(matrix, width), by_position)
        for part, matrix in zip(parts, matrices, strict=True)
    )
    counts, words = reduce(WordCounts.followed_by, each)
    return counts, words if named else None
