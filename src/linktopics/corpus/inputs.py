"""Checking what a Python caller passes as documents, links, embeddings and vocabulary.

`given_documents` reduces every form of documents to texts or counts. Matrices become the one form
that kernels trust: CSR with sorted int32 entries, and no repeats or stored zeros. The labels of a
data frame are matched to ids. Frames are recognised by their attributes, so pandas is never
imported.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError, is_collection, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.table import FrameIndex, numbers
from linktopics.corpus.word_counts import CountRows

_LARGEST = np.iinfo(np.int32).max

_MOST_WORD_NUMBERS = 50_000_000  # A larger word number is a hash or an id, not a column.


class GivenDocuments(NamedTuple):
    """Documents as texts, or as counts of shape (documents, words)."""

    ids: list[str] | None = None
    texts: list[str] | None = None
    counts: Sparse | None = None
    words: list[str] | None = None
    """The names of the columns of `counts`, where they have any."""
    tabular: bool = False
    """The words head columns, so that none being known is a mistake and not an empty text."""
    open_ended: bool = False
    """Bags of words do not show the words that come after their last one."""
    index: FrameIndex | None = None  # type: ignore[assignment]


def given_documents(X: Any) -> GivenDocuments:
    """From a `Corpus`, a matrix, a frame, or texts, token lists or bags of words."""
    if isinstance(X, GivenDocuments):
        return X
    if isinstance(X, Corpus):
        return GivenDocuments(X.ids, X.texts, as_counts(X.counts), X.vocabulary, tabular=True)
    if isinstance(X, str):
        return GivenDocuments(texts=[X])
    ids, index = row_labels(X), FrameIndex.of(X)
    if sparse.issparse(X) or hasattr(X, "columns") or _is_numeric(X) or not is_collection(X):
        return GivenDocuments(ids, None, as_counts(X), column_labels(X), tabular=True, index=index)
    if isinstance(X, Mapping):
        ids, X = [str(id_) for id_ in X], X.values()
    documents = list(X)
    _refuse_missing(documents, ids)
    return _listed(documents)._replace(ids=ids, index=index)


def as_counts(given: Any, n_words: int | None = None) -> Sparse:
    """Checked word counts, of shape (documents, n_words)."""
    counts = whole_matrix(given, "count", "Pass word counts, not TF-IDF weights or frequencies.")
    if n_words is not None and counts.shape[1] != n_words:
        raise LinkTopicsError(
            f"the counts have {counts.shape[1]:,} columns, but the model has {n_words:,} words. "
            "Count new documents with the vocabulary of the fit."
        )
    return counts


def as_weights(given: Any) -> Sparse:
    """Checked link weights, of any shape."""
    return whole_matrix(given, "link weight", "Round the weights, or use 1 for every link.")


def as_links(given: Any, n_documents: int | None = None) -> Sparse:
    """Checked weights, (n_documents, n_documents), without self-links. None is no links."""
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
    rows = given.toarray() if sparse.issparse(given) else given
    is_column = getattr(rows, "ndim", None) == 1  # A frame's, with a vector in each cell.
    try:
        vectors = np.array(list(rows) if is_column else rows, np.float32, ndmin=2)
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


def as_vocabulary(given: Any) -> list[str]:
    """From words in order, word → column (scikit-learn), or column → word (gensim)."""
    if isinstance(given, Mapping):
        pairs = [pair if isinstance(pair[0], Integral) else pair[::-1] for pair in given.items()]
        by_column = dict(pairs)
        if by_column.keys() != set(range(len(pairs))):
            raise LinkTopicsError("the vocabulary's numbers have gaps or repeats. Count from 0.")
        given = [by_column[column] for column in range(len(pairs))]
    if not is_collection(given) or isinstance(given, set | frozenset):
        raise LinkTopicsError("the vocabulary is not a list. Give the columns' words, in order.")
    return [str(word) for word in given]


def zero_where_empty(shares: FloatArray, counts: Sparse) -> FloatArray:
    """Set the rows of `shares`, (documents, topics), to zero where no word is known.

    They would hold the prior, which looks like a finding. scikit-learn's vectorisers and NMF give
    zeros too, and the later steps of a pipeline accept them, as they would not NaN.
    """
    if len(empty := np.flatnonzero(counts.sum(axis=1) == 0)):
        warn(
            f"Documents with none of the model's words get a row of zeros: {len(empty):,} of "
            f"{len(shares):,}, such as row {empty[0]}."
        )
        shares[empty] = 0
    return shares


def row_labels(table: Any) -> list[str] | None:
    """A frame's index as text, or None if it has none or only counts from 0."""
    return _labels(table.index) if hasattr(table, "iloc") else None


