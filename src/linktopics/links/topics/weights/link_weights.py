"""The weights of the link score R (Yang et al. 2016, supplement, eq 52)."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.links.blocks.partition import Partition, entries
from linktopics.storage import fields


class LinkWeights(NamedTuple):
    """Each of η, τ and ρ is a part of its own plus one that its whole kind shares.

    A word that no training pair has in common then still counts. The published form has no shared
    parts and no intercept.
    """

    eta: FloatArray
    tau: FloatArray
    rho: Sparse  # only pairs of blocks that a training pair joins have a part of their own
    shared: FloatArray  # of η, τ and ρ; then the intercept

    @property
    def topic(self) -> FloatArray:
        return self.eta + self.shared[0]

    @property
    def word(self) -> FloatArray:
        return self.tau + self.shared[1]

    @property
    def intercept(self) -> float:
        return float(self.shared[3])

    @classmethod
    def from_tree(cls, tree: dict[str, Any], n_topics: int, n_words: int, n_blocks: int) -> Self:
        return cls(
            fields.array(tree["eta"], np.float64, (n_topics,)),
            fields.array(tree["tau"], np.float64, (n_words,)),
            fields.matrix(tree["rho"], np.float64, (n_blocks, n_blocks), ordered=False),
            fields.array(tree["shared"], np.float64, (4,)),
        )


def zero_weights(n_topics: int, n_words: int, n_blocks: int) -> LinkWeights:
    rho = sparse.csr_array((n_blocks, n_blocks))
    return LinkWeights(np.zeros(n_topics), np.zeros(n_words), rho, np.zeros(4))


def block_feature(
    partition: Partition, rows: IntArray, columns: IntArray, scaled: bool
) -> FloatArray:
    """What ρ multiplies: Ω, or when scaled log(1 + the blocks' link rate over the prior's).

    Ω itself is of the order of the graph's density, far too small for a weight to matter.
    """
    if not scaled:
        return partition.rates(rows, columns)
    a, b, _ = partition.prior
    rate = entries(partition.weight, rows, columns) / (partition.pairs(rows, columns) + b)
    return np.log1p(rate * b / a)


def block_terms(weights: LinkWeights, partition: Partition, scaled: bool) -> Sparse:
    """The term ρΩ of R for every pair of blocks."""
    rows, columns = (abs(weights.rho) + partition.weight).nonzero()
    rho = entries(weights.rho, rows, columns) + weights.shared[2]
    terms = rho * block_feature(partition, rows, columns, scaled)
    return sparse.csr_array((terms, (rows, columns)), weights.rho.shape)
