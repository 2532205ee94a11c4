"""How strongly the documents bear out each fitted pair, given the other words in them.

The cap makes the largest weights all alike. So each pair is taken out of the model in turn, and
the documents that hold both words are compared with the number that the rest of it expects.
"""

import math

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.words.distribution.field import (
    Field,
    Rows,
    add_row,
    lengths_of,
    pair_weight,
    to_rows,
    to_square,
)
from linktopics.words.distribution.graph import PairEvidence, upper_pairs

_STEPS = 30


def weigh_pairs(field: Field, length_scale: float | None, present: Sparse) -> PairEvidence:
    """The evidence is the root of the binomial deviance, averaged over a pair's two directions."""
    phi = to_square(field.phi)
    upper = upper_pairs(phi)
    if not upper.nnz:
        return PairEvidence(np.zeros(0, np.int64), *np.zeros((3, 0)))
    weights = pair_weight(lengths_of(present), length_scale)
    absent = 1 - present.sum(axis=0) / (present.shape[0] + 1)
    seen, foreseen = (
        sparse.csr_array((values, phi.indices, phi.indptr), phi.shape)
        for values in _meetings(field, to_rows(present), weights, absent)
    )
    ends = np.array([upper.row, upper.col])
    holding, together = present.sum(axis=0)[ends], seen[ends[0], ends[1]]
    expected = np.array([foreseen[ends[0], ends[1]], foreseen[ends[1], ends[0]]])
    expected = expected.clip(1e-3, np.maximum(holding - 1e-3, 1e-3))
    # Yates's half a document keeps two meetings of two rare words from leading the list.
    nearer = together - np.clip(together - expected, -0.5, 0.5)
    deviance = rel_entr(nearer, expected) + rel_entr(holding - nearer, holding - expected)
    deviance /= absent[ends]  # Each word's own total is known, which leaves less room to differ.
    mean = expected.mean(axis=0)
    evidence = np.sqrt(deviance.sum(axis=0).clip(0)) * (upper.data * (together - mean) > 0)
    chance = holding.prod(axis=0) / present.shape[0]
    return PairEvidence(together.astype(np.int64), mean, chance, evidence)


@kernel
def _meetings(field: Field, documents: Rows, weights: FloatArray, absent: FloatArray) -> FloatArray:
    """For each entry (s, t) of Φ, the documents with s that have t, and that would without Φ_st.

    The pair's mean pull stays, so that t is as common overall as it was. What the model misses of
    t's own total is no evidence for a pair, so the documents share that out by their variances.
    """
    theta, phi = field
    meetings, variances = np.zeros((2, len(phi.values))), np.zeros(len(phi.values))
    odds, present = np.empty(len(theta)), np.zeros(len(theta))
    missed, spreads = np.zeros(len(theta)), np.zeros(len(theta))  # Of each word's total.
    for document, weight in enumerate(weights):
        words = documents.columns[documents.starts[document] : documents.starts[document + 1]]
        for word in range(len(theta)):  # A slice's assignment takes seconds to compile.
            odds[word] = theta[word]
        for word in words:
            add_row(phi, word, 2 * weight, odds)
            present[word] = 1.0
        for word in range(len(odds)):
            odds[word] = math.exp(min(max(odds[word], -200.0), 200.0))
        level = _level(odds, len(words))
        for word in range(len(odds)):
            chance = level * odds[word] / (1 + level * odds[word])
            missed[word] += present[word] - chance
            spreads[word] += chance / (1 + level * odds[word])
        for word in words:
            # Given this word, the others share one place fewer.
            room = (len(words) - 1) / (len(words) - 1 + 1 / (1 + level * odds[word]))
            for entry in range(phi.starts[word], phi.starts[word + 1]):
                other = phi.columns[entry]
                pull = 2 * weight * phi.values[entry] * absent[word]
                without = room * level * odds[other] * math.exp(-pull)
                meetings[0, entry] += present[other]
                meetings[1, entry] += without / (1 + without)
                variances[entry] += without / (1 + without) ** 2
        present[:] = 0.0
    for entry in range(len(variances)):
        other = phi.columns[entry]
        meetings[1, entry] += missed[other] * min(variances[entry] / (spreads[other] + 1e-300), 1.0)
    return meetings


@kernel(inline=True)
def _level(odds: FloatArray, size: int) -> float:
    """The factor on the odds at which `size` words are expected. Newton's steps rise to it."""
    level = 0.0
    for _ in range(_STEPS):
        total, slope = 0.0, 0.0
        for word in range(len(odds)):
            absent = 1 / (1 + level * odds[word])
            total, slope = total + 1 - absent, slope + odds[word] * absent * absent
        if size - total < 1e-3 * size:
            break
        level += (size - total) / slope
    return level
