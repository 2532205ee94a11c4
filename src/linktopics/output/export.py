"""`export_files`: a model's tables, graph, suggestions and figures, written into a folder.

`_FILES`, at the end, lists the files of each kind of export. All names are checked before the first
file is written, and private documents are left out unless they are asked for.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from linktopics.base import progress
from linktopics.base.atomic import atomic_write, check_writable, write_text
from linktopics.base.errors import LinkTopicsError, check_choice, check_count, file_error, warn
from linktopics.base.output_kinds import is_foreign
from linktopics.base.plot import render
from linktopics.describing.trends import has_years
from linktopics.estimators.loading import fitted_of
from linktopics.model.fitted import FittedModel
from linktopics.naming.profiles import CommunityProfiles
from linktopics.output import vosviewer
from linktopics.output.figures import draw_map, draw_topic_words, draw_trends
from linktopics.output.graphml import Edge, Node, write_graphml
from linktopics.output.model_tables import TABLES, LinkTables, pyldavis_arrays
from linktopics.output.public import checked_fields, public_view
from linktopics.output.spreadsheets import write_csv, write_workbook
from linktopics.suggestions.recommender import MOST_SUGGESTIONS
from linktopics.suggestions.suggestion import Suggestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ON_REQUEST = ("xlsx", "vosviewer", "figures")  # The other kinds are written by default.
_UNKNOWN = (None, "")

_CONTROLS = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"
# A wikilink has no escapes, and a viewer that does not know wikilinks reads HTML inside one.
_ENDS_A_LINK = re.compile(f"[][|<>\\\\`{_CONTROLS}]|%%")
_ENDS_A_NAME = re.compile(r"[#^]")
_MARKUP = re.compile(r"[][\\`*_{}<>#|~^$%=&!@]")
_BREAKS = re.compile(f"[{_CONTROLS}]+")
_LIST_MARK = re.compile(r"\d*(?=[-+.)](?:[- ]|$))")


class _ExportFile(NamedTuple):
    """One file of an export. It is skipped for a model to which it does not apply."""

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
    only : one kind or several. By default "topics", "documents", "communities", "suggestions"
        and, for papers, "cited" (CSV), "graphml", "wikilinks" and "pyldavis". "xlsx" is the tables
        as one workbook, "vosviewer" its map and network files, and "figures" SVG and PNG files.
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
    """`export_files` without an estimator, so that the command need not import scikit-learn."""
    fitted.check_whole("An export")
    if only is None:
        only = [kind for kind in _FILES if kind not in _ON_REQUEST]
    kinds = [only] if isinstance(only, str) else list(only)
    for kind in kinds:
        check_choice("export", kind, _FILES)
    check_count("the number of suggestions", n_suggestions, MOST_SUGGESTIONS)
    fields = checked_fields(fitted.documents, fields)
    fitted, folder = public_view(fitted, include_private, n_jobs), folder.expanduser()
    files = {file: kind for kind in kinds for file in _FILES[kind] if file.applies(fitted)}
    if not files and "cited" in kinds:
        raise LinkTopicsError(
            "the documents have no references. `cited` ranks them by their links."
        )
    paths = {folder / file.name: kind for file, kind in files.items()}
    _prepare_folder(folder, paths, overwrite)
    tables = LinkTables(fitted, n_suggestions, n_jobs, fields)
    for file in files:
        with progress.task(f"Writing {file.name}"):
            file.write(folder / file.name, tables)
    return list(paths)


def _prepare_folder(folder: Path, files: dict[Path, str], overwrite: bool) -> None:
    """Make the folder, or refuse if any of `files` (a path and its kind) may not be written."""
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


def _csv(table: str) -> _ExportFile:
    return _ExportFile(
        f"{table}.csv",
        lambda path, tables: write_csv(path, *TABLES[table](tables)),
        partial(_has_table, table),
    )


def _has_table(table: str, fitted: FittedModel) -> bool:
    """Only a literature has cited works."""
    return table != "cited" or fitted.references is not None


def _figure(
    name: str,
    draw: "Callable[[Figure, LinkTables], None]",
    applies: Callable[[FittedModel], bool] = lambda _: True,
) -> list[_ExportFile]:
    """The SVG and PNG files of one figure."""

    def write(path: Path, tables: LinkTables) -> None:
        content = render(lambda figure: draw(figure, tables), path, "figure")
        with atomic_write(path) as file:
            file.write(content)

    return [_ExportFile(f"{name}.{suffix}", write, applies) for suffix in ("svg", "png")]


def _has_dated_communities(fitted: FittedModel) -> bool:
    return has_years(fitted) and bool(np.ptp(fitted.fit.labels))


def _write_graph(path: Path, tables: LinkTables) -> None:
    ids, fit = tables.fitted.ids, tables.fitted.fit
    # Gephi shows a node's label, and puts it at its x and y.
    (_, label, *names), rows = tables.documents(shares=False, title="label", taken=("x", "y"))
    places = tables.layout.places.round(2).tolist()
    nodes = (
        Node(id_, {label: title, **_known_attributes(names, rest), "x": x, "y": y})
        for (id_, title, *rest), (x, y) in zip(rows, places, strict=True)
    )
    pairs, weighted = CommunityProfiles(fit).pairs, cache(lambda weight: {"weight": weight})
    parts = pairs.row, pairs.col, pairs.data
    edges = (
        Edge(ids[source], ids[target], weighted(int(weight)))
        for source, target, weight in zip(*(part.tolist() for part in parts), strict=True)
    )
    write_graphml(path, nodes, edges, directed=fit.settings.directed)


def _known_attributes(names: list[str], values: list[Any]) -> dict[str, Any]:
    return {name: value for name, value in zip(names, values, strict=True) if value not in _UNKNOWN}


def _write_wikilinks(path: Path, tables: LinkTables) -> None:
    titles = dict(zip(tables.fitted.ids, tables.fitted.titles, strict=True))
    write_text(path, wikilink_list(tables.suggested, titles))


def _write_arrays(path: Path, tables: LinkTables) -> None:
    with atomic_write(path) as file:
        np.savez(file, **pyldavis_arrays(tables.fitted))


def _write_workbook(path: Path, tables: LinkTables) -> None:
    names = (name for name in TABLES if _has_table(name, tables.fitted))
    write_workbook(path, {name: TABLES[name](tables) for name in names})


def wikilink_list(groups: Iterable[Sequence[Suggestion]], titles: Mapping[str, str]) -> str:
    """Suggestions as Markdown for Obsidian and its kin: a list of [[wikilinks]] a document."""
    unlinkable: set[str] = set()

    @cache
    def link(id_: str) -> str:
        title = titles[id_]
        if _ENDS_A_LINK.search(id_) or _ENDS_A_NAME.search(id_):
            unlinkable.add(id_)
            return escape_markdown(id_)
        if title in (id_, id_.rpartition("/")[2]):
            return f"[[{id_}]]"
        return (
            f"[[{id_}]] {escape_markdown(title)}"
            if _ENDS_A_LINK.search(title)
            else f"[[{id_}|{title}]]"
        )

    lines = ["# Suggested links"]
    for group in filter(None, groups):
        lines += ["", f"## {link(group[0].source)}", ""]
        for _, target, _, reasons in group:
            lines.append(
                f"- {link(target)}" + f" ({escape_markdown('; '.join(reasons))})" * bool(reasons)
            )
    if unlinkable:
        warn(
            f"Ids that a wikilink cannot hold, such as {min(unlinkable)!r}, are written as plain "
            f"text: {len(unlinkable):,}."
        )
    return "\n".join(lines) + "\n"


def escape_markdown(text: str) -> str:
    """Put text on one line, escaped so that nothing in it is read as Markdown or HTML."""
    text = (text if text.isprintable() else _BREAKS.sub(" ", text)).strip()
    text = _MARKUP.sub(lambda mark: f"\\{mark[0]}", text).replace(":/", "\\:/")
    # A leading "-", "+" or "1." would start a list.
    start = _LIST_MARK.match(text)
    return f"{start[0]}\\{text[start.end() :]}" if start else text


# base/output_kinds.py recognises each kind, so that only an earlier export is overwritten.
_FILES = {
    **{table: [_csv(table)] for table in TABLES},
    "graphml": [_ExportFile("graph.graphml", _write_graph)],
    "wikilinks": [_ExportFile("suggestions.md", _write_wikilinks)],
    "pyldavis": [_ExportFile("pyldavis.npz", _write_arrays)],
    "xlsx": [_ExportFile("tables.xlsx", _write_workbook)],
    "vosviewer": [
        _ExportFile("vosviewer-map.txt", vosviewer.write_map),
        _ExportFile("vosviewer-network.txt", vosviewer.write_network, vosviewer.has_links),
        _ExportFile("vosviewer-coupling.txt", vosviewer.write_coupling, vosviewer.has_coupling),
        _ExportFile(
            "vosviewer-cocitation-map.txt", vosviewer.write_cocitation_map, vosviewer.has_cocitation
        ),
        _ExportFile(
            "vosviewer-cocitation.txt", vosviewer.write_cocitation, vosviewer.has_cocitation
        ),
    ],
    "figures": [
        *_figure("map", draw_map),
        *_figure("topic-words", draw_topic_words),
        *_figure("topic-trends", partial(draw_trends, "topics"), has_years),
        *_figure("community-trends", partial(draw_trends, "communities"), _has_dated_communities),
    ],
}
