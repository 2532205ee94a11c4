"""Writing a model's exports into a folder."""

import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from linktopics.base import progress
from linktopics.base.atomic import atomic_write, check_writable, write_text
from linktopics.base.errors import check_choice, file_error
from linktopics.base.output_kinds import is_foreign
from linktopics.base.plot import render
from linktopics.describing.trends import has_years
from linktopics.estimators.methods import fitted_of
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import CommunityProfiles
from linktopics.output.figures import draw_map, draw_trends
from linktopics.output.graphs import (
    Edge,
    Node,
    has_links,
    wikilink_list,
    write_graphml,
    write_vosviewer_map,
    write_vosviewer_network,
)
from linktopics.output.model_tables import TABLES, LinkTables, pyldavis_arrays
from linktopics.output.public import checked_fields, public_view
from linktopics.output.spreadsheets import write_csv, write_workbook
from linktopics.suggestions.recommender import MOST_SUGGESTIONS
from linktopics.topics.settings import check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ON_REQUEST = ("xlsx", "vosviewer", "figures")
_UNKNOWN = (None, "")


class _File(NamedTuple):
    name: str
    write: Callable[[Path, LinkTables], None]
    applies: Callable[[FittedModel], bool] = lambda _: True


def export_files(
    model: Any,
    folder: str | PathLike[str],
    *,
    only: str | Iterable[str] | None = None,
    n_suggestions: int = 5,
    overwrite: bool = False,
    fields: str | Iterable[str] = (),
    include_private: bool = False,
) -> list[Path]:
    """Write a fitted model's exports into `folder`, and return their paths.

    Parameters
    ----------
    model : a fitted `LinkTopicModel`.
    folder : made if it is missing. Nothing is written if that would replace a file in it.
    only : one kind or several. By default "topics", "documents", "communities" and "suggestions"
        (CSV), "graphml", "wikilinks" and "pyldavis". "xlsx" is the four tables as one workbook,
        "vosviewer" its map and network files, and "figures" SVG and PNG files for a paper.
    n_suggestions : for each document.
    overwrite : whether an earlier export may be replaced. No other file ever is.
    fields : front matter to write besides the known names, such as `tags` and `year`.
    include_private : whether to write the documents that hold anything private.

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
        fitted_of(model),
        Path(folder),
        only,
        n_suggestions,
        overwrite,
        model.n_jobs,
        fields=fields,
        include_private=include_private,
    )


def write_exports(
    fitted: FittedModel,
    folder: Path,
    only: str | Iterable[str] | None,
    n_suggestions: int,
    overwrite: bool,
    n_jobs: int | None,
    *,
    fields: str | Iterable[str] = (),
    include_private: bool = False,
) -> list[Path]:
    if only is None:
        only = [kind for kind in _FILES if kind not in _ON_REQUEST]
    kinds = [only] if isinstance(only, str) else list(only)
    for kind in kinds:
        check_choice("export", kind, _FILES)
    check_count("the number of suggestions", n_suggestions, MOST_SUGGESTIONS)
    fields = checked_fields(fitted.documents, fields)
    fitted, folder = public_view(fitted, include_private, n_jobs), folder.expanduser()
    files = {file: kind for kind in kinds for file in _FILES[kind] if file.applies(fitted)}
    paths = {folder / file.name: kind for file, kind in files.items()}
    _prepare(folder, paths, overwrite)
    tables = LinkTables(fitted, n_suggestions, n_jobs, fields)
    for file in files:
        with progress.task(f"Writing {file.name}"):
            file.write(folder / file.name, tables)
    return list(paths)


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


def _figure(
    name: str,
    draw: "Callable[[Figure, LinkTables], None]",
    applies: Callable[[FittedModel], bool] = lambda _: True,
) -> list[_File]:
    def write(path: Path, tables: LinkTables) -> None:
        content = render(lambda figure: draw(figure, tables), path, "figure")
        with atomic_write(path) as file:
            file.write(content)

    return [_File(f"{name}.{suffix}", write, applies) for suffix in ("svg", "png")]


def _has_dated_communities(fitted: FittedModel) -> bool:
    return has_years(fitted) and bool(np.ptp(fitted.fit.labels))


def _write_graph(path: Path, tables: LinkTables) -> None:
    ids, fit = tables.fitted.ids, tables.fitted.fit
    # Gephi shows a node's label, and puts it at its x and y.
    (_, label, *names), rows = tables.documents(shares=False, title="label", taken=("x", "y"))
    places = tables.layout.places.round(2).tolist()
    nodes = (
        Node(id_, {label: title, **_known(names, rest), "x": x, "y": y})
        for (id_, title, *rest), (x, y) in zip(rows, places, strict=True)
    )
    pairs, weighted = CommunityProfiles(fit).pairs, cache(lambda weight: {"weight": weight})
    parts = pairs.row, pairs.col, pairs.data
    edges = (
        Edge(ids[source], ids[target], weighted(int(weight)))
        for source, target, weight in zip(*(part.tolist() for part in parts), strict=True)
    )
    write_graphml(path, nodes, edges, directed=fit.settings.directed)


def _known(names: list[str], values: list[Any]) -> dict[str, Any]:
    return {name: value for name, value in zip(names, values, strict=True) if value not in _UNKNOWN}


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
    **{table: [_csv(table)] for table in TABLES},
    "graphml": [_File("graph.graphml", _write_graph)],
    "wikilinks": [_File("suggestions.md", _write_wikilinks)],
    "pyldavis": [_File("pyldavis.npz", _write_arrays)],
    "xlsx": [_File("tables.xlsx", _write_workbook)],
    "vosviewer": [
        _File("vosviewer-map.txt", write_vosviewer_map),
        _File("vosviewer-network.txt", write_vosviewer_network, has_links),
    ],
    "figures": [
        *_figure("map", draw_map),
        *_figure("topic-trends", partial(draw_trends, "topics"), has_years),
        *_figure("community-trends", partial(draw_trends, "communities"), _has_dated_communities),
    ],
}
