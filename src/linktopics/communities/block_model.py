"""The weighted stochastic block model's counts and estimates (Yang et al. 2016, section 2)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy  # Its parts load on first use, so opening a model does not wait for them.
from scipy import sparse
from scipy.special import rel_entr

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import warn
from linktopics.base.kernel import kernel
from linktopics.storage import fields

# The graph, and what the block model counts in it (Yang et al. 2016, supplement, section 1).
#
# A pair's rate is θ_d θ_d′ Ω. The paper has θ = 1. With θ fixed in proportion to the degree (Karrer
# and Newman 2011) every equation keeps its form, with S_e summing θ_d θ_d′ instead of counting
# pairs.


class Edges(NamedTuple):
    starts: IntArray
    other: IntArray
    weight: IntArray


class Graph(NamedTuple):
    outgoing: Edges  # undirected: every link, at both its ends
    incoming: Edges  # undirected: none
    directed: bool
    exposure: FloatArray  # θ


class BlockPrior(NamedTuple):
    a: float  # shape of the Gamma prior on each rate Ω
    b: float  # its rate
    gamma: float  # Dirichlet prior on the blocks' sizes


class BlockCounts(NamedTuple):
    size: IntArray  # N_l
    weight: IntArray  # S_w; on undirected links symmetric, with each link once on the diagonal
    volume: IntArray  # the weight of the link ends in each block
    exposure: FloatArray  # Σθ
    square: FloatArray  # Σθ²


def as_modelled(links: Sparse, directed: bool) -> Sparse:
    """Links as the model sees them. An undirected pair given both ways keeps its larger weight."""
    return links if directed else sparse.csr_array(links.maximum(links.T))


def exposures(links: Sparse, degree_corrected: bool) -> FloatArray:
    """θ, whose mean is 1."""
    ones = np.ones(links.shape[0])
    if not (degree_corrected and links.nnz):
        return ones
    degree = links @ ones + ones @ links
    return degree / degree.mean()


def build_graph(links: Sparse, directed: bool, exposure: FloatArray) -> Graph:
    """From weights that have been through `as_modelled`."""
    incoming = sparse.csr_array(links.T if directed else links.shape)
    return Graph(_edges(links), _edges(incoming), directed, exposure)


def _edges(links: Sparse) -> Edges:
    return Edges(
        links.indptr.astype(np.int64),
        links.indices.astype(np.int32, copy=False),
        links.data.astype(np.int32, copy=False),
    )


def matched_prior(links: Sparse, a: float = 1.0, gamma: float = 1.0) -> BlockPrior:
    """The prior whose mean rate a / b is the graph's density, which an empty block then has too."""
    n = links.shape[0]
    density = max(float(links.data.sum(dtype=np.float64)), 1.0) / max(n * (n - 1), 1)
    return BlockPrior(a, a / density, gamma)


def count_blocks(graph: Graph, labels: IntArray, n_blocks: int) -> BlockCounts:
    ends = np.zeros((n_blocks, n_blocks), np.int64)
    _add_weights(graph.outgoing, labels, ends)
    volume = ends.sum(axis=1)
    if graph.directed:
        volume += ends.sum(axis=0)
    else:
        ends[np.diag_indices(n_blocks)] //= 2
    size = np.bincount(labels, minlength=n_blocks)
    return BlockCounts(size, ends, volume, *exposure_sums(graph.exposure, labels, n_blocks))


def exposure_sums(exposure: FloatArray, labels: IntArray, n_blocks: int) -> list[np.ndarray]:
    return [np.bincount(labels, power, n_blocks) for power in (exposure, exposure**2)]


@kernel(allocates=False)
def _add_weights(edges: Edges, labels: IntArray, sums: IntArray) -> None:
    for document in range(len(labels)):
        for edge in range(edges.starts[document], edges.starts[document + 1]):
            sums[labels[document], labels[edges.other[edge]]] += edges.weight[edge]


def possible_links(
    exposure: FloatArray, square: FloatArray, rows: IntArray, columns: IntArray, directed: bool
) -> FloatArray:
    """S_e of the given pairs of blocks (eq 7 and 17), from each block's Σθ and Σθ²."""
    pairs = exposure[rows] * exposure[columns]
    return np.where(rows == columns, (pairs - square[rows]) / (1 if directed else 2), pairs)


def log_joint(counts: BlockCounts, prior: BlockPrior, directed: bool) -> float:
    """Eq 6 or 16, up to a constant."""
    shape = counts.weight.shape
    rows, columns = np.indices(shape).reshape(2, -1) if directed else np.triu_indices(shape[0])
    weight = counts.weight[rows, columns] + prior.a
    pairs = possible_links(counts.exposure, counts.square, rows, columns, directed) + prior.b
    links = scipy.special.gammaln(weight) - weight * np.log(pairs)
    return float(links.sum() + scipy.special.gammaln(counts.size + prior.gamma).sum())


