"""Simple methods to compare with: rankers of links, and clusterings of documents.

Each ranker returns a `Scorer`, which maps some rows to their scores (rows, documents). Text weights
are learned from the training documents, which are the first rows.
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd, row_norms

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.estimators.wsbm import BlockModel

Scorer = Callable[[IntArray], FloatArray]

LSA_DIMENSIONS = 100
RESTART = 0.15  # PageRank's customary value
_PAGERANK_STEPS = 40  # 0.85⁴⁰ leaves under 0.2% of the walk uncounted.
_ENTRIES_PER_PIECE = 100_000


def tfidf_vectors(counts: Sparse, n_training: int) -> Sparse:
    """Sublinear TF-IDF of unit length, with the IDF of the first `n_training` documents."""
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts[:n_training])
    return sparse.csr_array(weighting.transform(counts))


def tfidf(vectors: Sparse) -> Scorer:
    by_word = vectors.T.tocsr()
    return lambda rows: (vectors[rows] @ by_word).toarray()


def lsa(vectors: Sparse, n_training: int) -> Scorer:
    """The cosine after latent semantic analysis of the first `n_training` documents."""
    dimensions = min(LSA_DIMENSIONS, n_training, vectors.shape[1])
    axes = randomized_svd(vectors[:n_training], dimensions, n_iter=5, random_state=0)[2]
    return cosine(vectors @ axes.T)


def cosine(points: FloatArray) -> Scorer:
    unit = normalize(points)
    return lambda rows: unit[rows] @ unit.T


def degree(degrees: IntArray) -> Scorer:
    """The target's number of links, whatever the source."""
    return lambda rows: np.tile(degrees.astype(float), (len(rows), 1))


def spread_tfidf(vectors: Sparse, graph: Sparse, degrees: IntArray) -> Scorer:
    """The cosine of each vector plus the mean of its neighbours', times (1 + degree)^¼."""
    n, by_word = graph.shape[0], vectors.T.tocsr()
    spread = sparse.csr_array(sparse.eye_array(n) + normalize(graph.astype(float), "l1"))
    # A spread vector has all the words of its neighbours, a hub's too, so few are held at a time.
    entries = np.cumsum(spread.astype(bool) @ np.diff(vectors.indptr).astype(np.int64))
    cuts = np.flatnonzero(np.diff(entries // _ENTRIES_PER_PIECE)) + 1
    pieces = (spread[rows] for rows in np.split(np.arange(n), cuts))
    lengths = np.concatenate([row_norms(piece @ vectors) for piece in pieces]).clip(1e-12)
    weights = (1 + degrees) ** 0.25 / lengths

    def scores(rows: IntArray) -> FloatArray:
        plain = (spread[rows] @ vectors @ by_word).toarray() / lengths[rows, None]
        return (spread @ plain.T).T * weights

    return scores


def adamic_adar(graph: Sparse) -> Scorer:
    """The common neighbours, each weighing 1 / log degree (Adamic and Adar 2003)."""
    weights = 1 / np.log(np.maximum(np.diff(graph.indptr), 2))
    weighted = sparse.csr_array(sparse.diags_array(weights) @ graph)
    return lambda rows: (graph[rows] @ weighted).toarray()


def pagerank(graph: Sparse) -> Scorer:
    """Personalised PageRank: the visits of a random walk that restarts at the row's document."""
    shares = sparse.diags_array((1 - RESTART) / np.maximum(np.diff(graph.indptr), 1))
    step = sparse.csr_array(graph @ shares)

    def scores(rows: IntArray) -> FloatArray:
        visits = np.zeros((graph.shape[0], len(rows)))
        for _ in range(_PAGERANK_STEPS):
            visits = step @ visits
            visits[rows, np.arange(len(rows))] += RESTART
        return visits.T

    return scores


def baseline_labels(counts: Sparse, links: Sparse, n_groups: int, seed: int) -> dict[str, IntArray]:
    """Each baseline's `n_groups` clusters.

    `k_means` clusters LSA vectors. With links, `spread_k_means` first averages them twice over
    neighbours, and `block_model` is a degree-corrected block model of the links alone.
    """
    vectors = tfidf_vectors(counts, counts.shape[0])
    left, values, _ = randomized_svd(vectors, min(LSA_DIMENSIONS, *counts.shape), random_state=seed)
    points = normalize(left * values)
    found = {"k_means": _k_means(points, n_groups, seed)}
    if links.nnz:
        around = (links + links.T).astype(bool) + sparse.eye_array(len(points), dtype=bool)
        step = normalize(around.astype(np.float64), "l1")
        found["spread_k_means"] = _k_means(normalize(step @ (step @ points)), n_groups, seed)
        blocks = BlockModel(n_groups, degree_corrected=True, random_state=seed)
        found["block_model"] = blocks.fit_predict(links)
    return found


def _k_means(points: FloatArray, n_groups: int, seed: int) -> IntArray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Equal documents.
        return KMeans(n_groups, n_init=10, random_state=seed).fit_predict(points)
