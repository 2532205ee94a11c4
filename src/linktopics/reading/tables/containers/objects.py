"""Tables that are already in memory. They are known by their methods, so nothing is imported."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.frame_index import FrameIndex
from linktopics.reading.tables.table import Row, Table, from_records


def is_graph(value: Any) -> bool:
    return hasattr(value, "nodes") and hasattr(value, "edges") and hasattr(value, "is_directed")


def documents_table(docs: Any) -> Table:
    if is_graph(docs):
        return _from_list(
            "the graph", [{**data, "id": node} for node, data in docs.nodes(data=True)]
        )
    if isinstance(docs, Mapping) and all(isinstance(text, str) for text in docs.values()):
        return _from_list("docs", [{"id": id_, "text": text} for id_, text in docs.items()])
    if hasattr(docs, "to_frame"):
        docs = docs.to_frame("text")
    return _table("docs", docs, ("id", "text"))


def frame_index(docs: Any, table: Any, ids: list[str]) -> FrameIndex | None:
    """The frame's own label for each document that was read from it, by way of `table`."""
    if (index := FrameIndex.of(docs)) is None:
        return None
    kept = [row for row in range(len(docs)) if row not in table.skipped]
    # Where a citation export's repeats were merged, a document is no longer one row.
    return index.take(kept) if len(kept) == len(ids) else FrameIndex(["id"], list(ids))


def links_table(links: Any, ids: Sequence[str]) -> Table:
    if is_graph(links):
        edges = links.edges(data=True)
        return _from_list("the graph", [{**data, "source": s, "target": t} for s, t, data in edges])
    if sparse.issparse(links):
        if links.shape != (len(ids), len(ids)):
            raise LinkTopicsError(
                f"links has the shape {links.shape}, but there are {len(ids):,} documents. Give a "
                "square matrix with a row for each."
            )
        entries = links.tocoo()
        cells = (entries.row, entries.col, entries.data.astype(float).tolist())
        links = [(ids[s], ids[t], weight) for s, t, weight in zip(*cells, strict=True)]
    return _table("links", links, ("source", "target", "weight"))


def _table(name: str, value: Any, positional: Sequence[str]) -> Table:
    if hasattr(value, "itertuples"):
        return _from_pandas(name, value)
    for method in ("to_dicts", "to_pylist"):  # Polars, Arrow
        if hasattr(value, method):
            return _from_list(name, getattr(value, method)())
    if isinstance(value, Mapping) and all(isinstance(v, list | tuple) for v in value.values()):
        if positional[0] == "source" and "source" not in value:
            value = [(source, target) for source, targets in value.items() for target in targets]
        elif len({len(column) for column in value.values()}) == 1:
            value = [
                dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)
            ]
    rows: list[Any] = list(value) if isinstance(value, Iterable) else [None]
    if not all(_is_row(row, len(positional)) for row in rows):
        raise LinkTopicsError(
            f"{name} cannot be read from this {type(value).__name__}. Give a path, a data frame, a "
            f"NetworkX graph, or a list of dictionaries or of ({', '.join(positional)}) tuples."
        )
    records = [
        r if isinstance(r, Mapping) else dict(zip(positional, r, strict=False)) for r in rows
    ]
    return _from_list(name, records)


def _is_row(row: Any, widest: int) -> bool:
    is_sequence = isinstance(row, tuple | list | np.ndarray)
    return isinstance(row, Mapping) or (is_sequence and 2 <= len(row) <= widest)


def _from_list(name: str, records: Sequence[Mapping[Any, Any]]) -> Table:
    plain = [{key: _plain(cell) for key, cell in record.items()} for record in records]
    return from_records(name, lambda: enumerate(plain))


def _from_pandas(name: str, frame: Any) -> Table:
    # An index of the user's own holds the ids, unless a column does.
    index = frame.index
    is_own = index.name is not None or index.tolist() != list(range(len(index)))
    indexed = is_own and name == "docs" and index.nlevels == 1 and index.name not in frame.columns
    columns = [str(index.name or "")] * indexed + [str(column) for column in frame.columns]

    def rows() -> Iterator[Row]:
        for row, cells in enumerate(frame.itertuples(index=indexed, name=None)):
            yield row, [_plain(cell) for cell in cells]

    return Table(name, columns, rows)


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return None if type(cell).__name__ in ("NAType", "NaTType") else cell
