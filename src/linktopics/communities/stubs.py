"""Stubs: documents that say too little to shape a community.

Left in the search, they would gather in a community of their own, since they are alike in having
nothing. So the search leaves them out, and each joins its nearest community afterwards.

What counts as little depends on the collection: a title is a stub among abstracts, but not among
titles. Boilerplate does not count, nor does a link to a page that everything links to.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse

# A stub has less than this share of the terms of a full document, one at the upper quartile. More
# terms than a title has are always enough.
_MAX_STUB_SHARE, _ENOUGH_TERMS = 1 / 4, 12
MIN_STUB_CONFIDENCE = 0.5  # A stub is placed once its community is likelier than all the others.
# A hub is linked with more documents than a community would hold, and far more than is usual.
_HUB_SHARE, _HUB_FACTOR = 0.1, 4
# A template is at least so many words that so many short documents share exactly. Chance does not
# repeat a choice of words so often.
_MIN_TEMPLATE_WORDS, _MIN_TEMPLATE_USES = 2, 5
_MIN_TEMPLATE_SHARE = 0.05  # of the short documents. A rarer word may be that of their titles.


class Stubs(NamedTuple):
    """Two flags for each document."""

    is_stub: BoolArray  # It has few informative terms, and no informative link.
    is_blank: BoolArray  # It is a stub with no informative term at all.


def find_stubs(counts: Sparse, links: Sparse, references: Sparse | None = None) -> Stubs:
    """The stubs of a collection; the arguments are those of `ObservedData`.

    A term is informative if another document has it too, and it is no part of a template. If every
    document would be a stub, none is.
    """
    n_terms = _n_shared_terms(counts) - np.diff(template_words(counts).indptr)
    if references is not None:
        n_terms += _n_shared_terms(references)
    full = np.quantile(n_terms[n_terms > 0], 0.75) if n_terms.any() else 0
    is_stub = n_terms < np.clip(_MAX_STUB_SHARE * full, 1, _ENOUGH_TERMS)
    if is_stub.any():
        is_stub &= ~_has_informative_link(links, discount_hubs=bool(full))
        is_stub &= not is_stub.all()
    return Stubs(is_stub, is_stub & (n_terms == 0))


def _n_users(counts: Sparse) -> IntArray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _n_shared_terms(counts: Sparse) -> IntArray:
    return counts.astype(bool) @ (_n_users(counts) > 1).astype(np.int32)


def template_words(counts: Sparse) -> Sparse:
    """The part of `counts` that is boilerplate.

    A word may be boilerplate if short documents have it more often than long ones, which would
    otherwise be the likelier to have any word. It is, where many have the very same such words.
    """
    if not counts.nnz:
        return counts
    lengths = np.diff(counts.indptr)
    # Weighted by length, so that it is a full document's even where most are stubs.
    full = np.quantile(lengths, 0.75, weights=lengths, method="inverted_cdf")
    rows = np.flatnonzero(lengths < full / 2)
    short = counts[rows].astype(bool)
    in_short = _n_users(short)
    share_of_long = (_n_users(counts) - in_short) / (len(lengths) - len(rows))
    suspect = in_short > len(rows) * np.maximum(share_of_long, _MIN_TEMPLATE_SHARE)
    suspect &= in_short >= _MIN_TEMPLATE_USES

    # Sums of random keys are equal only for equal sets of words.
    keys = np.random.default_rng(0).integers(2**40, size=len(suspect))
    _, group, uses = np.unique(short @ (suspect * keys), return_inverse=True, return_counts=True)
    n_suspect = short @ suspect.astype(np.int32)
    has_template = np.zeros(len(lengths), bool)
    has_template[rows] = (uses[group] >= _MIN_TEMPLATE_USES) & (n_suspect >= _MIN_TEMPLATE_WORDS)
    kept = np.repeat(has_template, lengths) & suspect[counts.indices]
    starts = np.append(0, kept.cumsum())[counts.indptr]
    return sparse.csr_array((counts.data[kept], counts.indices[kept], starts), counts.shape)


def _has_informative_link(links: Sparse, discount_hubs: bool) -> BoolArray:
    """Whether each document has a link, to or from one that is no hub if `discount_hubs`."""
    linked = sparse.csr_array((links + links.T).astype(bool))
    degrees = np.diff(linked.indptr)
    if not (discount_hubs and linked.nnz):
        return degrees > 0
    most = max(_HUB_SHARE * len(degrees), _HUB_FACTOR * np.median(degrees[degrees > 0]))
    return linked @ (degrees <= most)
