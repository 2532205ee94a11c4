"""The weighted stochastic block model: its counts, its joint and its estimate of Ω.

Equations are those of Yang, Boyd-Graber and Resnik 2016, "A Discriminative Topic Model using
Document Network Structure", supplement, section 1. Each document d is in one of L blocks, y_d. The
weight of the link from d to d′ is Poisson with the rate θ_d θ_d′ Ω[y_d, y_d′], and each Ω has a
Gamma(a, b) prior. With Ω integrated out, the joint depends on two sums for each pair of blocks:

    S_w   the weight of the links between them
    S_e   the number of links that there could be

The paper has θ = 1. With θ fixed in proportion to the degree (Karrer and Newman 2011) every
equation keeps its form, with S_e summing θ_d θ_d′ instead of counting pairs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
import scipy  # Its parts load on first use, so opening a model does not wait for them.
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import warn
from linktopics.base.fields import SMALL, Array, Matrix, Range, require
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows

# When to warn that blocks are not communities.
_MAX_BLOCK_SHARE = 0.95  # of the linked documents, in one block
_CLEAN_SHARE = 0.85  # Blocks that each send this share of their links to one block are real.
_MIN_DEGREE_NATS = 0.1  # a link. Blocks that differ less in degree are not sorted by it.


class Graph(NamedTuple):
    """The links as the kernels read them, with int32 weights."""

    outgoing: SparseRows  # on undirected links: every link, at both its ends
    incoming: SparseRows  # on undirected links: none
    directed: bool
    exposure: FloatArray  # θ, (n_documents,)


class BlockPrior(NamedTuple):
    a: Annotated[float, Range(SMALL, 1e30)]  # shape of the Gamma prior on each rate Ω
    b: Annotated[float, Range(SMALL, 1e30)]  # its rate
    gamma: Annotated[float, Range(SMALL, 1e30)]  # Dirichlet prior on the blocks' sizes


class BlockCounts(NamedTuple):
    """The sufficient statistics. `weight` is (L, L), and the others are (L,)."""

    size: IntArray  # N_l
    weight: IntArray  # S_w; on undirected links symmetric, with each link once on the diagonal
    volume: IntArray  # the sum of the members' weighted degrees
    exposure: FloatArray  # Σθ
    square: FloatArray  # Σθ²


@dataclass(frozen=True, eq=False)
class Partition:
    """Fitted blocks and the links between them.

    S_w is sparse, because blocks that are connected components can be as many as the documents.
    """

    labels: Annotated[IntArray, Array(np.int32, "D", 0)]  # y
    weight: Annotated[Sparse, Matrix(np.int64, "L L", 0, ordered=False)]  # S_w
    prior: BlockPrior
    directed: bool
    exposure: Annotated[FloatArray, Array(np.float64, "D", 0)]  # θ

    @classmethod
    def of(
        cls,
        links: Sparse,
        labels: IntArray,
        n_blocks: int,
        prior: BlockPrior,
        directed: bool,
        exposure: FloatArray | None = None,
    ) -> Self:
        """Count `links`, which are symmetric unless they are `directed`, into the given blocks."""
        n = len(labels)
        exposure = np.ones(n) if exposure is None else exposure
        members = sparse.csr_array((np.ones(n, np.int64), labels, np.arange(n + 1)), (n, n_blocks))
        weight = sparse.coo_array(members.T.tocsr() @ links @ members)
        if not directed:
            weight.data[weight.row == weight.col] //= 2
        return cls(labels.astype(np.int32), weight.tocsr(), prior, directed, exposure)

    @property
    def n_blocks(self) -> int:
        return int(self.weight.shape[0])

    @property
    def size(self) -> IntArray:
        """N_l."""
        return np.bincount(self.labels, minlength=self.n_blocks)

    @cached_property
    def _exposure_sums(self) -> list[np.ndarray]:
        return _sum_exposures(self.exposure, self.labels, self.n_blocks)

    def pairs(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """S_e of the given pairs of blocks."""
        exposure, square = self._exposure_sums
        return possible_links(exposure, square, rows, columns, self.directed)

    def rates(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Ω = (S_w + a) / (S_e + b) of the given pairs of blocks."""
        weight = matrix_entries(self.weight, rows, columns)
        return (weight + self.prior.a) / (self.pairs(rows, columns) + self.prior.b)

    def omega(self, blocks: IntArray | None = None) -> FloatArray:
        """Ω as a dense table, among the given blocks or among all."""
        blocks = np.arange(self.n_blocks) if blocks is None else blocks
        rows, columns = np.repeat(blocks, len(blocks)), np.tile(blocks, len(blocks))
        return self.rates(rows, columns).reshape(len(blocks), len(blocks))

    def check_stored(self) -> None:
        require(len(self.labels) and self.labels.max() < self.n_blocks, "documents are in blocks")
        require(self.exposure.max() <= len(self.labels) + 1, "θ is relative to the mean degree")


def symmetric_unless_directed(links: Sparse, directed: bool) -> Sparse:
    """The links, made symmetric unless `directed`. A pair linked both ways keeps the heavier."""
    return links if directed else sparse.csr_array(links.maximum(links.T))


def exposures(links: Sparse, degree_corrected: bool) -> FloatArray:
    """θ, (n_documents,): each degree over the mean degree, or all ones."""
    ones = np.ones(links.shape[0])
    if not (degree_corrected and links.nnz):
        return ones
    degree = links @ ones + ones @ links
    return degree / degree.mean()


