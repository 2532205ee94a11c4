"""The joint model of text and links: its data, and the likelihood of its text.

The log odds that document d is in community l are the sum of

    log N_l / w                    the community's size
    w · κ · s_d · cos(x_d, μ_l)    once for each view: words, cited works and sentence embeddings
    the links' factors             see `belief_propagation`

The middle term is that of a mixture of von Mises-Fisher distributions (Banerjee, Dhillon, Ghosh and
Sra 2005). x_d is the document's unit vector, μ_l the mean direction of the community's other
members, s_d a weight for the document's length, and κ the view's concentration, which is measured
from how well its cosines separate the communities. The text weight w sets the views against the
links, and is chosen by the evidence (`candidates`). It also damps the sizes, since on weak text the
largest community would otherwise draw in more documents with every iteration.
"""

from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import (
    SparseRows,
    inverse_document_frequency,
    multiply,
    row_sums,
    unit_rows,
    word_vectors,
)
from linktopics.base.threads import Map
from linktopics.communities.belief_propagation import Beliefs, half_edges
from linktopics.communities.block_model import build_graph, exposures
from linktopics.communities.stubs import Stubs, find_stubs

# The IDF of a term that every document has. scikit-learn's 1 lets such words blur the communities.
_MIN_IDF = 0.01
_MAX_TERMS = 2  # times the median, so that one very long document does not decide the evidence
_EMBEDDING_AXES = 64  # The lesser principal axes hardly separate groups, and cost as much.
_MIN_SQUARED_NORM = 0.01  # of a community's sum, so that one with no other members has no direction
_MIN_MEMBERSHIP = 1e-3  # A smaller probability is not worth adding to a community's sum.
_MIN_VARIANCE = 1e-5  # Communities that never overlap would have an infinite concentration.
_MAX_WEIGHT = 4  # times the median, so that one heavy link does not become a community
_STEPS_TO_MEDIAN = 8  # Weights are rounded to so many steps, and so fit in a byte.


class ObservedData:
    """The data that communities are found from.

    Parameters
    ----------
    counts : (n_documents, n_words).
    links : (n_documents, n_documents), whole weights; symmetric unless they are `directed`.
    references : (n_documents, n_cited_works), the works outside the collection that each cites.
    embeddings : (n_documents, dimensions), with a row of zeros for a document that has none.

    Attributes
    ----------
    stubs : the documents that shape no community.
    views : `words`, `references` and `embeddings`, where they are given and say anything. They are
        made on first use, so that they take no memory while `without_stubs` is searched.
    links, graph, edges : the links with quantised weights, as a matrix, for the block model's
        counts and for belief propagation.
    """

    def __init__(
        self,
        counts: Sparse,
        links: Sparse,
        directed: bool,
        references: Sparse | None = None,
        embeddings: FloatArray | None = None,
    ) -> None:
        self.n_documents = int(counts.shape[0])
        self._counts, self._references, self._embeddings = counts, references, embeddings
        self._set_links(links, directed)
        self.stubs = find_stubs(counts, links, references)

    @cached_property
    def words(self) -> "BagOfTerms":
        return BagOfTerms(self._counts)

    @cached_property
    def references(self) -> "BagOfTerms | None":
        return None if self._references is None else BagOfTerms(self._references)

    @cached_property
    def embeddings(self) -> "Embeddings | None":
        return None if self._embeddings is None else Embeddings(self._embeddings)

    @cached_property
    def views(self) -> list["BagOfTerms | Embeddings"]:
        given = self.words, self.references, self.embeddings
        return [view for view in given if view and view.has_vector.any()]

    def with_links(self, links: Sparse, directed: bool) -> Self:
        """The same text, which is not copied, with other links."""
        other = copy(self)
        other._set_links(links, directed)
        return other

    def without_stubs(self) -> Self:
        """The other documents, in their order, and the links among them."""
        if not self.stubs.is_stub.any():
            return self
        rows = np.flatnonzero(~self.stubs.is_stub)
        optional = (
            one if one is None else one[rows] for one in (self._references, self._embeddings)
        )
        other = type(self)(self._counts[rows], self.links[rows][:, rows], self.directed, *optional)
        other.stubs = Stubs(*(flags[rows] for flags in self.stubs))
        return other

    def _set_links(self, links: Sparse, directed: bool) -> None:
        self.directed, (weights, unit) = directed, _quantised_weights(links)
        self.links = sparse.csr_array((weights, links.indices, links.indptr), links.shape)
        self.graph = build_graph(self.links, directed, exposures(self.links, degree_corrected=True))
        self.edges = half_edges(self.links, directed, unit)


