"""Matching the labels of a data frame to documents. Frames are known by their attributes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.gate.matrices import as_links, as_weights
from linktopics.corpus.table import numbers


def row_labels(table: Any) -> list[str] | None:
    """None where the rows are only counted from 0."""
    return _labels(table.index) if hasattr(table, "iloc") else None


def column_labels(table: Any) -> list[str] | None:
    return _labels(getattr(table, "column_names", getattr(table, "columns", ())))


def _labels(axis: Any) -> list[str] | None:
    labels = list(axis)
    return None if labels == list(range(len(labels))) else [str(label) for label in labels]


def square_links(given: Any, ids: list[str] | None, n_documents: int | None = None) -> Sparse:
    """Links among documents. `ids` is None where the documents have no labels of their own."""
    rows, columns = row_labels(given), column_labels(given)
    if rows is None and columns is None:
        return as_links(given, n_documents)
    labels = rows or columns or []
    if ids is None:
        ids = numbers(len(given) if n_documents is None else n_documents)
        if not set(labels) <= set(ids):
            if n_documents is not None:
                warn(
                    "The links have labels and the documents none, so the rows are taken in order."
                )
            ids = labels
    # A frame that is labelled along one side only has the same documents along the other.
    if rows is None or columns is None:
        unlabelled = numbers(len(labels))
        other = unlabelled if set(labels) == set(unlabelled) else labels
        rows, columns = rows or other, columns or other
    return as_links(aligned_links(given, rows, ids, columns, ids), n_documents)


def aligned_links(
    given: Any,
    rows: list[str] | None,
    sources: list[str],
    columns: list[str] | None,
    targets: list[str],
) -> Sparse:
    """Weights from `sources` to `targets`. A document that the labels omit has no links."""
    links, shape = as_weights(given).tocoo(), (len(sources), len(targets))
    sides = ((rows, sources), (columns, targets))
    if links.shape != tuple(len(labels or ids) for labels, ids in sides):
        raise LinkTopicsError(
            f"the links are {links.shape[0]:,} × {links.shape[1]:,}, but must be {shape[0]:,} × "
            f"{shape[1]:,}: a row for each source and a column for each target. Read a list of "
            "links with read_corpus."
        )
    own, other = (_places(labels or ids, ids, "links") for labels, ids in sides)
    return as_weights(sparse.coo_array((links.data, (own[links.row], other[links.col])), shape))


def as_embeddings(given: Any, ids: list[str]) -> FloatArray:
    """A copy of a caller's own vectors, with a row for each of `ids`."""
    try:
        vectors = np.array(
            given.toarray() if sparse.issparse(given) else given, np.float32, ndmin=2
        )
    except (TypeError, ValueError):
        raise LinkTopicsError("the embeddings are not a table of numbers. Give an array.") from None
    if vectors.ndim != 2 or len(vectors) != len(ids) or not vectors.size:
        raise LinkTopicsError(
            f"the embeddings have the shape {vectors.shape}, but there are {len(ids):,} documents. "
            "Give one vector a document, in their order."
        )
    if len(bad := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
        raise LinkTopicsError(f"row {bad[0]} of the embeddings is not finite. Use zeros for none.")
    return vectors[np.argsort(_places(row_labels(given) or ids, ids, "embeddings"))]


def _places(labels: Sequence[str], ids: Sequence[str], noun: str) -> IntArray:
    if labels == ids:
        return np.arange(len(ids))
    rows = {id_: row for row, id_ in enumerate(ids)}
    for names, owner in ((labels, noun), (ids, "documents")):
        if len(set(names)) < len(names):
            repeated = Counter(names).most_common(1)[0][0]
            raise LinkTopicsError(f'the {owner} have the label "{repeated}" twice. Rename one.')
    if unknown := [label for label in labels if label not in rows]:
        examples = ", ".join(f'"{id_}"' for id_ in ids[:3])
        raise LinkTopicsError(
            f"the {noun} have labels that are no document's id: {len(unknown):,}, such as "
            f'"{unknown[0]}". Use ids such as {examples}, or pass .to_numpy() to go by position.'
        )
    return np.array([rows[label] for label in labels], np.int64)
