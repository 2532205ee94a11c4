"""Fold-in: the topics and blocks of new text, with the fitted model held fixed.

The topics come from zero-order collapsed variational Bayes (Asuncion, Welling, Smyth and Teh 2009).
Each distinct word v of a document has responsibilities

    r_vk ∝ φ_kv · (E[N_dk] without this token + απ_lk),

which are updated in turn. Nothing is sampled, so a document's result depends on its own words and
links alone, never on its row or its batch.

The paper gives a new document no block. Its model implies one:

    P(l | z) ∝ (N_l + γ) · Π Ω over its links · Δ(N_d + απ_l) / Δ(απ_l),

where Δ is the Dirichlet's normalising constant. `block_prior` gives the first two factors. The
third needs z, which is unknown: in the paper's forms `marginal_block_posterior` sums over it, and
in the tuned form `block_posterior` puts E[N_dk] for N_dk. Fold-in averages over that posterior.
Where a document must join one block, as in an update, `place` chooses it.
"""

import math

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows
from linktopics.communities.block_model import Partition

_ITERATIONS = 15  # With φ fixed the updates converge quickly.
# A topic with fewer expected tokens than this says next to nothing about the block.
_NEGLIGIBLE = 1e-3
# The links alone never rule a block out: exp of this is still a positive float.
_MIN_LOG_ODDS = -600


def fold_in(
    counts: Sparse,
    word_probability: FloatArray,
    block_mass: FloatArray,
    block_probability: FloatArray,
    *,
    known: FloatArray | None = None,
    responsibilities: FloatArray | None = None,
    update_blocks: bool = True,
) -> tuple[FloatArray, FloatArray]:
    """Infer the topics and blocks of n documents.

    Parameters
    ----------
    counts : shape (n, V), the tokens to infer topics for.
    word_probability : φ, shape (V, K).
    block_mass : απ_l, shape (L, K).
    block_probability : shape (n, L). It holds the prior, and is overwritten with the posterior.
    known : shape (n, K), N_dk of any other tokens of these documents, whose topics stay fixed.
    responsibilities : float32, shape (counts.nnz, K). If given, it receives each entry's r.
    update_blocks : False if `block_probability` is the posterior already, and is to stay so.

    Returns
    -------
    doc_topic : E[N_dk], shape (n, K), including `known`.
    prior : shape (n, K), απ averaged over each document's posterior blocks.
    """
    topics, masses = np.zeros((2, counts.shape[0], block_mass.shape[1]), np.float32)
    if known is not None:
        topics[:] = known
    starts, words = counts.indptr.astype(np.int64), counts.indices.astype(np.int32, copy=False)
    shares, keeps = responsibilities, responsibilities is not None
    if shares is None:  # Then all documents use the same rows.
        shares = np.empty((np.diff(starts).max(initial=0), topics.shape[1]), np.float32)
    entries = starts, words, counts.data.astype(np.float32)
    blocks = block_mass, block_probability, update_blocks
    _fold_in(*entries, word_probability, *blocks, shares, keeps, topics, masses)
    return topics.astype(np.float64), masses


def block_prior(
    partition: Partition | None,
    shape: tuple[int, int],
    links: Sparse | None = None,
    links_back: Sparse | None = None,
) -> FloatArray:
    """P(l) of new documents before their text is read: N_l + γ, times Ω for each link.

    Parameters
    ----------
    partition : the fitted blocks, or None in a model without any.
    shape : (n, L), that of the result. Only the first L blocks are considered, and no empty one.
    links, links_back : shape (n, D), the links to the fitted documents and those from them.
    """
    if partition is None:
        return np.ones(shape)
    n_blocks = shape[1]
    sizes = partition.size[:n_blocks]
    logs = np.tile(np.log(sizes + partition.prior.gamma), (shape[0], 1))
    for ends, outgoing in ((links, True), (links_back, False)):
        if ends is not None and ends.nnz:
            rows, others = ends.nonzero()
            linked, columns = np.unique(partition.labels[others], return_inverse=True)
            ties = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (shape[0], len(linked)))
            own, other = np.tile(np.arange(n_blocks), len(linked)), np.repeat(linked, n_blocks)
            rates = partition.rates(own, other) if outgoing else partition.rates(other, own)
            logs += ties @ np.log(rates).reshape(len(linked), n_blocks)
    odds = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), _MIN_LOG_ODDS)) * (sizes > 0)
    return odds / odds.sum(axis=1, keepdims=True)


