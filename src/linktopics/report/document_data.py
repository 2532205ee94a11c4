"""The documents of a report, with their links and suggestions."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.communities.levels import Communities
from linktopics.model.describe.profiles import CommunityProfiles
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.labels import document_label
from linktopics.model.suggest.suggester import Suggestion
from linktopics.model.suggest.wording import Reason, Reference
from linktopics.report.keyword_data import keyword_data
from linktopics.report.metadata_data import condition_data, metadata_data
from linktopics.report.shown_text import shown_id, shown_title, web_address

MOST_LINKS = 1_000_000
_TOPICS = 5
_ROWS_PER_BATCH = 2_000


def by_prominence(labels: IntArray, degrees: IntArray) -> IntArray:
    """Rows, such that any first few are the most linked of each community, in proportion."""
    order = np.lexsort((-degrees, labels))
    sizes = np.bincount(labels)
    place = np.empty(len(labels))
    place[order] = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.lexsort((-degrees, (place + 0.5) / sizes[labels]))


def document_data(
    fitted: FittedModel, rows: IntArray, profiles: CommunityProfiles
) -> dict[str, Any]:
    """Columns over `rows`. Links and suggestions name a document by its place in them."""
    fit, listed = fitted.fit, rows.tolist()
    ids = [fitted.ids[row] for row in listed]
    bylines, titles = zip(*(_byline_and_title(fitted, row) for row in listed), strict=True)
    return {
        "ids": list(map(shown_id, ids)),
        "titles": ["" if t == id_ else shown_title(t) for id_, t in zip(ids, titles, strict=True)],
        "bylines": list(map(shown_title, bylines)) if any(bylines) else None,
        "urls": fitted.documents.urls
        and [web_address(fitted.documents.urls[row]) for row in listed],
        "levels": fit.levels[rows].T.tolist() if fit.partition else None,
        "standing": fit.communities and _standing(fit.communities, rows),
        "lengths": fit.counts.sum(axis=1)[rows].tolist(),
        "degrees": profiles.degrees[rows].tolist(),
        "topics": _topics(fitted, rows),
        **keyword_data(fitted, rows),
        "metadata": metadata_data(fitted.documents.metadata, listed),
        "conditions": condition_data(fitted.documents, listed),
        "links": _link_lists(sparse.csr_array(fit.links[rows][:, rows])),
    }


def suggestion_data(
    suggestions: Mapping[str, Sequence[Suggestion]], places: Mapping[str, int]
) -> dict[str, Any]:
    """A reason is a list of texts and of places in `references`, which the page draws as links."""
    references: dict[tuple[str, str | int, str], int] = {}

    @cache
    def drawn(one: Reference) -> str | int:
        number = places.get(str(one.key)) if one.kind == "document" else one.key
        label = shown_title(one.label)
        if number is None:
            return label
        return references.setdefault((one.kind, number, label), len(references))

    def entry(one: Suggestion) -> tuple[int, float, list[list[str | int]], float | None]:
        reasons = [
            [part if isinstance(part, str) else drawn(part) for part in reason.parts]
            for reason in cast("list[Reason]", one.reasons)
        ]
        return places[one.target], round(one.score, 2), reasons, one.strength

    listed = {
        places[source]: [entry(one) for one in own if one.target in places]
        for source, own in suggestions.items()
        if source in places
    }
    return {"suggestions": listed, "references": list(references)}


def missing_data(missing: Sequence[Suggestion], ids: Sequence[str]) -> list[tuple[int, int]]:
    """The places of each pair's ends. The rest is among the source's own suggestions."""
    places = {id_: place for place, id_ in enumerate(ids)}
    pairs = (one[:2] for one in missing)
    return [(places[a], places[b]) for a, b in pairs if a in places and b in places]


def _byline_and_title(fitted: FittedModel, row: int) -> tuple[str, str]:
    """A paper's label, cut before its title, which a search must still find exactly."""
    label, title = document_label(fitted.documents, row), fitted.titles[row]
    return (label.removesuffix(title), title) if label.endswith(title) else ("", label)


def _standing(communities: Communities, rows: IntArray) -> dict[str, list[int]]:
    return {
        "confidence": np.rint(100 * communities.confidence[rows]).astype(int).tolist(),
        "byText": communities.by_text[rows].astype(int).tolist(),
        "strays": np.flatnonzero(communities.strays[rows]).tolist(),
    }


def _topics(fitted: FittedModel, rows: IntArray) -> list[list[int]]:
    """Each document's largest topics, as topic, percentage, topic, percentage, ..."""
    lists = []
    for first in range(0, len(rows), _ROWS_PER_BATCH):
        theta = fitted.fit.proportions(rows[first : first + _ROWS_PER_BATCH])
        topics = np.argsort(-theta, axis=1, kind="stable")[:, :_TOPICS]
        percents = np.rint(100 * np.take_along_axis(theta, topics, axis=1)).astype(int)
        lengths = 2 * np.maximum((percents >= 3).sum(axis=1), 1)
        flat = np.stack([topics, percents], axis=2).reshape(len(theta), -1).tolist()
        lists += [own[:length] for own, length in zip(flat, lengths.tolist(), strict=True)]
    return lists


def _link_lists(links: Sparse) -> list[list[int]]:
    """Each document's targets. Past the limit, the longest lists are cut to one length."""
    lengths = np.diff(links.indptr)
    longest = int(lengths.max())
    while np.minimum(lengths, longest).sum() > MOST_LINKS:
        longest = int(longest * 0.9)
    spans = zip(links.indptr[:-1].tolist(), np.minimum(lengths, longest).tolist(), strict=True)
    return [links.indices[start : start + length].tolist() for start, length in spans]