def build_graph(links: Sparse, directed: bool, exposure: FloatArray) -> Graph:
    """From `links` that are symmetric unless they are `directed`."""
    incoming = sparse.csr_array(links.T if directed else links.shape)
    return Graph(
        SparseRows.of(links, np.int32), SparseRows.of(incoming, np.int32), directed, exposure
    )


def density_matched_prior(links: Sparse, a: float = 1.0, gamma: float = 1.0) -> BlockPrior:
    """The prior whose mean rate a / b is the graph's density, which an empty block then has too."""
    n = links.shape[0]
    density = max(float(links.data.sum(dtype=np.float64)), 1.0) / max(n * (n - 1), 1)
    return BlockPrior(a, a / density, gamma)


def count_blocks(graph: Graph, labels: IntArray, n_blocks: int) -> BlockCounts:
    """Count the links and the documents into the blocks `labels`, (n_documents,)."""
    ends = np.zeros((n_blocks, n_blocks), np.int64)
    _add_weights(graph.outgoing, labels, ends)
    volume = ends.sum(axis=1)
    if graph.directed:
        volume += ends.sum(axis=0)
    else:
        ends[np.diag_indices(n_blocks)] //= 2
    size = np.bincount(labels, minlength=n_blocks)
    return BlockCounts(size, ends, volume, *_sum_exposures(graph.exposure, labels, n_blocks))


def possible_links(
    exposure: FloatArray, square: FloatArray, rows: IntArray, columns: IntArray, directed: bool
) -> FloatArray:
    """S_e of the given pairs of blocks (eq 7 and 17), from each block's Σθ and Σθ²."""
    pairs = exposure[rows] * exposure[columns]
    return np.where(rows == columns, (pairs - square[rows]) / (1 if directed else 2), pairs)


def log_joint(counts: BlockCounts, prior: BlockPrior, directed: bool) -> float:
    """log P(links, y), up to a constant: eq 6, or eq 16 for directed links."""
    shape = counts.weight.shape
    rows, columns = np.indices(shape).reshape(2, -1) if directed else np.triu_indices(shape[0])
    weight = counts.weight[rows, columns] + prior.a
    pairs = possible_links(counts.exposure, counts.square, rows, columns, directed) + prior.b
    links = scipy.special.gammaln(weight) - weight * np.log(pairs)
    return float(links.sum() + scipy.special.gammaln(counts.size + prior.gamma).sum())


def matrix_entries(matrix: Sparse, rows: IntArray, columns: IntArray) -> FloatArray:
    """`matrix[rows, columns]`, as a flat array even when there are none."""
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def renumber_by_size(labels: IntArray) -> IntArray:
    """The same groups, numbered from the largest, with no number left unused."""
    order = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(order).astype(np.int32)[labels]


def warn_if_degenerate(partition: Partition, links: Sparse, n_asked: int, remedy: str) -> None:
    """Warn if one block holds nearly everything, or if the blocks only sort documents by degree.

    Documents without links are no evidence either way, and are left out. `remedy` ends the message.
    """
    linked = np.diff(links.indptr) + np.bincount(links.indices, minlength=links.shape[0]) > 0
    if n_asked == 1 or not linked.any():
        return
    sizes = np.bincount(partition.labels[linked], minlength=partition.n_blocks)
    n_used = np.count_nonzero(sizes)
    used = f", and only {n_used:,} of the {n_asked:,} are in use" if n_used < n_asked else ""
    if (largest := sizes.max() / sizes.sum()) >= _MAX_BLOCK_SHARE:
        warn(f"one block holds {largest:.0%} of the linked documents. {remedy}")
    elif (partition.exposure == 1).all() and (share := _degree_share(partition, sizes)):
        warn(
            "the blocks largely sort the documents by how many links they have: that is "
            f"{share:.0%} of what they explain{used}. {remedy}"
        )


def _sum_exposures(exposure: FloatArray, labels: IntArray, n_blocks: int) -> list[np.ndarray]:
    """Σθ and Σθ² of each block."""
    return [np.bincount(labels, power, n_blocks) for power in (exposure, exposure**2)]


@kernel(allocates=False)
def _add_weights(edges: SparseRows, labels: IntArray, sums: IntArray) -> None:
    for document in range(len(labels)):
        for edge in range(edges.starts[document], edges.starts[document + 1]):
            sums[labels[document], labels[edges.columns[edge]]] += edges.values[edge]


def _degree_share(partition: Partition, sizes: IntArray) -> float:
    """The share of the blocks' log-likelihood, over one block's, that degrees explain.

    It is 0 if that is little, or if the blocks are clean. For each link the gain is the divergence
    of each end's block from the blocks' sizes, plus the mutual information of the two ends' blocks
    (Karrer and Newman 2011).
    """
    ends = partition.weight.toarray().astype(np.float64)
    if not partition.directed:
        ends += np.diag(ends.diagonal())
    ends /= ends.sum()
    sources, targets = ends.sum(axis=1), ends.sum(axis=0)
    degrees = scipy.special.rel_entr([sources, targets], sizes / sizes.sum()).sum()
    partners = scipy.special.rel_entr(ends, np.outer(sources, targets)).sum()
    clean = min(ends.max(axis=0).sum(), ends.max(axis=1).sum()) >= _CLEAN_SHARE
    if clean or degrees < max(partners / 2, _MIN_DEGREE_NATS):
        return 0.0
    return float(degrees / (degrees + partners))
