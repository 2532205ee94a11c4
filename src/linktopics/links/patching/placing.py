"""A community for a new document, to serve until the whole collection is next sampled."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse, placement
from linktopics.topics.fit import LinkFit
from linktopics.topics.state import block_mass

_ROWS_PER_BATCH = 2_000


class Placed(NamedTuple):
    like: IntArray  # a fitted document that has the same community at every level
    confidence: FloatArray
    by_text: BoolArray


def place(fit: LinkFit, doc_topic: Sparse, links: Sparse, links_back: Sparse) -> Placed:
    """By each one's topics, and by its links to and from the fit's own documents."""
    n = doc_topic.shape[0]
    placed = Placed(np.zeros(n, np.int64), np.ones(n, np.float32), np.ones(n, bool))
    if fit.partition is None or not n:
        return placed
    sizes, log_rates = fit.partition.size, np.log(fit.partition.omega())
    prior = np.where(sizes > 0, np.log(sizes + fit.partition.prior.gamma), -np.inf)
    members = placement(fit.labels, len(sizes))
    if not fit.settings.directed:
        links, links_back = links.maximum(links_back), sparse.csr_array(links.shape)
    ties, ties_back = (sparse.csr_array(way.astype(bool) @ members) for way in (links, links_back))
    placed.by_text[:] = np.diff((ties + ties_back).indptr) == 0
    _, examples, finest = np.unique(fit.levels[:, -1], return_index=True, return_inverse=True)
    finest_topic = (placement(finest, len(examples)).T @ fit.doc_topic).toarray()
    finest_mass = block_mass(fit.priors.alpha, finest_topic, fit.settings.hyper.alpha_prime)
    for first in range(0, n, _ROWS_PER_BATCH):
        rows = slice(first, first + _ROWS_PER_BATCH)
        # Under a Dirichlet prior, a topic's later tokens say much less than its first.
        topics = doc_topic[rows].log1p()
        scores = prior + topics @ np.log(fit.block_mass).T
        scores += ties[rows] @ log_rates.T + ties_back[rows] @ log_rates
        placed.confidence[rows] = 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
        inside = fit.labels[examples] == scores.argmax(axis=1)[:, None]
        finer = np.where(inside, topics @ np.log(finest_mass).T, -np.inf)
        placed.like[rows] = examples[finer.argmax(axis=1)]
    return placed
