"""Fitting the link weights η, τ and ρ (Yang et al. 2016, supplement, section 3).

R is linear in its weights (eq 52 to 55). With the topics and blocks held fixed, fitting them is a
regression on pairs of documents under a Gaussian prior: logistic for the sigmoid loss (eq 58), and
weighted least squares for the hinge loss given λ (eq 66).

The paper solves it by L-BFGS at every sweep. The optimum moves little from one sweep to the next,
so `LinkRegression.update` takes one Newton step from the last weights, solved by preconditioned
conjugate gradients.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy  # Its submodules load on first use, which keeps opening a model quick.
from scipy import sparse

from linktopics.base import lanes
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream, kernel
from linktopics.base.lanes import WIDTH
from linktopics.base.sparse_rows import SparseRows, row_sums
from linktopics.base.threads import Map, serial_map
from linktopics.communities.block_model import Partition, matrix_entries
from linktopics.topics.link_score import (
    HingeLoss,
    LinkWeights,
    Pairs,
    SigmoidLoss,
    block_feature,
    draw_lambdas,
)
from linktopics.topics.settings import WeightPrior

# A warm-started step need not be solved exactly, since the next update goes on from it.
_CG_ITERATIONS = 12
# The relative residual that ends them sooner: for a single Newton step, and for one of several,
# whose successor corrects it.
_CG_TOLERANCE, _TRUNCATED_CG_TOLERANCE = 1e-8, 0.03
# Newton's method converges quadratically, so a step that gains this share leaves next to nothing.
_LAST_GAIN = 5e-4
# The blocks were fitted to these very links, so they predict them far too well, however many there
# are. Only a prior whose precision grows with the links keeps the shared ρ in bounds.
_SHARED_RHO_PRECISION_PER_LINK = 6.0
_PAIRS_PER_PIECE = 25_001  # The samples of a large collection then make four pieces, or sixteen.
_ENTRIES_PER_PIECE = 1_000_000  # This bounds the room that is set aside for w̄∘w̄′.


class DesignMatrix:
    """The sparse matrix X, shape (pairs, weights), in pieces that threads multiply in parallel.

    The pieces follow from the data, so no sum depends on the number of threads.
    """

    def __init__(self, pieces: list[Sparse], map_: Map) -> None:
        stops = np.cumsum([piece.shape[0] for piece in pieces]).tolist()
        self._spans = list(map(slice, [0, *stops], stops))
        self._pieces, self._transposed, self._map = pieces, [p.T for p in pieces], map_

    def times(self, weights: FloatArray) -> FloatArray:
        """X times `weights`: R for each pair."""
        return np.concatenate(self._map(lambda piece: piece @ weights, self._pieces))

    def transposed_times(self, by_pair: FloatArray) -> FloatArray:
        """Xᵀ times one value for each pair."""
        return self._sum(lambda part, span: self._transposed[part] @ by_pair[span])

    def gram_times(self, curvature: FloatArray, vector: FloatArray) -> FloatArray:
        """Xᵀ diag(curvature) X times `vector`."""

        def product(part: int, span: slice) -> FloatArray:
            return self._transposed[part] @ (curvature[span] * (self._pieces[part] @ vector))

        return self._sum(product)

    def squared(self) -> "DesignMatrix":
        """X with each entry squared, for the diagonal of the Hessian."""
        pieces = [sparse.csr_array((p.data**2, p.indices, p.indptr), p.shape) for p in self._pieces]
        return DesignMatrix(pieces, self._map)

    def _sum(self, term: Callable[[int, slice], FloatArray]) -> FloatArray:
        return np.sum(self._map(lambda item: term(*item), enumerate(self._spans)), axis=0)


class Objective(NamedTuple):
    """The log posterior of the weights: eq 58 or 66, according to `loss`."""

    design: DesignMatrix  # pairs × weights: the derivatives of R (eq 53 to 55)
    sign: IntArray  # B
    precision: FloatArray  # 1 / ν² for each weight
    loss: HingeLoss | SigmoidLoss

    def margins(self, weights: FloatArray) -> FloatArray:
        """B·R for each pair."""
        return self.sign * self.design.times(weights)

    def value(self, weights: FloatArray) -> float:
        return self.loss.value(self.margins(weights)) - 0.5 * float(self.precision @ weights**2)

    def derivatives(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The gradient (eq 59 to 61, or 70 to 72), and the curvature of each pair's loss."""
        slope, curvature = self.loss.derivatives(self.margins(weights))
        return self.design.transposed_times(self.sign * slope) - self.precision * weights, curvature

    def hessian_times(self, curvature: FloatArray, vector: FloatArray) -> FloatArray:
        """The negated Hessian times `vector`, with the `curvature` from `derivatives`."""
        return self.design.gram_times(curvature, vector) + self.precision * vector