def marginal_block_posterior(
    counts: Sparse, word_probability: FloatArray, block_mass: FloatArray, prior: FloatArray
) -> FloatArray:
    """P(l | w) of new documents, with their topics summed out. The shape is (n, L), as `prior`'s.

    P(w | l) is the product of each token's probability given those before it, whose topics are
    kept as expected counts (Scott and Baldridge 2013). That is exact for up to two tokens.

    `block_posterior` is no substitute where απ_lk is far below 1, as in the paper's large blocks.
    It charges a fraction of a token in such a topic almost as a whole one. So it sends documents
    to blocks of a single hub, whose π is mostly smoothing. The arguments are those of `fold_in`.
    """
    with np.errstate(divide="ignore"):
        logs = np.log(prior)
    _add_word_evidence(SparseRows.of(counts, np.int32), word_probability, block_mass, logs)
    return _normalised_exp(logs)


def place(doc_topic: FloatArray, block_mass: FloatArray, prior: FloatArray) -> FloatArray:
    """The probability that each new document belongs in each block, for choosing one.

    This is naive Bayes on log(1 + N_dk), since under a Dirichlet prior a topic's later tokens say
    much less than its first. The mode of `block_posterior` is right less often: it counts a
    fraction of a token almost as a whole one, and so favours blocks whose topics are even.

    Parameters
    ----------
    doc_topic : E[N_dk], shape (n, K), from `fold_in`.
    block_mass : απ_l, shape (L, K).
    prior : shape (n, L), such as that of `block_prior`. Rows need not sum to 1.
    """
    with np.errstate(divide="ignore"):
        logs = np.log(prior) + np.log1p(doc_topic) @ np.log(block_mass).T
    return _normalised_exp(logs)


def _normalised_exp(logs: FloatArray) -> FloatArray:
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@kernel
def _add_word_evidence(
    counts: SparseRows, word_probability: FloatArray, block_mass: FloatArray, logs: FloatArray
) -> None:
    """Add log P(w | l) to `logs`, shape (n, L), but for denominators that all blocks share."""
    mass = np.empty(block_mass.shape[1])  # απ_lk, plus E[N_dk] of the tokens so far
    for document in range(len(logs)):
        for block in range(len(block_mass)):
            for k in range(len(mass)):
                mass[k] = block_mass[block, k]
            for entry in range(counts.starts[document], counts.starts[document + 1]):
                probability = word_probability[counts.columns[entry]]
                for _ in range(counts.values[entry]):
                    total = 0.0
                    for k in range(len(mass)):
                        total += probability[k] * mass[k]
                    logs[document, block] += math.log(total)
                    for k in range(len(mass)):
                        mass[k] += probability[k] * mass[k] / total


@kernel(allocates=False)
def block_posterior(topics: FloatArray, block_mass: FloatArray, probability: FloatArray) -> None:
    """Multiply one document's block `probability` by Δ(N_d + απ_l) / Δ(απ_l), and normalise it.

    The shapes are (K,) for N_dk in `topics`, (L, K) and (L,). Every block has the same Σα, so the
    denominators of Δ cancel.
    """
    best = -np.inf
    for block in range(len(probability)):
        score = -np.inf
        if probability[block] > 0:
            score = math.log(probability[block])
            for k in range(len(topics)):
                if topics[k] > _NEGLIGIBLE:
                    mass = block_mass[block, k]
                    score += math.lgamma(topics[k] + mass) - math.lgamma(mass)
        probability[block], best = score, max(best, score)
    total = 0.0
    for block in range(len(probability)):
        probability[block] = math.exp(probability[block] - best)
        total += probability[block]
    for block in range(len(probability)):
        probability[block] /= total


@kernel(allocates=False)
def _fold_in(
    starts: IntArray,
    words: IntArray,
    times: FloatArray,
    word_probability: FloatArray,
    block_mass: FloatArray,
    block_probability: FloatArray,
    update_blocks: bool,
    shares: FloatArray,
    keeps_shares: bool,
    topics: FloatArray,
    masses: FloatArray,
) -> None:
    """Infer each document's topics twice: under its prior blocks, then under its posterior ones."""
    for document in range(len(topics)):
        span = slice(starts[document], starts[document + 1])
        mass, expected = masses[document], topics[document]
        own = shares[starts[document] if keeps_shares else 0 :]
        for stage in range(2):
            for k in range(len(mass)):
                mass[k] = 0.0
            for block in range(len(block_mass)):
                for k in range(len(mass)):
                    mass[k] += block_probability[document, block] * block_mass[block, k]
            _infer(words[span], times[span], word_probability, mass, stage == 0, own, expected)
            if stage == 0 and update_blocks:
                block_posterior(expected, block_mass, block_probability[document])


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
    """Update one document's responsibilities `shares`, and their weighted sum `expected`.

    Word `words[i]` occurs `times[i]` times. With `fresh`, r starts from φ and the prior `mass`.
    """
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
