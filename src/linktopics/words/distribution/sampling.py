"""Draws that visit each mode in proportion to its probability."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from linktopics.base import progress
from linktopics.base.arrays import IntArray, Sparse
from linktopics.words.distribution.enumeration import all_documents
from linktopics.words.distribution.field import log_weights
from linktopics.words.normaliser.normaliser import Normaliser

_CHAINS_PER_DRAW = 2
_SWEEPS = 15


def draw_documents(
    partition: Normaliser, count: int, length: int, random: np.random.Generator
) -> Sparse:
    """Exact where documents can be listed; otherwise annealed chains, resampled and moved on."""
    field = partition.field
    if not count or not length:
        return sparse.csr_array((count, len(field.theta)), dtype=np.int64)
    if partition.is_exact(length):
        documents = all_documents(len(field.theta), length)
        chances = softmax(log_weights(field, documents, partition.length_scale))
        return documents[random.choice(len(chances), count, p=chances)]
    annealer = partition.annealer(length, random)
    if partition.is_multinomial:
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


def draw_sums(
    partitions: list[Normaliser], lengths: IntArray, random: np.random.Generator
) -> Sparse:
    """For each row of `lengths`, the sum of one draw of that length from each distribution."""
    total = sparse.csr_array((len(lengths), len(partitions[0].field.theta)), dtype=np.int64)
    with progress.task("Sampling", int(np.count_nonzero(lengths))) as advance:
        for partition, own in zip(partitions, lengths.T, strict=True):
            distinct, counts = np.unique(own, return_counts=True)
            drawn = []
            for length, count in zip(distinct.tolist(), counts.tolist(), strict=True):
                drawn.append(draw_documents(partition, count, length, random))
                advance(count if length else 0)
            if drawn:
                total += sparse.vstack(drawn, format="csr")[
                    np.argsort(np.argsort(own, kind="stable"))
                ]
    return total
