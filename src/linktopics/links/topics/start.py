"""The first topics of the tuned form: each leans towards a cluster of like documents.

From uniform topics a chain spends hundreds of sweeps in finding those clusters.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import Operator, product
from linktopics.base.subspace import principal_axes
from linktopics.base.threads import Map
from linktopics.links.communities.starts.k_means import means, tightest, unit_rows
from linktopics.links.topics.weights.word_vectors import inverse_document_frequency, word_vectors

# The share of its tokens that start in a document's cluster. With many more, words that all
# clusters use would never get topics of their own.
LEANING = 0.3
_DIMENSIONS = 64
_MOST_CLUSTERED = 20_000
_FEW_TOPICS, _MOST_RUNS = 50, 4  # Among few topics, one that is misplaced costs much.
_EVEN = 0.03  # of the most that a word can say of the cluster, in nats
_MOST_COMPARED = 1_000
_CELLS_PER_TASK = 1_000_000


class Favoured(NamedTuple):
    by_document: IntArray
    by_word: IntArray  # or -1, where the document decides


def clusters(counts: Sparse, n_topics: int, rng: np.random.Generator, map_: Map) -> Favoured:
    """Spherical k-means on the latent semantic analysis of a sample, and then the nearest mean.

    Words that all clusters use favour the cluster that is least needed. Every topic would otherwise
    keep its share of them, and no token could leave for a background topic that is not yet there.
    """
    n, idf = counts.shape[0], inverse_document_frequency(counts)
    sampled = counts[np.sort(rng.permutation(n)[:_MOST_CLUSTERED])]
    sample = word_vectors(sampled, idf)
    axes = principal_axes(Operator(sample, map_), _DIMENSIONS, int(rng.integers(2**32)))
    points = unit_rows(product(sample, axes, map_))
    n_clusters = min(n_topics, len(points))
    labels = tightest(points, n_clusters, _MOST_RUNS if n_topics <= _FEW_TOPICS else 1, rng, map_)
    centres, step = means(points, labels, n_clusters), _CELLS_PER_TASK // n_topics

    def nearest(row: int) -> IntArray:
        points = product(word_vectors(counts[row : row + step], idf), axes)
        return (points @ centres.T).argmax(axis=1)

    by_word = np.where(_everywhere(sampled, labels), _least_needed(centres, labels), -1)
    return Favoured(np.concatenate(map_(nearest, range(0, n, step))), by_word)


def _everywhere(counts: Sparse, labels: IntArray) -> BoolArray:
    """The words whose tokens say next to nothing of their document's cluster."""
    members = np.ones(len(labels)), labels, np.arange(len(labels) + 1)
    table = sparse.coo_array(sparse.csr_array(members).T.tocsr() @ counts)
    sizes, totals = table.sum(axis=1), table.sum(axis=0)
    shares = table.data / totals[table.col]
    terms = shares * np.log(shares * sizes.sum() / sizes[table.row])
    return (totals > 0) & (np.bincount(table.col, terms, len(totals)) < _EVEN * np.log(len(sizes)))


def _least_needed(centres: FloatArray, labels: IntArray) -> int:
    """The smaller of the two that are most alike."""
    small = np.argsort(np.bincount(labels, minlength=len(centres)), kind="stable")[:_MOST_COMPARED]
    alike = centres[small] @ centres[small].T - 2 * np.tri(len(small))
    return int(small[alike.max(axis=1).argmax()])