def column_labels(table: Any) -> list[str] | None:
    return _labels(getattr(table, "column_names", getattr(table, "columns", ())))


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def whole_matrix(given: Any, noun: str, remedy: str) -> Sparse:
    """A checked matrix of whole numbers, which may share the caller's arrays.

    `noun` names an entry in errors, and `remedy` says what to do about a fraction.
    """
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


def _labels(axis: Any) -> list[str] | None:
    labels = list(axis)
    return None if labels == list(range(len(labels))) else [str(label) for label in labels]


def _places(labels: Sequence[str], ids: Sequence[str], noun: str) -> IntArray:
    """The position in `ids` of each label."""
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


def _is_numeric(X: Any) -> bool:
    return getattr(getattr(X, "dtype", None), "kind", "O") in "biufc"


def _refuse_missing(documents: list[Any], ids: list[str] | None) -> None:
    if missing := [row for row, document in enumerate(documents) if is_missing(document)]:
        row, others = missing[0], len(missing) - 1
        label = f' (labelled "{ids[row]}")' if ids else ""
        more = f", like {others:,} more" if others else ""
        raise LinkTopicsError(
            f"document {row}{label} is missing{more}: it is {documents[row]}. Drop such documents, "
            'or put an empty one ("" or []) in their place. In pandas, use dropna() or fillna("").'
        )


def _listed(documents: list[Any]) -> GivenDocuments:
    if not documents or any(isinstance(document, str) for document in documents):
        _check_each(documents, lambda document: isinstance(document, str), "a text", '""')
        return GivenDocuments(texts=[str(text) for text in documents])
    if not any(map(is_collection, documents)):
        return GivenDocuments(counts=as_counts(documents))
    _check_each(documents, is_collection, "a list", "[]")
    rows: list[list[Any]] = [list(d.items() if isinstance(d, Mapping) else d) for d in documents]
    first = next(itertools.chain.from_iterable(rows), "")
    if isinstance(first, str):
        _check_each(rows, lambda row: all(isinstance(t, str) for t in row), "all tokens", "[]")
        return _tokens(rows)
    if is_collection(first):
        kind = str if isinstance(next(iter(first), 0), str) else Integral
        _check_each(rows, lambda row: all(_is_entry(e, kind) for e in row), "a bag of words", "[]")
        return _bags(rows, named=kind is str)
    return GivenDocuments(counts=as_counts(rows))


def _check_each(documents: list[Any], fits: Any, form: str, empty: str) -> None:
    for row, document in enumerate(documents):
        if not fits(document):
            raise LinkTopicsError(
                f"document {row} is not {form}, as the others are: {document!r:.60}. Give them all "
                f"in one form, with {empty} for an empty one."
            )


def _is_entry(entry: Any, kind: type) -> bool:
    if not (isinstance(entry, tuple | list | np.ndarray) and len(entry) == 2):
        return False
    word, count = entry
    numbered = kind is str or (isinstance(word, kind) and 0 <= entry[0] < _MOST_WORD_NUMBERS)
    return isinstance(word, kind) and numbered and isinstance(count, Real)


def _tokens(documents: list[list[str]]) -> GivenDocuments:
    words = sorted(set(itertools.chain.from_iterable(documents)))
    columns, rows = {word: column for column, word in enumerate(words)}, CountRows()
    for tokens in documents:
        rows.add_tokens(map(columns.__getitem__, tokens))
    return GivenDocuments(counts=rows.matrix(len(words)), words=[str(word) for word in words])


def _bags(bags: list[list[Any]], named: bool) -> GivenDocuments:
    """Each is a list of (word, count), where the word is a number, as in gensim, or a name."""
    names: dict[str, int] = defaultdict(itertools.count().__next__)
    entries = list(itertools.chain.from_iterable(bags))
    columns = np.array([names[word] if named else word for word, _ in entries], np.int64)
    values = np.array([count for _, count in entries], np.float64)
    starts = np.cumsum([0, *map(len, bags)])
    counts = as_counts(sparse.csr_array((values, columns, starts), (len(bags), columns.max() + 1)))
    return GivenDocuments(counts=counts, words=list(names) or None, open_ended=not named)
