"""The report's data on documents: their key words, metadata, links and suggestions.

The data is in columns, with an entry for each listed document. One document refers to another by
its index in those columns, which is not its row in the model when some are left out.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import compress, count
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.sparse_rows import inverse_document_frequency
from linktopics.communities.levels import Communities
from linktopics.corpus.conditions import ENDS, SYNTAX, derived_columns, free_name
from linktopics.corpus.table import KNOWN_NAMES, Metadata, Value, as_text
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.values import BOOLEANS, ColumnType
from linktopics.corpus.word_counts import digests_of
from linktopics.corpus.word_forms import IRREGULAR_PLURALS
from linktopics.describing.cited_works import Citations, document_label
from linktopics.editing.addresses import Addresses
from linktopics.editing.placing import places
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import CommunityProfiles, best, standing
from linktopics.output.report.html_page import shown_id, shown_title, shown_value, web_address
from linktopics.ranking.signals.mention_signals import does_mention
from linktopics.reading.citations.editions import label as work_label
from linktopics.suggestions.dismissals import has_files
from linktopics.suggestions.suggestion import Reason, Reference, Suggestion

# Each budget is shared out, so a small collection is searched more deeply than a large one.
_FEWEST_WORDS, _MOST_WORDS, _BUDGET_OF_DOCUMENTS = 6, 60, 100_000
_MOST_DOCUMENTS, _BUDGET_OF_WORDS = 10, 150_000
_DIGITS = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyz", np.uint8)

MOST_CHARACTERS = 12_000_000  # of metadata: half of what a report may hold
_CHARACTERS_OF_A_CODE = 5
_LONGEST_EXCERPT = 40  # A message needs only enough of a cell to find it by.
_LONGEST_SHOWN = 300  # `shown_value` cuts the rest.

MOST_WORKS = 50_000  # outside the collection, which take about 5 MB
MOST_LINKS = 1_000_000
_TOPICS = 20  # for each document. The page shows fewer, but adds them all up under a filter.
_ROWS_PER_BATCH = 2_000

KnownPlaces = dict[tuple[Any, ...], tuple[int, str] | None]
"""For a link's two ids and their notes' digests: its line and words, if it has a place."""


def document_data(
    fitted: FittedModel, rows: IntArray, profiles: CommunityProfiles
) -> dict[str, Any]:
    """The columns for the documents in `rows`."""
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
        "standing": fit.communities and _membership(fit.communities, rows),
        "lengths": fit.counts.sum(axis=1)[rows].tolist(),
        "degrees": profiles.degrees[rows].tolist(),
        "topics": _topics(fitted, rows),
        **_keyword_data(fitted, rows),
        "metadata": _metadata_data(fitted.documents.metadata, listed),
        "conditions": _condition_data(fitted, listed),
        "links": _link_lists(sparse.csr_array(fit.links[rows][:, rows])),
    }


def by_prominence(labels: IntArray, degrees: IntArray) -> IntArray:
    """All rows, ordered so that any prefix has each community's most linked, in proportion."""
    order = np.lexsort((-degrees, labels))
    sizes = np.bincount(labels)
    place = np.empty(len(labels))
    place[order] = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.lexsort((-degrees, (place + 0.5) / sizes[labels]))


def suggestion_data(
    suggestions: Mapping[str, Sequence[Suggestion]],
    best_of_all: Sequence[Suggestion],
    places: Mapping[str, int],
) -> dict[str, Any]:
    """Each listed document's suggestions, and the two ends of the best of them all.

    `places` maps an id to its index in the report. A reason is a list of texts and of indices into
    `references`, which the page draws as links.
    """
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
    missing = [(places[a], places[b]) for a, b, *_ in best_of_all if a in places and b in places]
    return {"suggestions": listed, "missing": missing, "references": list(references)}


