"""The held-out likelihood of words, by document completion."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.topics.fit import LinkFit

_CELLS_PER_PIECE = 4_000_000


def completion_likelihood(fit: LinkFit, counts: Sparse) -> float:
    """Nats a token. The halves ignore the model's seed, so all models meet the same ones."""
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
    """Each token goes, at the toss of a coin, to the part that is read or the one to predict."""
    read = counts.copy()
    read.data = rng.binomial(counts.data, 0.5).astype(np.int32)
    read.eliminate_zeros()
    return read, sparse.csr_array(counts - read)


def word_log_likelihood(theta: FloatArray, word_probability: FloatArray, hidden: Sparse) -> float:
    """The mean of log Σ_k θ_dk φ_kw over the hidden tokens. φ is word-major."""
    entries, total = hidden.tocoo(), 0.0
    step = max(_CELLS_PER_PIECE // theta.shape[1], 1)
    for first in range(0, entries.nnz, step):
        span = slice(first, first + step)
        chances = np.einsum(
            "ik,ik->i", theta[entries.row[span]], word_probability[entries.col[span]]
        )
        total += entries.data[span] @ np.log(chances)
    return float(total / entries.data.sum())