class Problem(NamedTuple):
    """One update as a regression on one vector: η, τ, the ρ in use, and the shared parts."""

    design: DesignMatrix
    precision: FloatArray  # 1 / ν² for each weight
    start: FloatArray  # the present weights
    block_pairs: tuple[IntArray, IntArray]  # the row and the column of each ρ in use

    def unpack(self, best: FloatArray, like: LinkWeights, blocks: Partition | None) -> LinkWeights:
        """Split the solution `best` into weights with the shapes of `like`."""
        cuts = np.cumsum([len(like.eta), len(like.tau), len(self.block_pairs[0])])
        eta, tau, own, shared = np.split(best, cuts)
        rho = sparse.csr_array((own, self.block_pairs), like.rho.shape)
        if blocks and not blocks.directed:
            rho = sparse.csr_array(rho + sparse.triu(rho, k=1).T)
        return LinkWeights(eta, tau, rho, shared)


class LinkRegression:
    """The regression on a fixed set of pairs. Its columns w̄∘w̄′ never change, and are built once.

    Parameters
    ----------
    words : w̄, shape (D, V).
    scaled : whether to scale the block feature, as `block_feature` describes.
    """

    def __init__(
        self, pairs: Pairs, words: Sparse, prior: WeightPrior, scaled: bool, map_: Map = serial_map
    ) -> None:
        self.pairs, self.prior, self.scaled, self.map = pairs, prior, scaled, map_
        firsts = range(0, max(len(pairs.sign), 1), _PAIRS_PER_PIECE)
        self.spans = [slice(first, first + _PAIRS_PER_PIECE) for first in firsts]
        self.lexical = map_(lambda span: word_products(words, pairs.take(span)), self.spans)

    def problem(
        self,
        weights: LinkWeights,
        doc_topic: np.ndarray,
        lengths: IntArray,
        blocks: Partition | None,
    ) -> Problem:
        """Build the design matrix (eq 53 to 55) from the present topics and blocks.

        `doc_topic` is N_dk, shape (D, padded K), and `lengths` holds its row sums.
        """
        prior, (block_columns, block_pairs) = self.prior, self._block_columns(blocks)

        def piece(number: int) -> Sparse:
            span = self.spans[number]
            topical = topic_products(doc_topic, lengths, self.pairs.take(span), len(weights.eta))
            kinds = [topical, self.lexical[number], block_columns[span]]
            sums = [*map(row_sums, kinds), np.ones(topical.shape[0])]
            shared = sparse.csr_array(np.column_stack(sums) * bool(prior.shared))
            return sparse.hstack([*kinds, shared], format="csr")

        design = DesignMatrix(self.map(piece, range(len(self.spans))), self.map)
        parts = [
            weights.eta,
            weights.tau,
            matrix_entries(weights.rho, *block_pairs),
            weights.shared,
        ]
        spreads = np.array([prior.eta, prior.tau, prior.rho, prior.shared or 1.0])
        precision = np.repeat(spreads**-2.0, [len(part) for part in parts])
        precision[-2] = _SHARED_RHO_PRECISION_PER_LINK * (self.pairs.sign > 0).sum()
        return Problem(design, precision, np.concatenate(parts), block_pairs)

    def update(
        self,
        weights: LinkWeights,
        doc_topic: np.ndarray,
        lengths: IntArray,
        blocks: Partition | None,
        *,
        hinge: tuple[float, Stream] | None = None,
        steps: int = 1,
    ) -> LinkWeights:
        """Take up to `steps` Newton steps from `weights`.

        They climb eq 58. Given `hinge`, which is c and a random stream, they climb eq 66 with λ
        newly drawn from eq 77.
        """
        problem = self.problem(weights, doc_topic, lengths, blocks)
        design, precision, start, _ = problem
        loss: SigmoidLoss | HingeLoss = SigmoidLoss()
        if hinge:
            lambdas = np.ones(len(self.pairs.sign))  # Algorithm 2, line 1
            if start.any():
                draw_lambdas(self.pairs.sign * design.times(start), *hinge, lambdas)
            loss = HingeLoss(lambdas, hinge[0])
        best = maximise(
            Objective(design, self.pairs.sign, precision, loss), start, steps, _CG_ITERATIONS
        )
        return problem.unpack(best, weights, blocks)

    def _block_columns(self, blocks: Partition | None) -> tuple[Sparse, tuple[IntArray, IntArray]]:
        """One column for each pair of blocks in use; unordered pairs on undirected links."""
        n_pairs = len(self.pairs.sign)
        if blocks is None:
            return sparse.csr_array((n_pairs, 0)), (np.zeros(0, int), np.zeros(0, int))
        one, other = blocks.labels[self.pairs.source], blocks.labels[self.pairs.target]
        if not blocks.directed:
            one, other = np.minimum(one, other), np.maximum(one, other)
        keys, column = np.unique(
            one.astype(np.int64) * blocks.n_blocks + other, return_inverse=True
        )
        rows, columns = np.divmod(keys, blocks.n_blocks)
        values = block_feature(blocks, rows, columns, self.scaled)[column]
        starts = np.arange(n_pairs + 1, dtype=np.int32)
        design = sparse.csr_array((values, column.astype(np.int32), starts), (n_pairs, len(keys)))
        return design, (rows, columns)