class MeanDirections(NamedTuple):
    """μ_l of each community, not yet of unit length, so that a member can be taken out of it."""

    members: Beliefs
    sums: FloatArray  # (n_terms, padded L): the members' vectors, weighted by their probabilities
    squared_norms: FloatArray  # (padded L,), of the sums
    offsets: FloatArray  # (padded L,): each sum's product with the origin
    centred: bool  # whether the origin is the mean document, or zero


class Means(NamedTuple):
    """What a view takes from its whole collection."""

    vector: FloatArray
    root_length: np.float32


class View:
    """One description of the documents, as unit vectors. A part of a collection has its `means`.

    Attributes
    ----------
    vectors : (n_documents, n_terms), x_d.
    has_vector : (n_documents,); the other documents' rows are empty.
    mean : (n_terms,), the mean x_d.
    length_weight : (n_documents,), s_d: the root of the length, scaled to a mean of 1. A cosine's
        lead grows as that root, and its noise does not.
    """

    def __init__(self, vectors: Sparse, lengths: FloatArray, means: Means | None = None) -> None:
        self.vectors, self.rows, self.lengths = vectors, SparseRows.of(vectors), lengths
        self.has_vector: BoolArray = np.diff(vectors.indptr) > 0
        n_with_vector, roots = max(self.has_vector.sum(), 1), np.sqrt(lengths)
        self.means = means or Means(
            (self.has_vector / np.float32(n_with_vector)) @ vectors,
            np.float32(max(roots.sum(), 1) / n_with_vector),
        )
        self.mean, self.length_weight = self.means.vector, roots / self.means.root_length
        self._centred_squared_norms = 1 - 2 * (vectors @ self.mean) + self.mean @ self.mean

    def directions(
        self, members: Beliefs, n_groups: int, centred: bool, map_: Map
    ) -> MeanDirections:
        """The M step: each community's direction from the mean document, or from zero."""
        origin = self.mean * np.float32(centred)
        sums = sum_by_group(self.rows, members, n_groups, origin, map_)
        return MeanDirections(
            members, sums, np.einsum("vl,vl->l", sums, sums), origin @ sums, centred
        )

    def similarities(self, rows: IntArray, directions: MeanDirections) -> FloatArray:
        """(x_d - origin) · μ_l, of shape (len(rows), padded L); 0 for a document with no vector.

        Each document is left out of μ_l, or its own words would hold it wherever it began.
        """
        products = np.empty((len(rows), directions.sums.shape[1]), np.float32)
        multiply(self.rows, rows, directions.sums, products)
        scales = np.maximum(directions.squared_norms, _MIN_SQUARED_NORM) ** -0.5
        norms = self._centred_squared_norms
        _leave_one_out(rows, self.has_vector, norms, directions, scales, products)
        return products


class TermScale(NamedTuple):
    """The terms and weights of a `BagOfTerms`."""

    is_shared: BoolArray
    idf: FloatArray
    means: Means

    def view(self, counts: Sparse) -> View:
        counts = counts[:, self.is_shared]
        return View(word_vectors(counts, self.idf), row_sums(_damped_counts(counts)), self.means)


