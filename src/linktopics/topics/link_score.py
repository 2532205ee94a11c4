"""The link score R, its two losses, and the pairs of documents that they are summed over.

The score of a pair (Yang et al. 2016, supplement, eq 52) is

    R = ηᵀ(z̄∘z̄′) + τᵀ(w̄∘w̄′) + ρΩ.

With B = 1 for a link and -1 for a sampled unlinked pair, both losses are functions of the margin
B·R. The sigmoid loss has Ψ = σ(B·R). The hinge loss has Ψ = exp(-2c·max(0, ζ)), where ζ = 1 - B·R,
and becomes Gaussian in R given an auxiliary variable λ (eq 42).

`link_regression.py` fits the weights.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
import scipy  # Its submodules load on first use, which keeps opening a model quick.
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import Array, Matrix
from linktopics.base.kernel import Stream, kernel, normal, uniform
from linktopics.communities.block_model import Partition, matrix_entries

MIN_LAMBDA = 1e-12  # The hinge factor divides by λ.


class LinkWeights(NamedTuple):
    """The weights of R. Each of η, τ and ρ is its own part plus a part shared by all its kind.

    Through the shared part, a word that no training pair has in common still counts. The paper's
    forms have no shared parts and no intercept.
    """

    eta: Annotated[FloatArray, Array(np.float64, "K")]
    tau: Annotated[FloatArray, Array(np.float64, "V")]
    rho: Annotated[Sparse, Matrix(np.float64, "L L", ordered=False)]
    """Only for the pairs of blocks that some training pair joins."""
    shared: Annotated[FloatArray, Array(np.float64, "4")]
    """The shared parts of η, τ and ρ, then the intercept."""

    @property
    def topic(self) -> FloatArray:
        """η with its shared part."""
        return self.eta + self.shared[0]

    @property
    def word(self) -> FloatArray:
        """τ with its shared part."""
        return self.tau + self.shared[1]

    @property
    def intercept(self) -> float:
        return float(self.shared[3])


def zero_weights(n_topics: int, n_words: int, n_blocks: int) -> LinkWeights:
    """The weights that a chain starts from."""
    rho = sparse.csr_array((n_blocks, n_blocks))
    return LinkWeights(np.zeros(n_topics), np.zeros(n_words), rho, np.zeros(4))


def block_feature(
    partition: Partition, rows: IntArray, columns: IntArray, scaled: bool
) -> FloatArray:
    """The feature that ρ multiplies, for the pairs of blocks (`rows[i]`, `columns[i]`).

    It is Ω in the paper. Ω is of the order of the graph's density, far too small for a weight to
    matter, so when `scaled` it is log(1 + the blocks' link rate / the prior's mean rate).
    """
    if not scaled:
        return partition.rates(rows, columns)
    a, b, _ = partition.prior
    rate = matrix_entries(partition.weight, rows, columns) / (partition.pairs(rows, columns) + b)
    return np.log1p(rate * b / a)


def block_terms(weights: LinkWeights, partition: Partition, scaled: bool) -> Sparse:
    """The term ρΩ of R, shape (L, L)."""
    rows, columns = (abs(weights.rho) + partition.weight).nonzero()
    rho = matrix_entries(weights.rho, rows, columns) + weights.shared[2]
    terms = rho * block_feature(partition, rows, columns, scaled)
    return sparse.csr_array((terms, (rows, columns)), weights.rho.shape)


class SigmoidLoss:
    """The link terms of eq 58, as a function of the margins B·R."""

    def value(self, margins: FloatArray) -> float:
        return float(-np.logaddexp(0.0, -margins).sum())

    def derivatives(self, margins: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The first derivative and the negated second one, for each link (eq 59 to 61)."""
        miss = scipy.special.expit(-margins)
        return miss, miss * (1.0 - miss)


