"""The joint model of words and links: its data, and each document's posterior."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows, multiply
from linktopics.base.tfidf import inverse_document_frequency, word_vectors
from linktopics.base.threads import Map
from linktopics.communities.belief_propagation import Beliefs, list_ends
from linktopics.communities.block_model import build_graph, exposures

# Words, or cited works, as evidence of a document's community.
#
# Each community is a direction among unit TF-IDF vectors, as in a mixture of von Mises-Fisher
# distributions (Banerjee, Dhillon, Ghosh and Sra 2005).

# What a term of every document weighs. scikit-learn's 1 lets common words blur the communities.
_LEAST_IDF = 0.01
_LEAST_SQUARE = 0.01
_NEGLIGIBLE = 1e-3  # of a document, in a community's direction
# Communities that never overlap would otherwise get an infinite concentration.
_LEAST_VARIANCE = 1e-5


class Directions(NamedTuple):
    members: Beliefs
    sums: FloatArray  # terms × communities: the members' vectors, weighted by their chances
    squares: FloatArray  # the squared length of each sum
    offsets: FloatArray  # each sum's product with the origin
    centred: bool  # whether the origin is the collection's mean, or zero


class Bag:
    """Documents × terms. A term of one document alone joins it to nothing, and is left out."""

    def __init__(self, counts: Sparse) -> None:
        users = np.zeros(counts.shape[1], np.int64)
        np.add.at(users, counts.indices, 1)
        counts = counts if users.min(initial=2) > 1 else counts[:, users > 1]
        self.vectors = word_vectors(counts, inverse_document_frequency(counts) - 1 + _LEAST_IDF)
        self.used: BoolArray = np.diff(counts.indptr) > 0
        self.mean = (self.used / np.float32(max(self.used.sum(), 1))) @ self.vectors
        self._rows = SparseRows.of(self.vectors)
        self._from_mean = 1 - 2 * (self.vectors @ self.mean) + self.mean @ self.mean
        kept = _damped_counts(counts)
        self.counts = self._rows._replace(values=kept.data)
        self.lengths = kept @ np.ones(kept.shape[1], np.float32)
        # A cosine's lead grows as the root of a document's length, and its noise does not.
        roots = np.sqrt(self.lengths)
        self.say = roots / np.float32(max(roots.sum(), 1) / max(self.used.sum(), 1))
        self.frequency = (np.ones(kept.shape[0], np.float32) @ kept).astype(np.int64)

    def directions(self, members: Beliefs, n_groups: int, centred: bool, map_: Map) -> Directions:
        origin = self.mean * np.float32(centred)
        sums = sum_by_group(self._rows, members, n_groups, origin, map_)
        return Directions(members, sums, np.einsum("vl,vl->l", sums, sums), origin @ sums, centred)

    def similarities(self, rows: IntArray, directions: Directions) -> FloatArray:
        """How far each document reaches in the direction of each community's other members.

        Left in, its own words would hold each document wherever it began. The columns are padded.
        """
        found = np.empty((len(rows), directions.sums.shape[1]), np.float32)
        multiply(self._rows, rows, directions.sums, found)
        scales = np.maximum(directions.squares, _LEAST_SQUARE) ** -0.5
        _leave_out(rows, self.used, self._from_mean, directions, scales, found)
        return found


def _damped(counts: IntArray) -> IntArray:
    """1 + ⌊log₂ count⌋. A word tends to come again, and then says less."""
    return np.frexp(counts.astype(np.float32))[1]


def _damped_counts(counts: Sparse) -> Sparse:
    """Damped, and with an even sample of a very long document, which must not decide for all."""
    values, lengths = _damped(counts.data).astype(np.float32), np.diff(counts.indptr)
    most = 2 * int(np.median(lengths[lengths > 0])) if counts.nnz else 1
    long = lengths > most
    taken = counts.indptr[:-1][long, None] + np.arange(most) * lengths[long, None] // most
    sample = values[taken]
    values[np.repeat(long, lengths)] = 0
    values[taken] = sample
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def sum_by_group(
    matrix: SparseRows, members: Beliefs, n_groups: int, origin: FloatArray, map_: Map
) -> FloatArray:
    """Terms × padded groups: the members' rows less `origin`, weighted by their chances."""
    sums = lanes.aligned_zeros((len(origin), lanes.padded(n_groups)), np.float32)
    sizes = np.zeros(sums.shape[1], np.float32)

    def fill(first: int) -> None:
        _add_rows(matrix, members, origin, first, sizes, sums)

    map_(fill, range(0, n_groups, lanes.WIDTH))
    return sums


@kernel(allocates=False)
def add_moments(
    similarities: FloatArray, members: Beliefs, say: FloatArray, sums: FloatArray
) -> None:
    """Sums of 1, s², sδ and δ² over community l's members, for their say s and lead δ over k."""
    for row in range(len(say)):
        groups, chances, own = members.groups[row], members.chances[row], say[row]
        for place in range(len(groups) if own else 0):
            label, chance = groups[place], chances[place]
            for group in range(sums.shape[2] if chance else 0):
                lead = similarities[row, label] - similarities[row, group]
                sums[0, label, group] += chance
                sums[1, label, group] += chance * own * own
                sums[2, label, group] += chance * own * lead
                sums[3, label, group] += chance * lead * lead


