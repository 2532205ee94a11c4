"""What a user could do instead, given the number of groups."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.estimators.block_model import BlockModel
from linktopics.evaluation.links.baselines import LSA_DIMENSIONS, tfidf_vectors


def baseline_labels(counts: Sparse, links: Sparse, n_groups: int, seed: int) -> dict[str, IntArray]:
    """k-means on LSA; and with links, the same after two steps over them, and a block model."""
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