class BagOfTerms(View):
    """TF-IDF vectors of words or of cited works, without the terms of one document alone.

    Attributes
    ----------
    counts : the damped counts, from which `evidence` is computed.
    lengths, frequency : their sums by document and by term.
    scale : describes other documents in the same way.
    """

    def __init__(self, counts: Sparse) -> None:
        n_users = np.zeros(counts.shape[1], np.int64)
        np.add.at(n_users, counts.indices, 1)
        is_shared = n_users > 1
        counts = counts if is_shared.all() else counts[:, is_shared]
        idf, damped = inverse_document_frequency(counts) - 1 + _MIN_IDF, _damped_counts(counts)
        super().__init__(word_vectors(counts, idf), row_sums(damped))
        self.counts = self.rows._replace(values=damped.data)
        self.scale = TermScale(is_shared, idf, self.means)
        self.frequency = (np.ones(damped.shape[0], np.float32) @ damped).astype(np.int64)


class Embeddings(View):
    """Sentence embeddings, less their mean, on their leading principal axes. Each has length 1.

    Attributes
    ----------
    points : `vectors` as a dense array.
    """

    def __init__(self, embeddings: FloatArray) -> None:
        given = embeddings.any(axis=1)
        offsets = unit_rows(embeddings[given].astype(np.float32, copy=False))
        offsets -= offsets.sum(axis=0, dtype=np.float64) / max(len(offsets), 1)
        self.points = unit_rows(on_principal_axes(offsets, _EMBEDDING_AXES))
        self.points = np.insert(self.points, np.cumsum(given)[~given], 0, axis=0)
        super().__init__(sparse.csr_array(self.points), self.points.any(axis=1).astype(np.float32))


def on_principal_axes(points: FloatArray, n_axes: int) -> FloatArray:
    """`points` on the leading right singular vectors, the first one first."""
    axes = np.linalg.eigh((points.T @ points).astype(np.float64))[1][:, ::-1]
    return points @ axes[:, :n_axes].astype(np.float32)


def sum_by_group(
    matrix: SparseRows, members: Beliefs, n_groups: int, origin: FloatArray, map_: Map
) -> FloatArray:
    """Σ_d p(l | d) (row_d - origin), of shape (n_terms, padded L)."""
    sums = lanes.aligned_zeros((len(origin), lanes.padded(n_groups)), np.float32)
    sizes = np.zeros(sums.shape[1], np.float32)

    def fill(first: int) -> None:
        _add_rows(matrix, members, origin, first, sizes, sums)

    map_(fill, range(0, n_groups, lanes.WIDTH))
    return sums


@kernel(allocates=False)
def add_moments(
    similarities: FloatArray, members: Beliefs, length_weight: FloatArray, moments: FloatArray
) -> None:
    """Add to `moments` (4, L, L) the statistics from which `concentration` is estimated.

    Entry [:, l, k] sums 1, s², sδ and δ² over the members of l, where s is a member's length weight
    and δ, its lead, is its similarity to l less that to k.
    """
    for row in range(len(length_weight)):
        groups, belief, weight = members.groups[row], members.probabilities[row], length_weight[row]
        for place in range(len(groups) if weight else 0):
            label, probability = groups[place], belief[place]
            for group in range(moments.shape[2] if probability else 0):
                lead = similarities[row, label] - similarities[row, group]
                moments[0, label, group] += probability
                moments[1, label, group] += probability * weight * weight
                moments[2, label, group] += probability * weight * lead
                moments[3, label, group] += probability * lead * lead


def concentration(moments: FloatArray) -> float:
    """κ, the nats of log odds for each unit of cosine, from the sums of `add_moments`.

    If a lead δ is normal with mean ±sm and variance σ², the log odds are 2smδ / σ², so κ = 2m / σ².
    Only the directions that tell communities apart are measured, so correlated words count once.
    """
    size, squared_weights, products, squared_leads = moments.astype(np.float64)
    lead = products / np.maximum(squared_weights, 1e-9)
    variance = (squared_leads - lead * products) / np.maximum(size, 1e-9)
    pairs = size * size.T * (1 - np.eye(len(size)))
    if not pairs.any():
        return 0.0
    mean_lead, mean_variance = (np.average(cells, weights=pairs) for cells in (lead, variance))
    return max(2 * float(mean_lead) / max(float(mean_variance), _MIN_VARIANCE), 0.0)