def concentration(summed: FloatArray) -> float:
    """How many nats a unit of cosine is worth at a say of 1, from the moments of all documents.

    If a lead δ is normal with mean ±sμ and variance σ², the log odds are 2sμδ / σ². It is measured
    along the directions that tell communities apart, so words that come together count once.
    """
    size, says, products, squares = summed.astype(np.float64)
    lead = products / np.maximum(says, 1e-9)
    variance = (squares - lead * products) / np.maximum(size, 1e-9)
    pairs = size * size.T * (1 - np.eye(len(size)))
    if not pairs.any():
        return 0.0
    mean_lead, mean_variance = (np.average(cells, weights=pairs) for cells in (lead, variance))
    return max(2 * float(mean_lead) / max(float(mean_variance), _LEAST_VARIANCE), 0.0)


@kernel(allocates=False)
def _add_rows(
    matrix: SparseRows,
    members: Beliefs,
    origin: FloatArray,
    first: int,
    sizes: FloatArray,
    sums: FloatArray,
) -> None:
    """For one run of lanes, which is a cache line of each row, so that threads share none."""
    for document in range(len(members.groups)):
        start, stop = np.uint64(matrix.starts[document]), np.uint64(matrix.starts[document + 1])
        for place in range(members.groups.shape[1]):
            group, chance = members.groups[document, place], members.chances[document, place]
            if first <= group < first + lanes.WIDTH and chance > _NEGLIGIBLE and start < stop:
                sizes[group] += chance
                for entry in range(start, stop):
                    sums[matrix.columns[entry], np.uint32(group)] += chance * matrix.values[entry]
    for term in range(len(origin)):
        at, away = term * len(sizes) + first, lanes.spread(origin[term]) * lanes.load(sizes, first)
        lanes.store(sums, at, lanes.load(sums, at) - away)


@kernel(allocates=False)
def _leave_out(
    rows: IntArray,
    used: BoolArray,
    from_mean: FloatArray,
    directions: Directions,
    scales: FloatArray,
    products: FloatArray,
) -> None:
    """Turn products with the sums into reaches along them, without the document's own part."""
    members, width = directions.members, len(scales)
    for row in range(len(rows)):
        document, counted = rows[row], lanes.spread(used[rows[row]])
        for first in range(0, width, lanes.WIDTH):
            at = row * width + first
            product = lanes.load(products, at) - lanes.load(directions.offsets, first)
            lanes.store(products, at, product * lanes.load(scales, first) * counted)
        square = from_mean[document] if directions.centred else 1.0
        for place in range(members.groups.shape[1]):
            group, chance = members.groups[document, place], members.chances[document, place]
            if chance > _NEGLIGIBLE and used[document]:
                whole = products[row, group] / scales[group]
                left = directions.squares[group] - chance * (2 * whole - chance * square)
                products[row, group] = (whole - chance * square) / np.sqrt(max(left, _LEAST_SQUARE))


# All that the communities are found from.

_HEAVIEST = 4  # times the median. One heavy link must not become a community.
_STEPS_TO_MEDIAN = 8


class Observed:
    """`links` have been through `as_modelled`, and `references` is documents × cited works."""

    def __init__(
        self, counts: Sparse, links: Sparse, directed: bool, references: Sparse | None = None
    ) -> None:
        self.n_documents = int(counts.shape[0])
        self._take_links(links, directed)
        self.words = Bag(counts)
        self.references = None if references is None else Bag(references)
        self.bags = [bag for bag in (self.words, self.references) if bag and bag.used.any()]

    def with_links(self, links: Sparse, directed: bool) -> Self:
        other = copy(self)
        other._take_links(links, directed)
        return other

    def _take_links(self, links: Sparse, directed: bool) -> None:
        self.directed, (weights, unit) = directed, _quantised_weights(links)
        self.links = sparse.csr_array((weights, links.indices, links.indptr), links.shape)
        self.graph = build_graph(self.links, directed, exposures(self.links, True))
        self.ends = list_ends(self.links, directed, unit)


def _quantised_weights(links: Sparse) -> tuple[IntArray, float]:
    """The weights in steps, whatever their scale, and how many links a step is worth.

    A heavy link is one event, and not several. Over their index of dispersion (Wedderburn 1974),
    the weights vary as Poisson counts do, so uneven weights alone make no communities.
    """
    weights, n = links.data, links.shape[0]
    if not links.nnz or weights.min() == weights.max():
        return np.ones_like(weights), 1.0
    median = np.median(weights)
    capped = np.minimum(weights, _HEAVIEST * median)
    steps = np.rint(capped / max(median / _STEPS_TO_MEDIAN, 1)).clip(min=1)
    dispersion = steps @ steps / steps.sum() - steps.sum() / (n * (n - 1))
    return steps.astype(np.int32), 1 / max(float(dispersion), 1.0)
