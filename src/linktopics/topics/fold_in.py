"""Topics and blocks of new documents, with the fitted model held fixed.

The updates are those of zero-order collapsed variational Bayes (Asuncion et al. 2009). They draw
nothing, so a document's result depends on its words alone, never on its row or its batch.
"""

import math

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel

_ITERATIONS = 15
# A topic with fewer expected tokens than this says next to nothing about the block.
_NEGLIGIBLE = 1e-3


def fold_in(
    counts: Sparse, word_probability: FloatArray, block_mass: FloatArray, chances: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each document's expected topic counts, and the Dirichlet parameter behind them.

    `word_probability` is φ, word-major, and row l of `block_mass` is απ_l. `chances`, documents ×
    blocks, holds prior probabilities and is left holding the posterior ones.
    """
    topics, masses = np.zeros((2, counts.shape[0], block_mass.shape[1]), np.float32)
    starts, words = counts.indptr.astype(np.int64), counts.indices.astype(np.int32, copy=False)
    shares = np.empty((np.diff(starts).max(initial=0), topics.shape[1]), np.float32)
    times = counts.data.astype(np.float32)
    _fold_in(starts, words, times, word_probability, block_mass, chances, shares, topics, masses)
    return topics.astype(np.float64), masses


@kernel(allocates=False)
def _fold_in(
    starts: IntArray,
    words: IntArray,
    times: FloatArray,
    word_probability: FloatArray,
    block_mass: FloatArray,
    chances: FloatArray,
    shares: FloatArray,
    topics: FloatArray,
    masses: FloatArray,
) -> None:
    """First under the prior of all blocks, then under that of the blocks that the text suggests."""
    for document in range(len(topics)):
        span = slice(starts[document], starts[document + 1])
        mass, expected = masses[document], topics[document]
        for stage in range(2):
            for k in range(len(mass)):
                mass[k] = 0.0
            for block in range(len(block_mass)):
                for k in range(len(mass)):
                    mass[k] += chances[document, block] * block_mass[block, k]
            _infer(words[span], times[span], word_probability, mass, stage == 0, shares, expected)
            if stage == 0:
                weigh_blocks(expected, block_mass, chances[document])


@kernel(inline=True)
def _infer(
    words: IntArray,
    times: FloatArray,
    word_probability: FloatArray,
    mass: FloatArray,
    fresh: bool,
    shares: FloatArray,
    expected: FloatArray,
) -> None:
    """Update each word's shares of the topics, and their sum `expected`, in turn."""
    nothing = np.float32(0.0)
    if fresh:
        for entry in range(len(words)):
            share, probability, total = shares[entry], word_probability[words[entry]], nothing
            for k in range(len(mass)):
                total += probability[k] * mass[k]
            for k in range(len(mass)):
                share[k] = probability[k] * mass[k] / total
                expected[k] += times[entry] * share[k]
    for _ in range(_ITERATIONS):
        for entry in range(len(words)):
            share, probability, total = shares[entry], word_probability[words[entry]], nothing
            for k in range(len(mass)):
                others = max(expected[k] - share[k], nothing)
                expected[k] -= times[entry] * share[k]
                share[k] = probability[k] * (others + mass[k])
                total += share[k]
            for k in range(len(mass)):
                share[k] /= total
                expected[k] = max(expected[k] + times[entry] * share[k], nothing)


@kernel(allocates=False)
def weigh_blocks(topics: FloatArray, block_mass: FloatArray, chances: FloatArray) -> None:
    """Turn prior `chances` into p(l | z) ∝ chances_l · Δ(N_d + απ_l) / Δ(απ_l).

    Every block has the same α, so the denominators of Δ cancel.
    """
    best = -np.inf
    for block in range(len(chances)):
        score = math.log(chances[block])
        for k in range(len(topics)):
            if topics[k] > _NEGLIGIBLE:
                mass = block_mass[block, k]
                score += math.lgamma(topics[k] + mass) - math.lgamma(mass)
        chances[block], best = score, max(best, score)
    total = 0.0
    for block in range(len(chances)):
        chances[block] = math.exp(chances[block] - best)
        total += chances[block]
    for block in range(len(chances)):
        chances[block] /= total
