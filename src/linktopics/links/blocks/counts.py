"""The graph, and what the block model counts in it (Yang et al. 2016, supplement, section 1).

A pair's rate is θ_d θ_d′ Ω. The paper has θ = 1. With θ fixed in proportion to the degree (Karrer
and Newman 2011) every equation keeps its form, with S_e summing θ_d θ_d′ instead of counting pairs.
"""

from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so opening a model does not wait for them.
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel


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
