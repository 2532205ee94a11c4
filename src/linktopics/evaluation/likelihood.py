"""The held-out likelihood of links, by their blocks."""

import numpy as np

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.communities.block_model import Partition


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
