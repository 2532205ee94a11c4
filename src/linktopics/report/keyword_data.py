"""The words by which a report describes and finds its documents."""

from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.tfidf import inverse_document_frequency
from linktopics.corpus.text.word_counts import digests_of
from linktopics.model.fitted import FittedModel

# Each budget is shared out, so a small collection is searched more deeply than a large one.
_FEWEST_WORDS, _MOST_WORDS, _BUDGET_OF_DOCUMENTS = 6, 60, 100_000
_MOST_DOCUMENTS, _BUDGET_OF_WORDS = 10, 150_000
_DIGITS = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyz", np.uint8)


def keyword_data(fitted: FittedModel, rows: IntArray) -> dict[str, Any]:
    """Each document's best words, and each word's best documents, listed by document.

    A document's `strengths` have a digit in base 36 for each of its `keywords`: the square root of
    that word's weight, from 0 to 1. `rareWords` lists documents by the first 32 bits of a word's
    SHA-256, so that a search finds a word that the report cannot spell.
    """
    weights, n_counted = _weights(fitted, rows), len(fitted.vocabulary)
    n_words = min(max(_BUDGET_OF_DOCUMENTS // len(rows), _FEWEST_WORDS), _MOST_WORDS)
    n_documents = min(_BUDGET_OF_WORDS // n_counted, _MOST_DOCUMENTS)
    by_word = _best_of_rows(weights[:, :n_counted].T.tocsr(), n_documents)
    by_word.resize(weights.shape[::-1])
    kept = _best_of_rows(weights, n_words).maximum(by_word.T).tocoo()
    is_rare = kept.col >= n_counted
    rare: dict[str, list[int]] = {}
    digests = fitted.spare.digests[kept.col[is_rare] - n_counted].tolist()
    for digest, place in zip(digests, kept.row[is_rare].tolist(), strict=True):
        rare.setdefault(f"{digest >> 32:08x}", []).append(place)
    kept = sparse.csr_array(kept)[:, :n_counted].tocoo()
    order = np.lexsort((kept.col, -kept.data, kept.row))
    words, places = np.unique(kept.col[order], return_inverse=True)
    digits = _DIGITS[np.ceil(34.9 * np.sqrt(kept.data[order])).astype(int)].tobytes().decode()
    ends = np.cumsum(np.bincount(kept.row, minlength=len(rows))).tolist()
    spans = list(map(slice, [0, *ends], ends))
    return {
        "words": [fitted.vocabulary[word] for word in words],
        "keywords": [places[span].tolist() for span in spans],
        "strengths": [digits[span] for span in spans],
        "rareWords": rare,
        "stopWords": sorted(fitted.tokeniser.stop_words) if fitted.tokeniser else [],
    }


def _weights(fitted: FittedModel, rows: IntArray) -> Sparse:
    """√count × IDF, in rows of length 1, so that a long document is not about everything."""
    # A word too rare for the model may be one document's subject. Said once, it is more likely a
    # slip or a secret.
    rare = fitted.spare.counts
    common = digests_of(fitted.tokeniser.common_words if fitted.tokeniser else ())
    rare = sparse.csr_array(
        rare.multiply(rare > 1).multiply(~np.isin(fitted.spare.digests, common))
    )
    rare.eliminate_zeros()
    counts = sparse.hstack([fitted.fit.counts, rare], format="csr")
    idf = inverse_document_frequency(counts).astype(np.float32)
    weights = counts[rows].astype(np.float32)
    weights.data = np.sqrt(weights.data) * idf[weights.indices]
    lengths = np.sqrt(weights.power(2).sum(axis=1))
    weights.data /= np.repeat(np.maximum(lengths, 1e-12), np.diff(weights.indptr))
    return weights


def _best_of_rows(matrix: Sparse, n: int) -> Sparse:
    """Of equal values, the earlier stays."""
    lengths = np.diff(matrix.indptr)
    rows = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
    # Positive floats are in the order of their bits, so one sort does for the rows and the values.
    order = np.argsort((rows << 32) - matrix.data.view(np.int32), kind="stable")
    kept = order[np.arange(matrix.nnz) - matrix.indptr[rows] < n]
    new_starts = np.append(0, np.minimum(lengths, n).cumsum())
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], new_starts), matrix.shape)