class HingeLoss:
    """The link terms of eq 66, as a function of the margins B·R. Given λ they are quadratic."""

    def __init__(self, lambdas: FloatArray, c: float) -> None:
        self.curvature = c * c / lambdas
        self.peak = 1.0 + lambdas / c

    def value(self, margins: FloatArray) -> float:
        return float(-0.5 * self.curvature @ (margins - self.peak) ** 2)

    def derivatives(self, margins: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The first derivative and the negated second one, for each link (eq 70 to 72)."""
        return self.curvature * (self.peak - margins), self.curvature


@kernel(inline=True)
def log_sigmoid(margin: float) -> float:
    """log Ψ under the sigmoid loss (eq 34 and 37)."""
    return min(margin, 0.0) - math.log1p(math.exp(-abs(margin)))


@kernel(inline=True)
def draw_lambda(margin: float, c: float, stream: Stream) -> float:
    """Draw λ, whose inverse is inverse Gaussian with mean 1 / (c|ζ|) and shape 1 (eq 77).

    This is the method of Michael, Schucany and Haas (1976), rewritten for λ itself. It then has no
    cancellation, and no special case at ζ = 0, where λ is χ² with one degree of freedom.
    """
    slack = c * abs(1.0 - margin)
    half = 0.5 * normal(stream) ** 2
    root = slack + half + math.sqrt(half * (half + 2.0 * slack))
    drawn = root if uniform(stream) * (root + slack) <= root else slack * slack / root
    return max(drawn, MIN_LAMBDA)


@kernel(allocates=False)
def draw_lambdas(margins: FloatArray, c: float, stream: Stream, lambdas: FloatArray) -> None:
    """Fill `lambdas` with one draw of eq 77 for each margin."""
    for link in range(len(margins)):
        lambdas[link] = draw_lambda(margins[link], c, stream)


class Pairs(NamedTuple):
    """Positive and negative links. Each unordered pair comes at most once, sorted by source."""

    source: IntArray
    target: IntArray
    sign: IntArray  # B: 1 for a link, -1 for a sampled pair that has none

    def take(self, chosen: IntArray | slice) -> "Pairs":
        return Pairs(self.source[chosen], self.target[chosen], self.sign[chosen])


class Adjacency(NamedTuple):
    """The pairs as adjacency lists: each is entered at both its documents."""

    starts: IntArray  # document d has the entries starts[d] to starts[d + 1]
    other: IntArray  # d′
    weight: FloatArray  # B / N_d′
    pair: IntArray  # the entry's index in `Pairs`

    def of(self, first: int, stop: int) -> "Adjacency":
        """The ends at the documents from `first` up to `stop`."""
        span = slice(self.starts[first], self.starts[stop])
        starts = self.starts[first : stop + 1] - span.start
        return Adjacency(starts, self.other[span], self.weight[span], self.pair[span])


def sample_pairs(
    links: Sparse, negative_ratio: float, rng: np.random.Generator, most: int | None = None
) -> Pairs:
    """The linked pairs, and a uniform sample of unlinked ones.

    A pair keeps the direction of its link. One that is linked both ways, or not at all, gets a
    random direction.

    Parameters
    ----------
    links : shape (D, D).
    negative_ratio : unlinked pairs for each link, as far as there are enough.
    most : thin both kinds to about this many pairs in all.
    """
    n = links.shape[0]
    linked = sparse.csr_array((np.ones(links.nnz, np.int8), links.indices, links.indptr), (n, n))
    ways = sparse.triu(linked + 2 * linked.T, k=1).tocsr().tocoo()  # 1: up, 2: down, 3: both
    known = np.sort(ways.row.astype(np.int64) * n + ways.col)
    kept = len(known) if most is None else min(len(known), int(most / (1 + negative_ratio)) + 1)
    chosen = slice(None) if kept == len(known) else rng.choice(len(known), kept, replace=False)
    low, high = np.divmod(_unlinked_keys(known, n, round(negative_ratio * kept), rng), n)
    low = np.concatenate([ways.row[chosen], low], dtype=np.int32, casting="same_kind")
    high = np.concatenate([ways.col[chosen], high], dtype=np.int32, casting="same_kind")
    down = rng.integers(2, size=len(low), dtype=np.bool_)
    down[:kept] = np.where(ways.data[chosen] == 3, down[:kept], ways.data[chosen] == 2)
    sign = np.full(len(low), -1, np.int8)
    sign[:kept] = 1
    pairs = Pairs(np.where(down, high, low), np.where(down, low, high), sign)
    return pairs.take(np.argsort(pairs.source, kind="stable"))


def adjacency_lists(pairs: Pairs, lengths: IntArray) -> Adjacency:
    """Index the pairs by document. `lengths` is N_d, shape (D,)."""
    n = len(lengths)
    degree = np.bincount(pairs.source, minlength=n) + np.bincount(pairs.target, minlength=n)
    starts = np.concatenate([[0], np.cumsum(degree)])
    ends = Adjacency(
        starts, *(np.empty(starts[-1], kind) for kind in (np.int32, np.float32, np.int32))
    )
    _place_ends(pairs, lengths, starts[:-1].copy(), ends)
    return ends


def _unlinked_keys(known: IntArray, n: int, wanted: int, rng: np.random.Generator) -> IntArray:
    """A uniform sample of the keys `low * n + high` that are not among the sorted `known`."""
    free = n * (n - 1) // 2 - len(known)
    if free <= 4 * max(wanted, len(known)):  # Too dense for rejection sampling.
        low, high = np.triu_indices(n, k=1)
        return rng.permutation(np.setdiff1d(low * n + high, known, assume_unique=True))[:wanted]
    found = np.zeros(0, np.int64)
    while len(found) < wanted:
        one, other = rng.integers(n, size=(2, wanted - len(found)))
        keys = (np.minimum(one, other) * n + np.maximum(one, other))[one != other]
        keys = np.sort(np.concatenate([found, keys]))
        fresh = known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] != keys
        fresh[1:] &= keys[1:] != keys[:-1]
        found = keys[fresh]
    return found


@kernel(allocates=False)
def _place_ends(pairs: Pairs, lengths: IntArray, cursor: IntArray, ends: Adjacency) -> None:
    """A counting sort of the pairs into `ends`. `cursor` is each document's next free entry."""
    for pair in range(len(pairs.sign)):
        source, target = pairs.source[pair], pairs.target[pair]
        for here, there in ((source, target), (target, source)):
            end = cursor[here]
            ends.other[end], ends.pair[end] = there, pair
            ends.weight[end] = pairs.sign[pair] / (lengths[there] or 1)
            cursor[here] += 1
