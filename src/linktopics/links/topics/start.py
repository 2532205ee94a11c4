"""The first topics of the tuned form: each leans towards a cluster of like documents.

From uniform topics a chain spends hundreds of sweeps in finding those clusters.
"""

import numpy as np

from linktopics.base.arrays import IntArray, Sparse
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
_CELLS_PER_TASK = 1_000_000


def clusters(counts: Sparse, n_topics: int, rng: np.random.Generator, map_: Map) -> IntArray:
    """Spherical k-means on the latent semantic analysis of a sample, and then the nearest mean."""
    n, idf = counts.shape[0], inverse_document_frequency(counts)
    sample = word_vectors(counts[np.sort(rng.permutation(n)[:_MOST_CLUSTERED])], idf)
    axes = principal_axes(Operator(sample, map_), _DIMENSIONS, int(rng.integers(2**32)))
    points = unit_rows(product(sample, axes, map_))
    n_clusters = min(n_topics, len(points))
    labels = tightest(points, n_clusters, _MOST_RUNS if n_topics <= _FEW_TOPICS else 1, rng)
    centres, step = means(points, labels, n_clusters), _CELLS_PER_TASK // n_topics

    def nearest(row: int) -> IntArray:
        points = product(word_vectors(counts[row : row + step], idf), axes)
        return (points @ centres.T).argmax(axis=1)

    return np.concatenate(map_(nearest, range(0, n, step)))
