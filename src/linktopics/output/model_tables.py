"""A link model as tables, and as pyLDAvis's arguments.

CSV files, the workbook, GraphML's nodes and pandas frames all take their columns from `LinkTables`.
docs/files.md describes the columns.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from types import NoneType
from typing import Any

import numpy as np

from linktopics.base.errors import LinkTopicsError, check_choice, warn
from linktopics.corpus.table import Value, as_text
from linktopics.describing.cited_works import Citations, cited_table
from linktopics.describing.layout import Layout, lay_out
from linktopics.describing.summaries import community_records, topic_records
from linktopics.estimators.loading import fitted_of
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import (
    CommunityProfiles,
    TopicProfiles,
    standing,
    unstable_communities,
)
from linktopics.output.public import public_view, with_shared_fields
from linktopics.output.spreadsheets import OutputTable
from linktopics.suggestions.recommender import Recommender, fallback
from linktopics.suggestions.suggestion import Suggestion

_CELLS_PER_BATCH = 200_000  # of θ, which is never held whole
_TOPIC_COLUMNS = ("topic", "name", "share", "words", "documents", "background")
_COMMUNITY_COLUMNS = (
    *("community", "name", "size", "links_inside", "links_outside", "topics", "words", "documents"),
    *("level", "parent", "stability", "survives", "by_text", "strays"),
    *("authors", "sources", "keywords", "median_year", "first_year", "last_year"),
    *("coverage", "mixed", "unplaced", "unstable"),
)
_DOCUMENT_COLUMNS = (
    *("id", "title", "url", "tokens", "links"),
    *("community", "community_name", "main_topic", "main_topic_name"),
)


class LinkTables:
    """A model's tables. The suggestions and the map are computed once, when first needed.

    With `fields`, the only front matter in the tables is that and the known names.
    """

    def __init__(
        self,
        fitted: FittedModel,
        n_suggestions: int = 5,
        n_jobs: int | None = 1,
        fields: Iterable[str] | None = None,
    ) -> None:
        self.fitted = fitted if fields is None else with_shared_fields(fitted, fields)
        self._whole = fitted  # Suggestions depend on other fields too, such as aliases.
        self._n_suggestions, self._n_jobs = n_suggestions, n_jobs

    def topics(self) -> OutputTable:
        return _table(_TOPIC_COLUMNS, topic_records(self.fitted, 20, 5))

    def communities(self) -> OutputTable:
        records = (
            one | {f"{key}_year": year for key, year in (one["years"] or {}).items()}
            for one in community_records(self.fitted, 20, 3, 5)
            if one["size"]
        )
        return _table(_COMMUNITY_COLUMNS, records)

    def documents(
        self, shares: bool = True, title: str = "title", taken: Sequence[str] = ()
    ) -> OutputTable:
        """A row for each document, with its metadata last.

        `shares` adds a column of θ for each topic, and `title` names the column of titles. Metadata
        is renamed if it clashes with one of our columns or with a name in `taken`.
        """
        topics = range(self.fitted.fit.settings.n_topics if shares else 0)
        ours = [title if name == "title" else name for name in _DOCUMENT_COLUMNS]
        theirs = _headings(
            self.fitted.documents.metadata, [*ours, *self._community_columns, *taken]
        )
        header = (*ours, *(f"topic_{topic}" for topic in topics), *self._community_columns, *theirs)
        return OutputTable(header, self._document_rows(shares))

    def suggestions(self) -> OutputTable:
        titles, rows = self.fitted.titles, self.fitted.rows
        header = ("source", "target", "rank", "score", "source_title", "target_title", "reasons")
        cells = (
            (
                one.source,
                one.target,
                rank,
                one.score,
                titles[rows[one.source]],
                titles[rows[one.target]],
                "; ".join(one.reasons),
                one.strength,
            )
            for own in self.suggested
            for rank, one in enumerate(own, 1)
        )
        return OutputTable((*header, "strength"), cells)

    def cited(self) -> OutputTable:
        return OutputTable(*cited_table(self.fitted))

    @cached_property
    def citations(self) -> Citations:
        return Citations.of(self.fitted)

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.fitted)

    @cached_property
    def suggested(self) -> list[list[Suggestion]]:
        """Each document's suggestions, best first."""
        if message := fallback(self.fitted):
            warn(message)
        rows = np.arange(len(self.fitted.ids))
        recommender = Recommender(self._whole, n_jobs=self._n_jobs)
        return recommender.suggest(rows, self._n_suggestions, unasked=True)

    @cached_property
    def _community_columns(self) -> dict[str, list[Any]]:
        """Columns that only communities found from text and links together have."""
        found = self.fitted.fit.communities
        if found is None:
            return {}
        marks = {"confidence": found.confidence, "by_text": found.by_text, "stray": found.strays}
        columns = {name: column.tolist() for name, column in marks.items()}
        for level, names in enumerate(self.fitted.names.levels):
            numbers = columns[f"level_{level}"] = found.levels[:, level].tolist()
            # The levels give an unplaced document's nearest groups, but do not name it after them.
            named = zip(numbers, found.placed.tolist(), strict=True)
            columns[f"level_{level}_name"] = [names[n] if placed else None for n, placed in named]
        unstable = unstable_communities(self.fitted.fit, found.level)[found.labels] & found.placed
        return {**columns, "placed": found.placed.tolist(), "unstable": unstable.tolist()}

    def _document_rows(self, shares: bool) -> Iterator[Sequence[Any]]:
        fitted, fit, names = self.fitted, self.fitted.fit, self.fitted.names
        tokens, links = fit.counts.sum(axis=1).tolist(), CommunityProfiles(fit).degrees.tolist()
        step = max(_CELLS_PER_BATCH // fit.settings.n_topics, 1)
        documents, unknown = fitted.documents, [None] * fit.n_documents
        labels: list[Any] = standing(fit).get("community", unknown)
        named = [None if label is None else names.communities[label] for label in labels]
        urls = documents.urls or [""] * fit.n_documents
        before = zip(fitted.ids, fitted.titles, urls, tokens, links, labels, named, strict=True)
        after = [*self._community_columns.values(), *map(_as_cells, documents.metadata.values())]
        ends = zip(before, zip(*after, strict=True) if after else repeat(()), strict=False)
        topics = TopicProfiles(fit)
        for first in range(0, fit.n_documents, step):
            batch = fit.proportions(rows := slice(first, first + step))
            main = topics.main_topics(batch, fit.counts[rows]).tolist()
            thetas = batch.tolist() if shares else repeat(())
            for topic, theta in zip(main, thetas, strict=False):
                start, end = next(ends)
                named_topic = (topic, names.topics[topic]) if topic >= 0 else (None, None)
                yield (*start, *named_topic, *theta, *end)


TABLES: dict[str, Callable[[LinkTables], OutputTable]] = {
    "topics": LinkTables.topics,
    "documents": LinkTables.documents,
    "communities": LinkTables.communities,
    "suggestions": LinkTables.suggestions,
    "cited": LinkTables.cited,
}


def _headings(names: Collection[str], ours: Iterable[str]) -> Iterator[str]:
    """A user's column that is named like one of ours gets a prefix. Gephi ignores case."""
    reserved = re.compile("|".join([*ours, r"topic_\d+"]), re.IGNORECASE)
    taken = {name.casefold() for name in names}
    for name in names:
        if reserved.fullmatch(name):
            while name.casefold() in taken:
                name = f"metadata_{name}"
            taken.add(name.casefold())
        yield name


def _as_cells(column: list[Value]) -> list[Value]:
    return [as_text(value) if isinstance(value, list) else value for value in column]


def _table(header: Sequence[str], records: Iterable[dict[str, Any]]) -> OutputTable:
    """These keys of the records. A list is one cell, with the first value of each item."""

    def cell(value: Any) -> Any:
        is_list = isinstance(value, list)
        return "; ".join(str(next(iter(item.values()))) for item in value) if is_list else value

    return OutputTable(header, ([cell(record.get(key)) for key in header] for record in records))


def to_frame(model: Any, table: str, *, n_suggestions: int = 5) -> Any:
    """One of a model's tables as a pandas frame, with the columns of its CSV export.

    If the documents came from a pandas frame or series, "documents" has its index, so a column
    can be assigned back to it.

    Parameters
    ----------
    model : a fitted `LinkTopicModel`.
    table : "topics", "documents" (with their metadata), "communities", "suggestions" or "cited".
    n_suggestions : the most rows of suggestions for each document.

    Examples
    --------
    >>> import numpy as np
    >>> from linktopics import LinkTopicModel
    >>> counts = np.kron(np.eye(2, dtype=int), np.full((5, 3), 4))
    >>> model = LinkTopicModel(2, n_sweeps=10, ranker=False, random_state=0).fit(counts)
    >>> to_frame(model, "documents").tokens.tolist()[:3]
    [12, 12, 12]
    """
    check_choice("table", table, TABLES)
    fitted = fitted_of(model)
    if table not in ("topics", "communities"):
        fitted.check_whole(f"The table of {table}")
    try:
        import pandas as pd
    except ImportError as error:
        raise LinkTopicsError("frames need pandas. Install it: pip install pandas") from error
    header, rows = TABLES[table](LinkTables(fitted, n_suggestions, model.n_jobs))
    frame = pd.DataFrame(rows, columns=list(header))
    if table == "cited":
        frame = frame.astype(dict.fromkeys(("cites", "year"), "Int64"))
    if table == "documents":
        metadata = fitted.documents.metadata
        for name, column in zip(reversed(header), reversed(metadata.values()), strict=False):
            if set(map(type, column)) in ({int, NoneType}, {bool, NoneType}):
                frame[name] = pd.Series(column, dtype=object).convert_dtypes()  # Not 2021.0.
        for name in ("community", "main_topic"):
            if 0 < frame[name].isna().sum() < len(frame):
                frame[name] = frame[name].astype("Int64")
        if fitted.documents.frame_index:
            frame.index = fitted.documents.frame_index.to_pandas()
    return frame


def to_pyldavis(model: Any, *, include_private: bool = False) -> dict[str, Any]:
    """The arguments of `pyLDAvis.prepare`, set so that the topics keep their order.

    Circle 1 is topic 0. pyLDAvis's page must count from 1: from 0, it shows a word in the circle
    of the wrong topic.

    Parameters
    ----------
    model : a fitted `LinkTopicModel`.
    include_private : whether to include the documents that hold anything private.

    Examples
    --------
    >>> import numpy as np
    >>> from linktopics import LinkTopicModel
    >>> counts = np.kron(np.eye(2, dtype=int), np.full((5, 3), 4))
    >>> model = LinkTopicModel(2, n_sweeps=10, ranker=False, random_state=0).fit(counts)
    >>> to_pyldavis(model)["topic_term_dists"].shape
    (2, 6)
    """
    shared = public_view(fitted_of(model), include_private, model.n_jobs)
    return {**pyldavis_arrays(shared), "sort_topics": False, "start_index": 1}


def pyldavis_arrays(fitted: FittedModel) -> dict[str, Any]:
    """φ (topics, words), θ (documents, topics) and the counts, under pyLDAvis's names."""
    fitted.check_whole("pyLDAvis")
    fit = fitted.fit
    phi = fit.word_probability.T.astype(np.float64)
    return {
        "topic_term_dists": phi / phi.sum(axis=1, keepdims=True),
        "doc_topic_dists": fit.proportions().astype(np.float64, copy=False),
        "doc_lengths": fit.counts.sum(axis=1),
        "vocab": list(fitted.vocabulary),
        "term_frequency": fit.counts.sum(axis=0),
    }
