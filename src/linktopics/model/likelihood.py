"""The held-out likelihood of words, by document completion (Wallach et al. 2009).

Half of each new document's tokens give its topic proportions θ, which then predict the other half.
"""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.topics.fit import LinkFit

_CELLS_PER_PIECE = 4_000_000  # This bounds the dense rows of θ and φ that are gathered at once.


def completion_likelihood(fit: LinkFit, counts: Sparse) -> float:
    """The log-likelihood of held-out documents, shape (n, V), in nats per token.

    The split ignores the model's seed, so that all models are scored on the same tokens.
    """
    # A word that the fit never saw would measure its smoothing, not its topics.
    known = sparse.csr_array(counts.multiply(fit.counts.sum(axis=0) > 0))
    known.eliminate_zeros()
    read, hidden = halves(known, np.random.default_rng(0))
    if not hidden.nnz:
        raise LinkTopicsError(
            "these documents have too few of the model's words to be scored. Give more of them."
        )
    return word_log_likelihood(fit.infer(read).proportions, fit.word_probability, hidden)


def halves(counts: Sparse, rng: np.random.Generator) -> tuple[Sparse, Sparse]:
    """Split word counts into observed and hidden ones, each token with probability one half."""
    read = counts.copy()
    read.data = rng.binomial(counts.data, 0.5).astype(np.int32)
    read.eliminate_zeros()
    return read, sparse.csr_array(counts - read)


def word_log_likelihood(theta: FloatArray, word_probability: FloatArray, hidden: Sparse) -> float:
    """The mean of log Σ_k θ_dk φ_kv over the hidden tokens.

    The shapes are (n, K) for θ, (V, K) for φ, and (n, V) for `hidden`.
    """
    entries, total = hidden.tocoo(), 0.0
    step = max(_CELLS_PER_PIECE // theta.shape[1], 1)
    for first in range(0, entries.nnz, step):
        span = slice(first, first + step)
        probability = np.einsum(
            "ik,ik->i", theta[entries.row[span]], word_probability[entries.col[span]]
        )
        total += entries.data[span] @ np.log(probability)
    return float(total / entries.data.sum())
