"""`make_report`: the report of any fitted model, cut to a size that opens quickly.

Topics and communities are summarised once. Documents are then listed in order of importance, and
fewer are listed until the data fits `MOST_BYTES`. The page says what was left out.
"""

from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import IntArray
from linktopics.base.container import checked_contents, read_model
from linktopics.base.errors import LinkTopicsError
from linktopics.describing.cited_works import Citations
from linktopics.describing.layout import lay_out
from linktopics.describing.summaries import sample_note
from linktopics.model.fitted import KIND, FittedModel
from linktopics.model.word_model import SIZE_NAMES, FittedWords
from linktopics.model.word_model_file import words_from_tree
from linktopics.naming.profiles import CommunityProfiles
from linktopics.output.public import checked_fields, public_view, with_shared_fields
from linktopics.output.report import document_data, group_data
from linktopics.output.report.document_data import KnownPlaces, NoteData
from linktopics.output.report.group_data import convergence_data, map_data, trend_data, word_report
from linktopics.output.report.html_page import PageData, Report, render
from linktopics.suggestions.recommender import Recommender, fallback
from linktopics.suggestions.shortlist import links_are_citations
from linktopics.suggestions.suggestion import Suggestion

MOST_DOCUMENTS = 100_000
MOST_BYTES = 24_000_000  # of data; the styles and scripts add less than 0.1 MB
_SUGGESTIONS = 5
# Each document is ranked against all the others, so a large collection has only a few ranked.
_ALL_RANKED_UP_TO = 10_000
_RANKED_OTHERWISE = 2_000
_SCRIPTS = [
    f"links/{name}.js"
    for name in (
        *("collection", "map/regions", "map/colouring", "map/labels"),
        *("map/viewport", "map/drawing"),
        *("matrix", "quality", "overview", "topics", "communities", "community", "trends"),
        *("metadata", "filter", "literature", "notes", "suggestions", "documents"),
        *("matching", "finding", "search", "main"),
    )
]


def make_report(
    model: Any,
    *,
    title: str | None = None,
    suggest_for: int | None = None,
    base_url: str | None = None,
    folder: str | PathLike[str] | None = None,
    fields: str | Iterable[str] = (),
    include_private: bool = False,
) -> Report:
    """One offline page on a fitted model.

    Parameters
    ----------
    model : LinkTopicModel, LPMRFMixture or LPMRFTopicModel
    title : str, optional
        The page's heading.
    suggest_for : int, optional
        How many documents get suggested links, the most linked first. By default that is all of
        up to 10,000, and 2,000 of a larger collection.
    base_url : str, optional
        The address of the site that a model's pages are published on, to link each to its own.
    folder : path, optional
        Where the report will be saved. With it, each note has a relative link to its file.
    fields : str or list of str, optional
        Front matter to show besides the known names, such as `tags` and `year`.
    include_private : bool, default=False
        Whether to show the documents that hold anything private. A word model cannot leave
        documents out, so one that was fitted on private notes has no report without this.

    Examples
    --------
    >>> from linktopics import LinkTopicModel
    >>> model = LinkTopicModel(2, n_sweeps=5).fit([[3, 1, 0], [0, 1, 4]])
    >>> "<title>Two notes</title>" in make_report(model, title="Two notes").html
    True
    """
    from linktopics.estimators.link_topic_model import LinkTopicModel
    from linktopics.estimators.word_models import WordModel

    if suggest_for is not None and (not isinstance(suggest_for, Integral) or suggest_for < 0):
        raise LinkTopicsError(f"suggest_for is {suggest_for!r}. Use a whole number, 0 or more.")
    if not isinstance(model, LinkTopicModel | WordModel):
        raise _no_report(type(model).__name__)
    return report_of(
        model._fitted,
        title,
        suggest_for,
        base_url,
        folder,
        model.n_jobs,
        fields=fields,
        include_private=include_private,
    )