def literature_data(citations: Citations, rows: IntArray) -> dict[str, Any]:
    """What the documents in `rows` cite: each other, and the most cited outside works.

    The outside works are numbered after the documents. `counts` includes the works left out.
    """
    cites, n = citations.matrix[rows], len(citations.documents)
    cited_by = np.bincount(cites.indices, minlength=cites.shape[1])[n:]
    outside = n + np.sort(
        best(cited_by.astype(float), min(MOST_WORKS, int(np.count_nonzero(cited_by))))
    )
    works = [citations.work(number) for number in outside.tolist()]
    return {
        "labels": [shown_value(work_label(work)) for work in works],
        "years": [work.year for work in works],
        "dois": [work.doi for work in works],
        "cites": cites[:, np.append(rows, outside)].tolil().rows.tolist(),
        "counts": np.diff(cites.indptr).tolist(),
    }


class NoteData:
    """For notes or pages: the addresses that open each, and where its suggested links would go.

    `folder` is where the report will be saved. Only the words to link are kept, never their
    sentence. The places in `known` are not looked for again, and it is brought up to date.
    """

    def __init__(
        self, fitted: FittedModel, base_url: str | None, folder: Path | None, known: KnownPlaces
    ) -> None:
        self._fitted, addresses = fitted, Addresses(fitted, base_url)
        self._addresses: dict[str, Callable[[str], str | None]] = {
            "site": addresses.on_site,
            "obsidian": addresses.in_obsidian,
        }
        if folder and has_files(fitted):
            self._addresses["file"] = addresses.relative_to(folder)
        self._known = known

    def place(self, suggestions: Mapping[str, Sequence[Suggestion]]) -> None:
        """Find the line and words for each suggestion: at either end, unless links are directed."""
        fitted = self._fitted
        lists = suggestions.values() if has_files(fitted) else ()
        pairs = [one[:2] for own in lists for one in own]
        if not fitted.fit.settings.directed:
            pairs = sorted({*pairs, *(pair[::-1] for pair in pairs)})  # A note's parse is cached.
        if pairs and fitted.index.side_info.mentions:
            # The model knows which texts name which notes, so the others need not be read.
            ends = np.array([[fitted.rows[id_] for id_ in pair] for pair in pairs])
            pairs = list(compress(pairs, does_mention(fitted.index, *ends.T)))
        digests = fitted.origin.digests if fitted.origin else {}
        keys = {pair: (*pair, *map(digests.get, pair)) for pair in pairs}
        if new := [pair for pair in pairs if keys[pair] not in self._known]:
            for pair, place in zip(new, places(fitted, new), strict=True):
                self._known[keys[pair]] = place and (place.line, place.text)
        for outdated in self._known.keys() - keys.values():
            del self._known[outdated]

    def of(self, numbers: Mapping[str, int]) -> dict[str, Any]:
        """The addresses and places of the listed documents, which `numbers` has in order."""
        columns = {way: list(map(address, numbers)) for way, address in self._addresses.items()}
        return {
            "addresses": {way: column for way, column in columns.items() if any(column)},
            "places": {
                f"{numbers[source]},{numbers[target]}": place
                for (source, target, *_), place in sorted(self._known.items())
                if place and source in numbers and target in numbers
            },
        }


