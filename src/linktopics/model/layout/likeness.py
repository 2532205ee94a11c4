"""Documents as points that are near when their words, references and links are alike."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.subspace import lsa_embedding
from linktopics.base.tfidf import inverse_document_frequency, word_vectors

_DIMENSIONS = 48
_ROUNDS = 3
_SAMPLED_DOCUMENTS = 10_000
_PULL_OF_LINKS = 0.7  # against a document's own words


def term_points(bags: list[Sparse]) -> FloatArray:
    """Latent semantic analysis of documents × terms."""
    step = -(-bags[0].shape[0] // _SAMPLED_DOCUMENTS)
    return lsa_embedding([_vectors(bag, step) for bag in bags], _DIMENSIONS, _ROUNDS, 0, step=step)


def towards_links(points: FloatArray, links: Sparse) -> FloatArray:
    neighbours = (links + links.T).astype(bool).astype(np.float32)
    # A hub says little about those that link to it.
    say = 1 / np.sqrt(np.maximum(neighbours.sum(axis=1), 1))
    return unit(points + _PULL_OF_LINKS * unit(neighbours @ (points * say[:, None])))


def centred(points: FloatArray) -> FloatArray:
    """Without what all documents share. One with no terms stays at zero."""
    has_terms = points.any(axis=1, keepdims=True)
    return unit(points - has_terms * points.sum(axis=0) / np.float32(max(has_terms.sum(), 1)))


def _vectors(bag: Sparse, step: int) -> Sparse:
    """TF-IDF, without the terms that join no two of every `step`th document."""
    shared = bag[:, np.bincount(bag[::step].indices, minlength=bag.shape[1]) > 1]
    return word_vectors(shared, inverse_document_frequency(shared))


def unit(points: FloatArray) -> FloatArray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-4)


def group_sums(points: FloatArray, groups: IntArray, n_groups: int) -> FloatArray:
    members = (np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1))
    return sparse.csc_array(members, (n_groups, len(groups))) @ points
