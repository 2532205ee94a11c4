"""The documents of a report, with their links and suggestions."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.model.describe.profiles import CommunityProfiles, best, row_of
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggester import Suggestion

MOST_LINKS = 1_000_000
_LONGEST_TITLE = 300
_TOPICS = 5
# The search box reads these, so a small collection gets many.
_FEWEST_KEYWORDS, _MOST_KEYWORDS, _ALL_KEYWORDS = 6, 60, 100_000
_ROWS_PER_BATCH = 2_000
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)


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
    titles = [fitted.titles[row] for row in listed]
    keywords = _keywords(fitted, rows)
    words = sorted({word for own in keywords for word in own})
    places = {word: place for place, word in enumerate(words)}
    return {
        "ids": ids,
        "titles": ["" if t == id_ else _cut(t) for id_, t in zip(ids, titles, strict=True)],
        "urls": fitted.documents.urls
        and [web_address(fitted.documents.urls[row]) for row in listed],
        "communities": fit.labels[rows].tolist() if fit.partition else None,
        "lengths": fit.counts.sum(axis=1)[rows].tolist(),
        "degrees": profiles.degrees[rows].tolist(),
        "topics": _topics(fitted, rows),
        "words": [fitted.vocabulary[word] for word in words],
        "keywords": [[places[word] for word in own] for own in keywords],
        "links": _link_lists(sparse.csr_array(fit.links[rows][:, rows])),
    }


def suggestion_data(
    suggestions: Mapping[str, Sequence[Suggestion]], ids: list[str]
) -> dict[int, list[tuple[int, float, list[str]]]]:
    places = {id_: place for place, id_ in enumerate(ids)}
    return {
        places[source]: [
            (places[one.target], round(one.score, 2), one.reasons)
            for one in own
            if one.target in places
        ]
        for source, own in suggestions.items()
        if source in places
    }


def web_address(url: str) -> str:
    """The address if it is http(s), and else nothing: no other kind may become a link."""
    url = url.strip().replace(" ", "%20")
    return url if _WEB_ADDRESS.fullmatch(url) else ""


def _cut(title: str) -> str:
    return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 1]}…"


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


def _keywords(fitted: FittedModel, rows: IntArray) -> list[list[int]]:
    """Each document's words of the highest TF-IDF."""
    lists, idf = [], fitted.fit.idf
    length = min(max(_ALL_KEYWORDS // len(rows), _FEWEST_KEYWORDS), _MOST_KEYWORDS)
    for row in rows.tolist():
        words, counts = row_of(fitted.fit.counts, row)
        lists.append(words[best(np.sqrt(counts) * idf[words], length)].tolist())
    return lists


def _link_lists(links: Sparse) -> list[list[int]]:
    """Each document's targets. Past the limit, the longest lists are cut to one length."""
    lengths = np.diff(links.indptr)
    longest = int(lengths.max())
    while np.minimum(lengths, longest).sum() > MOST_LINKS:
        longest = int(longest * 0.9)
    spans = zip(links.indptr[:-1].tolist(), np.minimum(lengths, longest).tolist(), strict=True)
    return [links.indices[start : start + length].tolist() for start, length in spans]