def _keyword_data(fitted: FittedModel, rows: IntArray) -> dict[str, Any]:
    """Each document's best words, and each word's best documents, listed by document.

    A document's `strengths` have a digit in base 36 for each of its `keywords`: the square root of
    that word's weight, from 0 to 1. `rareWords` lists documents by the first 32 bits of a word's
    SHA-256, so that a search finds a word that the report cannot spell.
    """
    weights, n_counted = _keyword_weights(fitted, rows), len(fitted.vocabulary)
    n_words = min(max(_BUDGET_OF_DOCUMENTS // len(rows), _FEWEST_WORDS), _MOST_WORDS)
    n_documents = min(_BUDGET_OF_WORDS // n_counted, _MOST_DOCUMENTS)
    by_word = _best_of_rows(weights[:, :n_counted].T.tocsr(), n_documents)
    by_word.resize(weights.shape[::-1])
    kept = _best_of_rows(weights, n_words).maximum(by_word.T).tocoo()
    is_rare = kept.col >= n_counted
    rare: dict[str, list[int]] = {}
    digests = fitted.spare.digests[kept.col[is_rare] - n_counted].tolist()
    for digest, place in zip(digests, kept.row[is_rare].tolist(), strict=True):
        rare.setdefault(f"{digest >> 32:08x}", []).append(place)
    kept = sparse.csr_array(kept)[:, :n_counted].tocoo()
    order = np.lexsort((kept.col, -kept.data, kept.row))
    words, places = np.unique(kept.col[order], return_inverse=True)
    digits = _DIGITS[np.ceil(34.9 * np.sqrt(kept.data[order])).astype(int)].tobytes().decode()
    ends = np.cumsum(np.bincount(kept.row, minlength=len(rows))).tolist()
    spans = list(map(slice, [0, *ends], ends))
    return {
        "words": [fitted.vocabulary[word] for word in words],
        "keywords": [places[span].tolist() for span in spans],
        "strengths": [digits[span] for span in spans],
        "rareWords": rare,
        "irregularPlurals": IRREGULAR_PLURALS,
        **_language_rules(fitted.tokeniser, [fitted.vocabulary[word] for word in words]),
        "stopWords": sorted(fitted.tokeniser.stop_words) if fitted.tokeniser else [],
    }


def _language_rules(tokeniser: Tokeniser | None, words: list[str]) -> dict[str, Any]:
    """What the page needs to find these words in a query: their stems, and if it must cut them."""
    languages, stem = (tokeniser.languages, tokeniser.stem) if tokeniser else ((), None)
    has_endings = stem or "ko" in languages
    return {
        "stems": [stem(word) if stem else word for word in words] if has_endings else [],
        "segmented": not {"zh", "ja"}.isdisjoint(languages),
    }


def _keyword_weights(fitted: FittedModel, rows: IntArray) -> Sparse:
    """√count × IDF, in rows of length 1, so that a long document is not about everything."""
    # A word too rare for the model may be one document's subject. Said once, it is more likely a
    # slip or a secret.
    rare = fitted.spare.counts
    common = digests_of(fitted.tokeniser.common_words if fitted.tokeniser else ())
    rare = sparse.csr_array(
        rare.multiply(rare > 1).multiply(~np.isin(fitted.spare.digests, common))
    )
    rare.eliminate_zeros()
    counts = sparse.hstack([fitted.fit.counts, rare], format="csr")
    idf = inverse_document_frequency(counts).astype(np.float32)
    weights = counts[rows].astype(np.float32)
    weights.data = np.sqrt(weights.data) * idf[weights.indices]
    lengths = np.sqrt(weights.power(2).sum(axis=1))
    weights.data /= np.repeat(np.maximum(lengths, 1e-12), np.diff(weights.indptr))
    return weights


def _best_of_rows(matrix: Sparse, n: int) -> Sparse:
    """Keep the `n` largest of each row of a positive float32 matrix. Ties go to the first."""
    lengths = np.diff(matrix.indptr)
    rows = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
    # Positive floats are in the order of their bits, so one sort does for the rows and the values.
    order = np.argsort((rows << 32) - matrix.data.view(np.int32), kind="stable")
    kept = order[np.arange(matrix.nnz) - matrix.indptr[rows] < n]
    new_starts = np.append(0, np.minimum(lengths, n).cumsum())
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], new_starts), matrix.shape)


def _metadata_data(metadata: Metadata, rows: list[int]) -> list[dict[str, Any]]:
    """The metadata columns over `rows`, within `MOST_CHARACTERS`.

    Past the limit the longest columns are dropped, and those with a known name are dropped last.
    """
    columns = {
        name: _dictionary_encoded([values[row] for row in rows])
        for name, values in metadata.items()
    }
    sizes = {name: _encoded_size(*column) for name, column in columns.items()}
    total = 0
    for name in sorted(sizes, key=lambda name: (name not in KNOWN_NAMES, sizes[name])):
        if total + sizes[name] <= MOST_CHARACTERS:
            total += sizes[name]
        else:
            del columns[name]
    return [
        {
            "name": name,
            "values": list(map(shown_value, values)),
            "cells": cells,
            **_column_type(name, metadata[name], values),
        }
        for name, (values, cells) in columns.items()
    ]


