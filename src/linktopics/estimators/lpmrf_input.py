"""From what users pass to a word model (a corpus, a data frame, text, counts) to counts."""

from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.words.distribution.checks import as_counts
from linktopics.words.fitting.component import non_empty


def column_names(X: Any) -> list[str] | None:
    names = X.vocabulary if isinstance(X, Corpus) else getattr(X, "columns", None)
    return list(names) if names is not None and all(isinstance(n, str) for n in names) else None


def training_counts(X: Any, n_components: int) -> Sparse:
    """Empty documents have probability 1 under any parameters, so a fit has no use for them."""
    if _is_text(X):
        raise LinkTopicsError("A fit needs counts, not text. Use read_corpus or CountVectorizer.")
    counts = non_empty(as_counts(_table(X)))
    if not counts.nnz:
        raise LinkTopicsError("Every document is empty. Give documents with words in them.")
    if n_components > counts.shape[0]:
        raise LinkTopicsError(
            f"{n_components} components need at least as many documents with words, and there "
            f"are {counts.shape[0]}. Fit fewer components."
        )
    return counts


def new_counts(
    X: Any, n_words: int, vocabulary: list[str] | None, tokeniser: Tokeniser | None
) -> Sparse:
    """Counts over a fitted model's words. Named columns are matched by name."""
    if _is_text(X):
        if tokeniser is None or vocabulary is None:
            raise LinkTopicsError("This model was fitted on counts. Pass counts, not text.")
        return as_counts(tokeniser.count([X] if isinstance(X, str) else X, _columns(vocabulary)))
    names = column_names(X)
    if names is None or vocabulary is None or names == vocabulary:
        return as_counts(_table(X), n_words)
    return _aligned(as_counts(_table(X)), names, vocabulary)


def _aligned(counts: Sparse, names: list[str], vocabulary: list[str]) -> Sparse:
    columns = _columns(vocabulary)
    known = [place for place, name in enumerate(names) if name in columns]
    if not known:
        raise LinkTopicsError(
            f'No column is one of the model\'s words, such as "{vocabulary[0]}". Name the columns '
            "by their words, or pass a matrix whose columns are in the order of `vocabulary_`."
        )
    targets = [columns[names[place]] for place in known]
    entries = (np.ones(len(known), np.int64), (known, targets))
    aligned = as_counts(counts @ sparse.csr_array(entries, shape=(len(names), len(vocabulary))))
    if lost := counts.sum() - aligned.sum():
        warn(
            f"{lost:,} of {counts.sum():,} tokens are words that the model lacks, and are left out."
        )
    return aligned


def _columns(vocabulary: list[str]) -> dict[str, int]:
    return {word: column for column, word in enumerate(vocabulary)}


def _table(X: Any) -> Any:
    return X.counts if isinstance(X, Corpus) else X


def _is_text(X: Any) -> bool:
    listed = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and not sparse.issparse(X))
    return isinstance(X, str) or (listed and len(X) > 0 and all(isinstance(one, str) for one in X))
