"""Writing a model's exports into a folder."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from linktopics import progress
from linktopics.errors import file_error
from linktopics.estimators.describing import fitted_of
from linktopics.estimators.fitted import FittedModel
from linktopics.estimators.profiles import CommunityProfiles
from linktopics.estimators.suggester import MOST_SUGGESTIONS
from linktopics.export.frames import pyldavis_arrays
from linktopics.export.graphml import Edge, Node, write_graphml
from linktopics.export.link_tables import TABLES, LinkTables
from linktopics.export.tables import write_csv
from linktopics.export.wikilinks import wikilink_list
from linktopics.fitting.settings import check_count
from linktopics.parameters import check_choice
from linktopics.storage.atomic import atomic_write, check_writable, is_foreign, write_text

Writer = Callable[[Path, LinkTables], None]


def export_files(
    model: Any,
    folder: str | PathLike[str],
    *,
    only: str | Iterable[str] | None = None,
    n_suggestions: int = 5,
    overwrite: bool = False,
) -> list[Path]:
    """Write a fitted model's exports into `folder`, and return their paths.

    `only` picks among "topics", "documents", "communities" and "suggestions" (CSV), "graphml",
    "wikilinks" and "pyldavis". Nothing is written if that would replace a file. With `overwrite`,
    an earlier export may be replaced.
    """
    return write_exports(
        fitted_of(model), Path(folder), only, n_suggestions, overwrite, model.n_jobs
    )


def write_exports(
    fitted: FittedModel,
    folder: Path,
    only: str | Iterable[str] | None,
    n_suggestions: int,
    overwrite: bool,
    n_jobs: int | None,
) -> list[Path]:
    kinds = list(_FILES) if only is None else [only] if isinstance(only, str) else list(only)
    for kind in kinds:
        check_choice("export", kind, _FILES)
    check_count("the number of suggestions", n_suggestions, MOST_SUGGESTIONS)
    writers = {folder.expanduser() / _FILES[kind][0]: _FILES[kind][1] for kind in kinds}
    _prepare(folder.expanduser(), list(writers), overwrite)
    tables = LinkTables(fitted, n_suggestions, n_jobs)
    for path, write in writers.items():
        with progress.task(f"Writing {path.name}"):
            write(path, tables)
    return list(writers)


def _prepare(folder: Path, paths: list[Path], overwrite: bool) -> None:
    for path in paths:
        if is_foreign(path, _MARKS[path.name]):
            raise file_error(
                path, "this is not an export, so nothing was written. Choose another folder."
            )
    if not overwrite and (taken := next(filter(os.path.lexists, paths), None)):
        raise file_error(
            taken,
            "this file exists, so nothing was written. Choose another folder, or add --overwrite.",
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise file_error(folder, f"cannot be made a folder ({cause}). Choose another.") from error
    for path in paths:
        check_writable(path)


def _csv(table: str) -> tuple[str, Writer]:
    return f"{table}.csv", lambda path, tables: write_csv(path, *TABLES[table](tables))


def _write_graph(path: Path, tables: LinkTables) -> None:
    ids, fit = tables.fitted.ids, tables.fitted.fit
    header, rows = tables.documents(shares=False)
    names = ["label" if name == "title" else name for name in header[1:]]  # Gephi shows `label`.
    nodes = (
        Node(id_, {name: value for name, value in zip(names, rest, strict=True) if value != ""})
        for id_, *rest in rows
    )
    pairs, weighted = CommunityProfiles(fit).pairs, cache(lambda weight: {"weight": weight})
    edges = (
        Edge(ids[source], ids[target], weighted(int(weight)))
        for source, target, weight in zip(pairs.row, pairs.col, pairs.data, strict=True)
    )
    write_graphml(path, nodes, edges, directed=fit.settings.directed)


def _write_wikilinks(path: Path, tables: LinkTables) -> None:
    titles = dict(zip(tables.fitted.ids, tables.fitted.titles, strict=True))
    write_text(path, wikilink_list(tables.suggested, titles))


def _write_arrays(path: Path, tables: LinkTables) -> None:
    with atomic_write(path) as file:
        np.savez(file, **pyldavis_arrays(tables.fitted))


_FILES: dict[str, tuple[str, Writer]] = {
    **{table: _csv(table) for table in TABLES},
    "graphml": ("graph.graphml", _write_graph),
    "wikilinks": ("suggestions.md", _write_wikilinks),
    "pyldavis": ("pyldavis.npz", _write_arrays),
}
# Near the start of each file. A collection's own table may well be called documents.csv.
_MARKS = {
    "topics.csv": b"topic,name,share,words,documents",
    "documents.csv": b"community,community_name,main_topic",
    "communities.csv": b"community,name,size,links_inside",
    "suggestions.csv": b"source,target,rank,score",
    "graph.graphml": b'<key id="d0" for="node" attr.name="label"',
    "suggestions.md": b"# Suggested links",
    "pyldavis.npz": b"topic_term_dists",
}
