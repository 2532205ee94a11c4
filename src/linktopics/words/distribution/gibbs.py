"""The Gibbs sampler of Inouye et al. 2015, appendix, eq 9."""

import math

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, kernel, new_stream, uniform
from linktopics.words.distribution.field import Field, add_row, pair_weight
from linktopics.words.normaliser.moves import shuffle


def gibbs_sweeps(
    field: Field, length_scale: float | None, counts: Sparse, n_sweeps: int, seed: int
) -> Sparse:
    """Each document after every one of its tokens has been redrawn `n_sweeps` times."""
    words = np.repeat(counts.indices.astype(np.int64), counts.data)
    starts = np.concatenate([[0], np.cumsum(counts.data)])[counts.indptr]
    weights = pair_weight(np.diff(starts), length_scale)
    stream = new_stream(seed)
    for _ in range(n_sweeps):
        _sweep(field, weights, starts, words, stream)
    moved = sparse.csr_array((np.ones_like(words), words, starts), shape=counts.shape)
    moved.sum_duplicates()
    return moved


@kernel
def _sweep(
    field: Field, weights: FloatArray, starts: IntArray, words: IntArray, stream: Stream
) -> None:
    """Eq 9: P(word = s | the rest) ∝ exp(θ_s + 2ω Φ_s x_{−ℓ})."""
    logits, cumulative = np.empty((2, len(field.theta)))
    for document, weight in enumerate(weights):
        tokens = words[starts[document] : starts[document + 1]]
        shuffle(tokens, stream)
        logits[:] = field.theta
        for word in tokens:
            add_row(field.phi, word, 2 * weight, logits)
        for place in range(len(tokens)):
            add_row(field.phi, tokens[place], -2 * weight, logits)
            top, total = logits.max(), 0.0
            for word, logit in enumerate(logits):
                total += math.exp(logit - top)
                cumulative[word] = total
            tokens[place] = np.searchsorted(cumulative[:-1], uniform(stream) * total)
            add_row(field.phi, tokens[place], 2 * weight, logits)
