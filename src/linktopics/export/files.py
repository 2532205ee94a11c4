"""Writing a model's exports into a folder."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from linktopics.base import progress
from linktopics.base.checks import check_choice
from linktopics.base.errors import file_error
from linktopics.estimators.describing import fitted_of
from linktopics.export.frames import pyldavis_arrays
from linktopics.export.graphml import Edge, Node, write_graphml
from linktopics.export.link_tables import TABLES, LinkTables
from linktopics.export.tables import write_csv
from linktopics.export.wikilinks import wikilink_list
from linktopics.export.workbook import write_workbook
from linktopics.links.fitting.settings import check_count
from linktopics.model.describe.profiles import CommunityProfiles
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.suggester import MOST_SUGGESTIONS
from linktopics.storage.atomic import atomic_write, check_writable, write_text
from linktopics.storage.kinds import is_foreign


class _File(NamedTuple):
    name: str
    write: Callable[[Path, LinkTables], None]
    by_default: bool = True


def export_files(
    model: Any,
    folder: str | PathLike[str],
    *,
    only: str | Iterable[str] | None = None,
    n_suggestions: int = 5,
    overwrite: bool = False,
) -> list[Path]:
    """Write a fitted model's exports into `folder`, and return their paths.

    Parameters
    ----------
    model : a fitted `LinkTopicModel`.
    folder : made if it is missing. Nothing is written if that would replace a file in it.
    only : one kind or several. By default "topics", "documents", "communities" and "suggestions"
        (CSV), "graphml", "wikilinks" and "pyldavis". "xlsx" is the four tables as one workbook.
    n_suggestions : for each document.
    overwrite : whether an earlier export may be replaced. No other file ever is.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from linktopics import LinkTopicModel
    >>> counts = np.kron(np.eye(2, dtype=int), np.full((5, 3), 4))
    >>> model = LinkTopicModel(2, n_sweeps=10, ranker=False, random_state=0).fit(counts)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in export_files(model, folder, only=["topics", "graphml"])]
    ['topics.csv', 'graph.graphml']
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
    if only is None:
        only = [kind for kind, file in _FILES.items() if file.by_default]
    kinds = [only] if isinstance(only, str) else list(only)
    for kind in kinds:
        check_choice("export", kind, _FILES)
    check_count("the number of suggestions", n_suggestions, MOST_SUGGESTIONS)
    files = {folder.expanduser() / _FILES[kind].name: kind for kind in kinds}
    _prepare(folder.expanduser(), files, overwrite)
    tables = LinkTables(fitted, n_suggestions, n_jobs)
    for path, kind in files.items():
        with progress.task(f"Writing {path.name}"):
            _FILES[kind].write(path, tables)
    return list(files)


def _prepare(folder: Path, files: dict[Path, str], overwrite: bool) -> None:
    for path, kind in files.items():
        if is_foreign(path, kind):  # A collection's own table may well be called documents.csv.
            raise file_error(
                path, "this is not an export, so nothing was written. Choose another folder."
            )
    if not overwrite and (taken := next(filter(os.path.lexists, files), None)):
        raise file_error(
            taken,
            "this file exists, so nothing was written. Choose another folder, or add --overwrite.",
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise file_error(folder, f"cannot be made a folder ({cause}). Choose another.") from error
    for path in files:
        check_writable(path)


def _csv(table: str) -> _File:
    return _File(f"{table}.csv", lambda path, tables: write_csv(path, *TABLES[table](tables)))


def _write_graph(path: Path, tables: LinkTables) -> None:
    ids, fit = tables.fitted.ids, tables.fitted.fit
    (_, label, *names), rows = tables.documents(shares=False, title="label")  # Gephi shows that.
    nodes = (
        Node(id_, {label: title} | {n: v for n, v in zip(names, rest, strict=True) if v != ""})
        for id_, title, *rest in rows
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


def _write_workbook(path: Path, tables: LinkTables) -> None:
    write_workbook(path, {name: table(tables) for name, table in TABLES.items()})


# Each kind has its mark in storage/kinds.py.
_FILES = {
    "topics": _csv("topics"),
    "documents": _csv("documents"),
    "communities": _csv("communities"),
    "suggestions": _csv("suggestions"),
    "graphml": _File("graph.graphml", _write_graph),
    "wikilinks": _File("suggestions.md", _write_wikilinks),
    "pyldavis": _File("pyldavis.npz", _write_arrays),
    "xlsx": _File("tables.xlsx", _write_workbook, by_default=False),
}