def report_of(
    model: FittedModel | FittedWords,
    title: str | None,
    suggest_for: int | None,
    base_url: str | None,
    folder: str | PathLike[str] | None,
    n_jobs: int | None,
    *,
    fields: str | Iterable[str] = (),
    include_private: bool = False,
    live: bool = False,
    known_places: KnownPlaces | None = None,
) -> Report:
    """`make_report` for a fitted model without its estimator. A `live` one is for the server.

    Give each report of a changing model the same `known_places`, so that few notes are read again.
    """
    if isinstance(model, FittedWords):
        model.check_public(include_private)
        return word_report(model, title or "Linked words")
    fields = checked_fields(model.documents, fields)
    model = public_view(model, include_private, n_jobs)
    known = {} if known_places is None else known_places
    notes = NoteData(model, base_url, None if folder is None else Path(folder), known)
    return _link_report(model, title or "Linked topics", suggest_for, n_jobs, notes, fields, live)


def open_reportable(path: Path, collection: Path | None) -> FittedModel | FittedWords:
    """Read a link or word model. Unlike `load`, this does not import scikit-learn."""
    kind, tree = read_model(path)
    if kind != KIND and kind not in SIZE_NAMES:
        raise _no_report(kind)
    with checked_contents(path):
        if kind in SIZE_NAMES:
            return words_from_tree(kind, tree)
        fitted = FittedModel.from_tree(tree)
    fitted.find_collection(path, collection)
    return fitted


def _link_report(
    fitted: FittedModel,
    title: str,
    suggest_for: int | None,
    n_jobs: int | None,
    notes: NoteData,
    fields: Iterable[str],
    live: bool,
) -> Report:
    n, profiles = len(fitted.ids), CommunityProfiles(fitted.fit)
    prominent = document_data.by_prominence(fitted.fit.labels, profiles.degrees)
    if suggest_for is None:
        suggest_for = n if n <= _ALL_RANKED_UP_TO else _RANKED_OTHERWISE
    asked = prominent[: 0 if fitted.fit.census else min(suggest_for, MOST_DOCUMENTS)]
    suggestions, missing = _suggested(fitted, asked, n_jobs)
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
        order = np.array([*dict.fromkeys([*wanted, *prominent.tolist()])])
        citations = Citations.of(fitted) if fitted.references else None
        count = min(n, MOST_DOCUMENTS)
        while True:
            rows = np.sort(order[:count])
            places = {fitted.ids[row]: place for place, row in enumerate(rows.tolist())}
            data = {
                **_renumbered(summary, rows),
                "map": map_data(layout, rows),
                "documents": document_data.document_data(fitted, rows, profiles),
                **document_data.suggestion_data(suggestions, missing, places),
                "literature": citations and document_data.literature_data(citations, rows),
                "notes": notes.of(places),
            }
            data["leftOut"] = _left_out(data, fitted)
            embedded = PageData.of(data)
            if len(embedded.text) <= MOST_BYTES or count == 1:
                return render(title, embedded, _SCRIPTS, data["leftOut"], live)
            count = max(int(0.9 * count * MOST_BYTES / len(embedded.text)), 1)


def _suggested(
    fitted: FittedModel, rows: IntArray, n_jobs: int | None
) -> tuple[dict[str, list[Suggestion]], list[Suggestion]]:
    """The suggestions of each document in `rows`, and the best of them all."""
    if not len(rows):
        return {}, []
    recommender = Recommender(fitted, n_jobs=n_jobs)
    if recommender.direction == "both" and (years := recommender.years) is not None:
        # What a paper should cite is ranked apart, or later papers would crowd it out.
        found = recommender.suggest(rows, _SUGGESTIONS, citing="out")
        later = recommender.suggest(rows, _SUGGESTIONS, citing="in")
        lists = [
            own + [one for one in more if years[fitted.rows[one.target]] > years[row]]
            for row, own, more in zip(rows, found, later, strict=True)
        ]
    else:
        lists = found = recommender.suggest(rows, _SUGGESTIONS)
    by_id = {fitted.ids[row]: own for row, own in zip(rows.tolist(), lists, strict=True)}
    return by_id, recommender.pooled(found)


