"""The steps of a fit that read the links: the blocks, and the weights of the link score R.

These are lines 3 and 5 of Algorithms 1 and 2 (Yang et al. 2016, supplement). They give the topic
sweep three things: each document's block, the topic weights η, and for each pair an offset, which
is the part of R (eq 52) that does not depend on the topics.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import new_stream
from linktopics.base.sparse_rows import inverse_document_frequency, word_vectors
from linktopics.base.threads import Map
from linktopics.communities.block_model import (
    Partition,
    density_matched_prior,
    exposures,
    matrix_entries,
    renumber_by_size,
    symmetric_unless_directed,
)
from linktopics.communities.block_sampler import BlockChain
from linktopics.communities.levels import Communities
from linktopics.topics.link_regression import LinkRegression, lexical_terms
from linktopics.topics.link_score import LinkWeights, Pairs, block_terms, sample_pairs, zero_weights
from linktopics.topics.settings import Settings
from linktopics.topics.state import State, StreamId, generator

# Four proposals per document mix about as fast as one exact draw from eq 13.
_BLOCK_SWEEPS = 4
# The weights are fitted on at most this many pairs, so that their cost stops growing with the
# links.
_FITTED_PAIRS = 100_000
_REFITTED_PAIRS = 400_000
# Ranking depends on the rare unlinked pairs that look linked, so the refit samples many per link.
_REFIT_NEGATIVES = 10.0
_REFIT_STEPS = 7  # Newton steps from zero. `maximise` stops sooner once they gain little.
_PAIRS_PER_TASK = 250_000  # Enough work to pay for handing it to a thread.


class LinkSteps:
    """The links of one fit, with what is derived from them once.

    Parameters
    ----------
    counts : shape (D, V).
    links : shape (D, D), weights from row to column.
    communities : the blocks, where they were found before the chain.

    Attributes
    ----------
    pairs : the links and the sampled unlinked pairs that the topic sweeps see.
    chain : the sampler of eq 13 and 22, in a fit that draws its blocks.
    fixed_labels : shape (D,), the blocks if the data alone decide them; otherwise None.
    """

    def __init__(
        self,
        counts: Sparse,
        links: Sparse,
        settings: Settings,
        map_: Map,
        communities: Communities | None = None,
    ) -> None:
        self.communities = communities
        self.counts, self.settings, self.map = counts, settings, map_
        self.variant, self.form = settings.variant, settings.hyper
        used = links if self.variant.loss else sparse.csr_array(links.shape, dtype=np.int32)
        self.links = symmetric_unless_directed(used, settings.directed)
        matched = density_matched_prior(self.links, self.form.a, self.form.gamma)
        self.prior = matched._replace(b=self.form.b or matched.b)
        self.exposure = exposures(self.links, settings.degree_corrected)
        self.pairs = self._sample(StreamId.SWEPT_PAIRS, settings.negative_ratio, None)
        self.chain: BlockChain | None = None
        self.fixed_labels: IntArray | None = np.zeros(counts.shape[0], np.int32)
        self.n_blocks = 1
        if communities:
            self.n_blocks, self.fixed_labels = len(communities.stability), communities.labels
        elif self.variant.blocks == "components":
            found = connected_components(self.links, settings.directed, "strong")
            self.n_blocks, self.fixed_labels = found[0], renumber_by_size(found[1])
        elif self.variant.blocks and settings.n_blocks and self.links.nnz:
            self.n_blocks, self.fixed_labels = settings.n_blocks, None
            if not self.form.tuned:  # The tuned form keeps the blocks that its state comes with.
                self.chain = BlockChain(
                    self.links,
                    self.n_blocks,
                    self.prior,
                    directed=settings.directed,
                    exposure=self.exposure,
                    seed=settings.seed,
                    exact=settings.exact,
                    map_=map_,
                )

    @cached_property
    def words(self) -> Sparse:
        """w̄ of every document, shape (D, V); all zero in a model without lexical weights."""
        if not self.variant.lexical:
            return sparse.csr_array(self.counts.shape, dtype=np.float32)
        idf = inverse_document_frequency(self.counts) if self.form.tuned else None
        return word_vectors(self.counts, idf)

    def first_labels(self) -> IntArray:
        """The blocks that a new chain starts from, shape (D,)."""
        if self.chain:
            return self.chain.even_start()
        assert self.fixed_labels is not None
        return self.fixed_labels

    def partition(self, labels: IntArray, n_blocks: int | None = None) -> Partition | None:
        """The blocks with their link counts, from which Ω follows; None in a model without any."""
        if not self.variant.blocks:
            return None
        n_blocks = n_blocks or self.n_blocks
        if self.chain:
            return self.chain.partition(labels, n_blocks)
        directed = self.settings.directed
        return Partition.of(self.links, labels, n_blocks, self.prior, directed, self.exposure)

    def move_blocks(self, state: State, greedy: bool) -> None:
        """Line 5: redraw the blocks (eq 13 or 22), or with `greedy` climb to the nearest mode."""
        if self.chain and greedy:
            state.labels = self.chain.settle(state.labels)
        elif self.chain:
            # Each block sweep of a fit has a number, and so a random stream, of its own.
            for number in range(state.sweeps * _BLOCK_SWEEPS, (state.sweeps + 1) * _BLOCK_SWEEPS):
                state.labels = self.chain.sweep(state.labels, number)

    def fit_weights(self, state: State, lengths: IntArray, blocks: Partition | None) -> None:
        """Line 3: one Newton step for η, τ and ρ on eq 58 or 66. `lengths` is N_d."""
        if self.links.nnz:
            stream = new_stream(self.settings.seed, StreamId.LAMBDAS, state.sweeps)
            hinge = (self.form.c, stream) if self.variant.loss == "hinge" else None
            doc_topic = state.counts.doc_topic
            state.weights = self._regression.update(
                state.weights, doc_topic, lengths, blocks, hinge=hinge
            )

    def offsets(self, weights: LinkWeights, blocks: Partition | None) -> FloatArray:
        """τᵀ(w̄∘w̄′) + ρΩ + the intercept, for each of `pairs`: R without its topic term."""
        offsets = np.empty(len(self.pairs.sign), np.float32)
        terms = block_terms(weights, blocks, self.form.tuned) if blocks else None
        words, tau = self.words, weights.word

        def fill(first: int) -> None:
            span = slice(first, first + _PAIRS_PER_TASK)
            pairs = self.pairs.take(span)
            offsets[span] = lexical_terms(words, tau, pairs) + weights.intercept
            if blocks:
                labels = blocks.labels
                offsets[span] += matrix_entries(terms, labels[pairs.source], labels[pairs.target])

        self.map(fill, range(0, len(offsets), _PAIRS_PER_TASK))
        return offsets

    def refit_weights(
        self, doc_topic: FloatArray, lengths: IntArray, blocks: Partition | None, n_topics: int
    ) -> LinkWeights:
        """The tuned form's final weights: a logistic regression against fresh unlinked pairs.

        The chain's own weights rank poorly. The topics overfit the few negative pairs that the
        sweeps see, and a margin between equal classes says little about the top of a ranking.

        Parameters
        ----------
        doc_topic : shape (D, padded K), N_dk summed over the samples.
        lengths : shape (D,), its row sums.
        """
        weights = zero_weights(n_topics, self.counts.shape[1], blocks.n_blocks if blocks else 1)
        pairs = self._sample(StreamId.REFITTED_PAIRS, _REFIT_NEGATIVES, _REFITTED_PAIRS)
        regression = LinkRegression(pairs, self.words, self.form.weight_prior, True, self.map)
        return regression.update(weights, doc_topic, lengths, blocks, steps=_REFIT_STEPS)

    @cached_property
    def _regression(self) -> LinkRegression:
        pairs = self.pairs
        # The tuned form fits on negative pairs of its own, which the topics have not overfitted.
        if self.form.tuned or len(pairs.sign) > _FITTED_PAIRS:
            pairs = self._sample(StreamId.FITTED_PAIRS, self.settings.negative_ratio, _FITTED_PAIRS)
        return LinkRegression(pairs, self.words, self.form.weight_prior, self.form.tuned, self.map)

    def _sample(self, purpose: StreamId, ratio: float, most: int | None) -> Pairs:
        return sample_pairs(self.links, ratio, generator(self.settings.seed, purpose), most)