# Blocks and the links between them, as a fit leaves them.


@dataclass(frozen=True, eq=False)
class Partition:
    """S_w is sparse, because connected components can be as many as the documents."""

    labels: IntArray  # y
    weight: Sparse  # S_w
    prior: BlockPrior
    directed: bool
    exposure: FloatArray  # θ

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
        """Count modelled links into the given blocks."""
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
        return np.bincount(self.labels, minlength=self.n_blocks)

    @cached_property
    def _exposure_sums(self) -> list[np.ndarray]:
        return exposure_sums(self.exposure, self.labels, self.n_blocks)

    def pairs(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """S_e of the given pairs of blocks."""
        exposure, square = self._exposure_sums
        return possible_links(exposure, square, rows, columns, self.directed)

    def rates(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Ω = (S_w + a) / (S_e + b) of the given pairs of blocks."""
        weight = entries(self.weight, rows, columns)
        return (weight + self.prior.a) / (self.pairs(rows, columns) + self.prior.b)

    def omega(self, blocks: IntArray | None = None) -> FloatArray:
        """Ω as a dense table, among the given blocks or among all."""
        blocks = np.arange(self.n_blocks) if blocks is None else blocks
        rows, columns = np.repeat(blocks, len(blocks)), np.tile(blocks, len(blocks))
        return self.rates(rows, columns).reshape(len(blocks), len(blocks))

    def to_tree(self) -> dict[str, Any]:
        tree = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {**tree, "prior": self.prior._asdict()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        n_blocks = tree["weight"].shape[0]
        labels = fields.array(tree["labels"], np.int32, (None,), 0, n_blocks - 1)
        fields.require(len(labels), "there is a document")
        prior = (
            fields.number(tree["prior"][name], fields.SMALL, 1e30) for name in BlockPrior._fields
        )
        return cls(
            labels,
            fields.matrix(tree["weight"], np.int64, (n_blocks, n_blocks), 0, ordered=False),
            BlockPrior(*map(float, prior)),
            fields.flag(tree["directed"]),
            fields.array(tree["exposure"], np.float64, labels.shape, 0, len(labels) + 1),
        )


def entries(matrix: Sparse, rows: IntArray, columns: IntArray) -> FloatArray:
    """`matrix[rows, columns]`, as a flat array even when there are none."""
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def by_size(labels: IntArray) -> IntArray:
    """The same groups, numbered from the largest, with no number left unused."""
    order = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(order).astype(np.int32)[labels]


# Telling when the paper's blocks have stopped being communities.

_NEARLY_ALL = 0.95
# Blocks that each send this share of their links to one block are real, however busy some are.
_CLEAN = 0.85
_LEAST_NATS = 0.1


def warn_if_degenerate(partition: Partition, links: Sparse, n_asked: int, remedy: str) -> None:
    """Only documents with links count: the others are no evidence either way."""
    linked = np.diff(links.indptr) + np.bincount(links.indices, minlength=links.shape[0]) > 0
    if n_asked == 1 or not linked.any():
        return
    sizes = np.bincount(partition.labels[linked], minlength=partition.n_blocks)
    n_used = np.count_nonzero(sizes)
    used = f", and only {n_used:,} of the {n_asked:,} are in use" if n_used < n_asked else ""
    if (largest := sizes.max() / sizes.sum()) >= _NEARLY_ALL:
        warn(f"one block holds {largest:.0%} of the linked documents. {remedy}")
    elif (partition.exposure == 1).all() and (share := _degree_share(partition, sizes)):
        warn(
            "the blocks largely sort the documents by how many links they have: that is "
            f"{share:.0%} of what they explain{used}. {remedy}"
        )


def _degree_share(partition: Partition, sizes: IntArray) -> float:
    """The share of the blocks' log-likelihood, over one block's, that degrees explain; or 0.

    For each link that gain is the divergence of each end's block from the blocks' sizes, plus the
    mutual information of the two ends' blocks (Karrer and Newman 2011).
    """
    ends = partition.weight.toarray().astype(np.float64)
    if not partition.directed:
        ends += np.diag(ends.diagonal())
    ends /= ends.sum()
    sources, targets = ends.sum(axis=1), ends.sum(axis=0)
    degrees = rel_entr([sources, targets], sizes / sizes.sum()).sum()
    partners = rel_entr(ends, np.outer(sources, targets)).sum()
    clean = min(ends.max(axis=0).sum(), ends.max(axis=1).sum()) >= _CLEAN
    if clean or degrees < max(partners / 2, _LEAST_NATS):
        return 0.0
    return float(degrees / (degrees + partners))