def maximise(objective: Objective, weights: FloatArray, steps: int, products: int) -> FloatArray:
    """Take up to `steps` Newton steps from `weights`, halving any that would lose.

    Each is solved by at most `products` iterations of conjugate gradients, preconditioned by the
    Hessian's diagonal. Given λ the hinge objective is quadratic, so one step solved in full reaches
    its maximum.
    """
    squares, value = objective.design.squared(), objective.value(weights)
    linalg, shape = scipy.sparse.linalg, (len(weights),) * 2
    tolerance = _CG_TOLERANCE if steps == 1 else _TRUNCATED_CG_TOLERANCE
    for _ in range(steps):
        gradient, curvature = objective.derivatives(weights)
        hessian = linalg.LinearOperator(
            shape, partial(objective.hessian_times, curvature), dtype=float
        )
        diagonal = squares.transposed_times(curvature) + objective.precision
        jacobi = linalg.LinearOperator(shape, lambda vector, by=diagonal: vector / by, dtype=float)
        step = linalg.cg(hessian, gradient, M=jacobi, maxiter=products, rtol=tolerance)[0]
        while (reached := objective.value(weights + step)) < value:
            step /= 2
        weights, gain, value = weights + step, reached - value, reached
        if gain < _LAST_GAIN * abs(value):
            break
    return weights


def topic_products(doc_topic: np.ndarray, lengths: IntArray, pairs: Pairs, n_topics: int) -> Sparse:
    """z̄∘z̄′, shape (pairs, K). Two documents have few topics in common, so it is sparse."""
    room = np.minimum(np.minimum(lengths[pairs.source], lengths[pairs.target]), n_topics)
    out = _empty_rows(room, np.float64)
    _topic_products(doc_topic, lengths, pairs, out)
    return _as_matrix(out, n_topics)


