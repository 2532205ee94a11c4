"""Held-out likelihood: of words by document completion, and of links by their blocks."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.links.blocks.partition import Partition

_CELLS_PER_PIECE = 4_000_000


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


def link_log_likelihood(partition: Partition, hidden: Sparse) -> float:
    """The mean of log p(target | source) over the hidden links, in proportion to the rates."""
    labels, entries, fame = partition.labels, hidden.tocoo(), target_weights(partition)
    omega = partition.omega()
    totals = omega @ np.bincount(labels, fame, partition.n_blocks)
    sources, targets = labels[entries.row], labels[entries.col]
    return float(np.log(omega[sources, targets] * fame[entries.col] / totals[sources]).mean())


def target_weights(partition: Partition) -> FloatArray:
    """The degree corrections, lifted so that a document with no seen link can still get one."""
    return partition.exposure + 0.25
