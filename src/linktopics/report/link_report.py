"""The report of a link topic model, cut to a size that opens quickly."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import IntArray
from linktopics.model.describe.profiles import CommunityProfiles
from linktopics.model.fitted import FittedModel
from linktopics.model.layout.layout import Layout, lay_out
from linktopics.model.public import with_shared_fields
from linktopics.model.suggest.suggester import Suggester, Suggestion
from linktopics.model.suggest.suggesting import fallback, suggest_for_rows
from linktopics.report import document_data as documents
from linktopics.report import group_data as groups
from linktopics.report.convergence import convergence_data
from linktopics.report.map_data import map_data
from linktopics.report.note_data import NoteData
from linktopics.report.page import PageData, Report, render
from linktopics.report.trend_data import trend_data

MOST_DOCUMENTS = 100_000
MOST_BYTES = 24_000_000  # of data; the styles and scripts add less than 0.1 MB
_SUGGESTIONS = 5
# Each document is ranked against all the others, so a large collection has only a few ranked.
_ALL_RANKED_UP_TO = 10_000
_RANKED_OTHERWISE = 2_000
_SCRIPTS = [
    f"links/{name}.js"
    for name in (
        *("collection", "map/regions", "map/colouring", "map/labels", "map/drawing"),
        *("matrix", "quality", "overview", "topics", "communities", "community", "trends"),
        *("metadata", "notes", "suggestions", "documents"),
        *("matching", "finding", "search", "main"),
    )
]


def link_report(
    fitted: FittedModel,
    title: str,
    suggest_for: int | None = None,
    n_jobs: int | None = 1,
    notes: NoteData | None = None,
    fields: Iterable[str] = (),
) -> Report:
    n, profiles = len(fitted.ids), CommunityProfiles(fitted.fit)
    prominent = documents.by_prominence(fitted.fit.labels, profiles.degrees)
    if suggest_for is None:
        suggest_for = n if n <= _ALL_RANKED_UP_TO else _RANKED_OTHERWISE
    asked = prominent[: min(suggest_for, MOST_DOCUMENTS)]
    suggestions, missing = _suggested(fitted, asked, n_jobs)
    notes = notes or NoteData(fitted, None, None)
    # Only now, since suggestions and addresses depend on fields such as aliases and slugs.
    fitted = with_shared_fields(fitted, fields)
    with progress.task("Writing the report"):
        notes.place(suggestions)
        summary, layout = _summary(fitted, profiles), lay_out(fitted)
        # The documents that other views point to are the last to be left out.
        wanted = [row for topic in summary["topics"] for row, _ in topic["documents"]]
        wanted += [row for one in summary["levels"][profiles.level] for row in one["central"]]
        for source, own in suggestions.items():
            wanted += [fitted.rows[id_] for id_ in (source, *(one.target for one in own))]
        order = _distinct(np.append(wanted, prominent).astype(int))
        count = min(n, MOST_DOCUMENTS)
        while True:
            rows = np.sort(order[:count])
            data = _with_documents(summary, fitted, rows, profiles, layout, suggestions)
            data["missing"] = documents.missing_data(missing, [fitted.ids[row] for row in rows])
            data["notes"] = notes.of([fitted.ids[row] for row in rows.tolist()])
            embedded = PageData.of(data)
            if len(embedded.text) <= MOST_BYTES or count == 1:
                return render(title, embedded, _SCRIPTS, data["leftOut"])
            count = max(int(0.9 * count * MOST_BYTES / len(embedded.text)), 1)


def _suggested(
    fitted: FittedModel, rows: IntArray, n_jobs: int | None
) -> tuple[dict[str, list[Suggestion]], list[Suggestion]]:
    """Each document's own, and of those the best of all."""
    if not len(rows):
        return {}, []
    found = suggest_for_rows(fitted, rows, _SUGGESTIONS, n_jobs=n_jobs)
    own = {fitted.ids[row]: own for row, own in zip(rows.tolist(), found, strict=True)}
    return own, Suggester(fitted).pooled(found)


def _with_documents(
    summary: dict[str, Any],
    fitted: FittedModel,
    rows: IntArray,
    profiles: CommunityProfiles,
    layout: Layout,
    suggestions: dict[str, list[Suggestion]],
) -> dict[str, Any]:
    places = {fitted.ids[row]: place for place, row in enumerate(rows.tolist())}

    def listed(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        return [(places[id_], share) for row, share in pairs if (id_ := fitted.ids[row]) in places]

    def with_central(community: dict[str, Any]) -> dict[str, Any]:
        ids = (fitted.ids[row] for row in community["central"])
        return {**community, "central": [places[id_] for id_ in ids if id_ in places]}

    data = {
        **summary,
        "topics": [{**one, "documents": listed(one["documents"])} for one in summary["topics"]],
        "levels": [list(map(with_central, level)) for level in summary["levels"]],
        "map": map_data(layout, rows),
        "documents": documents.document_data(fitted, rows, profiles),
        **documents.suggestion_data(suggestions, places),
    }
    return {**data, "leftOut": _left_out(data) + _metadata_left_out(data, fitted)}


def _distinct(rows: IntArray) -> IntArray:
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _summary(fitted: FittedModel, profiles: CommunityProfiles) -> dict[str, Any]:
    fit, settings = fitted.fit, fitted.fit.settings
    return {
        "size": {
            "documents": fit.n_documents,
            "links": fit.links.nnz,
            "pairs": profiles.pairs.nnz,
            "inside": int(profiles.links_inside.sum()),
            "words": len(fitted.vocabulary),
            "tokens": int(fit.counts.data.sum(dtype=np.int64)),
            "communities": int(np.count_nonzero(profiles.sizes)),
            "strays": int(fit.communities.strays.sum()) if fit.communities else 0,
        },
        "fit": {
            "model": settings.model,
            "directed": settings.directed,
            "corrected": settings.degree_corrected,
            "seed": settings.seed,
            "fallback": fallback(fitted),
            **convergence_data(fit.trace),
        },
        "trends": trend_data(fitted),
        "evaluation": fitted.evaluation,
        "topics": groups.topic_data(fitted),
        "level": profiles.level,
        "levels": [groups.community_data(fitted, level) for level in range(fit.levels.shape[1])],
        "matrix": groups.matrix_data(fitted, profiles),
    }


def _left_out(data: dict[str, Any]) -> list[str]:
    listed, ranked = len(data["documents"]["ids"]), len(data["suggestions"])
    which = ", chiefly the most linked" + (" of each community" if data["matrix"] else "")
    parts = (
        ("The report lists", listed, "documents", which),
        ("The report lists", sum(map(len, data["documents"]["links"])), "links", ""),
        ("The report suggests links for", ranked, "documents", which if ranked else ""),
        ("The report describes the largest", groups.MOST_COMMUNITIES, "communities", ""),
        ("The block matrix shows the largest", groups.MOST_IN_MATRIX, "communities", ""),
    )
    return [
        f"{start} {count:,} of the {data['size'][kind]:,} {kind}{end}."
        for start, count, kind, end in parts
        if count < data["size"][kind]
    ]


def _metadata_left_out(data: dict[str, Any], fitted: FittedModel) -> list[str]:
    kept = {column["name"] for column in data["documents"]["metadata"]}
    names = ", ".join(name for name in fitted.documents.metadata if name not in kept)
    return [f"The report has no room for this metadata: {names}."] if names else []
