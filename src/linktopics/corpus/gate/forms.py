"""The forms in which a caller may hold documents, reduced to two: texts and counts."""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.checks import is_collection
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.frame_index import FrameIndex
from linktopics.corpus.gate.labels import column_labels, row_labels
from linktopics.corpus.gate.matrices import as_counts
from linktopics.corpus.text.count_rows import CountRows

_MOST_WORD_NUMBERS = 50_000_000


class GivenDocuments(NamedTuple):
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


def zero_where_empty(shares: FloatArray, counts: Sparse) -> FloatArray:
    """Documents × topics, with zeros for the documents that have no known word.

    Their shares would be the prior's, which look like a finding. Zeros are what scikit-learn's
    vectorisers and NMF give, and the later steps of a pipeline accept them, as they would not NaN.
    """
    if len(empty := np.flatnonzero(counts.sum(axis=1) == 0)):
        warn(
            f"Documents with none of the model's words get a row of zeros: {len(empty):,} of "
            f"{len(shares):,}, such as row {empty[0]}."
        )
        shares[empty] = 0
    return shares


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


def _is_numeric(X: Any) -> bool:
    return getattr(getattr(X, "dtype", None), "kind", "O") in "biufc"


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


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
