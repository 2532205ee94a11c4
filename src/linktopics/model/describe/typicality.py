"""How well each document stands for its community."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.topics.fit import LinkFit

_MOST_COMPARED = 2_000
_IMAGINED_LINKS = 2.0  # of average fit, so that a document without links is an average one
_INDEX_LINKS = 3.0  # times the members' mean


def typicality(
    fit: LinkFit, labels: IntArray, members: IntArray, inside: IntArray, neighbours: Sparse
) -> FloatArray:
    """For one community's `members`, which have `inside` links each. It is 0 for an empty one.

    Of a very large community, only the best linked and an even sample of the others are compared.
    """
    step = -(-len(members) // _MOST_COMPARED)
    linked = np.argsort(-inside, kind="stable")[: _MOST_COMPARED // 4]
    compared = np.union1d(np.arange(0, len(members), step), linked)
    rows, scores = members[compared], np.zeros(len(members))
    by_links = _usual_links(neighbours[rows], labels) * _standing(inside[compared])
    scores[compared] = _likeness(fit, rows) * by_links * _substance(fit, rows)
    return scores


def _likeness(fit: LinkFit, rows: IntArray) -> FloatArray:
    """The cosine of each one's TF-IDF with the sum of the others'."""
    words = sparse.csr_array(fit.counts[rows], dtype=np.float64)
    words.data = (1 + np.log(words.data)) * fit.idf[words.indices]
    norms = np.sqrt(words.power(2).sum(axis=1))
    words.data /= np.maximum(np.repeat(norms, np.diff(words.indptr)), 1e-12)
    total = words.sum(axis=0)
    return np.maximum(words @ total - (norms > 0), 0) / (np.linalg.norm(total) or 1.0) + 1e-6


def _usual_links(links: Sparse, labels: IntArray) -> FloatArray:
    """Whether each one's links go where the community's do, be that inside it or across."""
    if not links.nnz:
        return np.ones(links.shape[0])
    ends, degrees = labels[links.indices], np.diff(links.indptr)
    usual = np.bincount(ends)[ends] / links.nnz
    own = np.bincount(np.repeat(np.arange(len(degrees)), degrees), usual, len(degrees))
    return np.sqrt((own / usual.mean() + _IMAGINED_LINKS) / (degrees + _IMAGINED_LINKS))


def _standing(inside: IntArray) -> FloatArray:
    """Links inside add a quarter at most, so that no hub wins by them alone."""
    return 1 + 0.25 * inside / (inside + inside.mean() + 1)


def _substance(fit: LinkFit, rows: IntArray) -> FloatArray:
    """Low for a stub, and for an index, which names many documents in few words."""
    tokens, listed = fit.counts[rows].sum(axis=1), np.diff(fit.links[rows].indptr)
    expected = _INDEX_LINKS * (listed.mean() + 1) * np.minimum(tokens / (tokens.mean() or 1.0), 1)
    full = tokens / (tokens + np.median(tokens) / 4 + 1)
    return full * np.minimum((expected + 1) / (listed + 1), 1)
