"""Documents as vectors of word weights: TF-IDF, or plain frequencies.

These are w̄ in the link score, and the input of latent semantic analysis. The kernels work in place
on the values, so a large matrix is copied only once.
"""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel


def inverse_document_frequency(counts: Sparse) -> FloatArray:
    """Smoothed as in scikit-learn: 1 + log((1 + D) / (1 + documents with the word))."""
    frequency = np.zeros(counts.shape[1])
    np.add.at(frequency, counts.indices, 1.0)
    return 1.0 + np.log((1.0 + counts.shape[0]) / (1.0 + frequency))


def word_vectors(counts: Sparse, idf: FloatArray | None) -> Sparse:
    """Float32 rows of (1 + log count) × `idf`, of unit length, for `counts` (n_documents, n_words).

    Without `idf`, each count is divided by its document's length, as in Yang et al. (2016).
    """
    values = counts.data.astype(np.float32)
    if idf is None:
        _frequencies(counts.indptr, values)
    else:
        np.log(values, out=values)
        _unit_tfidf(counts.indptr, counts.indices, idf, values)
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


@kernel(allocates=False)
def _frequencies(starts: IntArray, values: FloatArray) -> None:
    for row in range(len(starts) - 1):
        length = 0.0
        for entry in range(starts[row], starts[row + 1]):
            length += values[entry]
        for entry in range(starts[row], starts[row + 1]):
            values[entry] /= length


@kernel(allocates=False)
def _unit_tfidf(starts: IntArray, words: IntArray, idf: FloatArray, logs: FloatArray) -> None:
    for row in range(len(starts) - 1):
        squares = 0.0
        for entry in range(starts[row], starts[row + 1]):
            logs[entry] = (1.0 + logs[entry]) * idf[words[entry]]
            squares += logs[entry] ** 2
        for entry in range(starts[row], starts[row + 1]):
            logs[entry] /= np.sqrt(squares)
