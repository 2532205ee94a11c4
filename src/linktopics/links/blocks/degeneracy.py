"""Telling when the paper's blocks have stopped being communities."""

import numpy as np
from scipy.special import rel_entr

from linktopics.base.arrays import IntArray, Sparse
from linktopics.base.errors import warn
from linktopics.links.blocks.partition import Partition

_NEARLY_ALL = 0.95
# Blocks that each send this share of their links to one block are real, however busy some are.
_CLEAN = 0.85
_LEAST_NATS = 0.1


def warn_if_degenerate(partition: Partition, links: Sparse, n_asked: int, remedy: str) -> None:
    """Only documents with links count: the others are no evidence either way."""
    linked = np.diff(links.indptr) + np.bincount(links.indices, minlength=links.shape[0]) > 0
    if n_asked == 1 or not linked.any():
        return
    sizes = np.bincount(partition.labels[linked], minlength=partition.n_blocks)
    n_used = np.count_nonzero(sizes)
    used = f", and only {n_used:,} of the {n_asked:,} are in use" if n_used < n_asked else ""
    if (largest := sizes.max() / sizes.sum()) >= _NEARLY_ALL:
        warn(f"one block holds {largest:.0%} of the linked documents. {remedy}")
    elif (partition.exposure == 1).all() and (share := _degree_share(partition, sizes)):
        warn(
            "the blocks largely sort the documents by how many links they have: that is "
            f"{share:.0%} of what they explain{used}. {remedy}"
        )


def _degree_share(partition: Partition, sizes: IntArray) -> float:
    """The share of the blocks' log-likelihood, over one block's, that degrees explain; or 0.

    For each link that gain is the divergence of each end's block from the blocks' sizes, plus the
    mutual information of the two ends' blocks (Karrer and Newman 2011).
    """
    ends = partition.weight.toarray().astype(np.float64)
    if not partition.directed:
        ends += np.diag(ends.diagonal())
    ends /= ends.sum()
    sources, targets = ends.sum(axis=1), ends.sum(axis=0)
    degrees = rel_entr([sources, targets], sizes / sizes.sum()).sum()
    partners = rel_entr(ends, np.outer(sources, targets)).sum()
    clean = min(ends.max(axis=0).sum(), ends.max(axis=1).sum()) >= _CLEAN
    if clean or degrees < max(partners / 2, _LEAST_NATS):
        return 0.0
    return float(degrees / (degrees + partners))