@kernel(allocates=False)
def _topic_products(
    doc_topic: np.ndarray, lengths: IntArray, pairs: Pairs, out: SparseRows
) -> None:
    width, filled = doc_topic.shape[1], 0
    for pair in range(len(pairs.sign)):
        one, other = pairs.source[pair], pairs.target[pair]
        scale = 1.0 / max(lengths[one] * lengths[other], 1)
        for k in range(0, width, WIDTH):
            both = lanes.load(doc_topic, one * width + k) * lanes.load(doc_topic, other * width + k)
            shared = lanes.positive(both)
            while shared:
                topic = k + lanes.lowest(shared)
                out.columns[filled] = topic
                out.values[filled] = scale * doc_topic[one, topic] * doc_topic[other, topic]
                filled += 1
                shared &= shared - 1
        out.starts[pair + 1] = filled


def word_products(words: Sparse, pairs: Pairs) -> Sparse:
    """w̄∘w̄′, shape (pairs, V). `words` is w̄, shape (D, V)."""
    # SciPy copies a piece that leaves most of its room unused, so the room is not kept.
    return sparse.vstack(list(_word_product_pieces(words, pairs)), format="csr", dtype=np.float64)


def lexical_terms(words: Sparse, tau: FloatArray, pairs: Pairs) -> FloatArray:
    """τᵀ(w̄∘w̄′), shape (pairs,), without storing all the products."""
    return np.concatenate([piece @ tau for piece in _word_product_pieces(words, pairs)])


def _word_product_pieces(words: Sparse, pairs: Pairs) -> Iterator[Sparse]:
    """The rows of w̄∘w̄′, a few at a time, since room is needed for every word that may be shared."""
    rows, sizes = SparseRows.of(words), np.diff(words.indptr)
    room = np.minimum(sizes[pairs.source], sizes[pairs.target])
    cuts = np.flatnonzero(np.diff(np.cumsum(room) // _ENTRIES_PER_PIECE)) + 1
    dense = np.zeros(words.shape[1], np.float32)
    for span in map(slice, [0, *cuts], [*cuts, None]):
        out = _empty_rows(room[span], np.float32)
        _word_products(rows, pairs.take(span), dense, out)
        yield _as_matrix(out, len(dense))


@kernel(allocates=False)
def _word_products(words: SparseRows, pairs: Pairs, dense: FloatArray, out: SparseRows) -> None:
    """Scatter each source into `dense`, (V,) zeros, and multiply its targets' entries by that.

    Every product is written, and one of zero is then overwritten, which takes no branch.
    """
    n_pairs, filled = len(pairs.sign), np.uint64(0)
    for pair in range(n_pairs):
        source, target = pairs.source[pair], pairs.target[pair]
        if pair == 0 or pairs.source[pair - 1] != source:
            for entry in range(words.starts[source], words.starts[source + 1]):
                dense[words.columns[entry]] = words.values[entry]
        ahead = pairs.target[min(pair + 2, n_pairs - 1)]
        for entry in range(np.int64(words.starts[ahead]), np.int64(words.starts[ahead + 1]), WIDTH):
            lanes.prefetch(words.columns, entry)
            lanes.prefetch(words.values, entry)
        for entry in range(words.starts[target], words.starts[target + 1]):
            value = dense[words.columns[entry]] * words.values[entry]
            out.columns[filled], out.values[filled] = words.columns[entry], value
            filled += np.uint64(value > 0)
        out.starts[pair + 1] = filled
        if pair == n_pairs - 1 or pairs.source[pair + 1] != source:
            for entry in range(words.starts[source], words.starts[source + 1]):
                dense[words.columns[entry]] = 0.0


def _empty_rows(room: IntArray, dtype: type) -> SparseRows:
    """Rows for a kernel to fill, of at most `room` entries each, and with one entry to spare."""
    starts, size = np.zeros(len(room) + 1, np.int32), room.sum() + 1
    return SparseRows(starts, np.empty(size, np.int32), np.empty(size, dtype))


def _as_matrix(rows: SparseRows, n_columns: int) -> Sparse:
    starts, columns, values = rows
    shape = len(starts) - 1, n_columns
    return sparse.csr_array((values[: starts[-1]], columns[: starts[-1]], starts), shape)
