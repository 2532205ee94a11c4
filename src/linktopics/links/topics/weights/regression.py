"""Fitting η, τ and ρ (Yang et al. 2016, supplement, section 3)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import Stream
from linktopics.base.threads import Map, serial_map
from linktopics.links.blocks.partition import Partition, entries
from linktopics.links.topics.weights.design import Design
from linktopics.links.topics.weights.features import topic_products, word_products
from linktopics.links.topics.weights.link_weights import LinkWeights, block_feature
from linktopics.links.topics.weights.losses import HingeLoss, SigmoidLoss, draw_lambdas
from linktopics.links.topics.weights.newton import Objective, maximise
from linktopics.links.topics.weights.pairs import Pairs

_PRODUCTS = 12
_PAIRS_PER_PIECE = 25_001  # The samples of a large collection then make four pieces, or sixteen.


class WeightPrior(NamedTuple):
    """The standard deviations ν of the Gaussian priors."""

    eta: float
    tau: float
    rho: float
    shared: float  # of the shared parts and the intercept; 0 leaves them out


class Problem(NamedTuple):
    """One update as a regression. Its weights are η, τ, the ρ in use, and the shared parts."""

    design: Design
    precision: FloatArray
    start: FloatArray
    block_pairs: tuple[IntArray, IntArray]

    def unpack(self, best: FloatArray, like: LinkWeights, blocks: Partition | None) -> LinkWeights:
        """The regression's weights, in the shapes of `like`."""
        cuts = np.cumsum([len(like.eta), len(like.tau), len(self.block_pairs[0])])
        eta, tau, own, shared = np.split(best, cuts)
        rho = sparse.csr_array((own, self.block_pairs), like.rho.shape)
        if blocks and not blocks.directed:
            rho = sparse.csr_array(rho + sparse.triu(rho, k=1).T)
        return LinkWeights(eta, tau, rho, shared)


class LinkRegression:
    """The weights' objective on a fixed set of pairs, whose lexical columns are built once."""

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
        prior, (block_columns, block_pairs) = self.prior, self._block_columns(blocks)

        def piece(number: int) -> Sparse:
            span = self.spans[number]
            topical = topic_products(doc_topic, lengths, self.pairs.take(span), len(weights.eta))
            kinds = [topical, self.lexical[number], block_columns[span]]
            sums = [*(kind.sum(axis=1) for kind in kinds), np.ones(topical.shape[0])]
            shared = sparse.csr_array(np.column_stack(sums) * bool(prior.shared))
            return sparse.hstack([*kinds, shared], format="csr")

        design = Design(self.map(piece, range(len(self.spans))), self.map)
        parts = [weights.eta, weights.tau, entries(weights.rho, *block_pairs), weights.shared]
        spreads = np.array([prior.eta, prior.tau, prior.rho, prior.shared or 1.0])
        precision = np.repeat(spreads**-2.0, [len(part) for part in parts])
        # The blocks were fitted to these very links, so they predict them far too well, however
        # many there are. Only a prior that grows with the links keeps the shared ρ in bounds.
        precision[-2] = 6.0 * (self.pairs.sign > 0).sum()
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
        """Climb eq 58; or, given `hinge` (c and a stream), draw λ and climb eq 66."""
        problem = self.problem(weights, doc_topic, lengths, blocks)
        design, precision, start, _ = problem
        loss: SigmoidLoss | HingeLoss = SigmoidLoss()
        if hinge:
            lambdas = np.ones(len(self.pairs.sign))  # Algorithm 2, line 1
            if start.any():
                draw_lambdas(self.pairs.sign * design.times(start), *hinge, lambdas)
            loss = HingeLoss(lambdas, hinge[0])
        best = maximise(
            Objective(design, self.pairs.sign, precision, loss), start, steps, _PRODUCTS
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