def _condition_data(fitted: FittedModel, rows: list[int]) -> dict[str, Any]:
    """What the page's filter needs to apply a condition as `corpus.conditions` does."""
    documents = fitted.documents
    derived = derived_columns(documents, standing(fitted.fit))
    names = {name: free_name(name, documents.metadata) for name in derived}
    own: dict[str, list[Any]] = {"id": documents.ids, "title": documents.titles}
    types = {
        name: _column_type(name, texts, [texts[row] for row in rows]) for name, texts in own.items()
    }
    return {
        "syntax": SYNTAX,
        "ends": ENDS,
        "booleans": BOOLEANS,
        "names": names,
        "derived": _metadata_data({names[name]: make() for name, make in derived.items()}, rows),
        **types,
    }


def _column_type(name: str, column: list[Value], values: list[str]) -> dict[str, Any]:
    """The type of the whole `column`, for the page's filter.

    `readings` maps the index of a listed value to its parsed meanings, where the text alone would
    not give them. `misfit` quotes the start of the first cell that is not of that type.
    """
    found = ColumnType.of(name, column)
    misfit = None if found.misfit is None else _excerpt(shown_value(str(found.misfit)))
    by_text = {str(cell): own for cell, own in found.readings.items()}
    readings = {
        str(place): own
        for place, text in enumerate(values if by_text else ())
        if [*map(str, own := by_text.get(text, ()))] != [text] or found.kind == "boolean"
    }
    return {"kind": found.kind, "misfit": misfit, "readings": readings}


def _excerpt(text: str) -> str:
    return text if len(text) <= _LONGEST_EXCERPT else f"{text[: _LONGEST_EXCERPT - 1]}…"


def _dictionary_encoded(column: list[Value]) -> tuple[list[str], list[tuple[int, ...]]]:
    """The distinct values as text, and for each document the indices of its own among them."""
    places = defaultdict[str, int](count().__next__)
    lists = (value if isinstance(value, list) else [as_text(value)] for value in column)
    cells = [tuple(map(places.__getitem__, filter(None, texts))) for texts in lists]
    return list(places), cells


def _encoded_size(values: list[str], cells: list[tuple[int, ...]]) -> int:
    """About how many characters a column takes in the page."""
    shown = sum(min(len(value), _LONGEST_SHOWN) for value in values)
    return shown + _CHARACTERS_OF_A_CODE * sum(map(len, cells)) + 3 * len(cells)


def _byline_and_title(fitted: FittedModel, row: int) -> tuple[str, str]:
    """A paper's label, split before its title, so that a search can match the title exactly."""
    label, title = document_label(fitted.documents, row), fitted.titles[row]
    return (label.removesuffix(title), title) if label.endswith(title) else ("", label)


def _membership(communities: Communities, rows: IntArray) -> dict[str, list[int]]:
    return {
        "confidence": np.rint(100 * communities.confidence[rows]).astype(int).tolist(),
        "byText": communities.by_text[rows].astype(int).tolist(),
        "strays": np.flatnonzero((communities.strays & communities.placed)[rows]).tolist(),
        "unplaced": np.flatnonzero(~communities.placed[rows]).tolist(),
    }


def _topics(fitted: FittedModel, rows: IntArray) -> list[list[int]]:
    """Each document's largest topics, as topic, percentage, topic, percentage, ..."""
    lists = []
    for first in range(0, len(rows), _ROWS_PER_BATCH):
        theta = fitted.fit.proportions(rows[first : first + _ROWS_PER_BATCH])
        topics = np.argsort(-theta, axis=1, kind="stable")[:, :_TOPICS]
        percents = np.rint(100 * np.take_along_axis(theta, topics, axis=1)).astype(int)
        lengths = 2 * np.maximum((percents > 0).sum(axis=1), 1)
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
