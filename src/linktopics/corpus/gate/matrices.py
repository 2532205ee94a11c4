"""Matrices of whole numbers, in the one form that kernels can trust."""

from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, warn

_LARGEST = np.iinfo(np.int32).max


def as_counts(given: Any, n_words: int | None = None) -> Sparse:
    counts = whole_matrix(given, "count", "Pass word counts, not TF-IDF weights or frequencies.")
    if n_words is not None and counts.shape[1] != n_words:
        raise LinkTopicsError(
            f"the counts have {counts.shape[1]:,} columns, but the model has {n_words:,} words. "
            "Count new documents with the vocabulary of the fit."
        )
    return counts


def as_weights(given: Any) -> Sparse:
    return whole_matrix(given, "link weight", "Round the weights, or use 1 for every link.")


def as_links(given: Any, n_documents: int | None = None) -> Sparse:
    """Square weights without self-links. None stands for no links."""
    if given is None and n_documents is not None:
        return sparse.csr_array((n_documents, n_documents), dtype=np.int32)
    links = as_weights(given)
    n = links.shape[0] if n_documents is None else n_documents
    if links.shape != (n, n):
        raise LinkTopicsError(
            f"the links are {links.shape[0]:,} × {links.shape[1]:,}, but must be {n:,} × {n:,}: a "
            "row and a column for each document. scikit-learn's cross-validation cuts only the "
            "rows; give it a Corpus, which keeps its own links, or take links[train][:, train]."
        )
    if loops := np.count_nonzero(links.diagonal()):
        warn(f"Left out links from a document to itself: {loops:,}.")
        links = sparse.csr_array(sparse.triu(links, k=1) + sparse.tril(links, k=-1))
    return links


def whole_matrix(given: Any, noun: str, remedy: str) -> Sparse:
    """Sorted int32 rows with no repeats or stored zeros. They may share the caller's arrays."""
    try:
        matrix = _rows(given)
    except (TypeError, ValueError) as error:
        raise LinkTopicsError(
            f"the {noun}s must be a two-dimensional table of numbers, with a row for each document "
            "and no column of ids or text. For files or a table of texts, use read_corpus."
        ) from error
    values = matrix.data
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int32, copy=False)
    bad = np.flatnonzero((whole != values) | (whole < 0))
    if len(bad):
        row, column = np.searchsorted(matrix.indptr, bad[0], "right") - 1, matrix.indices[bad[0]]
        remedy = "Use 0 for none." if np.isnan(values[bad[0]]) else remedy
        raise LinkTopicsError(
            f"row {row}, column {column}: the {noun} {values[bad[0]]} is not a whole number from 0 "
            f"to {_LARGEST:,}. {remedy}"
        )
    index_type = np.int32 if max(matrix.nnz, *matrix.shape) <= _LARGEST else np.int64
    indices, starts = (a.astype(index_type, copy=False) for a in (matrix.indices, matrix.indptr))
    return sparse.csr_array((whole, indices, starts), matrix.shape)


def _rows(given: Any) -> Sparse:
    if hasattr(given, "columns") and hasattr(given, "sparse") and not np.any(_fill_values(given)):
        given = given.sparse.to_coo()
    table: Any = given if sparse.issparse(given) else np.asarray(given)
    if table.ndim != 2 or table.dtype.kind not in "biufO":
        raise TypeError(table.dtype)
    if not sparse.issparse(table):
        unsupported = table.dtype.kind == "O" or table.dtype == np.float16
        return sparse.csr_array(table.astype(float) if unsupported else table)
    if table.format == "csr":
        table = sparse.csr_array((table.data, table.indices, table.indptr), table.shape)
        table.check_format()
        if table.has_canonical_format and table.data.all():
            return table
    # Repeated entries add up, and a narrow type would wrap round. SciPy's astype adds them first.
    entries = table.tocoo()
    wide = {"b": bool, "i": np.int64}.get(entries.dtype.kind, np.float64)
    matrix = sparse.csr_array((entries.data.astype(wide), (entries.row, entries.col)), table.shape)
    matrix.eliminate_zeros()
    return matrix


def _fill_values(frame: Any) -> list[Any]:
    return [dtype.fill_value for dtype in frame.dtypes]