def _renumbered(summary: dict[str, Any], rows: IntArray) -> dict[str, Any]:
    """The summary, with each document as its place in `rows`. Any others are dropped."""
    places = {row: place for place, row in enumerate(rows.tolist())}

    def topic(one: dict[str, Any]) -> dict[str, Any]:
        listed = [(places[row], share) for row, share in one["documents"] if row in places]
        return {**one, "documents": listed}

    def community(one: dict[str, Any]) -> dict[str, Any]:
        return {**one, "central": [places[row] for row in one["central"] if row in places]}

    levels = [list(map(community, level)) for level in summary["levels"]]
    return {**summary, "topics": list(map(topic, summary["topics"])), "levels": levels}


def _summary(fitted: FittedModel, profiles: CommunityProfiles) -> dict[str, Any]:
    """The data that does not depend on which documents are listed."""
    fit, settings, census = fitted.fit, fitted.fit.settings, fitted.fit.census
    found = None if census else fit.communities
    return {
        "sample": sample_note(fitted),
        "size": {
            "documents": (census or fit).n_documents,
            "links": census.n_links if census else fit.links.nnz,
            "pairs": profiles.pairs.nnz,
            "inside": int(profiles.links_inside.sum()),
            "words": len(fitted.vocabulary),
            "tokens": round(
                float((fit.topic_word if census else fit.counts).data.sum(dtype=float))
            ),
            "communities": int(np.count_nonzero(profiles.sizes)),
            "strays": int(found.strays[found.placed].sum()) if found else 0,
            "unplaced": int((~found.placed).sum()) if found else 0,
        },
        "fit": {
            "model": settings.model,
            "directed": settings.directed,
            "citations": links_are_citations(fitted),
            "corrected": settings.degree_corrected,
            "seed": settings.seed,
            "fallback": fallback(fitted),
            **convergence_data(fit.trace),
        },
        "trends": trend_data(fitted),
        "evaluation": fitted.evaluation,
        "topics": group_data.topic_data(fitted),
        "level": profiles.level,
        "levels": [
            group_data.community_data(fitted, level) for level in range(fit.levels.shape[1])
        ],
        "matrix": group_data.matrix_data(fitted, profiles),
    }


def _left_out(data: dict[str, Any], fitted: FittedModel) -> list[str]:
    """A sentence for each kind of thing that the report has only some of."""
    listed, ranked = len(data["documents"]["ids"]), len(data["suggestions"])
    which = ", chiefly the most linked" + (" of each community" if data["matrix"] else "")
    parts = (
        ("The report lists", listed, "documents", which),
        ("The report lists", sum(map(len, data["documents"]["links"])), "links", ""),
        ("The report suggests links for", ranked, "documents", which if ranked else ""),
        ("The report describes the largest", group_data.MOST_COMMUNITIES, "communities", ""),
        ("The block matrix shows the largest", group_data.MOST_IN_MATRIX, "communities", ""),
    )
    kept = {column["name"] for column in data["documents"]["metadata"]}
    names = ", ".join(name for name in fitted.documents.metadata if name not in kept)
    return [
        f"{start} {count:,} of the {data['size'][kind]:,} {kind}{end}."
        for start, count, kind, end in parts
        if count < data["size"][kind] and not (data["sample"] and kind != "communities")
    ] + [f"The report has no room for this metadata: {names}."] * bool(names)


def _no_report(kind: str) -> LinkTopicsError:
    return LinkTopicsError(
        f"there is no report of a {kind}. "
        "Give a LinkTopicModel, an LPMRFMixture or an LPMRFTopicModel."
    )