def _quantised_weights(links: Sparse) -> tuple[IntArray, float]:
    """The weights as small whole numbers, whatever their scale, and the links that 1 counts as.

    A heavy link is one event, not several. Divided by their index of dispersion (quasi-likelihood,
    Wedderburn 1974), the weights vary as Poisson counts do, so uneven ones make no communities.
    """
    weights, n = links.data, links.shape[0]
    if not links.nnz or weights.min() == weights.max():
        return np.ones_like(weights), 1.0
    median = np.median(weights)
    capped = np.minimum(weights, _MAX_WEIGHT * median)
    steps = np.rint(capped / max(median / _STEPS_TO_MEDIAN, 1)).clip(min=1)
    dispersion = steps @ steps / steps.sum() - steps.sum() / (n * (n - 1))
    return steps.astype(np.int32), 1 / max(float(dispersion), 1.0)


def _damped_counts(counts: Sparse) -> Sparse:
    """1 + ⌊log₂ count⌋, since words are bursty. A long document keeps an even sample of them."""
    values = np.frexp(counts.data.astype(np.float32))[1].astype(np.float32)
    lengths = np.diff(counts.indptr)
    most = _MAX_TERMS * int(np.median(lengths[lengths > 0])) if counts.nnz else 1
    long = lengths > most
    taken = counts.indptr[:-1][long, None] + np.arange(most) * lengths[long, None] // most
    sample = values[taken]
    values[np.repeat(long, lengths)] = 0
    values[taken] = sample
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


@kernel(allocates=False)
def _add_rows(
    matrix: SparseRows,
    members: Beliefs,
    origin: FloatArray,
    first: int,
    sizes: FloatArray,
    sums: FloatArray,
) -> None:
    """`sum_by_group` for the groups of one cache line from `first`, so that threads share none."""
    for document in range(len(members.groups)):
        start, stop = matrix.starts[document], matrix.starts[document + 1]
        for place in range(members.groups.shape[1]):
            group, share = members.groups[document, place], members.probabilities[document, place]
            if first <= group < first + lanes.WIDTH and share > _MIN_MEMBERSHIP and start < stop:
                sizes[group] += share
                for entry in range(start, stop):
                    sums[matrix.columns[entry], np.uint32(group)] += share * matrix.values[entry]
    for term in range(len(origin)):
        at, shift = (
            term * len(sizes) + first,
            lanes.broadcast(origin[term]) * lanes.load(sizes, first),
        )
        lanes.store(sums, at, lanes.load(sums, at) - shift)


@kernel(allocates=False)
def _leave_one_out(
    rows: IntArray,
    has_vector: BoolArray,
    centred_squared_norms: FloatArray,
    directions: MeanDirections,
    scales: FloatArray,
    products: FloatArray,
) -> None:
    """Turn each x · S, for a community's sum S, into x · (S - px) / ‖S - px‖, in place.

    x is taken from the origin, p is its share in the community, and `scales` holds 1 / ‖S‖.
    """
    members, width = directions.members, len(scales)
    for row in range(len(rows)):
        document, counted = rows[row], lanes.broadcast(has_vector[rows[row]])
        for first in range(0, width, lanes.WIDTH):
            at = row * width + first
            product = lanes.load(products, at) - lanes.load(directions.offsets, first)
            lanes.store(products, at, product * lanes.load(scales, first) * counted)
        square = centred_squared_norms[document] if directions.centred else 1.0
        for place in range(members.groups.shape[1]):
            group, share = members.groups[document, place], members.probabilities[document, place]
            if share > _MIN_MEMBERSHIP and has_vector[document]:
                whole = products[row, group] / scales[group]
                rest = directions.squared_norms[group] - share * (2 * whole - share * square)
                norm = np.sqrt(max(rest, _MIN_SQUARED_NORM))
                products[row, group] = (whole - share * square) / norm
