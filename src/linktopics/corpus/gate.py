"""Checking the counts and links that a caller passes, and putting them in canonical form."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.text.tokeniser import Tokeniser

_LARGEST = np.iinfo(np.int32).max


def training_corpus(X: Any, y: Any, links: Any) -> Corpus:
    """What `fit` was given, checked. Bare matrices are copied, since the model keeps them."""
    given = X if isinstance(X, Corpus) else None
    counts = as_counts(X).copy() if given is None else as_counts(given.counts)
    if not counts.nnz:
        raise LinkTopicsError("the documents hold no words. Pass at least one that does.")
    n, n_words = counts.shape
    if links is None and getattr(y, "shape", None) == (n, n):
        raise LinkTopicsError("the second argument is y, which is ignored. Pass links= by name.")
    own = given.links if given is not None and links is None else None
    links = as_links(links, n).copy() if own is None else as_links(own, n)
    if given is not None:
        return replace(given, counts=counts, links=links)
    ids = [str(row) for row in range(n)]
    return Corpus(ids, ids, [str(word) for word in range(n_words)], counts, links, Tokeniser())


def as_counts(given: Any, n_words: int | None = None) -> Sparse:
    counts = whole_matrix(given, "count", "Pass word counts, not TF-IDF weights or frequencies.")
    if n_words is not None and counts.shape[1] != n_words:
        raise LinkTopicsError(
            f"the counts have {counts.shape[1]:,} columns, but the model has {n_words:,} words. "
            "Count new documents with the vocabulary of the fit."
        )
    return counts


def as_links(given: Any, n_documents: int | None = None) -> Sparse:
    """Square weights without self-links. None stands for no links."""
    if given is None and n_documents is not None:
        return sparse.csr_array((n_documents, n_documents), dtype=np.int32)
    links = whole_matrix(given, "link weight", "Round the weights, or use 1 for every link.")
    n = links.shape[0] if n_documents is None else n_documents
    if links.shape != (n, n):
        raise LinkTopicsError(
            f"the links are {links.shape[0]:,} × {links.shape[1]:,}, but must be {n:,} × {n:,}: a "
            "row and a column for each document. scikit-learn's cross-validation cuts only the "
            "rows; take links[train][:, train], or use `linktopics evaluate`."
        )
    if loops := np.count_nonzero(links.diagonal()):
        warn(f"Left out links from a document to itself: {loops:,}.")
        links = sparse.csr_array(sparse.triu(links, k=1) + sparse.tril(links, k=-1))
    return links


def whole_matrix(given: Any, noun: str, remedy: str) -> Sparse:
    """Sorted int32 rows with no repeats or stored zeros. The caller's matrix is never changed."""
    try:
        table = given if sparse.issparse(given) else np.asarray(given)
        if table.ndim != 2 or table.dtype.kind not in "biufO":
            raise TypeError
        matrix = sparse.csr_array(table.astype(float) if table.dtype.kind == "O" else table)
    except (TypeError, ValueError) as error:
        raise LinkTopicsError(
            f"the {noun}s must be a two-dimensional array or sparse matrix of numbers, with a row "
            "for each document. To start from text or files, use read_corpus."
        ) from error
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    values = matrix.data
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int32, copy=False)
    bad = np.flatnonzero((whole != values) | (whole < 0))
    if len(bad):
        row, column = np.searchsorted(matrix.indptr, bad[0], "right") - 1, matrix.indices[bad[0]]
        raise LinkTopicsError(
            f"row {row}, column {column}: the {noun} {values[bad[0]]} is not a whole number from 0 "
            f"to {_LARGEST:,}. {remedy}"
        )
    index_type = np.int32 if max(matrix.nnz, *matrix.shape) <= _LARGEST else np.int64
    indices, starts = (a.astype(index_type, copy=False) for a in (matrix.indices, matrix.indptr))
    return sparse.csr_array((whole, indices, starts), matrix.shape)


def storable(parameters: dict[str, Any]) -> dict[str, Any]:
    """An estimator's parameters for a file, which cannot hold a random generator."""
    plain = isinstance(parameters["random_state"], int | np.integer)
    return parameters if plain else {**parameters, "random_state": None}
