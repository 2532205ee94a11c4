"""Draws that visit each mode in proportion to its probability."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base.arrays import Sparse
from linktopics.words.distribution.enumeration import all_documents
from linktopics.words.distribution.field import log_weights
from linktopics.words.normaliser.normaliser import Normaliser

_CHAINS_PER_DRAW = 2
_SWEEPS = 15


def draw_documents(
    normaliser: Normaliser, count: int, length: int, random: np.random.Generator
) -> Sparse:
    """Exact where documents can be listed; otherwise annealed chains, resampled and moved on."""
    field = normaliser.field
    if not count or not length:
        return sparse.csr_array((count, len(field.theta)), dtype=np.int64)
    if normaliser.is_exact(length):
        documents = all_documents(len(field.theta), length)
        chances = softmax(log_weights(field, documents, normaliser.length_scale))
        return documents[random.choice(len(chances), count, p=chances)]
    annealer = normaliser.annealer(length, random)
    if normaliser.is_multinomial:
        return annealer.anneal(0, count, steps=0).documents
    strata = annealer.run(fewest=_CHAINS_PER_DRAW * count)
    chances = softmax(np.concatenate([chains.log_terms() for chains in strata]))
    # Systematic resampling copies each chain as few times as its weight allows.
    points = (random.random() + np.arange(count)) / count
    picks = np.searchsorted(np.cumsum(chances)[:-1], points)
    drawn, first = [], 0
    for chains in strata:
        end = first + len(chains.log_weights)
        if len(own := picks[(first <= picks) & (picks < end)] - first):
            drawn.append(annealer.shake(chains.mode, chains.documents[own], _SWEEPS))
        first = end
    return sparse.vstack(drawn, format="csr")[random.permutation(count)]
